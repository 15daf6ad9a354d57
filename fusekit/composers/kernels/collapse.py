"""The inner loops that make the picture of the blend's sums, from the coarsest level to the finest.

A tile passes through rings of a few rows, as in `weighting`.
"""

from typing import NamedTuple, Self

import numpy as np

from fusekit.arrays import Floats, Image
from fusekit.composers.kernels.rows import (
    Planes,
    add_doubled,
    fill,
    halve,
    load_row,
    save_halved,
    save_row,
)
from fusekit.composers.kernels.shrinkage import (
    REACH,
    RING,
    Moments,
    Noise,
    note_moments,
    shrink_noise,
)
from fusekit.frames.region import Region
from fusekit.runtime.jit import bare_vector_kernel, inlined
from fusekit.runtime.jit.lanes import LANES, load, load_part, padded, store


class Stage(NamedTuple):
    """One level, and what it is made from. What a level lacks is empty."""

    # A plane for each channel's weighted sum, and a last one for the sum of the weights.
    sums: Floats
    # This level and the next of the plain sum of the frames, and 1 over their number.
    total: Planes
    coarser_total: Floats
    share: float
    noise: Noise
    # The result at the next level, and at this one.
    coarser: Floats
    planes: Floats


class Picture(NamedTuple):
    """Rows of stored pixels: the result at the first level, and the frames' range."""

    pixels: Image
    lowest: Image
    highest: Image
    rounded: bool


class Rings(NamedTuple):
    # Rings of what noise is judged against, and of the blend's difference from that.
    base: Floats
    difference: Floats
    moments: Moments
    line: Floats
    # One row of the picture, in float32 and as it is stored.
    woven: Floats
    stored: Image

    @classmethod
    def of(cls, stage: Stage, picture: Picture, columns: int) -> Self:
        channels = len(stage.sums) - 1
        base, difference = padded(2, channels, RING, columns)
        rows = padded(channels * columns), np.empty(channels * columns, picture.pixels.dtype)
        return cls(base, difference, Moments.of(stage.noise, columns), padded(columns), *rows)


@bare_vector_kernel
def halve_tile(
    source: Planes,
    tile: Region,
    seen: Region,
    channels: tuple[np.float32, ...],
    ring: Floats,
    line: Floats,
    half: Floats,
    coarser: Floats,
) -> None:
    """Fill in the next level of a Gaussian pyramid. `seen` is the tile with its margin."""
    shape, loaded = (seen.bottom - seen.top, seen.right - seen.left), 0
    for y in range((tile.top - seen.top) // 2, (tile.bottom - seen.top + 1) // 2):
        while loaded < min(2 * y + 3, shape[0]):
            load_row(source, seen, loaded, channels, ring)
            loaded += 1
        for plane in range(len(channels)):
            halve(ring[plane], y, shape, line, half)
            save_halved(half, y, tile, seen, coarser[plane])


@bare_vector_kernel
def collapse_tile(
    stage: Stage,
    picture: Picture,
    tile: Region,
    seen: Region,
    channels: tuple[np.float32, ...],
    scratch: Rings,
) -> None:
    """Add the level's detail, less its noise, to the doubled result of the next level."""
    shape, begun = (seen.bottom - seen.top, seen.right - seen.left), 0
    base, difference, moments, line = scratch[:4]
    left, halved = tile.left - seen.left, (stage.coarser.shape[1], (shape[1] + 1) // 2)
    for y in range(tile.top - seen.top, tile.bottom - seen.top):
        while begun < min(y + REACH + 1, shape[0]):
            _begin_row(stage, seen, begun, channels, scratch)
            note_moments(difference, begun, shape[1], stage.noise, moments)
            begun += 1
        shrink_noise(difference, y, shape, stage.noise, moments, line)
        for plane in range(len(channels)):
            row = base[plane, y % RING]
            for x in range(0, shape[1], LANES):
                store(row, x, load(row, x) + load(difference[plane, y % RING], x))
            if len(stage.coarser):
                add_doubled(
                    stage.coarser[plane], seen.top + y, seen.left // 2, halved, 1.0, line, row
                )
            if len(stage.planes):
                save_row(row[left:], stage.planes[plane, seen.top + y, tile.left : tile.right])
        if not len(stage.planes):
            _save_pixels(y % RING, left, seen.top + y, tile, channels, scratch, picture)


@inlined
def _begin_row(
    stage: Stage, seen: Region, y: int, channels: tuple[np.float32, ...], scratch: Rings
) -> None:
    """Part the blend's detail into that of the frames' mean, and the difference from it."""
    columns, total = seen.right - seen.left, stage.coarser_total
    weights = stage.sums[-1, seen.top + y, seen.left :]
    if len(total):
        load_row(stage.total, seen, y, channels, scratch.base)
    for plane in range(len(channels)):
        base, sums = scratch.base[plane, y % RING], stage.sums[plane, seen.top + y, seen.left :]
        if len(total):
            halved = total.shape[1], (columns + 1) // 2
            add_doubled(
                total[plane], seen.top + y, seen.left // 2, halved, -1.0, scratch.line, base
            )
        else:
            fill(base, columns, 0)
        for x in range(0, columns, LANES):
            mean, blend = stage.share * load(base, x), load_part(sums, x) / load_part(weights, x)
            store(base, x, mean)
            store(scratch.difference[plane, y % RING], x, blend - mean)


@inlined
def _save_pixels(
    at: int,
    left: int,
    y: int,
    tile: Region,
    channels: tuple[np.float32, ...],
    scratch: Rings,
    picture: Picture,
) -> None:
    """Within the range of the frames. The picture may be the very array of the lowest values."""
    count, woven, stored = len(channels), scratch.woven, scratch.stored
    for x in range(tile.right - tile.left):
        for plane in range(count):
            woven[count * x + plane] = scratch.base[plane, at, np.uint64(left + x)]
    first, items = count * tile.left, count * (tile.right - tile.left)
    lowest, highest = picture.lowest[y, first:], picture.highest[y, first:]
    for item in range(items):
        value = np.rint(woven[item]) if picture.rounded else woven[item]
        stored[item] = min(max(value, lowest[item]), highest[item])
    pixels = picture.pixels[y, first:]
    for item in range(items):
        pixels[item] = stored[item]
