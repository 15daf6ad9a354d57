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


@pytest.mark.parametrize("gain", [0.5, 0.8, 1.2])
def test_a_result_that_is_darker_or_brighter_than_every_frame_loses(striped, gain):
    frames, sharp, _ = striped(3)
    relit = (sharp * gain).clip(0, 255).round().astype(np.uint8)
    assert refocus(frames, relit) < refocus(frames, sharp) - 3


def test_specks_of_white_that_no_frame_has_excuse_no_error():
    made = render(scene("cards", seed=302, shape=(120, 160)), 8, blur=8, noise=6)
    frames, truth = [frame // 2 for frame in made.frames], made.truth // 2
    white, nearly = truth.copy(), truth.copy()
    white[::12, ::12, 2], nearly[::12, ::12, 2] = 255, 245
    assert refocus(frames, white) < refocus(frames, nearly)


def test_an_outlier_in_a_deep_result_does_not_raise_the_peak(striped):
    frames, sharp, _ = striped(3)
    frames, truth = [np.uint16(frame) * 4 for frame in frames], np.uint16(sharp) * 4
    spiked = frames[0].copy()
    spiked[5, 5] = 4000
    plain, worse = (score(frames, x, truth, "psnr,ssim,refocus") for x in (frames[0], spiked))
    assert all(worse[name] < plain[name] for name in plain)


def test_it_is_a_default_for_stacks_alone(cli, striped):
    frames, sharp, _ = striped(3)
    for name, image in zip("abcf", (*frames, sharp), strict=True):
        cv2.imwrite(f"{name}.png", image)
    pair = cli("score", "a.png", "b.png", "--fused", "f.png").stdout
    stack = cli("score", "a.png", "b.png", "c.png", "--fused", "f.png").stdout
    assert [word in pair for word in ("refocus", "made for pairs")] == [False, False]
    assert [word in stack for word in ("refocus", "made for pairs")] == [True, True]
