"""The blend's kernel, against the same steps on whole images."""

import cv2
import numpy as np
import pytest

from fusekit.composers.kernels.rows import Planes
from fusekit.composers.kernels.steering import Contention, WeightMap
from fusekit.composers.kernels.weighting import FLOOR, INHERITANCE, Level, Scratch, add_tile
from fusekit.frames.region import Region
from fusekit.imaging.laplacian import down, up

CHANNEL_WEIGHTS = tuple(np.float32([0.003, 0.006, 0.001]))
CELL, NOTHING = 3, np.empty((0, 0, 0), np.float32)


def stacked(values, plane):
    return np.ascontiguousarray([*np.moveaxis(values, 2, 0), plane], np.float32)


@pytest.mark.parametrize("first", [True, False])
@pytest.mark.parametrize("shape", [(1, 1), (1, 6), (2, 3), (5, 1), (8, 8), (37, 50), (44, 71)])
def test_tiles_add_up_to_the_weighted_detail_of_the_whole_level(shape, first):
    random = np.random.default_rng(shape)
    stored = random.integers(0, 256, (*shape, 3), np.uint8)
    inherited = random.random(shape, np.float32)
    cells = random.random([side // CELL + 2 for side in shape]) < 0.8
    favour = 0.5 + random.random([side // 4 + 2 for side in shape], np.float32)

    values = stored.astype(np.float32)
    detail = values - up(down(values), shape)
    energy = cv2.GaussianBlur(detail**2 @ np.array(CHANNEL_WEIGHTS), (3, 3), 0)
    energy += FLOOR if first else INHERITANCE * np.maximum(inherited, FLOOR)
    y, x = np.indices(shape)
    energy *= cells[(y + 1) // CELL, (x + 2) // CELL]
    weight = (
        cv2.remap(favour, np.float32(x / 4), np.float32(y / 4), cv2.INTER_LINEAR) * energy
    ) ** 4
    expected = stacked(weight[..., None] * detail, weight)
    expected_coarser = stacked(down(values), cv2.pyrDown(energy))

    pixels = stored.reshape(shape[0], -1)
    pixels.flags.writeable = False
    planes = NOTHING if first else stacked(values, inherited)
    level = Level(
        Planes(pixels, 0, planes), np.empty_like(expected_coarser), np.zeros_like(expected)
    )
    steer, contention = WeightMap(favour, 0.25, 0.0, 0.0), Contention(cells, CELL, 1, 2)
    for tile in Region.whole(shape).tiles(18, 26):
        seen = tile.grown(8).within(shape)
        scratch = Scratch.of(3, seen.shape[1])
        add_tile(level, tile, seen, CHANNEL_WEIGHTS, steer, contention, True, scratch)
    np.testing.assert_allclose(level.coarser, expected_coarser, 1e-4, 1e-4)
    scale = np.maximum(weight, 1e-9)
    np.testing.assert_allclose(level.sums / scale, expected / scale, 1e-3, 1e-3)
