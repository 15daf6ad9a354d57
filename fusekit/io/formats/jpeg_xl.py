"""JPEG XL through libjxl. imagecodecs has that library too, but gives no header or profile."""

from functools import partial
from pathlib import Path

import numpy as np

from fusekit.arrays import Image
from fusekit.frames.format import PixelFormat
from fusekit.io import profiles
from fusekit.io.formats import Reader
from fusekit.io.stored import StoredFrame
from fusekit.runtime.extras import require

# The Exif box begins with the offset of the tags, in so many bytes.
_OFFSET_BYTES = 4


class JpegXlReader(Reader):
    """JPEG XL in gray or RGB, with alpha, and of up to 32 bits."""

    name = "jpeg-xl"
    suffixes = (".jxl",)
    signatures = (b"\xff\x0a", b"\0\0\0\x0cJXL ")
    lossless = False
    preference = -4
    single_shots = True

    def read(self, path: Path) -> list[StoredFrame]:
        require("pyjpegxl", "jxl", f"{path}: reading JPEG XL on this processor")
        import pyjpegxl

        from fusekit.io.formats._pillow import metadata_of

        header = pyjpegxl.probe(path.read_bytes())
        exif = header.exif or b""
        exif = exif[_OFFSET_BYTES + int.from_bytes(exif[:_OFFSET_BYTES]) :]
        # libjxl turns the pixels upright, and EXIF's orientation does not count.
        metadata, _ = metadata_of({"exif": exif, "xmp": header.xmp, "icc_profile": header.icc})
        dtype = _dtype(header.bits_per_sample, header.icc)
        channels = header.num_color_channels + header.has_alpha
        pixels = PixelFormat.of((header.height, header.width), channels, dtype)
        return [StoredFrame(pixels, partial(_decode, path, dtype), metadata)]


def _dtype(bits: int, profile: bytes | None) -> str:
    """A lossy file with a profile of its own comes as linear light, which 8 bits would band."""
    if bits > 16:
        return "float32"
    is_rgb = profile is not None and profiles.describes(profile, 3)
    linear = is_rgb and profile and not profiles.differ(profile, profiles.linear(), 3)
    return "uint16" if bits > 8 or linear else "uint8"


def _decode(path: Path, dtype: str) -> Image:
    import pyjpegxl

    # Frames are decoded side by side on fusekit's own pool.
    pyjpegxl.set_num_threads(1)
    return np.asarray(pyjpegxl.decode_to_numpy(path.read_bytes(), dtype=dtype)[1])
