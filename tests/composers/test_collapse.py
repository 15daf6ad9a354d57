"""The kernel that collapses a level, against the same steps on whole images."""

import cv2
import numpy as np
import pytest

from fusekit.composers.kernels.collapse import Picture, Rings, Stage, collapse_tile
from fusekit.composers.kernels.rows import Planes
from fusekit.composers.kernels.shrinkage import GRAIN, Noise
from fusekit.frames.region import Region
from fusekit.imaging.laplacian import down, up

FRAMES, NOTHING = 5, np.empty((0, 0, 0), np.float32)


def planes(values):
    return np.moveaxis(values, 2, 0).astype(np.float32, order="C")


def shrunk(difference, sigmas):
    def mean(values):
        return cv2.blur(values, (7, 7)).reshape(values.shape)

    def gain(energy):
        return 1 - (1 - GRAIN) / np.maximum(energy, 1) ** 2

    values, count = difference / sigmas, len(sigmas)
    pattern = values.sum(axis=2, keepdims=True) / np.sqrt(count)
    energy, products = mean(pattern**2) + 2e-6, mean(values * pattern)
    explained = (products**2).sum(axis=2, keepdims=True) / energy
    rest = gain((mean((values**2).sum(axis=2, keepdims=True)) - explained) / max(count - 1, 1))
    return sigmas * (rest * values + (gain(energy) - rest) * pattern * products / energy)


@pytest.mark.parametrize("variances", [(9, 4, 16, 6), (9, 0, 16, 0), (0, 0, 0, 0)])
@pytest.mark.parametrize("shape", [(1, 1), (2, 7), (5, 1), (37, 50), (44, 71)])
def test_tiles_give_the_denoised_detail_over_the_coarser_result(shape, variances):
    random, variances = np.random.default_rng(shape), np.array(variances, float)
    total = random.integers(0, 200, (*shape, 4)).astype(np.uint16)
    mean = (total - up(down(total.astype(np.float32)), shape)) / FRAMES
    difference, weights = random.normal(0, 4, mean.shape), random.uniform(1, 9, (*shape, 1))
    sums = planes(np.dstack([weights * (mean + difference), weights]))
    coarser = down(random.uniform(0, 255, mean.shape).astype(np.float32))
    lowest, highest = np.sort(random.integers(0, 256, (2, *mean.shape), np.uint8), axis=0)

    for group in (np.flatnonzero(variances[:3]), 3 + np.flatnonzero(variances[3:])):
        if len(group):
            difference[..., group] = shrunk(difference[..., group], np.sqrt(variances[group]))
    expected = (up(coarser, shape) + mean + difference).clip(lowest, highest)

    found, smaller = np.empty(mean.shape, np.float32), planes(down(total.astype(np.float32)))
    finest, noise = Planes(total.reshape(len(total), -1), 0, NOTHING), Noise.of(variances, 3)
    stage = Stage(sums, finest, smaller, 1 / FRAMES, noise, planes(coarser), NOTHING)
    picture = Picture(*(each.reshape(len(each), -1) for each in (found, lowest, highest)), False)
    for tile in Region.whole(shape).tiles(18, 26):
        seen = tile.grown(8).within(shape)
        rings = Rings.of(stage, picture, seen.shape[1])
        collapse_tile(stage, picture, tile, seen, (np.float32(1),) * 4, rings)
    np.testing.assert_allclose(found, expected, atol=0.02)
