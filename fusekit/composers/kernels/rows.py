"""A pyramid's filters, one row at a time. They and their borders are those of `imaging.laplacian`.

A ring holds the latest rows of a plane: row y is at y modulo its length. `rows` is the height of
the whole plane, and `line` is scratch space, four items longer than a row.
"""

import numpy as np

from fusekit.arrays import Floats
from fusekit.runtime.jit import inlined

# The binomial filter is (1, 4, 6, 4, 1) / 16. Typed, so that the sums stay in single precision.
FOUR, SIX, SIXTEENTH = np.float32(4), np.float32(6), np.float32(1 / 16)


@inlined
def halve(ring: Floats, y: int, rows: int, line: Floats, out: Floats) -> None:
    """Write row `y` of the plane at half its size."""
    size, columns = ring.shape
    a, b = _mirrored(2 * y - 2, rows) % size, _mirrored(2 * y - 1, rows) % size
    d, e = _mirrored(2 * y + 1, rows) % size, _mirrored(2 * y + 2, rows) % size
    c = 2 * y % size
    for x in range(columns):
        line[x + 2] = _binomial(ring[a, x], ring[b, x], ring[c, x], ring[d, x], ring[e, x])
    for x in (-2, -1, columns, columns + 1):
        line[x + 2] = line[_mirrored(x, columns) + 2]
    for x in range(len(out)):
        left = 2 * x
        out[x] = _binomial(
            line[left], line[left + 1], line[left + 2], line[left + 3], line[left + 4]
        )


@inlined
def subtract_doubled(ring: Floats, y: int, rows: int, line: Floats, out: Floats) -> None:
    """Subtract row `y` of the plane at twice its size."""
    (size, columns), near, odd = ring.shape, y // 2, y % 2
    a, b, c = _mirrored(near - 1, rows) % size, near % size, min(near + 1, rows - 1) % size
    # An even row is 1, 6 and 1 times the three nearest, and an odd one 0, 4 and 4 times.
    before, own = np.float32((1 - odd) / 64), np.float32((6 - 2 * odd) / 64)
    after = np.float32((1 + 3 * odd) / 64)
    for x in range(columns):
        line[x + 1] = before * ring[a, x] + own * ring[b, x] + after * ring[c, x]
    line[0], line[columns + 1] = line[min(2, columns)], line[columns]
    for x in range(len(out) // 2):
        out[2 * x] -= line[x] + SIX * line[x + 1] + line[x + 2]
        out[2 * x + 1] -= FOUR * (line[x + 1] + line[x + 2])
    if len(out) % 2:
        out[-1] -= line[columns - 1] + SIX * line[columns] + line[columns + 1]


@inlined
def add_blurred(ring: Floats, y: int, rows: int, mask: Floats, line: Floats, out: Floats) -> None:
    """Add row `y` of the plane, blurred over 3×3 pixels; then multiply `out` by the mask."""
    size, columns = ring.shape
    a, b, c = _mirrored(y - 1, rows) % size, y % size, _mirrored(y + 1, rows) % size
    for x in range(columns):
        line[x + 1] = ring[a, x] + ring[b, x] + ring[b, x] + ring[c, x]
    line[0], line[columns + 1] = line[min(2, columns)], line[max(columns - 1, 1)]
    for x in range(columns):
        blurred = SIXTEENTH * (line[x] + line[x + 1] + line[x + 1] + line[x + 2])
        out[x] = mask[x] * (out[x] + blurred)


@inlined
def _binomial(
    a: np.float32, b: np.float32, c: np.float32, d: np.float32, e: np.float32
) -> np.float32:
    return SIXTEENTH * (a + e + FOUR * (b + d) + SIX * c)


@inlined
def _mirrored(index: int, count: int) -> int:
    """An index up to two steps outside 0..count, reflected about the first or the last."""
    return max(min(abs(index), 2 * count - 2 - abs(index)), 0)
