"""A near, opaque part hides a far one.

When the far part is in focus, the lens looks round the blurred near one, so a cell comes into focus
twice along the stack. The nearer of the two is what a small aperture would see.
"""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from fusekit.arrays import Floats, Image, Ints, Mask
from fusekit.runtime import threads
from fusekit.unary.optics.defocus import BlurComparison

# Log activity is held in 8 bits, with this many steps to a factor of e.
STEPS = 32
# A peak along the stack rises by this much, which is a factor of 1.6.
PROMINENCE = STEPS // 2
# A frame is in focus where its lead in the reblur test, less this many times the lead of any
# other over it, reaches IN_FOCUS. The rim of a blurred highlight makes a peak too, but fails this.
DISTRUST, IN_FOCUS = 3, 0.25
# The side, in cells, of the least area that counts as a layer.
AREA = 5
# A lens sees round the rim of a part, not through its breadth. So layers that overlap in more than
# this share of a square of this side are translucent.
TRANSLUCENT, BROAD = 0.65, 61


@dataclass(frozen=True, eq=False)
class Layers:
    """The first and the last position at which each cell is in focus, where there are two."""

    overlap: Mask
    first: Ints
    last: Ints
    # (frames, rows, columns): log activity without thin lines.
    level: Image

    @classmethod
    def find(cls, activity: Floats, floor: float, comparison: BlurComparison) -> Self:
        def log_level(plane: Floats) -> Image:
            logarithm = np.log(np.maximum(plane, 0) / np.float32(floor) + 1)
            return cv2.medianBlur(cv2.convertScaleAbs(logarithm, alpha=STEPS), AREA)

        _, rows, columns = activity.shape
        level = np.array(threads.parallel_map(log_level, activity))
        in_focus = comparison.lead - DISTRUST * comparison.nearby_blur > IN_FOCUS
        in_focus = in_focus.repeat(2, axis=2)[..., :columns].repeat(2, axis=1)[:, :rows]
        first, last = _first_peak(level), len(level) - 1 - _first_peak(level[::-1])
        overlap = (first < last) & _at(in_focus, first) & _at(in_focus, last)
        overlap = (cv2.medianBlur(overlap.view(np.uint8), AREA) > 0) & (first < last)
        density = cv2.blur((first < last).astype(np.float32), (BROAD, BROAD))
        dense = (density > TRANSLUCENT).view(np.uint8)
        wide = cv2.dilate(dense, np.ones((BROAD, BROAD), np.uint8))
        return cls(overlap > wide, first, last, level)

    def hiding(self, direction: int) -> tuple[Mask, Ints]:
        """The cells in which the far layer could outshine the near one, and the latter's frames."""
        near, far = (self.first, self.last)[::direction]
        advantage = _at(self.level, near).astype(np.int16) - _at(self.level, far)
        hiding = self.overlap & (advantage <= PROMINENCE)
        return hiding, near[hiding]


def _at(values: Image, positions: Ints) -> Image:
    return np.take_along_axis(values, positions[None], axis=0).squeeze(0)


def _first_peak(levels: Image) -> Ints:
    """The position of the highest level before the first fall by PROMINENCE."""
    top, rising = levels[0].copy(), np.ones(levels.shape[1:], bool)
    peak = np.zeros(top.shape, np.int16)
    for position, level in enumerate(levels):
        peak = np.maximum(peak, (rising & (level > top)) * np.int16(position))
        np.maximum(top, level, out=top)
        rising &= top - level <= PROMINENCE
    return peak
