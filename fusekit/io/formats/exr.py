"""OpenEXR."""

import io
import os
from functools import partial
from pathlib import Path
from typing import BinaryIO

import numpy as np

from fusekit.arrays import Image
from fusekit.frames.format import PixelFormat
from fusekit.frames.metadata import Metadata
from fusekit.io import profiles
from fusekit.io.formats import Reader
from fusekit.io.stored import DAMAGED, StoredFrame

# The flags of the version field.
_TILED, _MULTIPART = 0x200, 0x1000


class ExrReader(Reader):
    """OpenEXR in gray or RGB, with alpha, as floats of linear light."""

    name = "exr"
    suffixes = (".exr",)
    signatures = (b"v/1\x01",)
    preference = -1
    single_shots = True

    def read(self, path: Path) -> list[StoredFrame]:
        import OpenEXR

        with path.open("rb") as file:
            if not _is_whole(file):
                raise ValueError(f"{DAMAGED}.")
            file.seek(0)
            header = dict(OpenEXR.File(file, header_only=True).header())
        names = _picture_among([channel.name for channel in header["channels"]])
        low, high = header["dataWindow"]
        columns, rows = (int(each) + 1 for each in high - low)
        pixels = PixelFormat.of((rows, columns), len(names), "float32")
        icc = None
        if pixels.colours == 3:
            # The file has white last.
            points = tuple(header.get("chromaticities", ()))
            icc = profiles.linear(points[6:] + points[:6] or profiles.SRGB_CHROMATICITIES)
        return [StoredFrame(pixels, partial(_decode, path, names, pixels.alpha), Metadata(icc=icc))]


def _is_whole(file: BinaryIO) -> bool:
    """Whether its last chunk is there. The library would complain on standard output."""
    size = os.fstat(file.fileno()).st_size

    def number(length: int) -> int:
        return int.from_bytes(file.read(length), "little")

    def text() -> bytes:
        return b"".join(iter(lambda: file.read(1).strip(b"\0"), b""))

    file.seek(4)
    flags = number(4)
    # A header is a list of names, types and values. Several parts have a list of headers.
    while True:
        start = file.tell()
        while text():
            text()
            file.seek(number(4), os.SEEK_CUR)
        if not flags & _MULTIPART or file.tell() <= start + 1:
            break
    # The table of offsets ends where the first chunk begins. A writer fills it in last.
    first, last = size, 0
    while file.tell() < first:
        offset = number(8)
        first, last = min(first, offset), max(last, offset)
    if not 0 < first <= last < size:
        return False
    # The size of a chunk follows its part's number and its place.
    file.seek(last + (4 if flags & _MULTIPART else 0) + (16 if flags & _TILED else 4))
    return number(4) + file.tell() <= size


def _picture_among(names: list[str]) -> list[str]:
    """The channels of the unnamed layer, or else of the first that is a picture, with its alpha."""
    layers = sorted(
        {name[: name.rfind(".") + 1] for name in names},
        key=lambda each: (bool(each), "Combined" not in each, each),
    )
    for layer in layers:
        for colours in ("RGB", "Y"):
            wanted = [layer + each for each in colours]
            if set(wanted) <= set(names) and layer + "RY" not in names:
                return wanted + [layer + "A"] * (layer + "A" in names)
    raise ValueError(f"its channels are {', '.join(names)}, and neither RGB nor Y alone.")


def _decode(path: Path, names: list[str], alpha: bool) -> Image:
    import OpenEXR

    file = OpenEXR.File(io.BytesIO(path.read_bytes()), separate_channels=True, num_threads=0)
    channels = file.channels()
    image = np.dstack([channels[name].pixels for name in names]).astype(np.float32, copy=False)
    if alpha:
        # Its colours are premultiplied.
        np.divide(image[..., :-1], image[..., -1:], out=image[..., :-1], where=image[..., -1:] > 0)
    return image
