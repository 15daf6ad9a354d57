"""HEIC through libheif."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from fusekit.arrays import Image
from fusekit.frames.format import PixelFormat
from fusekit.io import profiles
from fusekit.io.boxes import begins_with_type
from fusekit.io.formats import Reader
from fusekit.io.stored import StoredFrame, turned

# The two quarter turns undo each other. Every other orientation undoes itself.
_INVERSES = {6: 8, 8: 6}


class HeicReader(Reader):
    """HEIC of 8 or 10 bits."""

    name = "heic"
    suffixes = (".heic", ".heif", ".hif")
    lossless = False
    preference = -5
    single_shots = True

    def recognises(self, path: Path) -> bool:
        return begins_with_type(path)

    def read(self, path: Path) -> list[StoredFrame]:
        from fusekit.io.formats._pillow import metadata_of

        file = _open(path)
        bands, _, depth = file.mode.partition(";")
        metadata, orientation = metadata_of(file.info)
        if not metadata.icc and (nclx := file.info.get("nclx_profile")):
            codes = nclx["color_primaries"], nclx["transfer_characteristics"]
            metadata = replace(metadata, icc=profiles.from_code_points(*codes))
        # libheif turns the pixels upright. They are turned back, for the stack may overrule that.
        upright = PixelFormat.of(file.size[::-1], len(bands), "uint16" if depth else "uint8")
        decode = partial(_decode, path, _INVERSES.get(orientation, orientation))
        frame = StoredFrame(upright, decode, metadata, orientation=orientation)
        return [replace(frame, format=frame.upright_format)]


def _open(path: Path) -> Any:
    import pi_heif

    # Frames are decoded side by side on fusekit's own pool.
    pi_heif.options.DECODE_THREADS = 1
    return pi_heif.open_heif(path, convert_hdr_to_8bit=False)


def _decode(path: Path, orientation: int) -> Image:
    file = _open(path)
    # A copy, because the decoder frees its pixels with `file` even if an array still views them.
    return turned(np.atleast_3d(np.array(file)), orientation)
