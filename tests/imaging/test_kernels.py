"""Each kernel against NumPy, on every type and layout of picture."""

import numpy as np
import pytest

from fusekit.frames.patch import low_pass
from fusekit.imaging.resampling import reduce, shrink
from fusekit.imaging.values import stretched, weighted_sum
from fusekit.prepare.sensor.hues import extreme_hues

LAYOUTS = {
    "whole": lambda image: image,
    "cropped": lambda image: image[2:-1, 3:],
    "one pixel": lambda image: image[-1:, -1:],
    "upside down": lambda image: image[::-1],
    "thinned": lambda image: image[::2, ::3],
    "turned": lambda image: image.swapaxes(0, 1),
    "big-endian": lambda image: image.astype(image.dtype.newbyteorder(">")),
    "one row repeated": lambda image: np.broadcast_to(image[0], image.shape),
}


@pytest.fixture(params=LAYOUTS)
def layout(request):
    return LAYOUTS[request.param]


@pytest.fixture(params=[("uint8", 3), ("uint16", 3), ("int16", 1), ("float64", 5)])
def image(request, layout):
    dtype, channels = request.param
    return layout(np.random.default_rng(0).uniform(0, 255, (19, 53, channels)).astype(dtype))


def test_mixing_and_stretching(image):
    weights, values = np.linspace(0.2, 0.7, image.shape[2]), image.astype(float) - 9
    np.testing.assert_allclose(weighted_sum(image, weights, 9), values @ weights, atol=1e-3)
    np.testing.assert_allclose(stretched(image, 9, 0.3), 0.3 * values, atol=1e-3)


@pytest.mark.parametrize("factor", [2, 3, 17])
def test_means_of_cells(image, factor):
    rows, columns = (side // factor for side in image.shape[:2])
    whole = image[: rows * factor, : columns * factor].astype(float)
    means = whole.reshape(rows, factor, columns, factor, image.shape[2]).mean(axis=(1, 3))
    np.testing.assert_allclose(reduce(image, factor), means, atol=1e-3)
    if means.size:
        np.testing.assert_allclose(shrink(image, factor), means, atol=0.501)


def test_the_low_pass_is_the_mean_of_four(image):
    values, expected = image.astype(np.float32), np.zeros(image.shape)
    expected[1:, 1:] = (values[1:, 1:] + values[:-1, 1:] + values[1:, :-1] + values[:-1, :-1]) / 4
    np.testing.assert_allclose(low_pass(values), expected, atol=1e-3)


def test_the_range_of_each_hue(image):
    frames = [image, image[::-1], image[:, ::-1]]
    total = np.sum(frames, axis=3, keepdims=True, dtype=float)
    hues = np.concatenate([image.shape[2] * np.array(frames, float) - total, total], axis=3)
    expected = np.moveaxis(np.dstack([hues.min(axis=0), hues.max(axis=0)]), 2, 0)
    np.testing.assert_allclose(extreme_hues(frames), expected, atol=1e-3)


def test_white_stays_white_in_a_large_cell():
    assert shrink(np.full((323, 323, 1), 65535, np.uint16), 323) == 65535
