"""The seam prior from running sums.

With J the length of a pixel's colour, and sums over the N frames,

    C² = Σ (Jᵢ(p) − Jᵢ(q))²
    F² = Σ over i ≠ j of (Jᵢ(p) − Jⱼ(q))² = N ΣJ(p)² + N ΣJ(q)² − 2 ΣJ(p) ΣJ(q) − C²

and the affinity of neighbours p and q is (F + c) / (C + c).
"""

import numpy as np

from fusekit.arrays import Floats
from fusekit.mrf import OFFSETS
from fusekit.runtime.jit import bare_vector_kernel, vector_kernel
from fusekit.runtime.jit.lanes import LANES, filled, load_every, load_part, root, store_part

# Planes of the sums; the steps to the four neighbours come last.
LENGTH, SQUARE, STEPS = 0, 1, 2


def frame_statistics(pixels: Floats) -> list[Floats]:
    length = np.empty(pixels.shape[:2], np.float32)
    # F² is a small difference of large sums, so the squares must be exact.
    square = np.empty(length.shape, np.float64)
    steps, channels = np.empty((len(OFFSETS), *length.shape), np.float32), (0,) * pixels.shape[2]
    _fill_statistics(
        np.require(pixels, np.float32, ["C", "W"]).ravel(), channels, length, square, steps
    )
    return [length, square, *steps]


@bare_vector_kernel
def _fill_statistics(
    pixels: Floats, channels: tuple[int, ...], length: Floats, square: Floats, steps: Floats
) -> None:
    """The pixels are flat, and `channels` has an item for each of theirs."""
    rows, columns = length.shape
    for y in range(rows):
        for x in range(0, columns, LANES):
            total = filled(0)
            for channel in range(len(channels)):
                value = load_every(pixels, (y * columns + x) * len(channels) + channel, channels)
                total += value * value
            store_part(length[y], x, root(total))
        for x in range(columns):
            square[y, x] = np.float64(length[y, x]) * length[y, x]
    for direction, (dy, dx) in enumerate(OFFSETS):
        first, last = max(-dx, 0), columns - max(dx, 0)
        for y in range(rows):
            # Where there is no neighbour, the step is zero.
            below, out = min(y + dy, rows - 1), steps[direction, y]
            out[0] = out[-1] = 0
            here, there, share = (
                length[y, first:],
                length[below, first + dx :],
                np.float32(y + dy < rows),
            )
            for x in range(0, last - first, LANES):
                step = load_part(here, x) - load_part(there, x)
                store_part(out[first:last], x, share * step * step)


@vector_kernel
def fill_affinities(sums: Floats, n_frames: int, stability: float, affinities: Floats) -> None:
    _, rows, columns = sums.shape
    c = np.float32(stability)
    for direction, (dy, dx) in enumerate(OFFSETS):
        first, last = max(-dx, 0), columns - max(dx, 0)
        for y in range(rows - dy):
            length_p, length_q = sums[LENGTH, y, first:last], sums[LENGTH, y + dy, first + dx :]
            square_p, square_q = sums[SQUARE, y, first:], sums[SQUARE, y + dy, first + dx :]
            contrast, out = sums[STEPS + direction, y, first:], affinities[direction, y, first:]
            for x in range(len(length_p)):
                all_pairs = n_frames * (square_p[x] + square_q[x]) - 2 * length_p[x] * length_q[x]
                across = np.float32(max(all_pairs - contrast[x], 0.0))
                out[x] = (np.sqrt(across) + c) / (np.sqrt(np.float32(contrast[x])) + c)
