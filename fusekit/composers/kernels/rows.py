"""A pyramid's filters, one row at a time. They and their borders are those of `imaging.laplacian`.

A ring holds the latest rows of a plane: row y is at y modulo its length. `shape` is that of the
whole plane. Rings and single rows are `padded`. A `line` is scratch space, which holds a row from
item LANES on, so that there is room for what is mirrored at its ends.
"""

from typing import NamedTuple

import numpy as np

from fusekit.arrays import Floats, Image
from fusekit.frames.region import Region
from fusekit.runtime.jit import inlined
from fusekit.runtime.jit.lanes import (
    LANES,
    Lanes,
    filled,
    load,
    load_every,
    load_part,
    store,
    store_part,
    unweave,
    weave,
)


class Planes(NamedTuple):
    """A level of a pyramid. The first is rows of stored pixels, and any other is `planes`."""

    pixels: Image
    # The row at which the pixels begin.
    top: int
    planes: Floats


@inlined
def load_row(
    source: Planes, seen: Region, y: int, channels: tuple[np.float32, ...], rings: Floats
) -> None:
    """Row `y` of a region, into each channel's ring. A tuple's length is known to the compiler."""
    columns = seen.right - seen.left
    for plane in range(len(channels)):
        out = rings[plane, y % rings.shape[1]]
        if len(source.planes):
            row = source.planes[plane, seen.top + y, seen.left :]
            for x in range(0, columns, LANES):
                store(out, x, load_part(row, x))
        else:
            stored = source.pixels[seen.top + y - source.top, seen.left * len(channels) + plane :]
            for x in range(0, columns, LANES):
                store(out, x, load_every(stored, x * len(channels), channels))


@inlined
def fill(row: Floats, columns: int, value: float | np.float32) -> None:
    for x in range(0, columns, LANES):
        store(row, x, filled(value))


@inlined
def save_row(row: Floats, out: Floats) -> None:
    """Fill `out`, which need not be padded."""
    for x in range(0, len(out), LANES):
        store_part(out, x, load(row, x))


@inlined
def save_halved(half: Floats, y: int, tile: Region, seen: Region, plane: Floats) -> None:
    """Put into a plane of the next level what lies in the tile, of row `y` of `seen` halved."""
    out = plane[seen.top // 2 + y, tile.left // 2 : (tile.right + 1) // 2]
    save_row(half[(tile.left - seen.left) // 2 :], out)


@inlined
def halve(ring: Floats, y: int, shape: tuple[int, int], line: Floats, out: Floats) -> None:
    """Write row `y` of the plane at half its size."""
    (rows, columns), size = shape, len(ring)
    a, b = ring[mirrored(2 * y - 2, rows) % size], ring[mirrored(2 * y - 1, rows) % size]
    d, e = ring[mirrored(2 * y + 1, rows) % size], ring[mirrored(2 * y + 2, rows) % size]
    c = ring[2 * y % size]
    for x in range(0, columns, LANES):
        blurred = _binomial(load(a, x), load(b, x), load(c, x), load(d, x), load(e, x))
        store(line, LANES + x, blurred)
    mirror_ends(line, columns, 2)
    for x in range(LANES, LANES + columns, 2 * LANES):
        first, second = unweave(load(line, x - 2), load(line, x - 2 + LANES))
        third, fourth = unweave(load(line, x), load(line, x + LANES))
        fifth, _ = unweave(load(line, x + 2), load(line, x + 2 + LANES))
        store(out, (x - LANES) // 2, _binomial(first, second, third, fourth, fifth))


@inlined
def add_doubled(
    ring: Floats, y: int, left: int, shape: tuple[int, int], gain: float, line: Floats, out: Floats
) -> None:
    """Add `gain` times row `y` of the plane at twice its size. The plane starts at column `left`
    of the ring, which need not be padded."""
    (rows, columns), size, near, odd = shape, len(ring), y // 2, y % 2
    a, b = ring[mirrored(near - 1, rows) % size, left:], ring[near % size, left:]
    c = ring[min(near + 1, rows - 1) % size, left:]
    # An even row is 1, 6 and 1 times the three nearest, and an odd one 0, 4 and 4 times.
    before, own, after = gain * (1 - odd) / 64, gain * (6 - 2 * odd) / 64, gain * (1 + 3 * odd) / 64
    for x in range(0, columns, LANES):
        mixed = before * load_part(a, x) + own * load_part(b, x) + after * load_part(c, x)
        store(line, LANES + x, mixed)
    line[LANES - 1] = line[LANES + min(1, columns - 1)]
    line[LANES + columns] = line[LANES + columns - 1]
    for x in range(0, columns, LANES):
        here, right = load(line, LANES + x), load(line, LANES + x + 1)
        first, second = weave(load(line, LANES + x - 1) + 6 * here + right, 4 * (here + right))
        store(out, 2 * x, load(out, 2 * x) + first)
        store(out, 2 * x + LANES, load(out, 2 * x + LANES) + second)


@inlined
def add_blurred(
    ring: Floats, y: int, shape: tuple[int, int], mask: Floats, line: Floats, out: Floats
) -> None:
    """Add row `y` of the plane, blurred over 3×3 pixels; then multiply `out` by the mask."""
    (rows, columns), size = shape, len(ring)
    a, b, c = ring[mirrored(y - 1, rows) % size], ring[y % size], ring[mirrored(y + 1, rows) % size]
    for x in range(0, columns, LANES):
        store(line, LANES + x, load(a, x) + 2 * load(b, x) + load(c, x))
    mirror_ends(line, columns, 1)
    for x in range(0, columns, LANES):
        total = load(line, LANES + x - 1) + 2 * load(line, LANES + x) + load(line, LANES + x + 1)
        store(out, x, load(mask, x) * (load(out, x) + total * (1 / 16)))


@inlined
def mirror_ends(line: Floats, columns: int, reach: int) -> None:
    for step in range(1, reach + 1):
        line[LANES - step] = line[LANES + mirrored(-step, columns)]
        line[LANES + columns - 1 + step] = line[LANES + mirrored(columns - 1 + step, columns)]


@inlined
def mirrored(index: int, count: int) -> int:
    """An index, reflected about the first and the last of `count` until it lies among them."""
    while count > 1 and not 0 <= index < count:
        index = -index if index < 0 else 2 * count - 2 - index
    return index if count > 1 else 0


@inlined
def _binomial(a: Lanes, b: Lanes, c: Lanes, d: Lanes, e: Lanes) -> Lanes:
    total: Lanes = a + e + 4 * (b + d) + 6 * c
    return total * (1 / 16)
