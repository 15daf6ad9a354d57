"""OME-Zarr. The work is done in `fusekit.io.zarr`."""

from collections.abc import Sequence
from pathlib import Path

from fusekit.arrays import Image
from fusekit.frames.metadata import Metadata
from fusekit.io.formats import Reader, Writer
from fusekit.io.scenes import Scenes


class OmeZarrReader(Reader):
    """OME-Zarr up to version 0.5: an image, a converted file's images, a well or a plate."""

    name = "ome-zarr"
    suffixes = (".ome.zarr", ".zarr")
    has_twins = False
    whole = True
    folders = True

    def recognises(self, path: Path) -> bool:
        return any((path / name).is_file() for name in (".zgroup", "zarr.json"))

    def read(self, path: Path) -> Scenes:
        from fusekit.io.zarr.reading import open_zarr

        return open_zarr(path)


class OmeZarrWriter(Writer):
    """Multiscale OME-Zarr 0.4, in the frames' own type and channels."""

    name = "ome-zarr"
    suffixes = (".ome.zarr", ".zarr")
    folders = True
    dtypes = ()
    holds_channels = True
    holds_series = True

    def write(self, path: Path, images: Sequence[Image], metadata: Metadata) -> None:
        from fusekit.io.zarr.writing import write_zarr

        write_zarr(path, images, metadata)
