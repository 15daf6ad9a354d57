"""How the light of each frame of a stack differs from the median light."""

from functools import cached_property

import cv2
import numpy as np

from fusekit.arrays import Floats, Mask
from fusekit.frames.frame import Frame
from fusekit.frames.stack import Stack
from fusekit.imaging.channels import any_channels
from fusekit.imaging.noise import SIGNIFICANT
from fusekit.prepare.light.bands import bands_of, lines_of
from fusekit.prepare.light.change import NARROW, Change
from fusekit.prepare.light.comparison import Comparison
from fusekit.prepare.light.reference import median_light
from fusekit.prepare.light.thumbnail import Points, Thumbnail
from fusekit.registration.correlation import ALIKE, RELATED
from fusekit.runtime import threads

# As the log of a gain of stored values, just under one stop, which is 0.315 at a gamma of 2.2.
# Flicker stays below this. Brackets and misfires do not.
STOP = 0.3


class Lighting:
    """All is in logs of how much too bright a frame is. Frames are named by their positions."""

    def __init__(self, stack: Stack, tolerance: float) -> None:
        def measured(frame: Frame) -> tuple[Thumbnail, tuple[Thumbnail, Thumbnail]]:
            points = Points.of(frame, stack)
            return points.thumbnail(), lines_of(points)

        cells, lines = zip(*threads.parallel_map(measured, stack.frames), strict=True)
        self._bands = bands_of(stack, lines)
        self.has_bands = bool(self._bands)
        # The frames without their bands.
        self.thumbnails: list[Thumbnail] = [
            each.darkened(self._bands[at].in_cells) if self._bands else each
            for at, each in enumerate(cells)
        ]
        self.reference = median_light(self.thumbnails)
        # Of two frames, one that is only somewhat like the other may be another instrument's.
        enough = RELATED if len(stack) > 2 else ALIKE

        def change(frame: Thumbnail) -> Change:
            comparison = Comparison(frame, self.reference)
            found = comparison.change(tolerance)
            # Light explains nothing of a frame that shows something else.
            if is_far(found.of(frame.level)) and not comparison.shows_the_same(found, enough):
                return Change(np.zeros_like(found.gains[:1, :1]))
            return found

        self.changes = threads.parallel_map(change, self.thumbnails)

    def excess(self, position: int) -> Floats:
        """(rows, columns, colours): all that is to be undone in each cell."""
        change = self.changes[position].of(self.thumbnails[position].level)
        return change + self._bands[position].in_cells if self.has_bands else change

    def gains(self, position: int) -> Floats:
        """The same without the curve, as finely as it is known. It is stretched over the frame."""
        gains = self.changes[position].gains
        if not self.has_bands:
            return gains
        lines = self._bands[position].at_points
        return np.asarray(_resized(gains, lines.shape) + lines)

    def unexplained(self, position: int) -> Mask:
        """The cells in which a frame departs from the rest by more than light and defocus can."""
        comparison = Comparison(self.thumbnails[position], self.reference)
        misfit = comparison.misfit(self.changes[position]).max(axis=2)
        # Where the other frames differ by more than their errors, defocus is that much stronger.
        misfit /= max(np.delete(self._misfits, position).mean(), 1)
        return np.asarray(misfit > np.where(_abrupt(self.changes[position].gains), 1, SIGNIFICANT))

    @cached_property
    def _misfits(self) -> Floats:
        comparisons = (Comparison(each, self.reference) for each in self.thumbnails)
        pairs = zip(comparisons, self.changes, strict=True)
        return np.array([each.usual(each.misfit(change)) for each, change in pairs])


def is_far(excess: Floats) -> bool:
    return bool(np.abs(excess).max() > STOP)


def _abrupt(gains: Floats) -> Mask:
    """The edges of shadows, where a cell's misfit is likelier light than chance."""
    gray = gains.mean(axis=2)
    down, across = (np.diff(gray, axis=axis, prepend=gray.take([0], axis)) for axis in (0, 1))
    return np.asarray(NARROW * np.hypot(down, across) > STOP)


@any_channels
def _resized(values: Floats, shape: tuple[int, ...]) -> Floats:
    return np.atleast_3d(cv2.resize(values, (shape[1], shape[0])))
