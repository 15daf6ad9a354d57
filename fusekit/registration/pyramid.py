"""The small gray images on which frames are compared."""

import math
from dataclasses import replace
from functools import lru_cache, partial

import cv2
import numpy as np

from fusekit.arrays import Floats
from fusekit.frames.preview import Preview
from fusekit.frames.stack import Levels, Stack

# The side of the blocks in which levels are compared, in pixels.
SIDE = 16
# The most pixels in the finest level. Motion is found to a few hundredths of one of them.
PIXELS = 300_000
# Enough of them to tell one scene from another, to match keypoints and to find the order.
GLANCE = 120_000
# The shorter side of the coarsest level is at least this long.
COARSEST = 40
# The σ with which each level is smoothed, so that it can be differentiated and interpolated.
SMOOTHING = 1.0
# A spike is this many times further from its local median than the mean pixel is.
SPIKE = 8
# Enough pyramids for each thread to find its neighbour's.
CACHED = 6


def finest_scale(stack: Stack, pixels: int) -> int:
    """The multiple of the previews' scale that leaves at most so many pixels."""
    excess = math.sqrt(math.prod(stack.shape) / pixels) / stack.preview_scale
    factor = max(min(math.ceil(excess), min(stack.shape) // stack.preview_scale // COARSEST), 1)
    # OpenCV halves much faster than it divides by any other factor.
    return stack.preview_scale * (factor + factor % 2 if factor > 3 else factor)


class Pyramids:
    """By position, each frame's levels from the finest. Only the last few are kept in memory."""

    def __init__(self, stack: Stack, pixels: int = PIXELS) -> None:
        # How many of a frame's pixels span one pixel of the finest level.
        self.scale = finest_scale(stack, pixels)
        self._previews = replace(stack, preview_scale=self.scale).previews()
        self._unfilled = stack.reduced(self.scale).frames if stack.format.alpha else None
        self.shape = self._previews[0].shape
        # The standard deviation of the noise in the finest level, before it is smoothed.
        self.noise = stack.grain(self.scale)
        # Not a method: that cycle would keep every frame in memory until the collector next ran.
        self._cached = lru_cache(CACHED)(partial(_build, self._previews, stack.levels))

    @property
    def usable(self) -> bool:
        """Whether the frames are large enough to compare: two blocks to a side."""
        return min(self.shape) >= 2 * SIDE

    def __len__(self) -> int:
        return len(self._previews)

    def __getitem__(self, position: int) -> list[Floats]:
        return self._cached(position)

    def filled_from(self, position: int, other: int, homography: Floats) -> list[Floats]:
        """A frame's levels, with its holes filled in register from the frame that `homography`
        leads to. A preview's own filling is not registered, and would seem to move."""
        if self._unfilled is None or self._unfilled[position].photograph.opaque:
            return self[position]
        hole = (self._unfilled[position].read()[..., -1] == 0).view(np.uint8)
        levels = []
        for level, (own, others) in enumerate(zip(self[position], self[other], strict=True)):
            # Smoothing has spread the filling.
            spoilt = cv2.dilate(hole[:: 2**level, :: 2**level], np.ones((7, 7), np.uint8))
            levels.append(np.where(spoilt, warped(others, at_level(homography, level)), own))
        return levels


def _build(previews: list[Preview], used: Levels, position: int) -> list[Floats]:
    preview = previews[position]
    gray = preview.luminance()
    gray -= np.float32(used.black)
    gray *= np.float32(used.gain)
    # A saturated speck would otherwise flood the coarse levels of a dim picture.
    gray.clip(-255, 2 * 255, out=gray)
    _remove_spikes(gray)
    return levels_of(gray)


def levels_of(gray: Floats) -> list[Floats]:
    levels = [blurred(gray, SMOOTHING)]
    while min(levels[-1].shape) >= 2 * COARSEST:
        # Taking every other pixel halves the σ that the level already has.
        levels.append(np.ascontiguousarray(blurred(levels[-1], 3**0.5 * SMOOTHING)[::2, ::2]))
    return levels


def _remove_spikes(gray: Floats) -> None:
    """Hot pixels, bad columns and cosmic rays ignore the scene, and take their local median."""
    median = cv2.medianBlur(gray, 3)
    excess = cv2.absdiff(gray, median)
    cv2.copyTo(median, (excess > SPIKE * cv2.mean(excess)[0]).view(np.uint8), gray)


def blurred(image: Floats, sigma: float) -> Floats:
    side = 2 * round(2.5 * sigma + 0.01) + 1
    return np.asarray(cv2.GaussianBlur(image, (side, side), sigma))


def at_level(homography: Floats, level: int) -> Floats:
    """A homography between finest levels, as one between these levels."""
    size = np.array([2.0**level, 2.0**level, 1])
    return np.asarray(homography * size / size[:, None])


def warped(image: Floats, homography: Floats, outside: float | None = None) -> Floats:
    """`image` where the homography takes each pixel; beyond it, its edge or the value `outside`."""
    border = cv2.BORDER_REPLICATE if outside is None else cv2.BORDER_CONSTANT
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    size, value = image.shape[::-1], (outside or 0,)
    return np.asarray(cv2.warpPerspective(image, homography, size, None, flags, border, value))
