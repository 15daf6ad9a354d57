"""Outlines, hiding and unveiling, on a card before a textured wall whose truth is known."""

import cv2
import numpy as np
import pytest

from fusekit import Editor, fuse
from fusekit.scene.lens import Views, fit_lens
from fusekit.synthetic import Scene, Surface, render

SHAPE, BLUR = (160, 200), 8
ONES = np.ones(SHAPE, np.float32)
Y, X = np.indices(SHAPE)
# The signed distance from the card's rim, which is negative on the card.
DISTANCE = np.hypot(Y - 80, X - 100) - 45
CARD = np.clip(0.5 - DISTANCE, 0, 1).astype(np.float32)
BESIDE, INSIDE = (DISTANCE > 1) & (DISTANCE < BLUR), (DISTANCE < -1) & (DISTANCE > -BLUR)
UNMENDED = {"scene.outlines": False}


def grain(seed, colour, contrast=1.5):
    noise = cv2.GaussianBlur(np.random.default_rng(seed).normal(size=SHAPE), (0, 0), 1)
    return ((1 + contrast * noise)[..., None].clip(0.1) * colour).astype(np.float32)


def shot(cover=CARD, *more, wall=0):
    behind = Surface(grain(wall, (0.1, 0.2, 0.3)), ONES, ONES)
    card = Surface(grain(1, (0.4, 0.2, 0.1), contrast=0.3), cover, 0 * ONES)
    return render(Scene([behind, card, *more], 0), 4, blur=BLUR)


def both(frames, **slots):
    """With and without the mending."""
    slots = {"prepare": [], "nearest": "first", "subject": "surface"} | slots
    return fuse(frames, **slots), fuse(frames, settings=UNMENDED, **slots)


def error(fusion, truth, where):
    return np.sqrt(np.mean(np.square(fusion.image[where] - truth[where].astype(float))))


@pytest.fixture(scope="module")
def card():
    return shot()


@pytest.fixture(scope="module")
def fusions(card):
    return both(card.frames)


def test_the_veil_is_lifted_and_the_near_side_hides_the_far_one(card, fusions):
    mended, plain = fusions
    assert error(mended, card.truth, BESIDE) < 0.6 * error(plain, card.truth, BESIDE)
    assert error(mended, card.truth, INSIDE) < min(2.5, error(plain, card.truth, INSIDE))
    away = np.abs(DISTANCE) > 2 * BLUR
    assert np.array_equal(mended.image[away], plain.image[away])


def test_labels_and_depth_follow_the_rim_to_the_pixel(fusions):
    mended, plain = fusions
    off = np.abs(DISTANCE) > 1
    assert np.array_equal((mended.labels < 2)[off], (DISTANCE < 0)[off])
    assert np.array_equal((mended.depth() < 32768)[off], (DISTANCE < 0)[off])
    assert not np.array_equal((plain.labels < 2)[off], (DISTANCE < 0)[off])


def test_either_order_and_any_number_of_threads_give_one_picture(card, fusions, monkeypatch):
    reverse, _ = both(card.frames[::-1], nearest="last")
    assert np.abs(reverse.image - fusions[0].image.astype(int)).mean() < 0.05
    monkeypatch.setenv("FUSEKIT_THREADS", "1")
    assert np.array_equal(both(card.frames)[0].image, fusions[0].image)


@pytest.mark.parametrize(
    "convert",
    [
        lambda image: image[..., 0],
        lambda image: (image / np.float32(255)) ** 2.2,
        lambda image: np.dstack([image, image[..., 0] | 255]) * np.uint16(257),
    ],
    ids=["gray", "linear light", "16 bits with alpha"],
)
def test_other_pixel_formats_are_unveiled_too(card, convert):
    mended, plain = both(list(map(convert, card.frames)))
    truth = convert(card.truth)
    assert error(mended, truth, BESIDE) < 0.8 * error(plain, truth, BESIDE)


@pytest.mark.parametrize("power", [1.0, 2.2])
def test_the_blur_and_the_tone_curve_are_measured(card, power):
    near, far = ((card.frames[k] / np.float32(255)) ** (2.2 / power) for k in (0, -1))
    lens = fit_lens([Views(near, far, CARD[..., None], np.float32(DISTANCE > 2)[..., None])], 2)
    assert lens == pytest.approx((BLUR, power), rel=0.06)


def test_a_thin_near_hair_stays():
    hair = np.float32((np.abs(Y - 80) < 1) & (X > 100) & (X < 180))
    rendered = shot(CARD, Surface(0.01 * grain(2, (1, 1, 1), 0), hair, 0 * ONES))
    mended, plain = both(rendered.frames)
    where = (hair > 0) & BESIDE
    assert mended.outlines
    assert error(mended, rendered.truth, where) < error(plain, rendered.truth, where) + 1


@pytest.mark.parametrize("fault", ["wrong end", "translucent", "another wall", "sections"])
def test_what_is_no_opaque_card_before_a_wall_is_left_alone(card, fault):
    frames = {
        "translucent": lambda: shot(CARD / 2).frames,
        "another wall": lambda: [
            np.where(DISTANCE[..., None] > 0, shot(wall=5).frames[-1], card.frames[0]),
            *card.frames[1:],
        ],
    }.get(fault, lambda: card.frames)()
    slots = {"wrong end": {"nearest": "last"}, "sections": {"subject": "sections"}}.get(fault, {})
    mended, plain = both(frames, recipe="stack", **slots)
    assert np.array_equal(mended.image, plain.image)


def test_erasing_a_stroke_brings_back_the_mended_picture(card):
    fusion = fuse(card.frames, "stack")
    with Editor(card.frames, "stack") as editor:
        editor.paint(3, [(145, 80)], 10)
        assert not np.array_equal(editor.image(), fusion.image)
        editor.erase([(145, 80)], 60)
        assert fusion.outlines and np.array_equal(editor.image(), fusion.image)
