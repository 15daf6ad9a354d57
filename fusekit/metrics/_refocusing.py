"""The error that is left in the frames once each is predicted from the fused image.

A frame is the sharp scene under a blur that varies from place to place. So each block of each frame
is compared with the fused image under every blur of a bank, and the least error counts. Blur cannot
bring back detail that a result lost, nor remove a halo or a seam that it added.

Gray values run from 0 to 1 here. benchmarks/ranking.py tests any change of the constants.
"""

import math
from collections.abc import Callable, Iterator
from functools import reduce
from typing import NamedTuple

import cv2
import numpy as np

from fusekit.arrays import Floats, Image, Mask
from fusekit.metrics import Comparison

# The side of the blocks within which blur is taken to be even.
BLOCK = 4
# Radii in pixels. After these they grow by √2, up to a share of the longer side.
FINE_RADII, WIDEST_SHARE, LEAST_WIDEST = (0.25, 0.5, 1.0, 1.5), 1 / 20, 16.0
# A wide blur is done on a reduced picture, in which its radius is still at least this.
WORKING_RADIUS = 6
# From this share of white up, a value may stand for a brighter one. JPEG rings by a few levels.
CLIPPED = 0.98
# Exposures are compared on this many tiles a side, which are so large that blur hardly shows.
EXPOSURE_TILES = 16
# How much a block's mean error counts beside the rest. Light that is uneven from frame to frame
# would otherwise outweigh lost detail.
OFFSET_WEIGHT = 0.2
# The error that noise leaves in a block is seldom over this multiple of its median.
NOISE_SPREAD = 2
# The blocks' mean squares are averaged at this power. At 1, a few blocks in which something moved
# would decide, and the mean of the frames explains those best.
POWER = 0.75


class Optics(NamedTuple):
    """A way in which frames are blurred: in stored values raised to `gamma`, by `spread`."""

    gamma: float
    spread: Callable[[Floats, float], Floats]


def _disc(light: Floats, radius: float) -> Floats:
    steps = np.arange(-math.ceil(radius), math.ceil(radius) + 1, dtype=np.float32)
    weights = np.clip(radius + 1 - np.hypot(steps[:, None], steps), 0, 1)
    return np.asarray(cv2.filter2D(light, -1, weights / weights.sum()))


def _gaussian(light: Floats, radius: float) -> Floats:
    """As wide as `_disc`, whose edge is half a pixel beyond its radius."""
    return np.asarray(cv2.GaussianBlur(light, (0, 0), (radius + 0.5) / 2))


# A camera's lens; and a microscope with a linear sensor, or a data set that was blurred as stored.
OPTICS = (Optics(2.2, _disc), Optics(1.0, _gaussian))


def unexplained(comparison: Comparison) -> float:
    """The mean square error over all blocks of all frames, with 1 as white."""
    low, high = comparison.source_range
    rows, columns = (side // BLOCK for side in comparison.format.shape)
    whole_blocks = np.s_[: rows * BLOCK, : columns * BLOCK]

    def gray(image: Image) -> Floats:
        levels = image[whole_blocks].astype(np.float32) @ np.array(
            comparison.format.luma, np.float32
        )
        return np.asarray((levels - low) / (high - low), np.float32).clip(0)

    def clipped(image: Image) -> Mask:
        brightest = reduce(np.maximum, np.moveaxis(comparison.colours(image[whole_blocks]), 2, 0))
        return np.asarray(brightest >= low + CLIPPED * (high - low))

    fused = gray(comparison.fused)
    # Clipping that a result has added by itself, as sharpening does, excuses nothing.
    glints = clipped(comparison.fused) & reduce(np.logical_or, map(clipped, comparison.sources))
    to_clipped = cv2.distanceTransform((~glints).astype(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_3)
    frames = list(map(gray, comparison.sources))
    least = np.full((len(comparison.sources), rows, columns), np.inf, np.float32)
    for optics in OPTICS:
        gains = _gains(fused, frames, optics.gamma)
        for radius, predicted in _predictions(fused, optics):
            # A clipped glint is brighter than it is stored, so within its blur a frame may be too.
            glare = (to_clipped <= radius + 1) & (radius > 0)
            most = np.where(glare, np.float32(0), np.float32(np.inf))
            for frame, gain, errors in zip(frames, gains, least, strict=True):
                excess = np.asarray(cv2.scaleAdd(predicted, -gain, frame))
                offsets = _resized(np.minimum(excess, most, out=excess), errors.shape)
                squares = _resized(np.square(excess, out=excess), errors.shape)
                np.minimum(errors, squares - (1 - OFFSET_WEIGHT) * offsets**2, out=errors)
    return float(
        np.mean(_without_copied_noise(least.clip(0)) ** POWER, dtype=np.float64) ** (1 / POWER)
    )


def _without_copied_noise(errors: Floats) -> Floats:
    """A copy of a frame explains even its noise, which the truth cannot. That earns nothing.

    So a block's least error is raised to its second least, as far as noise can account for that.
    """
    second = np.partition(errors, 1, axis=0)[1]
    return np.asarray(np.maximum(errors, np.minimum(second, NOISE_SPREAD * np.median(second))))


def _gains(fused: Floats, frames: list[Floats], gamma: float) -> list[float]:
    """What takes the result to each frame's exposure.

    It may have any exposure among the frames'. To be darker or brighter than them all is an error.
    """
    tiles = min(EXPOSURE_TILES, *fused.shape)
    found, *wanted = (_resized(each**gamma, (tiles, tiles)) for each in (fused, *frames))
    ratios = [each[lit] / found[lit] for each in wanted for lit in [(each > 0) & (found > 0)]]
    gains = [float(np.median(each)) ** (1 / gamma) if each.size else 1.0 for each in ratios]
    return [gain / min(max(1, min(gains)), max(gains)) for gain in gains]


def _predictions(fused: Floats, optics: Optics) -> Iterator[tuple[float, Floats]]:
    """Each radius of the bank, and the fused image under that blur."""
    yield 0.0, fused
    widest = max(LEAST_WIDEST, WIDEST_SHARE * max(fused.shape))
    coarse = (2 ** (step / 2) for step in range(2, int(2 * math.log2(widest)) + 1))
    light = fused**optics.gamma
    for radius in (*FINE_RADII, *coarse):
        scale = max(1, int(radius / WORKING_RADIUS))
        small = _resized(light, tuple(math.ceil(side / scale) for side in light.shape))
        blurred = optics.spread(small, radius / scale).clip(0) ** (1 / optics.gamma)
        yield radius, _resized(blurred, light.shape)


def _resized(image: Floats, shape: tuple[int, ...]) -> Floats:
    how = cv2.INTER_AREA if shape[0] < len(image) else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(image, shape[::-1], interpolation=how))
