import cv2
import numpy as np
import pytest

from fusekit import fuse, open_stack
from fusekit.pipeline.survey import survey
from fusekit.synthetic import render, scene


def measured(frames):
    return survey(open_stack(frames), measure_noise=True)


@pytest.mark.parametrize("sigma", [2, 5, 15])
def test_white_noise_is_measured_through_the_texture(sigma):
    frames = render(scene("cards", 3, (200, 260)), 4, blur=8, noise=0).frames
    noise = np.random.default_rng(0).normal(0, sigma, (4, 200, 260))
    assert measured(np.array(frames)[..., 1] + noise).noise == pytest.approx(sigma, rel=0.2)


@pytest.mark.parametrize("level", [255, 240, 1])
def test_a_clipped_background_does_not_hide_the_noise(level):
    frames = np.random.default_rng(0).normal(100, 4, (3, 200, 400)).round().astype(np.uint8)
    frames[:, :, :250] = level
    assert measured(frames).noise == pytest.approx(4, rel=0.1)


def test_coarse_grain_shows_in_the_coarser_levels():
    white = np.random.default_rng(0).normal(100, 4, (3, 200, 260))
    fine, coarse = (
        measured([cv2.GaussianBlur(f, (0, 0), s) for f in white]).noise_variances
        for s in (0.1, 0.8)
    )
    assert coarse[1] / coarse[0] > 3 * fine[1] / fine[0]


def test_heavy_noise_that_clips_everywhere_is_still_measured():
    frames = np.random.default_rng(0).normal(70, 50, (2, 200, 200)).clip(0, 255).astype(np.uint8)
    assert measured(frames).noise == pytest.approx(50, rel=0.15)


def test_stars_are_not_taken_for_noise():
    rng = np.random.default_rng(40)
    stars = cv2.GaussianBlur(np.float32(rng.random((300, 400)) > 0.998), (0, 0), 0.8)
    frames = np.uint8((40 + 700 * stars + rng.normal(0, 2, (2, 300, 400))).clip(0, 255))
    found = fuse(list(frames), "stack", prepare=[]).diagnosis
    assert found.noise == pytest.approx(2, rel=0.15)
    assert found.noise_at(4) < 1.5
