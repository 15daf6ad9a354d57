import cv2
import numpy as np
import pytest

from fusekit import fuse, score
from fusekit.synthetic import SCENES, render, scene


def refocus(frames, image):
    return score(frames, image, metrics="refocus")["refocus"]


@pytest.mark.parametrize("name", SCENES)
def test_the_truth_and_a_fusion_are_above_the_mean_and_every_frame(name):
    made = render(scene(name, seed=300, shape=(120, 160)), 5, blur=8)
    frames, fused = made.frames, fuse(made.frames, "stack", align=False).image
    unfused = [*frames, np.mean(frames, axis=0).round().astype(np.uint8)]
    least = min(refocus(frames, made.truth), refocus(frames, fused))
    assert least > max(refocus(frames, image) for image in unfused)


def test_the_halos_of_glints_are_not_rewarded():
    made = render(scene("beads", seed=301, shape=(120, 160)), 5, blur=8)
    brightest = np.max(made.frames, axis=0)
    halos = np.where(brightest > made.truth.astype(int) + 30, brightest, made.truth)
    assert refocus(made.frames, made.truth) > refocus(made.frames, halos) + 10


def test_each_step_of_blur_or_noise_lowers_it(striped):
    frames, sharp, _ = striped(3)
    noise = np.random.default_rng(0).normal(size=sharp.shape)
    blurred = [cv2.GaussianBlur(sharp, (0, 0), sigma) for sigma in (0.5, 1, 2)]
    noisy = [(sharp + sigma * noise).clip(0, 255).astype(np.uint8) for sigma in (2, 5, 12)]
    for worse in (blurred, noisy):
        assert (np.diff([refocus(frames, image) for image in (sharp, *worse)]) < 0).all()


def test_a_frame_of_another_exposure_does_not_lower_it(striped):
    frames, sharp, _ = striped(3)
    flickering = [(frames[0] * 0.8).round().astype(np.uint8), *frames[1:]]
    assert refocus(flickering, sharp) == pytest.approx(refocus(frames, sharp), abs=1)
