"""The inner loops of the blend.

A tile passes through rings of a few rows, which stay in the processor's cache for all the steps.
They, like the levels of a frame's pyramid, have a plane for each channel and a last for the energy.
"""

from typing import NamedTuple, Self

import numpy as np

from fusekit.arrays import Floats, Image
from fusekit.composers.kernels.rows import add_blurred, halve, subtract_doubled
from fusekit.composers.kernels.steering import Contention, WeightMap
from fusekit.frames.region import Region
from fusekit.runtime.jit import bare_vector_kernel, inlined

# Energies are measured in units of this many noise variances, which centres their fourth powers
# in the range of float32. The limit keeps them within it.
ENERGY_UNIT, MAX_ENERGY = 100, np.float32(1e7)
# The least energy, so that frames which differ by noise weigh the same.
FLOOR = np.float32(6 / ENERGY_UNIT)
# How much of the finer level's energy a level inherits.
INHERITANCE = np.float32(2)
# The energy is made from the halved values, so it is halved this many of their rows later.
LAG = 3
# The lengths of the ring of a level's values, and of the others.
LONG, SHORT = 2 * LAG + 6, 4
# Typed, so that the loops stay in single precision.
ONE, NO_FLOOR = np.float32(1), np.float32(-np.inf)


class Level(NamedTuple):
    """One level of one frame, and where it is added. What a level lacks is empty."""

    # The first level is read from rows of stored pixels, which begin at row `top` of the frame.
    pixels: Image
    top: int
    # Any other is read from these.
    planes: Floats
    # The next level, which is filled in. The last level has none, and is added whole.
    coarser: Floats
    # A plane for each channel's weighted sum, and a last one for the sum of the weights.
    sums: Floats


class Scratch(NamedTuple):
    """Rings of the values, the halved values and the squared detail; and single rows."""

    values: Floats
    smaller: Floats
    squares: Floats
    # The two rows of the `WeightMap` around the present one, at the level's width.
    favours: Floats
    mask: Floats
    line: Floats

    @classmethod
    def of(cls, channels: int, columns: int) -> Self:
        planes = (channels + 1, LONG, columns), (channels + 1, SHORT, (columns + 1) // 2)
        shapes = *planes, (SHORT, columns), (2, columns), columns, columns + 4
        return cls(*(np.empty(shape, np.float32) for shape in shapes))


@bare_vector_kernel
def add_tile(
    level: Level,
    tile: Region,
    seen: Region,
    channel_weights: tuple[np.float32, ...],
    steer: WeightMap,
    contention: Contention,
    contends: bool,
    scratch: Scratch,
) -> None:
    """Halve `tile` into the next level and, if it `contends`, add its detail to the sums.

    `seen` is the tile with its margin. The channels' weights are a tuple, so that the compiler
    knows the distance between a channel's stored values.
    """
    pixels, top, planes, coarser, sums = level
    values, smaller, squares, favours, mask, line = scratch
    channels, rows, left = len(sums) - 1, seen.bottom - seen.top, tile.left - seen.left
    small_rows, halves = (rows + 1) // 2, len(coarser) > 0
    loaded, masked, favoured = 0, -1, -1
    for step in range(small_rows + LAG):
        while loaded < min(2 * step + 3, rows):
            if len(planes):
                _load_planes(planes, seen.top + loaded, seen.left, values, loaded % LONG)
            else:
                stored = pixels[seen.top + loaded - top, seen.left * channels :]
                _load_pixels(stored, channel_weights, values, loaded % LONG)
            loaded += 1
        for plane in range(channels + 1 if halves else 0):
            y = step - LAG if plane == channels else step
            if 0 <= y < small_rows:
                half = smaller[plane, y % SHORT]
                halve(values[plane], y, rows, line, half)
                if tile.top <= seen.top + 2 * y < tile.bottom:
                    _copy(
                        half[left // 2 :], coarser[plane, seen.top // 2 + y, tile.left // 2 :], tile
                    )
        # The detail of these rows can now be had, and so the energy of the row above each.
        for below in range(max(2 * step - 2, 0), min(2 * step, rows + 1) if contends else 0):
            square, y = squares[below % SHORT], below - 1
            for x in range(len(square)):
                square[x] = 0
            for plane in range(channels if halves and below < rows else 0):
                detail, scale = values[plane, below % LONG], channel_weights[plane]
                subtract_doubled(smaller[plane], below, small_rows, line, detail)
                for x in range(len(square)):
                    square[x] += scale * detail[x] * detail[x]
            if y >= 0:
                masked = _update_mask(contention, seen.top + y, seen.left, masked, mask)
                add_blurred(squares, y, rows, mask, line, values[channels, y % LONG])
            if tile.top <= seen.top + y < tile.bottom:
                favoured = _favour(steer, seen.top + y, tile.left, favoured, favours, line)
                _accumulate(values, y % LONG, left, line, sums, seen.top + y, tile)


@inlined
def _load_pixels(stored: Image, channels: tuple[np.float32, ...], ring: Floats, at: int) -> None:
    for plane in range(len(ring) - 1):
        own = stored[plane:]
        for x in range(ring.shape[2]):
            ring[plane, at, x] = own[x * len(channels)]
    for x in range(ring.shape[2]):
        ring[-1, at, x] = FLOOR


@inlined
def _load_planes(planes: Floats, y: int, left: int, ring: Floats, at: int) -> None:
    for plane in range(len(ring)):
        gain, least = (INHERITANCE, FLOOR) if plane == len(ring) - 1 else (ONE, NO_FLOOR)
        row = planes[plane, y, left:]
        for x in range(ring.shape[2]):
            ring[plane, at, x] = gain * max(row[x], least)


@inlined
def _copy(half: Floats, out: Floats, tile: Region) -> None:
    for x in range((tile.right - tile.left + 1) // 2):
        out[x] = half[x]


@inlined
def _update_mask(contention: Contention, y: int, left: int, held: int, mask: Floats) -> int:
    """Make `mask` 1 where the frame contends in row `y`. Gives the row of cells that it holds."""
    cells, cell = contention.cells, contention.cell
    row, start = (y + contention.top) // cell, left + contention.left
    column, within = start // cell, start % cell
    for x in range(len(mask) if row != held else 0):
        mask[x] = cells[row, column]
        column, within = (column, within + 1) if within + 1 < cell else (column + 1, 0)
    return row


@inlined
def _favour(steer: WeightMap, y: int, left: int, held: int, ring: Floats, out: Floats) -> int:
    """Interpolate the map along row `y`. Gives the last of the map's rows that `ring` holds."""
    values, scale = steer.values, steer.scale
    last_row, last_column = values.shape[0] - 1, values.shape[1] - 1
    position = min(max(y * scale + steer.top, 0.0), last_row)
    above = int(position)
    for row in range(max(held + 1, above), above + 2):
        for x in range(ring.shape[1]):
            across = min(max((left + x) * scale + steer.left, 0.0), last_column)
            column, source = np.uint32(across), min(row, last_row)
            before, after = values[source, column], values[source, min(column + 1, last_column)]
            ring[row % 2, x] = before + np.float32(across - column) * (after - before)
    share = np.float32(position - above)
    for x in range(ring.shape[1]):
        out[x] = (ONE - share) * ring[above % 2, x] + share * ring[1 - above % 2, x]
    return above + 1


@inlined
def _accumulate(
    ring: Floats, at: int, left: int, weight: Floats, sums: Floats, y: int, tile: Region
) -> None:
    """`weight` comes as the favour, and becomes (favour · energy)⁴."""
    width, energy, total = tile.right - tile.left, ring[-1, at, left:], sums[-1, y, tile.left :]
    for x in range(width):
        root = weight[x] * min(energy[x], MAX_ENERGY)
        weight[x] = (root * root) * (root * root)
        total[x] += weight[x]
    for plane in range(len(sums) - 1):
        detail, total = ring[plane, at, left:], sums[plane, y, tile.left :]
        for x in range(width):
            total[x] += weight[x] * detail[x]


@bare_vector_kernel
def note_values(values: Image, first: bool, lowest: Image, highest: Image, total: Image) -> None:
    """Update the running minimum, maximum and sum; all are flat."""
    for item in range(len(values)):
        value = values[item]
        lowest[item] = value if first else min(lowest[item], value)
        highest[item] = value if first else max(highest[item], value)
        total[item] += value
