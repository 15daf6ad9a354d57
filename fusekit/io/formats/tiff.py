"""TIFF, with its ImageJ and OME forms. The work is done in `fusekit.io.tiff`."""

from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar

from fusekit.arrays import Image
from fusekit.frames.metadata import Metadata
from fusekit.io.formats import Reader, Writer
from fusekit.io.scenes import Scenes
from fusekit.io.stored import StoredFrame


class TiffReader(Reader):
    """TIFF of any type and layout: single, multi-page, ImageJ, OME or Micro-Manager."""

    name = "tiff"
    suffixes = (".tif", ".tiff", ".btf", ".tf8")
    # Classic and BigTIFF, in each byte order.
    signatures = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")

    def read(self, path: Path) -> list[StoredFrame] | Scenes:
        from fusekit.io.tiff.planes import open_tiff

        return open_tiff(path)


class OmeCompanionReader(Reader):
    """The OME-TIFF set that a `.companion.ome` file describes."""

    name = "ome-companion"
    suffixes = (".companion.ome",)

    def read(self, path: Path) -> list[StoredFrame] | Scenes:
        from fusekit.io.tiff.planes import open_companion

        return open_companion(path)


class TiffWriter(Writer):
    """TIFF in the frames' own type and channels; ImageJ or OME for a microscope's data."""

    name = "tiff"
    suffixes: ClassVar[tuple[str, ...]] = (".tif", ".tiff")
    dtypes = ()
    holds_alpha = True
    holds_channels = True
    holds_series = True
    always_ome: ClassVar[bool] = False

    def write(self, path: Path, images: Sequence[Image], metadata: Metadata) -> None:
        from fusekit.io.tiff.encoding import write_tiff

        write_tiff(path, images, metadata, self.always_ome)


class OmeTiffWriter(TiffWriter):
    """OME-TIFF, whatever the frames were."""

    name = "ome-tiff"
    suffixes = (".ome.tif", ".ome.tiff")
    always_ome = True
