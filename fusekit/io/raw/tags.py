"""The EXIF and XMP of a RAW file, from wherever its format keeps them."""

import io
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from PIL.ExifTags import IFD
from PIL.JpegImagePlugin import JpegImageFile

from fusekit.frames.metadata import Metadata
from fusekit.io.boxes import boxes_in
from fusekit.io.captions import read_captions
from fusekit.io.exif import read_exif, read_separate_directories

# The formats whose EXIF is whole only in their JPEG preview. Most others are laid out as TIFF.
IN_PREVIEW = (".crw", ".mrw", ".raf", ".rw2", ".rwl")
# A CR3 is made of boxes, as an MP4 is.
_CR3 = b"ftypcrx "
_CANON = bytes.fromhex("85c0b687820f11e08111f4ce462b6a48")
_XMP = bytes.fromhex("be7acfcb97a942e89c71999491e3afac")
_PARENTS = {b"moov": 0, _CANON: 0}


def own_tags(path: Path) -> Metadata:
    with path.open("rb") as file:
        if file.read(12)[4:] != _CR3:
            return read_exif(path)[0]
        boxes = dict(boxes_in(file, path.stat().st_size, _PARENTS, _has_tags))
    parts = {IFD.Exif: boxes.get(b"CMT2", b""), IFD.GPSInfo: boxes.get(b"CMT4", b"")}
    metadata = read_separate_directories(boxes.get(b"CMT1", b""), parts)
    return replace(metadata, captions=read_captions(boxes.get(_XMP)))


def _has_tags(box: bytes) -> bool:
    return box == _XMP or box.startswith(b"CMT")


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
