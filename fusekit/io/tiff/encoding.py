"""TIFF: plain for photographs, ImageJ or OME for a microscope's data."""

import hashlib
import os
import uuid
import zlib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from PIL.ExifTags import IFD, Base

from fusekit.arrays import Image
from fusekit.frames.metadata import Metadata, Microscopy
from fusekit.io.captions import iptc_block, xmp_packet
from fusekit.io.exif_encoding import MAX_DPI, encoded_directory, inherited_tags
from fusekit.runtime.threads import thread_count

# Classic TIFF has 32-bit offsets; the margin is for metadata and for noise that deflate enlarges.
_CLASSIC_BYTES = 2**32 - 2**27
# A file is compressed if so many rows, spread over it, shrink to this share of their size.
_SAMPLED_ROWS, _WORTHWHILE = 16, 2 / 3
_IMAGEJ_TYPES = ("uint8", "uint16", "float32")
# tifffile writes the pointers to EXIF's directories only when they are given by name.
_POINTERS = {IFD.Exif: "ExifTag", IFD.GPSInfo: "GPSTag"}
# Where they point until their directories are written, since tifffile drops a null pointer.
_FIRST_DIRECTORY = 8
# A tag's value follows its number, type and count.
_VALUE_IN_TAG = 8


def write_tiff(path: Path, images: Sequence[Image], metadata: Metadata, ome: bool = False) -> None:
    """Write (rows, columns, channels) for each time point. `ome` insists on OME-TIFF."""
    first, times = images[0], len(images)
    rows, columns, channels = first.shape
    microscopy = metadata.microscopy or Microscopy()
    separate = bool(microscopy.channels) or channels > 4
    big = times * first.nbytes > _CLASSIC_BYTES
    tags = {} if big else inherited_tags(metadata)
    options: dict[str, Any] = {
        "bigtiff": big,
        "photometric": "rgb" if channels >= 3 and not separate else "minisblack",
        "software": metadata.software or False,
        "iccprofile": metadata.icc,
        "extratags": extra_tags(tags, metadata),
    }
    if metadata.dpi and max(metadata.dpi) <= MAX_DPI:
        options |= {"resolution": metadata.dpi, "resolutionunit": "inch"}
    if alpha := channels in (2, 4) and not separate:
        options |= {"extrasamples": ["unassalpha"], "planarconfig": "contig"}
    if _shrinks(first):
        options |= {"compression": "zlib", "compressionargs": {"level": 1}, "predictor": True}

    planar = separate or channels == 1
    axes = "TCYX" if planar else "TYXS"
    shape = (times, channels, rows, columns) if planar else (times, rows, columns, channels)
    suits_imagej = first.dtype.name in (_IMAGEJ_TYPES if planar else ("uint8",))
    if not (ome or separate or times > 1 or microscopy.pixel_size or microscopy.value_unit):
        options |= {"metadata": None, "extratags": extra_tags(tags, metadata, metadata.recipe)}
        pixels: Image | Iterator[Image] = first[..., 0] if planar else first
    else:
        if microscopy.imagej and suits_imagej and not (ome or big or alpha):
            options |= _imagej(microscopy, metadata.recipe, axes, times)
        else:
            options |= _ome(microscopy, metadata, axes, images)
        options |= {"shape": shape, "dtype": first.dtype}
        pixels = _pages(images, planar)
    options = {"ome": False, "byteorder": "<", "maxworkers": thread_count(), **options}
    # By default tifffile takes in 512 MB of pages before it compresses any.
    tifffile.imwrite(path, pixels, buffersize=first.nbytes, **options)
    append_directories(path, tags)


def _shrinks(image: Image) -> bool:
    """Whether deflate at its quickest repays its time. Noise in the low bits does not shrink."""
    if image.dtype.kind == "f" or image.itemsize > 2:
        return False
    sample = np.diff(image[:: -(-len(image) // _SAMPLED_ROWS)], axis=1)
    return len(zlib.compress(sample.tobytes(), 1)) < _WORTHWHILE * sample.nbytes


def _pages(images: Sequence[Image], planar: bool) -> Iterator[Image]:
    for image in images:
        yield from map(np.ascontiguousarray, np.moveaxis(image, 2, 0) if planar else [image])


def _colours(microscopy: Microscopy) -> list[str]:
    """Gray for a channel that has none."""
    return [colour or "FFFFFF" for colour in microscopy.colours[: len(microscopy.channels)]]


def _imagej(microscopy: Microscopy, recipe: str, axes: str, times: int) -> dict[str, Any]:
    fields: dict[str, Any] = {"axes": axes}
    options = {"imagej": True, "metadata": fields, "compression": None, "predictor": None}
    if recipe:
        fields["Info"] = recipe
    if len(microscopy.channels) > 1:
        fields["mode"] = "composite"
    if any(microscopy.channels):
        fields["Labels"] = list(microscopy.channels) * times
    if colours := _colours(microscopy):
        ramp = np.linspace(0, 1, 256)
        tables = (np.outer(list(bytes.fromhex(colour)), ramp) for colour in colours)
        fields["LUTs"] = [table.round().astype(np.uint8) for table in tables]
    if microscopy.interval:
        fields["finterval"] = microscopy.interval
    if microscopy.value_unit:
        fields["vunit"] = microscopy.value_unit
    if size := microscopy.pixel_size:
        fields["unit"] = "um"
        options |= {"resolution": (1 / size[0], 1 / size[1]), "resolutionunit": "none"}
    return options


def _ome(
    microscopy: Microscopy, metadata: Metadata, axes: str, images: Sequence[Image]
) -> dict[str, Any]:
    # OME wants an identifier, and tifffile's own would come from the clock.
    content = hashlib.sha256()
    for image in images:
        content.update(np.ascontiguousarray(image).data)
    digest = content.digest()
    fields: dict[str, Any] = {"axes": axes, "UUID": str(uuid.UUID(bytes=digest[:16], version=4))}
    if metadata.software:
        fields |= {"Creator": metadata.software, "Description": metadata.recipe}
    channel = fields.setdefault("Channel", {})
    if any(microscopy.channels):
        channel["Name"] = list(microscopy.channels)
    if colours := _colours(microscopy):
        packed = (bytes.fromhex(f"{colour}FF") for colour in colours)
        channel["Color"] = [int.from_bytes(each, signed=True) for each in packed]
    if microscopy.interval:
        fields["TimeIncrement"] = microscopy.interval
    if microscopy.pixel_size:
        fields["PhysicalSizeX"], fields["PhysicalSizeY"] = microscopy.pixel_size
    return {"ome": True, "metadata": fields}


def extra_tags(
    tags: Mapping[int, Any], metadata: Metadata, recipe: str = ""
) -> list[tuple[Any, ...]]:
    """The main directory's EXIF and captions, for tifffile. `append_directories` must follow.

    The recipe goes into XMP, since catalogues take a TIFF's description for its caption.
    """
    found: list[tuple[Any, ...]] = [
        (_POINTERS[IFD(tag)], "I", 1, _FIRST_DIRECTORY, True)
        if tag in _POINTERS
        else (tag, "s", 0, value, True)
        for tag, value in tags.items()
    ]
    if xmp := xmp_packet(metadata.captions, recipe):
        found.append((Base.XMLPacket, "B", len(xmp), xmp, True))
    if iptc := iptc_block(metadata.captions):
        found.append((Base.IPTCNAA, "I", len(iptc) // 4, iptc, True))
    return found


def append_directories(path: Path, tags: Mapping[int, Any]) -> None:
    """tifffile cannot write EXIF's directories, so Pillow's go at the end of the file."""
    for pointer in (tag for tag in _POINTERS if tag in tags):
        with tifffile.TiffFile(path, mode="r+") as file:
            end = file.filehandle.seek(0, os.SEEK_END)
            # A directory starts on an even offset.
            start = end + end % 2
            file.filehandle.write(bytes(start - end) + encoded_directory(tags[pointer], start))
            # A newer tifffile's `overwrite` would write to where the pointer leads, not over it.
            file.filehandle.seek(file.pages.first.tags[pointer].offset + _VALUE_IN_TAG)
            file.filehandle.write(start.to_bytes(4, "little"))
