"""Measuring a stack's noise where it is out of focus, since nothing else shows there."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fusekit.arrays import Floats, Image, Mask
from fusekit.frames.stack import Stack
from fusekit.imaging.channels import split
from fusekit.imaging.laplacian import WHITE_NOISE, decompose
from fusekit.imaging.values import full_scale, weighted_sum

# Square tiles of this side are sampled, on a grid of at most this many to a side.
TILE, GRID = 48, 8
# The median of a squared Gaussian, as a share of its variance.
MEDIAN_SHARE = 0.455
# The quietest tenth of the tiles is taken to hold only noise,
QUANTILE = 0.1
# and for white noise that quantile is this share of the variance, at each level.
QUANTILE_SHARE = np.array([0.96, 0.91, 0.83])
# Demosaicing and compression spread noise to coarser levels, so those are measured too, but only if
# the quietest tiles are plain: their third level has less than this share of the second's variance.
# Texture, sharp or blurred, has more. The noise is then taken to be white.
PLAIN_RATIO = 0.6
# Clipping hides noise, so tiles with more than this share of clipped values do not count.
MAX_CLIPPED, HEAVY_CLIPPING = 0.02, 0.3
# The share of a picture's range that counts as its end.
END = 0.02


def tile_variances(image: Image, luma: Sequence[float]) -> Floats:
    """(tiles, levels + 2, channels and luma): variances, then the shares crushed and clipped."""
    levels = len(WHITE_NOISE)
    shortest = min(image.shape[:2])
    # A single tile would hold what is sharp in every frame, and that would pass for noise.
    side = min(TILE, max(shortest // 2 >> levels, 2) << levels)
    if side > shortest:
        return np.zeros((0, levels + 2, len(luma) + 1), np.float32)
    rows, columns = (
        np.linspace(0, length - side, min(GRID, length // side)).astype(int)
        for length in image.shape[:2]
    )
    # Each tile brings a rim of its own surroundings, so that the joins stay out of the result.
    steps = np.arange(-(2**levels), side + 2**levels)
    y, x = (
        np.clip(starts[:, None] + steps, 0, length - 1).ravel()
        for starts, length in zip((rows, columns), image.shape[:2], strict=True)
    )
    colours = image.take(y, axis=0).take(x, axis=1)
    planes = [*(each.astype(np.float32) for each in split(colours)), weighted_sum(colours, luma)]

    def per_tile(values: Image) -> Image:
        span = len(values) // len(rows)
        rim = span * 2**levels // len(steps)
        tiles = values.reshape(len(rows), span, len(columns), span)[:, rim:-rim, :, rim:-rim]
        return tiles.swapaxes(1, 2).reshape(len(rows) * len(columns), -1)

    def measured(plane: Floats) -> Floats:
        *bands, coarsest = decompose(plane[..., None], levels)
        details, values = [np.square(per_tile(band)) for band in bands], per_tile(plane)
        masks = _is_crushed(values, details[0], coarsest), _is_clipped(values, image.dtype)
        shares = [np.count_nonzero(each, axis=1) / values.shape[1] for each in masks]
        return np.column_stack([*(_median(each) / MEDIAN_SHARE for each in details), *shares])

    return np.dstack([measured(plane) for plane in planes])


def _median(tiles: Floats) -> Floats:
    """Unlike the mean, it is blind to sparse detail, such as stars."""
    middle = tiles.shape[1] // 2
    return np.partition(tiles, middle)[:, middle]


def _is_clipped(values: Floats, dtype: np.dtype[Any]) -> Mask:
    """Floats may go beyond black and white, but a run of exactly those values was clipped too."""
    white, black = full_scale(dtype), 0 if dtype.kind == "f" else np.iinfo(dtype).min
    return np.asarray((values == black) | (np.abs(values - white) < white * 1e-5))


def _is_crushed(values: Floats, squared_detail: Floats, coarsest: Floats) -> Mask:
    """Cameras and editors also clip short of black and white. That leaves exactly even areas at the
    ends of the picture's own range."""
    low, high = coarsest.min(), coarsest.max()
    outermost = np.abs(values - (low + high) / 2) >= (0.5 - END) * (high - low)
    return np.asarray(outermost & (squared_detail <= (1e-6 * (high - low)) ** 2))


def estimate_noise(frames: Sequence[Floats]) -> Floats:
    """From each frame's `tile_variances`: the noise's variances, as (levels, channels and luma)."""
    tiles = np.concatenate(frames)
    variances = np.zeros((len(WHITE_NOISE), tiles.shape[2]))
    for channel in range(tiles.shape[2] if len(tiles) else 0):
        clipped = tiles[:, -1, channel]
        # Heavy noise clips a little everywhere; then the least clipped tiles must do.
        allowed = max(MAX_CLIPPED, min(float(np.quantile(clipped, 0.25)), HEAVY_CLIPPING))
        unclipped = tiles[clipped <= allowed, :-2, channel]
        if not len(unclipped):
            continue
        # Crushed tiles are the plainest. Without them texture would pass for noise, so they stay,
        # as noisy as the quietest of the others.
        if (sound := tiles[clipped <= allowed, -2, channel] <= MAX_CLIPPED).any():
            unclipped = np.maximum(unclipped, unclipped[sound].min(axis=0))
        quietest = np.quantile(unclipped, QUANTILE, axis=0) / QUANTILE_SHARE
        white = quietest[0] * WHITE_NOISE / WHITE_NOISE[0]
        plain = quietest[2] < PLAIN_RATIO * quietest[1]
        variances[:, channel] = quietest if plain else np.minimum(white, quietest)
    return variances


def with_noise(stack: Stack, variances: Floats) -> Stack:
    """The stack with the noise that `estimate_noise` found."""
    sigmas = np.sqrt(variances[:, -1] / WHITE_NOISE)
    colour = tuple((sigmas / sigmas[0]).tolist()) if sigmas[0] else (1.0,)
    found = replace(stack.diagnosis, noise=float(sigmas[0]), noise_colour=colour)
    return replace(stack, diagnosis=found, noise=found.noise, noise_variances=variances[:, :-1])
