"""The EXIF and XMP of a RAW file, from wherever its format keeps them."""

import io
import struct
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

from PIL.ExifTags import IFD
from PIL.JpegImagePlugin import JpegImageFile

from fusekit.frames.metadata import Metadata
from fusekit.io.captions import read_captions
from fusekit.io.exif import read_exif, read_separate_directories

# The formats whose EXIF is whole only in their JPEG preview. Most others are laid out as TIFF.
IN_PREVIEW = (".crw", ".mrw", ".raf", ".rw2", ".rwl")
# A CR3 is made of boxes, as an MP4 is. One that is named by a UUID is here known by that.
_CR3 = b"ftypcrx "
_CANON = bytes.fromhex("85c0b687820f11e08111f4ce462b6a48")
_XMP = bytes.fromhex("be7acfcb97a942e89c71999491e3afac")
_PARENTS = (b"moov", _CANON)
_BOX = struct.Struct(">I4s")


def own_tags(path: Path) -> Metadata:
    with path.open("rb") as file:
        if file.read(12)[4:] != _CR3:
            return read_exif(path)[0]
        boxes = dict(_boxes(file, 0, path.stat().st_size))
    parts = {IFD.Exif: boxes.get(b"CMT2", b""), IFD.GPSInfo: boxes.get(b"CMT4", b"")}
    metadata = read_separate_directories(boxes.get(b"CMT1", b""), parts)
    return replace(metadata, captions=read_captions(boxes.get(_XMP)))


def _boxes(file: BinaryIO, start: int, end: int) -> Iterator[tuple[bytes, bytes]]:
    """The name and content of each box that has tags."""
    while start + _BOX.size <= end:
        file.seek(start)
        size, name = _BOX.unpack(file.read(_BOX.size))
        if size == 1:
            size = int.from_bytes(file.read(8))
        if name == b"uuid":
            name = file.read(len(_XMP))
        start = min(start + size, end)
        if start < file.tell():
            return
        if name in _PARENTS:
            yield from _boxes(file, file.tell(), start)
        elif name == _XMP or name.startswith(b"CMT"):
            yield name, file.read(start - file.tell())


def preview_tags(path: Path) -> Metadata:
    import rawpy

    from fusekit.io.raw.libraw import opened

    with opened(path) as raw, suppress(rawpy.LibRawNonFatalError):
        preview = raw.extract_thumb()
        if preview.format == rawpy.ThumbFormat.JPEG:
            info = JpegImageFile(io.BytesIO(preview.data)).info
            metadata = read_exif(bytes(info.get("exif", b"")))[0]
            return replace(metadata, captions=read_captions(info.get("xmp")))
    return Metadata()
