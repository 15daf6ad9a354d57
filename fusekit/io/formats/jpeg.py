"""JPEG, decoded by libjpeg-turbo straight into an array."""

import re
import struct
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from fusekit.arrays import Image
from fusekit.frames.format import PixelFormat
from fusekit.frames.metadata import Metadata
from fusekit.io import profiles
from fusekit.io.captions import IPTC_RESOURCE, iptc_block, xmp_packet
from fusekit.io.formats import Reader, Writer
from fusekit.io.stored import StoredFrame
from fusekit.registry.component import Field
from fusekit.runtime.allocator import recycled
from fusekit.runtime.notices import notify

# JFIF counts dots in 16 bits, which a microscope exceeds. EXIF has the exact figure.
_MAX_JFIF_DPI = 65_535
# What one segment holds.
_MAX_SEGMENT_BYTES = 65_533
# The end of a sequential scan's header: all 64 coefficients, at full precision.
_WHOLE_SCAN = bytes([0, 63, 0])
_APP1, _APP13 = 0xFFE1, 0xFFED
_END_OF_IMAGE = b"\xff\xd9"
# The complaints of libjpeg-turbo that cost no pixel.
_HARMLESS = re.compile(
    "extraneous bytes|unknown JFIF revision|Unknown Adobe color|bad ICC marker|Invalid SOS|"
    "subsampling"
)


class JpegReader(Reader):
    """JPEG in gray, RGB or CMYK. Of an Ultra HDR photograph, the ordinary picture."""

    name = "jpeg"
    suffixes = (".jpg", ".jpeg", ".jpe", ".jfif")
    signatures = (b"\xff\xd8\xff",)
    lossless = False
    preference = -3

    def read(self, path: Path) -> list[StoredFrame]:
        from PIL.JpegImagePlugin import JpegImageFile

        from fusekit.io.formats._pillow import metadata_of, opened

        with opened(JpegImageFile, path) as header:
            # Pillow stops where the first scan's data begins.
            scan = header.fp.tell() if header.fp else 0
        metadata, orientation = metadata_of(header.info)
        mode = "GRAY" if header.mode == "L" else header.mode
        size = header.height * header.width * len(header.getbands())
        sequential = "progressive" not in header.info
        decode = partial(_decode, path, mode, size, scan, sequential)
        sketch = None if mode == "CMYK" else partial(_sketch, path, header.size, scan, sequential)
        if mode == "CMYK":
            decode = partial(_through_inks, decode, metadata.icc)
            metadata = replace(metadata, icc=profiles.after_inks(metadata.icc))
        pixels = PixelFormat.of((header.height, header.width), 1 if mode == "GRAY" else 3, "uint8")
        return [StoredFrame(pixels, decode, metadata, orientation=orientation, sketch=sketch)]


def _sketch(path: Path, sides: tuple[int, int], scan: int, sequential: bool, side: int) -> Image:
    """libjpeg skips most of its work for a half, a quarter or an eighth of each side."""
    factor = next((each for each in (8, 4, 2) if max(sides) >= each * side), 1)
    width, height = (-(-length // factor) for length in sides)
    return _decode(
        path, "GRAY", width * height, scan, sequential, min_width=width, min_height=height
    )


def _decode(path: Path, mode: str, size: int, scan: int, sequential: bool, **least: int) -> Image:
    """libjpeg gives pixels for a damaged file too, and only its first warning tells."""
    import simplejpeg

    content = np.fromfile(path, np.uint8)
    if sequential:
        # Some phones leave these zero. They mean nothing here, but would use up that warning.
        content[scan - len(_WHOLE_SCAN) : scan] = list(_WHOLE_SCAN)
    try:
        buffer = recycled(size)
        return np.asarray(
            simplejpeg.decode_jpeg(content, mode, buffer=buffer, strict=True, **least)
        )
    except ValueError as complaint:
        if not _HARMLESS.search(str(complaint)):
            raise
    if _END_OF_IMAGE not in content[scan:].tobytes():
        raise ValueError("it has no end.")
    # This binding of the same library ignores warnings, and takes any chroma subsampling.
    import imagecodecs

    return np.asarray(imagecodecs.jpeg8_decode(content, outcolorspace=mode))


def _through_inks(decode: partial[Image], profile: bytes | None) -> Image:
    # JPEG stores inks inverted, as Photoshop began to.
    return profiles.rgb_of_inks(~decode(), profile)


class JpegWriter(Writer):
    """JPEG with no chroma subsampling."""

    name = "jpeg"
    suffixes = (".jpg", ".jpeg")
    lossless = False
    # libjpeg's limit.
    max_side = 65_500

    quality: int = Field(default=95, ge=1, le=100)
    """On libjpeg's scale."""

    def write(self, path: Path, images: Sequence[Image], metadata: Metadata) -> None:
        from fusekit.io.exif_encoding import exif_block
        from fusekit.io.formats._pillow import encoded

        if len(comment := metadata.recipe.encode()) > _MAX_SEGMENT_BYTES:
            text = "The recipe is too long to be stored in a JPEG. --save-recipe keeps it."
            notify("output", text, warning=True)
            comment = b""
        content = encoded(
            images[0],
            "JPEG",
            quality=self.quality,
            subsampling="4:4:4",
            dpi=metadata.dpi if metadata.dpi and max(metadata.dpi) <= _MAX_JFIF_DPI else (0, 0),
            exif=exif_block(metadata, images[0].shape),
            icc_profile=metadata.icc,
            comment=comment,
            extra=_caption_segments(metadata),
        )
        path.write_bytes(content)


def _caption_segments(metadata: Metadata) -> bytes:
    segments = {}
    if xmp := xmp_packet(metadata.captions):
        segments[_APP1] = b"http://ns.adobe.com/xap/1.0/\0" + xmp
    if iptc := iptc_block(metadata.captions):
        resource = struct.pack(">4sH2xI", b"8BIM", IPTC_RESOURCE, len(iptc))
        segments[_APP13] = b"Photoshop 3.0\0" + resource + iptc
    if any(len(each) > _MAX_SEGMENT_BYTES for each in segments.values()):
        text = "The captions and keywords are too long for a JPEG. A .tif or .png keeps them."
        notify("output", text, warning=True)
        return b""
    return b"".join(struct.pack(">HH", key, len(each) + 2) + each for key, each in segments.items())
