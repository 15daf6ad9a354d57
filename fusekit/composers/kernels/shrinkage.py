"""Averaging all the frames wherever the blend differs from their mean by no more than noise.

Detail is mostly one pattern that each colour shows at its own strength, and noise is not. So each
channel of the difference is regressed on that pattern, and the two parts are judged apart.
"""

import math
from typing import NamedTuple, Self

import numpy as np

from fusekit.arrays import Floats, Ints
from fusekit.composers.kernels.rows import mirror_ends, mirrored
from fusekit.runtime.jit import inlined
from fusekit.runtime.jit.lanes import LANES, Lanes, filled, greater, load, padded, store

# Energies are averaged over squares of 7×7 pixels of each level, and a ring holds those rows.
REACH, RING = 3, 8
# This share of any difference is kept. With none, shadows look waxy and what passes looks speckled.
GRAIN = 0.3


class Noise(NamedTuple):
    """The channels of one level that have any, in groups that are judged together."""

    channels: Ints
    sigmas: Floats
    # Where each group begins among those, and where the last one ends.
    bounds: Ints

    @classmethod
    def of(cls, variances: Floats, colours: int) -> Self:
        """The first `colours` channels form a group, and each of the others its own."""
        noisy = np.flatnonzero(variances)
        bounds = sorted({0, *range(np.count_nonzero(noisy < colours), len(noisy) + 1)})
        return cls(noisy, np.sqrt(variances[noisy]).astype(np.float32), np.array(bounds))


class Moments(NamedTuple):
    """In units of the noise. Each group has a plane for each channel's product with the pattern,
    and a last for the total energy."""

    # Rings, before averaging.
    products: Floats
    patterns: Floats
    # One row of each plane of `products`, averaged.
    means: Floats

    @classmethod
    def of(cls, noise: Noise, columns: int) -> Self:
        groups = len(noise.bounds) - 1
        planes = len(noise.channels) + groups
        return cls(
            padded(planes, RING, columns), padded(groups, RING, columns), padded(planes, columns)
        )


@inlined
def note_moments(difference: Floats, y: int, columns: int, noise: Noise, moments: Moments) -> None:
    """Of row `y` in a ring of the difference, which is then in units of the noise."""
    at = y % RING
    for group in range(len(noise.bounds) - 1):
        first, end = noise.bounds[group], noise.bounds[group + 1]
        share = 1 / math.sqrt(end - first)
        for x in range(0, columns, LANES):
            pattern = total = filled(0)
            for member in range(first, end):
                row = difference[noise.channels[member], at]
                value = load(row, x) * (1 / noise.sigmas[member])
                store(row, x, value)
                pattern, total = pattern + share * value, total + value * value
            for member in range(first, end):
                value = load(difference[noise.channels[member], at], x)
                store(moments.products[group + member, at], x, value * pattern)
            store(moments.products[group + end, at], x, total)
            store(moments.patterns[group, at], x, pattern)


@inlined
def shrink_noise(
    difference: Floats, y: int, shape: tuple[int, int], noise: Noise, moments: Moments, line: Floats
) -> None:
    """Keep of row `y` what stands out from noise. The rows round it must have their moments."""
    at, means = y % RING, moments.means
    for plane in range(len(means)):
        _average(moments.products[plane], y, shape, line, means[plane])
    for group in range(len(noise.bounds) - 1):
        first, end = noise.bounds[group], noise.bounds[group + 1]
        share, per_rest = 1 / math.sqrt(end - first), 1 / max(end - first - 1, 1)
        for x in range(0, shape[1], LANES):
            energy, explained = filled(1e-6), filled(0)
            for member in range(first, end):
                product = load(means[group + member], x)
                energy, explained = energy + share * product, explained + product * product
            energy = abs(energy) + 1e-6
            rest = _gain((load(means[group + end], x) - explained / energy) * per_rest)
            pattern = load(moments.patterns[group, at], x) * ((_gain(energy) - rest) / energy)
            for member in range(first, end):
                row = difference[noise.channels[member], at]
                kept = rest * load(row, x) + pattern * load(means[group + member], x)
                store(row, x, noise.sigmas[member] * kept)


@inlined
def _average(ring: Floats, y: int, shape: tuple[int, int], line: Floats, out: Floats) -> None:
    rows, columns = shape
    inner = REACH <= y < rows - REACH
    for x in range(0, columns, LANES):
        total = filled(0)
        for near in range(y - REACH, y + REACH + 1):
            total += load(ring[(near if inner else mirrored(near, rows)) % RING], x)
        store(line, LANES + x, total)
    mirror_ends(line, columns, REACH)
    for x in range(0, columns, LANES):
        total = filled(0)
        for step in range(-REACH, REACH + 1):
            total += load(line, LANES + x + step)
        store(out, x, total * (1 / (2 * REACH + 1) ** 2))


@inlined
def _gain(energy: Lanes) -> Lanes:
    # Steeper than Wiener's 1 − 1/energy, because a blend of sharp frames has less than full noise.
    least = greater(energy, filled(1))
    gain: Lanes = 1 - (1 - GRAIN) / (least * least)
    return gain
