"""Lens shading, which phones and drones leave in a DNG's values and describe by opcodes.

LibRaw ignores opcodes. Their layout is in chapter 7 of the DNG specification.
"""

import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from fusekit.arrays import Floats, Image
from fusekit.io.raw.libraw import colours_of

# The lists that apply before and after demosaicing. A gain does the same on either side of it.
_BEFORE, _AFTER = 51009, 51022
_ACTIVE_AREA = 50829
_FIX_VIGNETTE_RADIAL, _GAIN_MAP = 3, 9
# An opcode's number, version, flags and length.
_OPCODE = struct.Struct(">4I")
# The area, its planes and its pitch; then the map's points, spacing, origin and planes.
_MAP = struct.Struct(">4i4I2I4dI")
# Five coefficients, and the centre.
_VIGNETTE = struct.Struct(">7d")


def correct_shading(raw: Any, path: Path, clipped: float) -> None:
    """Multiply the unpacked values by the file's gains. Those from `clipped` on stay clipped."""
    with tifffile.TiffFile(path) as file:
        first = file.pages.first
        # The first page is often a thumbnail, and then the image is among its children.
        pages = [page.aspage() for page in (first, *(first.pages or ()))]
        tags = min(pages, key=lambda page: page.subfiletype).tags
        lists = {tag: tags.valueof(tag, b"") for tag in (_BEFORE, _AFTER)}
        top, left, bottom, right = tags.valueof(_ACTIVE_AREA, (0, 0, None, None))
    opcodes = [(tag, *opcode) for tag in lists for opcode in _gain_opcodes(lists[tag])]
    if not opcodes:
        return
    values = np.atleast_3d(raw.raw_image)[top:bottom, left:right]
    colours = np.atleast_3d(colours_of(raw))[top:bottom, left:right]
    gains = np.ones(values.shape, np.float32)
    for tag, number, body in opcodes:
        if number == _FIX_VIGNETTE_RADIAL:
            gains *= _radial_gains(body, values.shape)[..., None]
        elif tag == _BEFORE and values.shape[2] == 1:
            _apply_map(body, gains, np.zeros_like(colours))
        else:
            _apply_map(body, gains, np.where(colours == 3, 1, colours))
    black = np.array(raw.black_level_per_channel, np.float32)[colours]
    np.maximum(gains, 1, out=gains, where=values >= clipped)
    gains *= values - black
    values[:] = (gains + black).round().clip(0, np.iinfo(values.dtype).max)


def _gain_opcodes(opcodes: bytes) -> Iterator[tuple[int, bytes]]:
    start = 4
    while start + _OPCODE.size <= len(opcodes):
        number, _, _, length = _OPCODE.unpack_from(opcodes, start)
        start += _OPCODE.size + length
        if number in (_FIX_VIGNETTE_RADIAL, _GAIN_MAP):
            yield number, opcodes[start - length : start]


def _apply_map(body: bytes, gains: Floats, planes: Image) -> None:
    """`planes` says to which of the opcode's planes each value belongs."""
    top, left, bottom, right, first, count, down, across, *grid, depth = _MAP.unpack_from(body)
    points, spacing, origin = grid[:2], grid[2:4], grid[4:]
    maps = np.frombuffer(body, ">f4", offset=_MAP.size).reshape(*points, depth).astype(np.float32)
    # An empty area stands for the whole image.
    area = slice(top, bottom or None, down), slice(left, right or None, across)
    weights = []
    for axis, size in enumerate(gains.shape[:2]):
        centres = (np.arange(size)[area[axis]] + 0.5) / size
        knots = origin[axis] + spacing[axis] * np.arange(points[axis])
        hats = [np.interp(centres, knots, unit) for unit in np.eye(points[axis])]
        weights.append(np.array(hats, np.float32))
    for plane in range(first, min(first + count, 3)):
        gain = weights[0].T @ maps[..., min(plane, depth - 1)] @ weights[1]
        np.multiply(gains[area], gain[..., None], out=gains[area], where=planes[area] == plane)


def _radial_gains(body: bytes, shape: tuple[int, ...]) -> Floats:
    """A polynomial in the squared distance from the centre, which is 1 at the farthest corner."""
    *terms, x, y = _VIGNETTE.unpack_from(body)
    rows, columns = shape[:2]
    down = np.arange(rows, dtype=np.float32) + 0.5 - y * rows
    across = np.arange(columns, dtype=np.float32) + 0.5 - x * columns
    farthest = (max(y, 1 - y) * rows) ** 2 + (max(x, 1 - x) * columns) ** 2
    squared = (down[:, None] ** 2 + across**2) / farthest
    return np.asarray(np.polyval(np.array([*terms[::-1], 1], np.float32), squared))
