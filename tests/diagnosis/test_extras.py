"""Markers and composites are left out, and frames that only resemble them stay."""

from functools import cache

import cv2
import numpy as np
import pytest

from fusekit import fuse
from fusekit.synthetic import Scene, Surface, render, scene

SHAPE = (200, 280)
Y, X = np.indices(SHAPE)


@cache
def shot(name="slope", count=5, blur=8):
    return render(scene(name, 31, SHAPE), count, blur=blur)


def textured(depth):
    grain = cv2.GaussianBlur(np.random.default_rng(32).normal(size=(*SHAPE, 3)), (0, 0), 1)
    blotches = cv2.resize(grain[:10, :14], SHAPE[::-1], interpolation=cv2.INTER_CUBIC)
    colour = np.float32(0.2 * np.exp(grain + 2 * blotches))
    return Surface(colour, np.ones(SHAPE, np.float32), np.float32(depth))


def with_finger(frame, x, colour=(205, 150, 120), sigma=3):
    mask = cv2.line(np.zeros(SHAPE, np.float32), (x, 220), (x + 12, 80), 1, 34)
    mask = cv2.GaussianBlur(mask, (0, 0), sigma)[..., None]
    return np.uint8(mask * np.array(colour) + (1 - mask) * frame)


def enlarged(image, factor):
    matrix = cv2.getRotationMatrix2D((139.5, 99.5), 0, factor)
    return cv2.warpAffine(image, matrix, SHAPE[::-1], flags=cv2.INTER_LANCZOS4)


def left_out(fusion):
    return [each.text for each in fusion.notices if each.topic == "left-out"]


@pytest.mark.parametrize("colour", [(205, 150, 120), (20, 15, 12)], ids=["lit", "dark"])
@pytest.mark.parametrize("count", [2, 5])
def test_fingers_before_and_after_the_stack_change_nothing(colour, count):
    frames = shot("cards", count).frames
    marked = [with_finger(frames[0], 90, colour), *frames, with_finger(frames[-1], 170, colour)]
    fusion = fuse(marked)
    assert [text.split()[1] for text in left_out(fusion)] == ["0", str(count + 1)]
    assert abs(fusion.image - 1.0 * fuse(frames).image).mean() < 0.2


def test_a_marker_stays_if_no_other_frame_has_its_focus():
    first, *others = render(Scene([textured(X / 280)], 0), 3, blur=12).frames
    assert not left_out(fuse([with_finger(first, 140), *others]))


def test_a_marker_stays_if_the_user_keeps_misfits():
    frames = shot().frames
    fusion = fuse([with_finger(frames[0], 90), *frames], settings={"prepare.misfits": "keep"})
    assert len(fusion.stack) == len(frames) + 1


@pytest.mark.parametrize("blur", [10, 40])
def test_a_near_stem_that_the_next_frames_blur_away_is_no_marker(blur):
    stem = np.float32((abs(X - 140) < 17) & (Y > 80))
    dark = Surface(np.full((*SHAPE, 3), 0.005, np.float32), stem, np.zeros(SHAPE, np.float32))
    far = textured(np.ones(SHAPE))
    assert not left_out(fuse(render(Scene([far, dark], 0), 3, blur=blur).frames))


@pytest.mark.parametrize("factor", [1, 1.1])
def test_a_cameras_composite_sets_neither_the_view_nor_the_detail(factor):
    frames = shot().frames
    fusion = fuse([*frames, enlarged(shot().truth, factor)], noise=1.4)
    assert [text[:7] for text in left_out(fusion)] == ["frame 5"]
    assert not [each for each in fusion.notices if each.topic == "motion"]
    assert abs(fusion.image - 1.0 * fuse(frames, noise=1.4).image).mean() < 0.2


@pytest.mark.parametrize("order", [[0, 1, 2], [2, 1, 0], [0, 1, 3, 4, 2]])
def test_the_one_sharp_frame_of_a_flat_subject_is_no_composite(order):
    frames = render(Scene([textured(0.5 + (X / 280 - 0.5) / 8)], 0), 5, blur=8).frames
    assert not left_out(fuse([frames[at] for at in order]))
