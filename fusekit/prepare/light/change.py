"""Telling a change of light from defocus.

Light multiplies a frame by something smooth: one gain, the camera's curve, a gain for each row or
column that a rolling shutter exposes in turn, or a field that is wider than any blur. Defocus
conserves light. It only moves it between neighbours, in proportion to the detail that is there.

So each shape of light is fitted to the log ratio of a frame to the reference, and all face one
test: the fit must explain more of the ratio than it leaves. Each cell counts by the inverse square
of its error, which is what noise, flare and defocus may do there.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np

from fusekit.arrays import Floats
from fusekit.imaging.blurring import blur
from fusekit.prepare.light.thumbnail import CLIPPED, ColourThumbnail, median_index

# In cells, the σ of a Gaussian that is wider than the blur in real stacks: 1/18 of the picture.
WIDE = 5.0
# The share of the detail round a cell that defocus moves into it. With this, the errors are about
# as large as the differences between the frames of real stacks: 2 to 5%.
MIXING = 0.1
# Reweighted least squares come near enough to the least absolute error in this many rounds.
ROUNDS = 4

Window: TypeAlias = Callable[[Floats], Floats]


class Change(NamedTuple):
    """The log of how much brighter a frame is than the reference: the sum of these parts."""

    # For each colour.
    overall: Floats
    # The camera's curve: `overall` holds at black, and this is added to it at white.
    bend: float = 0.0
    # (rows, columns, colours)
    field: Floats | None = None

    def of(self, frame: ColourThumbnail) -> Floats:
        total = self.overall + self.bend * np.exp(frame.level.clip(max=0))
        return np.asarray(total if self.field is None else total + self.field)

    @property
    def has_bands(self) -> bool:
        """Whether the field swings to and fro over the picture, rather than sloping across it."""
        if self.field is None:
            return False
        gray = self.field.mean(axis=2)
        travel = max(np.abs(np.diff(gray.mean(axis=axis))).sum() for axis in (0, 1))
        # The edge of a shadow crosses the range once, and a pool of light twice.
        return bool(travel > 3 * np.ptp(gray))


class Reference:
    """The light that frames are compared with, and the detail that defocus acts on."""

    def __init__(self, thumbnails: Sequence[ColourThumbnail], weights: Floats) -> None:
        self.median = ColourThumbnail.median(thumbnails, weights)
        # The mean keeps a share of what only one frame shows sharply, which the median does not.
        levels = (np.where(each.known, each.level, self.median.level) for each in thumbnails)
        total = np.asarray(sum(map(np.exp, levels)))
        self.detail, finest = (np.log(total / blur(total, sigma)) for sigma in (WIDE / 2, 1))
        self.mixing = MIXING**2 * (self.detail**2 + blur(finest**2, 1))


class Comparison:
    """The log ratio of a frame to a reference, and its error in each cell."""

    def __init__(self, frame: ColourThumbnail, reference: Reference) -> None:
        self._frame, self._detail, median = frame, reference.detail, reference.median
        self._ratio = frame.level - median.level
        # The cells that the reference took from this very frame agree with it, and prove nothing.
        self._independent = frame.error != median.error
        # The mean and the root mean square differ by half the square of the contrast.
        texture = np.maximum(frame.contrast, median.contrast) ** 2
        mixing = reference.mixing + MIXING**2 * texture + (texture / 2) ** 2
        self.error = np.sqrt(np.maximum(frame.error, median.error) ** 2 + mixing)
        precision = 1 / self.error**2
        self._weights = _quotient(precision, precision.sum())
        self._mean_error = float(_quotient((1 / self.error).sum(), precision.sum()))

    def overall(self) -> Floats:
        """For each colour, the median ratio. One that clips everywhere follows the others."""
        medians, known = _medians(self._ratio, self._weights), self._weights.any(axis=(0, 1))
        return np.where(known, medians, medians[known].mean() if known.any() else 0)

    def change(self, tolerance: float) -> Change:
        """What passes the test. No part does that is within `tolerance` of no change."""
        overall = self.overall()
        size = self._size(overall)
        passes = size > tolerance and size > self._typical(self._ratio - overall)
        change = self._with_bend(overall, tolerance) if passes else Change(0 * overall)
        # A local fit can follow defocus, so it must also exceed the error of a single cell.
        least = max(tolerance, self._mean_error)
        change = change._replace(field=self._field(self._ratio - change.of(self._frame), least))
        # Light explains nothing of a frame that shows something else.
        fit = change.of(self._frame)
        unlike = fit.any() and self._typical(self._ratio - fit) > 2 * self._mean_error
        return Change(0 * overall) if unlike else change

    def _with_bend(self, overall: Floats, tolerance: float) -> Change:
        """The line in the frame's values that fits the ratio, once defocus is taken out of both."""
        # Uneven light changes ratio and values alike, so the reference's values are the instrument.
        values, theirs = (np.exp((self._frame.level - by).clip(max=0)) for by in (0, self._ratio))
        usual = _mean(values, self._weights, _whole)
        theirs -= _mean(theirs, self._weights, _whole)
        x, y, z = map(self._without_defocus, (values - usual, self._ratio - overall, theirs))
        # A camera compresses a change towards white. It neither reverses it nor swaps tones.
        most, rest = min(-overall.mean() / (1 - min(usual.mean(), CLIPPED)), 1), y
        for _ in range(ROUNDS):
            weights = self._robust(rest)
            lever = weights * (z - _mean(z, weights, _whole))
            bend = float(np.median([0, _quotient((lever * y).sum(), (lever * x).sum()), most]))
            offset = _mean(y - bend * x, weights, _whole)
            rest = y - bend * x - offset
        # What blur adds to some cells it takes from others, so a mean is nearer than the median.
        plain = _mean(y, self._robust(y), _whole)
        if abs(bend) * values.std() <= tolerance or self._size(rest) >= self._size(y - plain):
            return Change(overall + plain)
        return Change(overall + offset - bend * usual, bend)

    def _field(self, ratio: Floats, least: float) -> Floats | None:
        """The sum of the shapes that pass, each tried on what the better ones leave."""
        untried: list[Window] = [partial(_lines, axis=axis) for axis in (0, 1)]
        untried.append(partial(blur, sigma=WIDE))
        windows, field, rest = [], None, ratio
        while untried and self._size(rest) > least:
            light = self._without_defocus(rest)
            fits = [_mean(light, self._weights, window) for window in untried]
            best = int(np.argmin([self._size(light - fit) for fit in fits]))
            if self._size(fits[best]) <= max(least, self._size(rest - light)):
                break
            windows.append(untried.pop(best))
            fit = self._fit(ratio, windows)
            if self._size(rest - ratio + fit) <= self._size(self._without_defocus(ratio - fit)):
                break
            field, rest = fit, ratio - fit
        return field

    def _fit(self, ratio: Floats, windows: Sequence[Window]) -> Floats:
        field, rest = np.zeros_like(ratio), ratio
        for window in [*windows] * ROUNDS:
            field += _mean(rest, self._robust(rest), window)
            rest = self._without_defocus(ratio - field)
        return field

    def _without_defocus(self, ratio: Floats) -> Floats:
        """`ratio`, less the multiple of the detail that fits it best round each cell."""
        weighted = self._weights * self._detail
        slope = _quotient(blur(weighted * ratio, WIDE), blur(weighted * self._detail, WIDE))
        return np.asarray(ratio - slope * self._detail)

    def _robust(self, misfit: Floats) -> Floats:
        """Weights under which a cell pulls no harder once its misfit exceeds its error."""
        return np.asarray(1 / (self.error * np.maximum(self.error, np.abs(misfit))))

    def _size(self, values: Floats) -> float:
        return float((self._weights * np.abs(values)).sum())

    def _typical(self, values: Floats) -> float:
        """Like `_size`, but blind to what moves in a small part of the picture."""
        return self._size(_medians(np.abs(values), self._weights * self._independent))


def _medians(values: Floats, weights: Floats) -> Floats:
    values, weights = (each.reshape(-1, each.shape[2]).T for each in (values, weights))
    return np.take_along_axis(values, median_index(values, weights), 1)[:, 0]


def _mean(values: Floats, weights: Floats, window: Window) -> Floats:
    return _quotient(window(weights * values), window(weights))


def _quotient(sums: Floats, weights: Floats) -> Floats:
    """0 where there is no evidence."""
    return np.asarray(sums / np.where(weights == 0, np.inf, weights))


def _whole(values: Floats) -> Floats:
    return np.asarray(np.einsum("yxc->c", values))


def _lines(values: Floats, axis: int) -> Floats:
    """The mean of each row or column. Its neighbours fill in for one that shows nothing."""
    return blur(values.mean(axis=axis, keepdims=True), 1 / 2)
