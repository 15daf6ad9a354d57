"""A few frames as the sensor saw them, and how the scene moves between them."""

import math
from collections.abc import Iterable
from functools import cached_property
from statistics import NormalDist

import cv2
import numpy as np

from fusekit.arrays import Floats, Image, Mask
from fusekit.frames.stack import Stack
from fusekit.imaging.resampling import shrink
from fusekit.runtime import threads

# So many frames must show a mark; two may do so by chance.
WITNESSES = 3
# So many frames, spread over the stack, are examined: over twice the witnesses that a mark needs.
SAMPLED_FRAMES = 8
# Frames of more pixels are examined at half their size. At a third or less, a lone hot pixel fades
# into the texture round it.
MAX_PIXELS = 6_500_000
# In pixels, how far demosaicing spreads one photosite. Any mark is reduced to that size, and seen
# in a patch that reaches as far again.
RADIUS = 2
REACH = 2 * RADIUS


class Views:
    """Points are (..., 2) arrays of x and y, in the photographs reduced by `scale`."""

    def __init__(self, stack: Stack) -> None:
        self.stack = stack
        spread = np.linspace(0, len(stack) - 1, min(len(stack), SAMPLED_FRAMES)).round()
        self._frames = [stack.frames[int(position)] for position in spread]
        photograph = self._frames[0].photograph
        pixels = math.prod(photograph.shape)
        size = len(self._frames) * pixels * stack.format.channels * stack.format.dtype.itemsize
        # Their reductions and extremes take as much memory again.
        fitting = math.ceil(math.sqrt(2 * size / stack.spare_bytes))
        self.scale = max(1 if pixels <= MAX_PIXELS else 2, min([fitting, *photograph.kept]))
        self.shape = photograph.reduced(self.scale).shape
        self._warps = [frame.reduced(self.scale).warp for frame in self._frames]
        self._reductions: dict[int, list[Image]] = {}

    def images(self, step: int) -> list[Image]:
        """The frames' colours, reduced further by `step`, a power of two."""
        if step not in self._reductions:
            scale = self.scale * step
            if step > 1 and scale not in self._frames[0].photograph.kept:
                images = [shrink(image, 2) for image in self.images(step // 2)]
            else:
                read = threads.stream(lambda f: f.unwarped().read(None, scale), self._frames, 2)
                images = [np.ascontiguousarray(a[..., : self.stack.format.colours]) for a in read]
            self._reductions[step] = images
        return self._reductions[step]

    def noise(self, step: int) -> float:
        """In those images; at least what rounding to 8 bits may change, whatever their type."""
        return max(self.stack.noise / (self.scale * step), 0.5 / self.stack.levels.gain)

    @cached_property
    def travel(self) -> float:
        """The furthest that the scene moves across the sensor."""
        grid = np.argwhere(np.ones((3, 3))) / 2 * self.shape[::-1]
        return float(np.linalg.norm(self.tracks(grid) - grid, axis=-1).max())

    def tracks(self, points: Floats) -> Floats:
        """At [i, j]: where frame j shows the part of the scene that frame i has at the points."""
        x, y = np.stack([warp.invert(*points.T) for warp in self._warps], axis=1)
        return np.stack([np.stack(warp(x, y), axis=-1) for warp in self._warps], axis=1)

    def beyond(self, tracks: Floats, points: Floats, distance: float) -> Mask:
        """Which tracks end on the sensor, and over this far from their points."""
        inside = ((tracks >= 0) & (tracks <= np.array(self.shape[::-1]) - 1)).all(axis=-1)
        return np.asarray(inside & (np.linalg.norm(tracks - points, axis=-1) > distance))


def extremes(images: Iterable[Image]) -> tuple[Image, Image]:
    """Each value's least and greatest. What stays put is bright in one or dark in the other."""
    remaining = iter(images)
    least = next(remaining).copy()
    most = least.copy()
    for image in remaining:
        np.minimum(least, image, out=least)
        np.maximum(most, image, out=most)
    return least, most


def patches(image: Image, points: Floats, reach: int) -> Floats:
    """(points, rows, columns, channels): interpolated squares, with the image's edges repeated."""
    corners, steps = np.floor(points).astype(np.intp), np.arange(-reach, reach + 2)
    x, y = ((corners[:, k, None] + steps).clip(0, image.shape[1 - k] - 1) for k in (0, 1))
    flat = y[:, :, None] * image.shape[1] + x[:, None]
    values = image.reshape(-1, image.shape[2]).take(flat, axis=0).astype(np.float32)
    across, down = (points - corners).T.astype(np.float32)[..., None, None, None]
    values = values[:, :-1] + down * np.diff(values, axis=1)
    return np.asarray(values[:, :, :-1] + across * np.diff(values, axis=2))


def finite_median(values: Floats) -> Floats:
    """Along the first axis; 0 where every value is NaN."""
    ranked, count = np.sort(values, axis=0), np.isfinite(values).sum(axis=0, keepdims=True)
    low, high = (np.take_along_axis(ranked, k // 2, axis=0)[0] for k in (count - 1, count))
    return np.asarray(np.nan_to_num((low + high) / 2))


def deviation(errors: Floats) -> Floats:
    """Along the first axis: the σ of errors round 0, from their median size."""
    return finite_median(np.abs(errors)) / np.float32(NormalDist().inv_cdf(3 / 4))


def grown(mask: Mask, reach: int) -> Mask:
    return cv2.dilate(mask.view(np.uint8), np.ones((2 * reach + 1,) * 2, np.uint8)).view(bool)
