"""Which channels of optical sections glow, as fluorescence does, and are not lit from behind."""

import math

import numpy as np

from fusekit.arrays import Floats
from fusekit.frames.stack import Stack
from fusekit.imaging.blurring import blur
from fusekit.imaging.laplacian import WHITE_NOISE
from fusekit.imaging.noise import SIGNIFICANT

# Enough to weigh a channel's bright parts against its dark ones.
PIXELS = 40_000
# The skew from which a channel glows. It is 1 if all that differs from the ground is brighter.
SKEW = 0.3
# In those pixels: the σ of the finest detail, and of the surroundings with which it is compared.
SMOOTHING, SURROUNDINGS = 1.0, 3.0
# Of a float's range: the noise that is assumed where none was found.
LEAST_NOISE = 1e-5


def glowing(stack: Stack) -> dict[int, float]:
    """For each of `stack.guides` that glows, by its position: its noise, in stored values."""
    excess = math.sqrt(math.prod(stack.shape) / PIXELS) / stack.preview_scale
    scale = stack.preview_scale * 2 ** max(math.floor(math.log2(excess)), 0)
    volume = np.array([frame.read(scale=scale) for frame in stack.frames], np.float32)
    found = {}
    for number, (channels, _) in enumerate(stack.guides):
        noise = _noise(stack, channels)
        skews = _skews(volume[..., channels].mean(axis=3), noise / scale)
        if scale > 1 and stack.samples and max(skews, default=1) <= SKEW:
            squares = np.concatenate([each[..., channels] for each in stack.samples])
            skews += _skews(squares.mean(axis=3, dtype=np.float32), noise)
        # What shows nothing here may yet have faint spots.
        if max(skews, default=1) > SKEW:
            found[number] = noise
    return found


def _skews(planes: Floats, noise: float) -> list[float]:
    """A sparse specimen is brighter than the ground, and a dense one has mostly bright detail."""
    smooth = np.array([blur(plane, SMOOTHING) for plane in planes])
    ground = np.median(smooth[:, ::2, ::2], axis=(1, 2), keepdims=True)
    # Stitching and registration fill what they lack with zeros.
    light = (smooth - ground) * (planes != 0)
    detail = smooth - [blur(plane, SURROUNDINGS) for plane in smooth]
    chance = SIGNIFICANT * noise / (2 * math.sqrt(math.pi) * SMOOTHING)
    certain = (each[np.abs(each) > chance].astype(float) for each in (light, detail))
    cubes = [each * each * each for each in certain if each.size]
    return [float(each.sum() / np.abs(each).sum()) for each in cubes]


def _noise(stack: Stack, channels: list[int]) -> float:
    """That of white noise which is as strong in detail of a spot's size."""
    noise = stack.diagnosis.noise
    if stack.noise_variances is not None:
        noise = math.sqrt(stack.noise_variances[1, channels].mean() / WHITE_NOISE[1])
    # Counts are no cleaner than their rounding.
    whole = stack.format.dtype.kind != "f"
    return max(noise, 0.5 if whole else LEAST_NOISE * (stack.levels.white - stack.levels.black))
