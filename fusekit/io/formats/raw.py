"""Camera RAW in, and DNG out. The reading is done in `fusekit.io.raw`."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from fusekit.arrays import Image
from fusekit.errors import OutputError
from fusekit.frames.format import PixelFormat
from fusekit.frames.metadata import Metadata
from fusekit.io import profiles
from fusekit.io.formats import Reader, Writer
from fusekit.io.stored import StoredFrame

# The EXIF orientation for each of LibRaw's flip codes.
_ORIENTATIONS = (1, 2, 4, 3, 5, 8, 6, 7)


class RawReader(Reader):
    """Camera RAW, developed to 16-bit sRGB."""

    name = "raw"
    suffixes = (
        *(".3fr", ".arw", ".cr2", ".cr3", ".crw", ".dng", ".erf", ".iiq", ".mrw"),
        *(".nef", ".nrw", ".orf", ".pef", ".raf", ".rw2", ".rwl", ".srw"),
    )
    preference = -6
    single_shots = True
    raw = True

    def read(self, path: Path) -> list[StoredFrame]:
        return self.read_among(path, [path])

    def read_among(
        self, path: Path, stack: Sequence[Path], undeveloped: bool = False
    ) -> list[StoredFrame]:
        from fusekit.io.raw import development, libraw, tags

        with libraw.opened(path) as raw:
            sizes = raw.sizes
        found = tags.preview_tags if path.suffix.lower() in tags.IN_PREVIEW else tags.own_tags
        sensor = development.sensor_of(stack) if undeveloped else None
        # The camera's choice of Adobe RGB is for its own JPEGs.
        metadata = replace(found(path), icc=profiles.srgb(), sensor=sensor)
        pixels = PixelFormat.of(_developed_shape(sizes), 3, "uint16")
        decode = partial(development.demosaic if sensor else development.develop, path, stack)
        turn, sketch = _ORIENTATIONS[sizes.flip], partial(libraw.sketch, path)
        return [StoredFrame(pixels, decode, metadata, orientation=turn, sketch=sketch)]

    def sensor_values(self, path: Path) -> bytes:
        from fusekit.io.raw import libraw

        with libraw.unpacked(path) as raw:
            return bytes(raw.raw_image.tobytes())


class DngWriter(Writer):
    """Linear DNG, in the colours of the camera that took the RAW frames."""

    name = "dng"
    suffixes = (".dng",)
    dtypes = ("uint16",)
    lossless = False
    raw = True

    def write(self, path: Path, images: Sequence[Image], metadata: Metadata) -> None:
        from fusekit.io.tiff.dng import write_dng

        if metadata.sensor is None:
            raise OutputError("A DNG needs frames in the camera's own colours.")
        write_dng(path, images[0], metadata, metadata.sensor)


def _developed_shape(sizes: Any) -> tuple[int, int]:
    """LibRaw lengthens one side to make the pixels square."""
    if sizes.pixel_aspect < 1:
        return int(sizes.height / sizes.pixel_aspect + 0.5), sizes.width
    return sizes.height, int(sizes.width * sizes.pixel_aspect + 0.5)
