"""Telling a change of light from defocus.

Light multiplies a frame by something smooth. Defocus conserves light: it only moves it between
neighbours, in proportion to the detail that is there.

So each shape of light is fitted to the log ratio of a frame to the reference, and all face one
test: the fit must explain more of the ratio than it leaves. Each cell counts by the inverse square
of its error, which is what noise, flare and defocus may do there.
"""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from fusekit.arrays import Floats
from fusekit.imaging.blurring import blur
from fusekit.prepare.light.change import NARROW, WIDE, Change, Shape, Windows
from fusekit.prepare.light.thumbnail import Thumbnail, median_index, quotient

# The share of the detail round a cell that defocus moves into it. With this, the errors are about
# as large as the differences between the frames of real stacks: 2 to 5%.
MIXING = 0.1
# Reweighted least squares come near enough to the least absolute error in this many rounds.
ROUNDS = 4

Parts: TypeAlias = dict[Shape, Floats]


class Reference:
    """The light that frames are compared with, and the detail that defocus acts on."""

    def __init__(self, thumbnails: Sequence[Thumbnail], weights: Floats) -> None:
        self.median = Thumbnail.median(thumbnails, weights)
        self.windows = Windows(self.median.level)
        # The mean keeps a share of what only one frame shows sharply, which the median does not.
        levels = (np.where(each.known, each.level, self.median.level) for each in thumbnails)
        total = np.asarray(sum(map(np.exp, levels)))
        self.detail, finest = (np.log(total / blur(total, sigma)) for sigma in (NARROW, 1))
        self.mixing = MIXING**2 * (self.detail**2 + blur(finest**2, 1))


class Comparison:
    """The log ratio of a frame to a reference, and its error in each cell."""

    def __init__(self, frame: Thumbnail, reference: Reference) -> None:
        self._frame, self._reference, median = frame, reference, reference.median
        self._ratio = frame.level - median.level
        # The cells that the reference took from this very frame agree with it, and prove nothing.
        self._independent = frame.error != median.error
        # The mean and the root mean square differ by half the square of the contrast.
        texture = np.maximum(frame.contrast, median.contrast) ** 2
        mixing = reference.mixing + MIXING**2 * texture + (texture / 2) ** 2
        self.error = np.sqrt(np.maximum(frame.error, median.error) ** 2 + mixing)
        precision = 1 / self.error**2
        self._weights = quotient(precision, precision.sum())
        self._mean_error = float(quotient((1 / self.error).sum(), precision.sum()))

    def overall(self) -> Floats:
        """For each colour, the median ratio. One that clips everywhere follows the others."""
        medians, known = _medians(self._ratio, self._weights), self._weights.any(axis=(0, 1))
        return np.where(known, medians, medians[known].mean() if known.any() else 0)

    def change(self, tolerance: float) -> Change:
        """The shapes that pass the test. None does that is within `tolerance` of no change."""
        parts: Parts = {"whole": self._exposure(tolerance)}
        # A pool can follow defocus, so it must also exceed the error of a single cell.
        least: dict[Shape, float] = {"pools": max(tolerance, self._mean_error)}
        # Only a change of exposure moves tones along the camera's curve.
        if self._size(parts["whole"]) > self._mean_error:
            least["tones"] = tolerance
        while trials := [more for each in least.items() if (more := self._with(parts, *each))]:
            parts = min(trials, key=lambda more: self._size(self._ratio - _total(more)))
        # Light that is proved to be uneven may be so on a finer scale too.
        if "pools" in parts:
            parts = self._with(parts, "shadows", tolerance) or parts
        tones = parts.pop("tones", None)
        curve = None if tones is None else self._reference.windows.curve(tones, self._weights)
        return Change(_total(parts), curve)

    def misfit(self, change: Change) -> Floats:
        """What neither this change nor defocus explains in each cell, in units of its error."""
        rest = self._without_defocus(self._ratio - change.of(self._frame.level))
        return np.asarray(np.abs(rest) / self.error)

    def shows_the_same(self, change: Change, correlation: float) -> bool:
        """Whether, with this change undone, the frame is the reference within the errors, or else
        its detail has this correlation with the reference's."""
        median, excess = self._reference.median, change.of(self._frame.level)
        if self._typical(self._ratio - excess) <= self._mean_error:
            return True
        own, usual = (
            (light - blur(light, NARROW)) * (self._weights > 0)
            for light in np.exp([self._frame.level - excess, median.level])
        )
        return bool(np.vdot(own, usual) > correlation * np.linalg.norm(own) * np.linalg.norm(usual))

    def usual(self, misfit: Floats) -> float:
        """The mean of a misfit, over the cells that tell most."""
        return self._size(misfit)

    def _exposure(self, tolerance: float) -> Floats:
        """One gain for each colour, if that passes."""

        def passes(gains: Floats) -> bool:
            size = self._size(gains)
            return size > tolerance and size > self._typical(self._ratio - gains)

        # What blur adds to some cells it takes from others, so a fit is truer than the median.
        rough = self.overall()[None, None]
        if passes(rough) and passes(gains := self._fitted({"whole": rough})["whole"]):
            return gains
        return np.zeros_like(rough)

    def _with(self, parts: Parts, shape: Shape, least: float) -> Parts | None:
        """The parts and one of this shape, if that passes."""
        rest = self._ratio - _total(parts)
        if shape in parts or self._size(rest) <= least:
            return None
        if self._size(rough := self._step(shape, rest, self._weights)) <= least:
            return None
        more = self._fitted(parts | {shape: rough})
        left = self._ratio - _total(more)
        # Defocus is excused only where the light is already known to have changed.
        unexplained = left if shape == "pools" else self._without_defocus(left)
        return more if self._size(rest - left) > self._size(unexplained) else None

    def _fitted(self, parts: Parts) -> Parts:
        """The parts, each fitted in turn to what the others leave."""
        parts = dict(parts)
        for shape in [*parts] * (ROUNDS if len(parts) > 1 else 1):
            rest = self._ratio - _total(parts)
            # A cell pulls no harder once its misfit exceeds its error.
            weights = 1 / (self.error * np.maximum(self.error, np.abs(rest)))
            parts[shape] = parts[shape] + self._step(shape, rest, weights)
        return parts

    def _step(self, shape: Shape, rest: Floats, weights: Floats) -> Floats:
        """The part of this shape in `rest`."""
        # A curve or a shadow changes detail as defocus does, and would be removed with it.
        light = rest if shape in ("tones", "shadows") else self._without_defocus(rest)
        return self._reference.windows.mean(shape, light, weights)

    def _without_defocus(self, ratio: Floats) -> Floats:
        """`ratio`, less the multiple of the detail that fits it best round each cell."""
        detail = self._reference.detail
        weighted = self._weights * detail
        slope = quotient(blur(weighted * ratio, WIDE), blur(weighted * detail, WIDE))
        return np.asarray(ratio - slope * detail)

    def _size(self, values: Floats) -> float:
        return float((self._weights * np.abs(values)).sum())

    def _typical(self, values: Floats) -> float:
        """Like `_size`, but blind to what moves in a small part of the picture."""
        return self._size(_medians(np.abs(values), self._weights * self._independent))


def _total(parts: Parts) -> Floats:
    return np.asarray(sum(parts.values()))


def _medians(values: Floats, weights: Floats) -> Floats:
    values, weights = (each.reshape(-1, each.shape[2]).T for each in (values, weights))
    return np.take_along_axis(values, median_index(values, weights), 1)[:, 0]
