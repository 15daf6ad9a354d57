"""The inner loops of the blend.

A tile passes through rings of a few rows, which stay in the processor's cache for all the steps.
They, like the levels of a frame's pyramid, have a plane for each channel and a last for the energy.
"""

from typing import NamedTuple, Self

import numpy as np

from fusekit.arrays import Floats, Image, Ints
from fusekit.composers.kernels.rows import (
    Planes,
    add_blurred,
    add_doubled,
    fill,
    halve,
    load_row,
    save_halved,
)
from fusekit.composers.kernels.steering import Contention, WeightMap
from fusekit.frames.region import Region
from fusekit.runtime.jit import bare_vector_kernel, inlined
from fusekit.runtime.jit.lanes import (
    LANES,
    filled,
    greater,
    lesser,
    load,
    load_part,
    padded,
    store,
    store_part,
)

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


class Level(NamedTuple):
    """One level of one frame, and where it is added. What a level lacks is empty."""

    source: Planes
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
    # For each column: the map's column at or before it, how far it lies beyond that, and how many
    # columns from it on have the same.
    sources: Ints
    shares: Floats
    runs: Ints
    mask: Floats
    line: Floats

    @classmethod
    def of(cls, channels: int, columns: int) -> Self:
        rings = padded(channels + 1, LONG, columns), padded(channels + 1, SHORT, (columns + 1) // 2)
        rows, (sources, runs) = padded(SHORT + 5, columns), np.empty((2, columns), np.uint32)
        return cls(*rings, rows[:SHORT], rows[-5:-3], sources, rows[-3], runs, rows[-2], rows[-1])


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

    `seen` is the tile with its margin. Rows are counted from its top.
    """
    shape = rows, columns = seen.bottom - seen.top, seen.right - seen.left
    energies, left = scratch.values[-1], tile.left - seen.left
    loaded, masked, favoured = 0, -1, -1
    if contends:
        _locate(steer, tile, scratch)
    for step in range((rows + 1) // 2 + LAG):
        while loaded < min(2 * step + 3, rows):
            load_row(level.source, seen, loaded, channel_weights, scratch.values)
            _inherit(level.source.planes, seen, loaded, energies[loaded % LONG])
            loaded += 1
        if len(level.coarser):
            _halve(step, tile, seen, scratch, level.coarser)
        if not contends:
            continue
        # The detail of these rows can now be had, and so the energy of the row above each.
        for y in range(max(2 * step - 3, -1), min(2 * step - 1, rows)):
            fill(scratch.squares[(y + 1) % SHORT], columns, 0)
            if len(level.coarser) and y + 1 < rows:
                _keep_detail(y + 1, shape, channel_weights, scratch)
            if y >= 0:
                masked = _update_mask(contention, seen.top + y, seen, masked, scratch.mask)
                add_blurred(
                    scratch.squares, y, shape, scratch.mask, scratch.line, energies[y % LONG]
                )
            if tile.top <= seen.top + y < tile.bottom:
                favoured = _favour(steer, seen.top + y, tile, favoured, scratch)
                weight = scratch.line
                _accumulate(scratch.values, y % LONG, left, weight, level.sums, seen.top + y, tile)


@inlined
def _inherit(planes: Floats, seen: Region, y: int, energy: Floats) -> None:
    """Begin a row of the energy with that of the finer level, if there is one."""
    if not len(planes):
        fill(energy, seen.right - seen.left, FLOOR)
        return
    finer = planes[-1, seen.top + y, seen.left :]
    for x in range(0, seen.right - seen.left, LANES):
        store(energy, x, INHERITANCE * greater(load_part(finer, x), filled(FLOOR)))


@inlined
def _halve(step: int, tile: Region, seen: Region, scratch: Scratch, coarser: Floats) -> None:
    """Make a row of each plane of the next level, and save what lies in the tile."""
    shape = seen.bottom - seen.top, seen.right - seen.left
    for plane in range(len(coarser)):
        y = step - LAG if plane == len(coarser) - 1 else step
        if not 0 <= 2 * y < shape[0]:
            continue
        half = scratch.smaller[plane, y % SHORT]
        halve(scratch.values[plane], y, shape, scratch.line, half)
        if tile.top <= seen.top + 2 * y < tile.bottom:
            save_halved(half, y, tile, seen, coarser[plane])


@inlined
def _keep_detail(
    y: int, shape: tuple[int, int], channel_weights: tuple[np.float32, ...], scratch: Scratch
) -> None:
    """Take from the values what the next level holds, and sum the squares of what is left."""
    square, halved = scratch.squares[y % SHORT], ((shape[0] + 1) // 2, (shape[1] + 1) // 2)
    for plane in range(len(channel_weights)):
        detail, scale = scratch.values[plane, y % LONG], channel_weights[plane]
        add_doubled(scratch.smaller[plane], y, 0, halved, -1.0, scratch.line, detail)
        for x in range(0, shape[1], LANES):
            store(square, x, load(square, x) + scale * load(detail, x) * load(detail, x))


@inlined
def _update_mask(contention: Contention, y: int, seen: Region, held: int, mask: Floats) -> int:
    """Make `mask` 1 where the frame contends in row `y`. Gives the row of cells that it holds."""
    row, start = (y + contention.top) // contention.cell, seen.left + contention.left
    if row == held:
        return row
    x, column = 0, start // contention.cell
    while x < seen.right - seen.left:
        store(mask, x, filled(np.float32(contention.cells[row, column])))
        # What reaches into the next cell is overwritten.
        end = (column + 1) * contention.cell - start
        x, column = (end, column + 1) if end <= x + LANES else (x + LANES, column)
    return row


@inlined
def _locate(steer: WeightMap, tile: Region, scratch: Scratch) -> None:
    run, source = 0, -1
    for x in range(tile.right - tile.left - 1, -1, -1):
        across = min(
            max((tile.left + x) * steer.scale + steer.left, 0.0), steer.values.shape[1] - 1
        )
        run, source = min(run + 1, LANES) if int(across) == source else 1, int(across)
        scratch.sources[x], scratch.shares[x], scratch.runs[x] = source, across - source, run


@inlined
def _favour(steer: WeightMap, y: int, tile: Region, held: int, scratch: Scratch) -> int:
    """Interpolate the map along row `y`, into the line. Gives the last of its rows now held."""
    last_row, last_column = steer.values.shape[0] - 1, steer.values.shape[1] - 1
    position = min(max(y * steer.scale + steer.top, 0.0), last_row)
    above, width = int(position), tile.right - tile.left
    for row in range(max(held + 1, above), above + 2):
        x, values, out = 0, steer.values[min(row, last_row)], scratch.favours[row % 2]
        while x < width:
            source = scratch.sources[x]
            before, after = values[source], values[min(source + 1, last_column)]
            store(out, x, before + load(scratch.shares, x) * (after - before))
            x += scratch.runs[x]
    upper, lower, share = (
        scratch.favours[above % 2],
        scratch.favours[1 - above % 2],
        position - above,
    )
    for x in range(0, width, LANES):
        store(scratch.line, x, (1 - share) * load(upper, x) + share * load(lower, x))
    return above + 1


@inlined
def _accumulate(
    ring: Floats, at: int, left: int, favour: Floats, sums: Floats, y: int, tile: Region
) -> None:
    """Add a row with the weight (favour · energy)⁴."""
    energy, weights = ring[-1, at], sums[-1, y, tile.left : tile.right]
    for x in range(0, len(weights), LANES):
        root = load(favour, x) * lesser(load(energy, left + x), filled(MAX_ENERGY))
        weight = (root * root) * (root * root)
        store_part(weights, x, load_part(weights, x) + weight)
        for plane in range(len(sums) - 1):
            total = sums[plane, y, tile.left : tile.right]
            store_part(total, x, load_part(total, x) + weight * load(ring[plane, at], left + x))


@bare_vector_kernel
def note_values(values: Image, first: bool, lowest: Image, highest: Image, total: Image) -> None:
    """Update the running minimum, maximum and sum; all are flat."""
    for item in range(len(values)):
        value = values[item]
        lowest[item] = value if first else min(lowest[item], value)
        highest[item] = value if first else max(highest[item], value)
        total[item] += value
