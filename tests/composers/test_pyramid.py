"""The default recipe on scenes that show the usual faults of focus stackers."""

from dataclasses import replace

import numpy as np
import pytest

from fusekit import fuse, score
from fusekit.composers.kernels import blend, steering
from fusekit.pipeline.composition import compose
from fusekit.synthetic import SCENES, Scene, Surface, render, scene

SHAPE = (120, 160)


def psnr(image, truth):
    return score([truth, truth], image, truth, metrics=["psnr"])["psnr"]


def plane(colour, depth):
    everywhere = np.ones(SHAPE, np.float32)
    return Scene(
        [Surface(np.dstack([colour] * 3).astype(np.float32), everywhere, everywhere * depth)], 0
    )


@pytest.mark.parametrize("name", SCENES)
def test_it_beats_every_frame_and_stays_within_their_range(name):
    stack = render(scene(name, 5, SHAPE), 7, blur=7)
    # Lifting a veil comes after the composer, and gives values that no frame has.
    image = fuse(stack.frames, prepare=[], settings={"scene.outlines": False}).image
    assert psnr(image, stack.truth) > max(psnr(frame, stack.truth) for frame in stack.frames) + 2
    assert (image >= np.min(stack.frames, axis=0)).all()
    assert (image <= np.max(stack.frames, axis=0)).all()


@pytest.mark.parametrize("depth", [0, 0.5, 1])
@pytest.mark.parametrize("brightness", [1.5, 10, 80])
def test_a_glint_keeps_its_area(depth, brightness):
    y, x = np.indices(SHAPE)
    glint = np.hypot(y - 60.3, x - 81.6) < 3.5
    stack = render(plane(0.02 + brightness * glint, depth), 9, blur=20)
    image = fuse(stack.frames, prepare=[]).image
    assert (image[..., 1] > 128).sum() == pytest.approx(glint.sum(), rel=0.25)


def test_a_plain_background_is_calmed_and_faint_texture_survives():
    y, x = np.indices(SHAPE)
    faint = 0.014 * np.sin(x * 1.3) * np.sin(y * 1.1) * (x >= 80)
    stack = render(plane(0.2 + faint, 4 / 9), 10, blur=14, noise=2)
    image, truth = fuse(stack.frames).image.astype(float), stack.truth.astype(float)
    assert (image - truth)[:, :64].std() < 0.6 * 2
    texture, kept = (each[:, 90:] - each[:, 90:].mean() for each in (truth, image))
    assert texture.std() == pytest.approx(2, rel=0.1)
    assert (texture * kept).sum() / (texture**2).sum() > 0.7


def test_tiles_and_bands_leave_no_trace(monkeypatch):
    frames = render(scene("cards", 5, (301, 53)), 3, blur=5).frames
    whole = fuse(frames, prepare=[])
    monkeypatch.setattr(blend, "STRIP_ROWS", 16)
    tight = replace(whole.stack, spare_bytes=500_000)
    banded = compose(whole.recipe.composer, tight, whole.labelling)
    assert np.abs(banded - whole.image.astype(int)).max() <= 1
    assert (banded != whole.image).mean() < 0.001


@pytest.mark.parametrize(
    ("convert", "restore"),
    [
        (lambda frame: frame.astype(np.uint16) * 257, lambda image: image / 257),
        (lambda frame: frame.astype(np.uint16) * 3, lambda image: image / 3),
        (lambda frame: frame * np.float32(1e-6), lambda image: image * 1e6),
        (lambda frame: frame * 1e9, lambda image: image / 1e9),
        (
            lambda frame: np.dstack([frame, np.full(SHAPE, 255, np.uint8)]),
            lambda image: image[..., :3],
        ),
    ],
)
def test_type_and_range_change_little(convert, restore):
    frames = render(scene("specimen", 5, SHAPE), 4, blur=5).frames
    image = fuse([convert(frame) for frame in frames]).image
    assert image.dtype == convert(frames[0]).dtype
    assert np.abs(restore(image) - fuse(frames).image.astype(float)).mean() < 0.4


def test_skipping_hopeless_frames_costs_next_to_nothing(monkeypatch):
    stack = render(scene("specimen", 5, (192, 256)), 8, blur=8)
    skipping = fuse(stack.frames, prepare=[]).image
    monkeypatch.setattr(steering, "NEGLIGIBLE", -1)
    thorough = fuse(stack.frames, prepare=[]).image
    assert not np.array_equal(skipping, thorough)
    assert psnr(skipping, stack.truth) > psnr(thorough, stack.truth) - 0.1
