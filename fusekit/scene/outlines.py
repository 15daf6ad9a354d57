"""The rim of a near surface, to the pixel.

In the near frame the far side is blurred, so it is smooth right up to the rim, which is sharp. One
cut finds it: a pixel pays for being far if it differs from the far side's colour nearby, and seams
are cheap along the near frame's edges.
"""

from typing import NamedTuple

import cv2
import numpy as np

from fusekit.arrays import Floats, Mask
from fusekit.imaging.blurring import blur
from fusekit.scene.grid import Links, cut, differences
from fusekit.scene.windows import distance_to, mean_of, ramp, resized, smaller, squared

# The cut is made on about this many pixels to a cell, at most.
DETAIL = 2.5
# In cells: how far labels may reach past the rim, and how far they may stop short of it. The far
# side's colour is taken from beyond half of the first, over a Gaussian of the last as σ.
PAST, SHORT, REACH = 4, 9, 2.5
# The σ, in pixels, that takes the noise off the near frame.
SMOOTHING = 0.6
# A difference counts once it is this many times the far side's own, squared, and this share of the
# contrast between the two sides.
CHANCE, CONTRAST = 3.0, 0.4
# A pixel pays at most this for being far, and a half of it for being near.
MOST_COST = 2.0
# What a seam costs for each pixel where there is no edge, and the share of it that always remains.
SEAM, LEAST_SEAM = 16.0, 0.1
# A rim belongs to the near side only if its frame is at least this steep there.
LEAST_ABRUPT = 0.8
# The σ, in cells, that takes out the stairs which a cut leaves.
ROUNDING = 0.5


class Rim(NamedTuple):
    # From 0 to 1: how much of each pixel the near surface covers.
    cover: Floats
    # From 0 to 1: how much of the rim nearby runs along a sharp edge, and so is no guess.
    support: Floats


def find_rim(near: Floats, labelled: Mask, cell: int) -> Rim | None:
    """From the near frame, and the pixels `labelled` near. None if it has no sharp rim."""
    factor = max(int(cell / DETAIL), 1)
    picture, size = blur(smaller(near, factor), SMOOTHING), cell / factor
    before = smaller(labelled.astype(np.float32), factor) > 0.5
    outside, inside = distance_to(before), distance_to(~before)
    if not (clear := outside > PAST * size).any():
        return None
    slopes = differences(picture)
    steps = [squared(each) for each in slopes]
    unit = CHANCE * _usual((steps[0] + steps[1])[clear])
    edges = (steps[0] + steps[1]) / unit
    smooth = (outside > PAST * size / 2) / np.square(1 + blur(edges, size))
    far = mean_of(picture, smooth.astype(np.float32), REACH * size)
    contrast = mean_of(picture, before.astype(np.float32), REACH * size) - far
    unlike = squared(picture - far)
    unlike /= CHANCE * _usual(unlike[clear]) + CONTRAST**2 * squared(contrast)
    costs = np.minimum(np.log1p(unlike), MOST_COST) - np.float32(MOST_COST / 2)
    costs[outside > SHORT * size], costs[inside > PAST * size] = -4 * SEAM, 4 * SEAM
    links = Links(*(LEAST_SEAM + 1 / (1 + each / unit) for each in steps))
    found = (cut(np.dstack([costs, np.zeros_like(costs)]), links, SEAM) > 0).view(np.uint8)

    rounded = blur(found.astype(np.float32), ROUNDING * size)
    if _abruptness(slopes, contrast, rounded) < LEAST_ABRUPT:
        return None
    window = np.ones((3, 3), np.uint8)
    rim = np.asarray(found - cv2.erode(found, window), np.float32)
    strength = np.asarray(cv2.dilate(edges, window), np.float32)
    support = mean_of(strength / (strength + 2), rim * 1e3, 2 * size)
    cover = ramp(resized(rounded, near.shape), 0.1, 0.55)
    return Rim(cover, resized(ramp(support, 0.4, 0.6), near.shape))


def _abruptness(slopes: tuple[Floats, Floats], contrast: Floats, cover: Floats) -> float:
    """How steep the picture is across the rim. With the rim's own steepness it would be 1."""
    made, expected, strength = 0.0, 0.0, contrast.shape[2] * squared(contrast)
    for slope, step in zip(slopes, differences(cover), strict=True):
        made += float(np.vdot(slope, contrast * step[..., None]))
        expected += float(np.vdot(strength, step * step))
    return made / (expected + 1e-12)


def _usual(squares: Floats) -> np.float32:
    sample = squares[::3]
    return np.float32(np.partition(sample, 3 * len(sample) // 4)[3 * len(sample) // 4] + 1e-7)
