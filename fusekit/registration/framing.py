"""Moving placed frames into the geometry of one of them."""

from collections.abc import Sequence

import numpy as np

from fusekit.arrays import Floats
from fusekit.frames.frame import Frame
from fusekit.frames.warp import Warp
from fusekit.registration.fitting import displacement
from fusekit.registration.flow import untorn

# A frame whose corners are this near to their place, in pixels of the pyramid, stays untouched.
UNMOVED = 0.1
# Fields of view that differ by less than this share count as equal.
SAME_FIELD = 0.002


def narrowest(homographies: Sequence[Floats], shape: tuple[int, ...]) -> int:
    """The position of the most magnified frame, which the others cover; the middle of equals."""
    middle = np.array([shape[1] / 2, shape[0] / 2, 1])
    scales = np.sqrt([abs(np.linalg.det(h) / (h[2] @ middle) ** 3) for h in homographies])
    equals = np.flatnonzero(scales >= scales.max() * (1 - SAME_FIELD))
    return int(equals[np.abs(equals - len(scales) // 2).argmin()])


def is_unmoved(warp: Warp, shape: tuple[int, ...]) -> bool:
    return warp.flow is None and displacement(warp.homography, shape) < UNMOVED


def moved(frame: Frame, warp: Warp, scale: int) -> Frame:
    """The frame after a warp between pyramids, which are `scale` times smaller."""
    homography = Warp(warp.homography).reduced(1 / scale).homography
    if warp.flow is None:
        return frame.warped(Warp(homography))
    frame = frame.warped(Warp(homography, warp.flow * scale, warp.cell * scale))
    usable = untorn(warp.flow, warp.cell)
    return frame if usable.all() else frame.masked(usable)
