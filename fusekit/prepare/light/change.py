"""The shapes that a change of light can have.

Light multiplies a frame by something smooth. A shape says which cells share a gain: all of them,
those of one tone under a camera's curve, or those that lie in one pool of light or one shadow.
"""

import math
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from fusekit.arrays import Floats
from fusekit.imaging.blurring import blur
from fusekit.prepare.light.thumbnail import CELLS, quotient

# In cells, the σ of a Gaussian that is wider than the blur in real stacks: 1/15 of the picture.
WIDE = 4.0
# The scale that lies midway, as a ratio, between that and one cell.
NARROW = math.sqrt(WIDE)

Shape: TypeAlias = Literal["whole", "tones", "pools", "shadows"]


class Curve(NamedTuple):
    """At each of these rising values, from 0 to 1, the log of how much too bright it is."""

    values: Floats
    excess: Floats

    def at(self, values: Floats) -> Floats:
        return np.interp(values, self.values, self.excess).astype(np.float32)


class Change(NamedTuple):
    """The log of how much brighter a frame is than the reference."""

    # (rows, columns, colours), or (1, 1, colours) for the same everywhere.
    gains: Floats
    # What is left once the gains are undone.
    curve: Curve | None = None

    def of(self, level: Floats) -> Floats:
        """In each cell of a frame that has these levels."""
        bend = self.curve.at(np.exp(level - self.gains)) if self.curve else np.zeros_like(level)
        return np.asarray(self.gains + bend)


class Windows:
    """The cells that share a gain under each shape, over a reference that has these levels."""

    def __init__(self, level: Floats) -> None:
        # The tones are divided as finely as a side of the picture, so `WIDE` is smooth in both.
        self._steps, self._values = math.isqrt(CELLS), np.exp(level.clip(max=0))
        self._tones = np.rint(self._values * self._steps).astype(np.intp)

    def mean(self, shape: Shape, values: Floats, weights: Floats) -> Floats:
        """For each cell, the weighted mean over its window."""
        return quotient(self._sum(shape, weights * values), self._sum(shape, weights))

    def curve(self, part: Floats, weights: Floats) -> Curve:
        """From a part of the shape "tones", the curve that takes a frame back to the reference."""
        totals = self._by_tone(weights)
        theirs, excess = (
            quotient(self._by_tone(weights * each), totals)[totals > 0]
            for each in (self._values, part)
        )
        # A camera's curve swaps no tones.
        own = np.maximum.accumulate(theirs * np.exp(excess))
        excess = np.log(own / theirs)
        # Cells are means, and miss the darkest and lightest tones. There the trend goes on.
        shares = totals[totals > 0] / totals.sum()
        spread = shares * (own - shares @ own)
        slope = min(float(quotient(spread @ excess, spread @ own)), 1)
        ends = excess[0] - slope * own[0], excess[-1] + slope * max(1 - own[-1], 0)
        return Curve(np.r_[0, own, max(own[-1], 1)], np.r_[ends[0], excess, ends[1]])

    def _sum(self, shape: Shape, values: Floats) -> Floats:
        if shape == "whole":
            return np.asarray(np.einsum("yxc->c", values)[None, None])
        if shape == "tones":
            return np.asarray(blur(self._by_tone(values), WIDE)[self._tones, 0])
        return blur(values, WIDE if shape == "pools" else NARROW)

    def _by_tone(self, values: Floats) -> Floats:
        sums = np.bincount(self._tones.ravel(), values.ravel(), self._steps + 1)
        return sums.astype(np.float32)[:, None]
