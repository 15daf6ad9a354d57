"""A near, opaque part hides a far one.

When the far part is in focus, the lens looks round the blurred near one, so a cell comes into focus
twice along the stack. The nearer of the two is what a small aperture would see.
"""

import cv2
import numpy as np

from fusekit.arrays import Floats, Image, Ints, Mask
from fusekit.runtime import threads
from fusekit.unary import Evidence
from fusekit.unary.optics.defocus import BlurComparison
from fusekit.unary.optics.patterns import KEPT, WINDOW, patterns

# Log activity is held in 8 bits, with this many steps to a factor of e. Along the stack, a peak
# rises by half as many, which is a factor of 1.6.
STEPS = 32
# The side, in cells, of the least area that counts as a layer.
AREA = 5


def hidden(evidence: Evidence, floor: float, comparison: BlurComparison) -> tuple[Mask, Ints]:
    """The cells in which a far layer could outshine an opaque near one, and the latter's frames."""

    def log_level(plane: Floats) -> Image:
        logarithm = np.log(np.maximum(plane, 0) / np.float32(floor) + 1)
        return cv2.medianBlur(cv2.convertScaleAbs(logarithm, alpha=STEPS), AREA)

    level = np.array(threads.parallel_map(log_level, evidence.activity))
    first, last = _first_peak(level), len(level) - 1 - _first_peak(level[::-1])
    near, far = (first, last) if evidence.nearest == "first" else (last, first)
    twice = first < last
    # The rim of a blurred highlight makes a peak too, but is not in focus.
    y, x = np.arange(len(twice))[:, None], np.arange(twice.shape[1])
    overlap = twice & comparison.in_focus[first, y // 2, x // 2]
    overlap &= comparison.in_focus[last, y // 2, x // 2]
    overlap = twice & (cv2.medianBlur(overlap.view(np.uint8), AREA) > 0)
    overlap &= level[near, y, x].astype(np.int16) - level[far, y, x] <= STEPS // 2
    if overlap.any():
        overlap &= _covered(evidence, overlap, near, far) & ~_broad(twice)
    return overlap, near[overlap]


def _covered(evidence: Evidence, overlap: Mask, near: Ints, far: Ints) -> Mask:
    """The areas of overlap whose near frame lacks the far layer's blur, which would show through
    a translucent part."""
    pattern, (y, x) = evidence.derived(patterns), np.nonzero(overlap)
    front, back = (pattern[layer[y, x], y // 2, x // 2] for layer in (near, far))
    count, areas = cv2.connectedComponents(overlap.view(np.uint8))
    shown = np.bincount(areas[y, x], back * (front - KEPT * back), count)
    return np.asarray(shown.take(areas.astype(int)) < 0)


def _broad(twice: Mask) -> Mask:
    """A lens sees round the rim of a part, not through its breadth. So layers that overlap in most
    of a wide square are translucent."""
    side = (4 * WINDOW + 1,) * 2
    dense = (cv2.blur(twice.astype(np.float32), side) > KEPT).view(np.uint8)
    return np.asarray(cv2.dilate(dense, np.ones(side, np.uint8)) > 0)


def _first_peak(levels: Image) -> Ints:
    """The position of the highest level before the first fall by a factor of 1.6."""
    top, rising = levels[0].copy(), np.ones(levels.shape[1:], bool)
    peak = np.zeros(top.shape, np.int16)
    for position, level in enumerate(levels):
        peak = np.maximum(peak, (rising & (level > top)) * np.int16(position))
        np.maximum(top, level, out=top)
        rising &= top - level <= STEPS // 2
    return peak
