"""Scores against a true image in gray, and against a true depth."""

from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image
from scipy import stats
from skimage.metrics import peak_signal_noise_ratio, structural_similarity

from fusekit import score
from fusekit.errors import InputError
from fusekit.io.writing import write_image


def gray(image):
    return np.array(Image.fromarray(image).convert("L"))


def test_a_gray_result_is_not_scored_against_a_truth_in_colour(striped):
    frames, sharp, _ = striped()
    for fused, truth in [
        (gray(sharp), sharp),
        (np.dstack([gray(sharp)] * 3), sharp),
        (sharp, gray(sharp)),
    ]:
        with pytest.raises(InputError, match=r"is gray, but .* is in colour.*--protocol"):
            score(frames, fused, truth)
    assert score(frames, gray(sharp), gray(sharp), "psnr") == {"psnr": np.inf}


@pytest.mark.parametrize("saved", [np.asarray, gray])
def test_the_stackmff_protocol_is_scikit_images_defaults_on_gray(striped, saved):
    frames, sharp, _ = striped(3)
    pair = gray(sharp), gray(frames[0])
    expected = {"psnr": peak_signal_noise_ratio(*pair), "ssim": structural_similarity(*pair)}
    found = score(frames, saved(frames[0]), sharp, "psnr,ssim", protocol="stackmff")
    assert found == pytest.approx(expected, abs=1e-4)


def test_depth_is_scored_in_any_units_and_either_direction(striped):
    frames, sharp, labels = striped(4)
    true = 2.5 - 0.5 * labels + np.random.default_rng(0).normal(0, 0.2, labels.shape)
    line = np.polyval(np.polyfit(labels.ravel(), true.ravel(), 1), labels)
    expected = {
        "depth-corr": -stats.spearmanr(labels.ravel(), true.ravel()).statistic,
        "depth-rmse": np.sqrt(np.mean((line - true) ** 2)),
    }
    for depth in (labels, 255 - 60 * labels):
        found = score(frames, sharp, metrics=expected, depth=depth, true_depth=true)
        assert found == pytest.approx(expected)
    flat = score(frames, sharp, metrics=expected, depth=0 * labels, true_depth=true)
    assert flat == pytest.approx({"depth-corr": 0, "depth-rmse": true.std()})


@pytest.mark.parametrize("name", ["true.npy", "true.pfm", "true.tif"])
def test_depth_files_with_unknown_pixels(cli, striped, name):
    frames, sharp, labels = striped(3)
    for file, image in {"a": frames[0], "b": frames[1], "f": sharp, "d": np.uint8(labels)}.items():
        write_image(Path(f"{file}.png"), image)
    true = np.float32(labels)
    true[:5] = np.inf
    np.save(name, true) if name.endswith("npy") else cv2.imwrite(name, true)
    command = ("score", "a.png", "b.png", "--fused", "f.png", "--true-depth", name)
    found = cli.json(*command, "--depth", "d.png")
    assert (found["depth-corr"], found["depth-rmse"]) == pytest.approx((1, 0), abs=1e-6)
    assert "f.png is in colour" in cli.error(*command, "--depth", "f.png")
    assert "give both" in cli.error(*command)
    Path(name).write_bytes(b"damaged")
    assert name in cli.error(*command, "--depth", "d.png")


def test_the_gray_protocol_has_the_authors_window(striped):
    frames, sharp, _ = striped(3)
    found = score(frames, frames[0], sharp, "psnr,ssim", protocol="gray")
    expected = score(list(map(gray, frames)), gray(frames[0]), gray(sharp), "psnr,ssim")
    assert found == pytest.approx(expected, abs=1e-4)
