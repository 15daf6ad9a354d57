"""What small blocks of two images say about their shift.

Defocus makes edges appear to move. So the difference of two blocks is regressed on the gradient of
their mean, as Lucas and Kanade do, together with the terms by which blur, contrast and brightness
change an image. Only what those terms cannot explain counts as motion.
"""

import math
from typing import NamedTuple

import numpy as np

from fusekit.arrays import Floats
from fusekit.registration.pyramid import SIDE, blurred
from fusekit.runtime.jit import bare_vector_kernel, inlined
from fusekit.runtime.jit.lanes import LANES, filled, load, padded, store, summed

# The pixels at an image's edge that its smoothing has spoilt.
RIM = 3
# The σ of the second scale at which blur may change, as round an outline that is far out of focus.
WIDE = 2.0
# The rows of the regression. Those between GAIN and GX are the changes of blur.
ONE, GAIN, GX, GY, DIFFERENCE, TERMS = 0, 1, 8, 9, 10, 11
# The independent samples in a block, which is smooth.
SAMPLES = 12.0
# The energy that noise gives the mean's gradient, for each unit that it gives the difference.
NOISE_GRADIENT = 0.15
# Blocks that have less in common say nothing, as where only one shows a cosmic ray.
COMMON = 0.25
# Keeps the arithmetic finite in blank blocks; in squared levels.
TINY = 1e-7
# A row of a block fills the lanes.
assert SIDE == LANES
# Each column of a block, from its middle.
ACROSS = np.arange(SIDE, dtype=np.float32) - SIDE // 2


class Blocks(NamedTuple):
    """Arrays that begin with (rows, columns) of blocks. Lengths are in the images' pixels."""

    # (x, y)
    centres: Floats
    # Two perpendicular unit vectors; the shift along each; and its variance, which may be infinite.
    directions: Floats
    shifts: Floats
    variances: Floats
    # The squared shift that would change the block as much as the change of blur does.
    defocus: Floats
    # The mean squared difference that blur and light leave unexplained, before and after the shift.
    mismatch: Floats
    residual: Floats
    # The mean squared gradient.
    detail: Floats


def compare_blocks(fixed: Floats, moving: Floats) -> Blocks:
    """The shift that takes each block of `fixed` to its place in `moving`, up to about 2 pixels."""
    rows, columns = (max(length - 2 * RIM, 0) // SIDE for length in fixed.shape)
    top, left = (fixed.shape[0] - rows * SIDE) // 2, (fixed.shape[1] - columns * SIDE) // 2
    mean = fixed + moving
    mean *= 0.5
    found = np.empty((rows, columns, 10))
    scratch = padded(TERMS, SIDE * SIDE), *np.empty((2, TERMS, TERMS))
    _regress(mean, blurred(mean, WIDE), fixed - moving, top, left, found, *scratch)
    centres = np.empty((rows, columns, 2))
    centres[..., 0] = left + SIDE * np.arange(columns) + (SIDE - 1) / 2
    centres[..., 1] = top + SIDE * np.arange(rows)[:, None] + (SIDE - 1) / 2
    directions = (found[..., [0, 1, 1, 0]] * [1, 1, -1, 1]).reshape(rows, columns, 2, 2)
    energies = found.transpose(2, 0, 1)[6:]
    return Blocks(centres, directions, found[..., 2:4], found[..., 4:6], *energies)


@bare_vector_kernel
def _regress(
    mean: Floats,
    wide: Floats,
    difference: Floats,
    top: int,
    left: int,
    found: Floats,
    terms: Floats,
    gram: Floats,
    plain: Floats,
) -> None:
    for row in range(found.shape[0]):
        for column in range(found.shape[1]):
            _fill_terms(mean, wide, difference, top + row * SIDE, left + column * SIDE, terms)
            for i in range(TERMS):
                for j in range(i + 1):
                    gram[i, j] = plain[i, j] = _product(terms[i], terms[j]) / (SIDE * SIDE)
                # A ridge, at the precision of the sums.
                gram[i, i] = plain[i, i] = gram[i, i] * (1 + 1e-5) + TINY
            _solve(gram, plain, found[row, column])


@inlined
def _fill_terms(
    mean: Floats, wide: Floats, difference: Floats, top: int, left: int, terms: Floats
) -> None:
    level, across = mean[top + SIDE // 2, left + SIDE // 2], load(ACROSS, 0)
    for down in range(SIDE):
        y, at = top + down, down * SIDE
        own, west, east = load(mean[y], left), load(mean[y], left - 1), load(mean[y], left + 1)
        north, south = load(mean[y - 1], left), load(mean[y + 1], left)
        gx, gy = 0.5 * (east - west), 0.5 * (south - north)
        laplacian = west + east + north + south - 4 * own
        wide_x = load(wide[y], left + 1) - load(wide[y], left - 1)
        wide_y = load(wide[y + 1], left) - load(wide[y - 1], left)
        store(terms[ONE], at, filled(1))
        store(terms[GAIN], at, own - level)
        # More blur adds the Laplacian, and behind a tone curve also the squared gradient.
        store(terms[2], at, laplacian)
        store(terms[3], at, gx * gx + gy * gy)
        store(terms[4], at, load(wide[y], left) - own)
        store(terms[5], at, wide_x * wide_x + wide_y * wide_y)
        # On a slope the added blur β varies, and ∇·(β∇I) = β∇²I + ∇β·∇I holds a false shift.
        store(terms[6], at, across * laplacian + gx)
        store(terms[7], at, (down - SIDE // 2) * laplacian + gy)
        store(terms[GX], at, gx)
        store(terms[GY], at, gy)
        store(terms[DIFFERENCE], at, load(difference[y], left))


@inlined
def _product(a: Floats, b: Floats) -> np.float32:
    upper = lower = filled(0)
    for at in range(0, SIDE * SIDE // 2, LANES):
        upper += load(a, at) * load(b, at)
        lower += load(a, at + SIDE * SIDE // 2) * load(b, at + SIDE * SIDE // 2)
    return summed(upper + lower)


@inlined
def _eliminate(gram: Floats, term: int) -> None:
    """Remove from the later terms what this one explains. Only the lower triangle is kept."""
    pivot = _at_least(gram[term, term], TINY)
    for i in range(term + 1, TERMS):
        factor = gram[i, term] / pivot
        for j in range(term + 1, i + 1):
            gram[i, j] -= factor * gram[j, term]


@inlined
def _at_least(value: float, least: float) -> float:
    """Numba takes much longer to compile `max`."""
    return value if value > least else least


@inlined
def _variance(gram: Floats, term: int) -> float:
    return _at_least(gram[term, term] - gram[term, ONE] * gram[term, ONE] / gram[ONE, ONE], TINY)


@inlined
def _solve(gram: Floats, plain: Floats, found: Floats) -> None:
    """Fill in one block's fields of `Blocks`. `plain` is a copy of `gram` that omits the blur."""
    detail = gram[GX, GX] + gram[GY, GY]
    # The covariance of the two blocks, over the variance of their mean.
    common = 1 - _variance(gram, DIFFERENCE) / (4 * _variance(gram, GAIN))
    for term in range(GX):
        _eliminate(gram, term)
    for term in range(DIFFERENCE):
        if not GAIN < term < GX:
            _eliminate(plain, term)
    xx, xy, yy = gram[GX, GX], gram[GY, GX], gram[GY, GY]
    along_x, along_y, mismatch = gram[DIFFERENCE, GX], gram[DIFFERENCE, GY], gram[-1, -1]
    for term in range(GX, DIFFERENCE):
        _eliminate(gram, term)
    residual = _at_least(gram[-1, -1], TINY)
    angle = math.atan2(2 * xy, xx - yy) / 2
    x, y = math.cos(angle), math.sin(angle)
    found[0], found[1] = x, y
    for direction in range(2):
        energy = x * x * xx + 2 * x * y * xy + y * y * yy
        # Noise has gradients too, but only those that both images share tell of motion.
        shared = (energy - NOISE_GRADIENT * residual - 2 * TINY) * (common > COMMON)
        found[2 + direction] = (x * along_x + y * along_y) / _at_least(shared, energy / 2 + TINY)
        found[4 + direction] = (
            energy * residual / (SAMPLES * shared * shared) if shared > 0 else np.inf
        )
        x, y = -y, x
    found[6] = _at_least(plain[-1, -1] - residual, 0.0) / detail
    found[7], found[8], found[9] = _at_least(mismatch, residual), residual, detail
