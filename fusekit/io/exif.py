"""Reading EXIF: the tags that a result may inherit, and the few that fusekit itself uses."""

import math
import struct
import warnings
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, BinaryIO

from PIL.ExifTags import IFD, Base, Interop
from PIL.Image import Exif
from PIL.TiffImagePlugin import ImageFileDirectory_v1

from fusekit.frames.metadata import Captions, Metadata
from fusekit.io import exif_tags, profiles
from fusekit.io.captions import public, read_captions

# What Pillow raises for tags that break the standard. Such tags must not cost a photograph.
MALFORMED = (SyntaxError, ValueError, TypeError, AttributeError, KeyError, OSError, struct.error)
# SubjectDistance has this numerator for infinity, and 0 for unknown.
_INFINITY = 0xFFFFFFFF
# Cameras mark Adobe RGB with this interoperability index (DCF 2.0), or some with this ColorSpace.
_ADOBE_INDEX, _ADOBE_SPACE = "R03", 2
# The ColorSpace of sRGB, and of all else.
SRGB, UNCALIBRATED = 1, 0xFFFF
# Where a TIFF keeps XMP and IPTC.
_CAPTIONS = (Base.XMLPacket, Base.IPTCNAA)
# BigTIFF has this version number, and a header of this length in place of 8 bytes.
_BIG_TIFF, _HEADER_BYTES = 43, 16
_CLASSIC_HEADERS = {b"II": b"II*\0", b"MM": b"MM\0*"}


def read_exif(source: bytes | Path) -> tuple[Metadata, int]:
    """The metadata and the orientation in an EXIF block, or in a file that is laid out as TIFF.

    Its `icc` is Adobe RGB where the camera says so. A profile in the file takes precedence.
    """
    exif = Exif()
    tags: dict[int, Any] = {}
    captions: Captions = {}
    with warnings.catch_warnings(action="ignore"), suppress(*MALFORMED):
        if isinstance(source, bytes):
            exif.load(source)
            _collect(exif, tags)
        else:
            with source.open("rb") as file:
                header = _header(file)
                exif.endian, exif.bigtiff = "<" if header[:2] == b"II" else ">", len(header) > 8
                directory = ImageFileDirectory_v1(header)
                exif.load_from_fp(file, directory.next)
                if any(tag in exif for tag in _CAPTIONS):
                    captions = read_captions(*_caption_blocks(file, directory))
                _collect(exif, tags)
    return _interpreted(tags, captions)


def read_separate_directories(main: bytes, others: Mapping[IFD, bytes]) -> Metadata:
    """The same where each directory is the first of an EXIF block of its own, as in a CR3."""
    tags: dict[int, Any] = {}
    with warnings.catch_warnings(action="ignore"):
        with suppress(*MALFORMED):
            (exif := Exif()).load(main)
            tags |= {tag: exif[tag] for tag in exif_tags.MAIN if tag in exif}
        for directory, block in others.items():
            with suppress(*MALFORMED):
                (exif := Exif()).load(block)
                allowed = exif_tags.DIRECTORIES[directory]
                tags[directory] = {tag: exif[tag] for tag in allowed if tag in exif}
    return _interpreted(tags, {})[0]


def _header(file: BinaryIO) -> bytes:
    """With TIFF's version number, in whose place an ORF has its own."""
    header = file.read(_HEADER_BYTES)
    if _BIG_TIFF in header[2:4]:
        return header
    return _CLASSIC_HEADERS[header[:2]] + header[4:8]


def _interpreted(tags: dict[int, Any], captions: Captions) -> tuple[Metadata, int]:
    orientation, software = tags.pop(Base.Orientation, 1), tags.pop(Base.Software, "")
    camera = tags.get(IFD.Exif, {})
    index, space = tags.pop(IFD.Interop, None), camera.get(Base.ColorSpace)
    adobe = space == _ADOBE_SPACE or (index == _ADOBE_INDEX and space != SRGB)
    metadata = Metadata(
        _captured(tags),
        _distance(camera),
        icc=profiles.adobe_rgb() if adobe else None,
        exif=tags,
        captions=captions,
        software=str(software),
    )
    return metadata, int(orientation) if orientation in range(1, 9) else 1


def _collect(exif: Exif, tags: dict[int, Any]) -> None:
    for tag in (Base.Orientation, Base.Software, *exif_tags.MAIN):
        if tag in exif:
            tags[tag] = exif[tag]
    for directory, allowed in exif_tags.DIRECTORIES.items():
        if found := {
            tag: value for tag, value in exif.get_ifd(directory).items() if tag in allowed
        }:
            tags[directory] = found
    tags[IFD.Interop] = exif.get_ifd(IFD.Interop).get(Interop.InteropIndex)


def _caption_blocks(file: BinaryIO, directory: ImageFileDirectory_v1) -> list[bytes | None]:
    """As they are stored. Programs give them many types, and `Exif` keeps one number of many."""
    file.seek(directory.next)
    directory.load(file)
    return [directory.tagdata.get(tag) for tag in _CAPTIONS]


def _captured(tags: Mapping[int, Any]) -> datetime | None:
    camera = tags.get(IFD.Exif, {})
    text = str(camera.get(Base.DateTimeOriginal) or tags.get(Base.DateTime))
    digits = str(camera.get(Base.SubsecTimeOriginal, "")).strip("\0 ")
    try:
        second = datetime.strptime(text.strip("\0 "), "%Y:%m:%d %H:%M:%S")
    except ValueError:
        return None
    return second + timedelta(seconds=float(f"0.{digits}") if digits.isdecimal() else 0)


def _distance(camera: Mapping[int, Any]) -> float | None:
    value = camera.get(Base.SubjectDistance)
    if getattr(value, "numerator", None) == _INFINITY:
        return math.inf
    with suppress(TypeError, ValueError):
        return float(value) if float(value) > 0 else None  # type: ignore[arg-type]
    return None


def without_private_tags(metadata: Metadata) -> Metadata:
    tags = {tag: value for tag, value in metadata.exif.items() if tag in exif_tags.MAIN}
    found = metadata.exif.get(IFD.Exif, {})
    camera = {tag: value for tag, value in found.items() if tag in exif_tags.CAMERA}
    captions = public(metadata.captions)
    return replace(metadata, exif=tags | ({IFD.Exif: camera} if camera else {}), captions=captions)
