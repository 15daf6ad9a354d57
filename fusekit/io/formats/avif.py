"""AVIF. Pillow reads the header, and imagecodecs the pixels, since Pillow gives only 8 bits."""

import struct
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import BinaryIO

import numpy as np

from fusekit.arrays import Image
from fusekit.frames.format import PixelFormat
from fusekit.imaging.values import cast
from fusekit.io import profiles
from fusekit.io.boxes import begins_with_type, boxes_in
from fusekit.io.formats import Reader
from fusekit.io.stored import StoredFrame

# The boxes on the way to the pictures' properties, each with the bytes that precede its children.
_PARENTS = {b"meta": 4, b"iprp": 0, b"ipco": 0}
# In the third byte of `av1C`: over 8 bits, and then 12 and not 10.
_DEEP, _TWELVE = 0x40, 0x20


class AvifReader(Reader):
    """AVIF of 8, 10 or 12 bits, with alpha."""

    name = "avif"
    suffixes = (".avif",)
    lossless = False
    preference = -5
    single_shots = True

    def recognises(self, path: Path) -> bool:
        return begins_with_type(path)

    def read(self, path: Path) -> list[StoredFrame]:
        from PIL.AvifImagePlugin import AvifImageFile

        from fusekit.io.formats._pillow import metadata_of, opened

        with opened(AvifImageFile, path) as header:
            if getattr(header, "n_frames", 1) > 1:
                raise ValueError("it is an animation; save it as a video, or its frames as files.")
        metadata, orientation = metadata_of(header.info)
        with path.open("rb") as file:
            bits, codes = _properties(file, path.stat().st_size)
        if codes and not metadata.icc:
            metadata = replace(metadata, icc=profiles.from_code_points(*codes))
        shape, channels = (header.height, header.width), len(header.mode)
        pixels = PixelFormat.of(shape, channels, "uint8" if bits == 8 else "uint16")
        decode = partial(_decode, path, bits, channels)
        return [StoredFrame(pixels, decode, metadata, orientation=orientation)]


def _properties(file: BinaryIO, size: int) -> tuple[int, tuple[int, ...]]:
    """The bits of a value, and the codes of the primaries and the curve if it has them.

    Those of the main picture come before those of its alpha, thumbnail or gain map.
    """
    found = list(boxes_in(file, size, _PARENTS, lambda name: name in (b"av1C", b"colr")))
    flags = next((content[2] for name, content in found if name == b"av1C"), 0)
    colours = (each for name, each in found if name == b"colr" and each.startswith(b"nclx"))
    codes = next((struct.unpack_from(">HH", each, 4) for each in colours), ())
    return 8 + 2 * bool(flags & _DEEP) + 2 * bool(flags & _TWELVE), codes


def _decode(path: Path, bits: int, channels: int) -> Image:
    import imagecodecs

    image: Image = np.atleast_3d(imagecodecs.avif_decode(path.read_bytes(), numthreads=1))
    if image.shape[2] < channels:
        # Pillow calls gray RGB if it has alpha, and in older releases always.
        image = image[..., [0, 0, 0, -1][:channels]]
    return image if bits == 8 else cast(image * np.float32(0xFFFF / (2**bits - 1)), np.uint16)
