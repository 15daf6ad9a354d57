"""How the light of each frame of a stack differs from the median light."""

from collections.abc import Sequence
from functools import cached_property

import cv2
import numpy as np

from fusekit.arrays import Floats, Mask
from fusekit.frames.frame import Frame
from fusekit.frames.stack import Stack
from fusekit.imaging.channels import any_channels
from fusekit.imaging.noise import SIGNIFICANT
from fusekit.prepare.light.bands import bands
from fusekit.prepare.light.change import Change
from fusekit.prepare.light.comparison import Comparison
from fusekit.prepare.light.reference import median_light
from fusekit.prepare.light.thumbnail import SAMPLES, Points, Thumbnail, stretching
from fusekit.registration.correlation import ALIKE, RELATED
from fusekit.runtime import threads

# As the log of a gain of stored values, just under one stop, which is 0.315 at a gamma of 2.2.
# Flicker stays below this. Brackets and misfires do not.
STOP = 0.3


class Lighting:
    """All is in logs of how much too bright a frame is. Frames are named by their positions."""

    def __init__(self, stack: Stack, tolerance: float) -> None:
        def measured(frame: Frame) -> tuple[Thumbnail, Thumbnail, Thumbnail]:
            points = Points.of(frame, stack)
            gray = points.gray()
            return points.thumbnail(), gray.thumbnail(1), gray.thumbnail(SAMPLES**2)

        cells, rows, columns = zip(*threads.parallel_map(measured, stack.frames), strict=True)
        # For each frame: its bands in each row of points, and in each column.
        self._rows = _bands(stack, rows, 0, tolerance)[..., None, None]
        self._columns = _bands(stack, columns, 1, tolerance)[:, None, :, None]
        self.has_bands = bool(self._rows.any() or self._columns.any())
        # The frames without their bands.
        self.thumbnails: list[Thumbnail] = [
            each.darkened(self._bands_by_cell(at)) if self.has_bands else each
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
        return change + self._bands_by_cell(position) if self.has_bands else change

    def gains(self, position: int) -> Floats:
        """The same without the curve, as finely as it is known. It is stretched over the frame."""
        gains = self.changes[position].gains
        if not self.has_bands:
            return gains
        lines = self._rows[position] + self._columns[position]
        return np.asarray(_resized(gains, lines.shape) + lines)

    def unexplained(self, position: int) -> Mask:
        """The cells in which a frame departs from the rest by more than light and defocus can."""
        comparison = Comparison(self.thumbnails[position], self.reference)
        misfit = comparison.misfit(self.changes[position]).max(axis=2)
        # Where the other frames differ by more than their errors, defocus is that much stronger.
        return np.asarray(misfit > SIGNIFICANT * max(np.delete(self._misfits, position).mean(), 1))

    @cached_property
    def _misfits(self) -> Floats:
        comparisons = (Comparison(each, self.reference) for each in self.thumbnails)
        pairs = zip(comparisons, self.changes, strict=True)
        return np.array([each.usual(each.misfit(change)) for each, change in pairs])

    def _bands_by_cell(self, position: int) -> Floats:
        rows, columns = (
            each[position].reshape(-1, SAMPLES).mean(axis=1) for each in (self._rows, self._columns)
        )
        return np.asarray(np.add.outer(rows, columns)[..., None])


def is_far(excess: Floats) -> bool:
    return bool(np.abs(excess).max() > STOP)


def _bands(stack: Stack, lines: Sequence[Thumbnail], axis: int, tolerance: float) -> Floats:
    grid = lines[0].level.shape[:2]
    along = np.arange(grid[axis], dtype=float)
    across = np.full_like(along, grid[1 - axis] / 2)
    points = stretching(grid, stack.shape)(*((along, across) if axis else (across, along)))
    places = [f.warp(*points)[1 - axis] / f.photograph.shape[axis] for f in stack.frames]
    return bands(lines, np.array(places), axis, tolerance)


@any_channels
def _resized(values: Floats, shape: tuple[int, ...]) -> Floats:
    return np.atleast_3d(cv2.resize(values, (shape[1], shape[0])))
