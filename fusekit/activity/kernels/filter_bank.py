"""The L1 norm of a bank of 7×7 filters at every pixel."""

import numpy as np

from fusekit.arrays import Floats, Ints, Mask
from fusekit.runtime.jit import bare_vector_kernel, inlined
from fusekit.runtime.jit.lanes import LANES, Lanes, cut_below, filled, load, padded, store

SIZE = 7
# So many filters run together, and share each load of the pixels. Their sums fit the registers.
TOGETHER = 6


def l1_response(
    band: Floats, filters: Floats, threshold: float, wanted: Mask | None = None
) -> Floats:
    """Σ |band ⋆ filter| over (48, 7, 7) filters, counting responses below `threshold` as zero.

    The result has the shape of `band`. It is zero within three pixels of its edges, and at the
    pixels that are not `wanted`.
    """
    total, pixels = (
        np.zeros(band.shape, np.float32),
        np.require(band, np.float32, ["C", "W"]).ravel(),
    )
    inner, inside = (slice(SIZE // 2, -(SIZE // 2)),) * 2, np.zeros(band.shape, bool)
    inside[inner] = True if wanted is None else wanted[inner]
    taps = np.array(filters.reshape(-1, TOGETHER, SIZE**2).swapaxes(1, 2), np.float32, order="C")
    taps = taps.reshape(len(taps), -1)
    centres, windows = np.flatnonzero(inside), padded(SIZE**2 * LANES)
    _accumulate(pixels, band.shape[1], centres, taps, float(threshold), windows, total.ravel())
    return total


@bare_vector_kernel
def _accumulate(
    band: Floats,
    width: int,
    centres: Ints,
    taps: Floats,
    threshold: float,
    windows: Floats,
    total: Floats,
) -> None:
    """`band` and `total` are flat, with rows of this `width`. Each lane takes one window."""
    reach = SIZE // 2 * (width + 1)
    for start in range(0, len(centres), LANES):
        batch = centres[start : start + LANES]
        if batch[-1] - batch[0] == LANES - 1 and len(batch) == LANES:
            store(total, batch[0], _norms(band[batch[0] - reach :], width, 1, taps, threshold))
            continue
        for lane in range(len(batch)):
            for down in range(SIZE):
                first, at = batch[lane] - reach + down * width, down * SIZE * LANES + lane
                # Unsigned indices spare the test for negative ones.
                for across in range(SIZE):
                    windows[np.uint64(at + across * LANES)] = band[np.uint64(first + across)]
        store(windows, 0, _norms(windows, SIZE * LANES, LANES, taps, threshold))
        for lane in range(len(batch)):
            total[batch[lane]] = windows[lane]


@inlined
def _norms(pixels: Floats, row_step: int, step: int, taps: Floats, threshold: float) -> Lanes:
    norm, least = filled(0), filled(threshold)
    for group in range(len(taps)):
        a = b = c = d = e = f = filled(0)
        flat = taps[group]
        for down in range(SIZE):
            for across in range(SIZE):
                seen, at = (
                    load(pixels, down * row_step + across * step),
                    (down * SIZE + across) * TOGETHER,
                )
                a, b, c = a + flat[at] * seen, b + flat[at + 1] * seen, c + flat[at + 2] * seen
                d, e, f = d + flat[at + 3] * seen, e + flat[at + 4] * seen, f + flat[at + 5] * seen
        for response in (a, b, c, d, e, f):
            norm += cut_below(abs(response), least)
    return norm
