"""The picture as seen from one side: each pixel moves along its row, by its nearness."""

import math

import numpy as np

from fusekit.arrays import Floats, Image, Mask
from fusekit.runtime.jit import bare_vector_kernel, inlined


@bare_vector_kernel
def draw_view(
    front: Image,
    behind: Image,
    shifts: Floats,
    joined: Mask,
    turn: float,
    scratch: Floats,
    view: Image,
) -> None:
    """Move each pixel of `front` right by `turn` times its shift. Larger shifts are nearer.

    A pixel is `joined` if it is on one surface with the next. Where the view opens a gap between
    two that are not, the farther surface goes on, in the colours of `behind`.
    `scratch` is two rows.
    """
    rows, columns, _ = front.shape
    source, nearest = scratch[0], scratch[1]
    for y in range(rows):
        nearest[:] = -np.inf
        for x in range(columns):
            _place(source, nearest, x, shifts[y, x], shifts[y, x + joined[y, x]], turn)
        x = 0
        while x < columns:
            if nearest[x] > -np.inf:
                _sample(front, y, source[x], view, x)
                x += 1
                continue
            end = x
            while end < columns and nearest[end] == -np.inf:
                end += 1
            shift = min(nearest[x - 1] if x else np.inf, nearest[end] if end < columns else np.inf)
            shift = shift if shift < np.inf else 0.0
            for gap in range(x, end):
                _sample(behind if x and end < columns else front, y, gap - turn * shift, view, gap)
            x = end


@inlined
def _place(
    source: Floats, nearest: Floats, x: int, shift: float, following: float, turn: float
) -> None:
    """Lay the stretch from `x` to `x + 1` on the view, where nothing nearer lies."""
    start, stop = x + turn * shift, x + 1 + turn * following
    for target in range(max(math.ceil(start), 0), min(math.ceil(stop), len(source))):
        share = (target - start) / (stop - start)
        here = shift + share * (following - shift)
        if here > nearest[np.uint64(target)]:
            nearest[np.uint64(target)], source[np.uint64(target)] = here, x + share


@inlined
def _sample(image: Image, y: int, x: float, view: Image, target: int) -> None:
    """Catmull-Rom along the row, which is mirrored beyond its ends."""
    last = image.shape[1] - 1
    x = max(last - abs(last - abs(x)), 0.0)
    at, row, out = int(x), image[y], view[y, np.uint64(target)]
    t = x - at
    # Unsigned indices spare the test for negative ones.
    a, b = row[np.uint64(max(at - 1, 0))], row[np.uint64(at)]
    c, d = row[np.uint64(min(at + 1, last))], row[np.uint64(min(at + 2, last))]
    before, after = -t * (1 - t) * (1 - t) / 2, -t * t * (1 - t) / 2
    own, following = 1 + t * t * (1.5 * t - 2.5), t * (0.5 + t * (2 - 1.5 * t))
    for k in range(len(out)):
        value = before * a[k] + own * b[k] + following * c[k] + after * d[k]
        out[k] = min(max(value + 0.5, 0.0), 255.0)
