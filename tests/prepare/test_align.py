from functools import cache

import cv2
import numpy as np
import pytest

from fusekit import Recipe, fuse, open_stack
from fusekit.errors import InputError
from fusekit.pipeline.preparation import prepare
from fusekit.prepare.align import Align
from fusekit.runtime.notices import collecting
from fusekit.synthetic import render, scene

SHAPE = (180, 240)
CORNERS = np.array([[0, 0, 1], [239, 0, 1], [239, 179, 1], [0, 179, 1]]).T


@cache
def rendered(name="cards", **camera):
    return render(scene(name, 3, SHAPE), 6, blur=6, **camera)


def aligned(frames, **parameters):
    return prepare(open_stack(frames), Recipe(prepare=(Align(**parameters),)))


def motion_found(frames):
    with collecting() as notices:
        stack = aligned(frames)
    (notice,) = (each for each in notices if each.topic == "motion")
    return stack, notice.facts


def worst_error(stack, transforms):
    reference = np.linalg.inv(transforms[stack.reference.number])
    errors = []
    for frame in stack.frames:
        found = frame.warp.homography @ CORNERS
        true = transforms[frame.number] @ reference @ CORNERS
        errors.append(np.hypot(*(found[:2] / found[2] - true[:2] / true[2])).max())
    return max(errors)


@pytest.mark.parametrize("name", ["cards", "beads"])
def test_breathing_shake_and_flicker_are_undone(name):
    truth = rendered(name, breathing=0.16, shake=2, flicker=0.05)
    stack = aligned(truth.frames)
    assert stack.reference.number == 5
    assert worst_error(stack, truth.transforms) < 0.3


@pytest.mark.parametrize(
    ("matrix", "model"),
    [
        ([[1, 0.01, 24], [-0.01, 1, -13], [0, 0, 1]], "similarity"),
        ([[0.97, 0.24, -30], [-0.24, 0.97, 38], [0, 0, 1]], "similarity"),
        ([[1, 0.01, 24], [0, 1, -13], [6e-5, -4e-5, 1]], "perspective"),
    ],
)
def test_the_simplest_model_that_fits_is_chosen(matrix, model):
    frames, matrix = rendered().frames[2:4], np.array(matrix)
    moved = cv2.warpPerspective(frames[1], matrix, SHAPE[::-1], borderMode=cv2.BORDER_REFLECT)
    stack, facts = motion_found([frames[0], moved])
    assert (facts["model"], facts["local"]) == (model, 0)
    assert worst_error(stack, [np.eye(3), matrix]) < 0.4


def test_a_named_model_is_the_richest_that_is_used():
    frames = rendered("slope", sway=2, shake=1).frames
    for frame in aligned(frames, motion="shift").frames:
        assert frame.warp.flow is None
        np.testing.assert_allclose(frame.warp.homography[:, :2], np.eye(3)[:, :2], atol=1e-9)


@pytest.mark.parametrize("reach", [1, 7])
def test_sway_is_followed_where_it_is_and_nowhere_else(reach):
    frames = render(scene("slope", 8, (240, 320)), 4, blur=3).frames
    y, x = np.indices((240, 320), np.float32)
    bump = np.exp(-((x - 90) ** 2 + (y - 120) ** 2) / (2 * 40**2))
    swings = reach * np.array([[0, 0], [0.9, 0.4], [0, 0], [-0.5, -0.8]], np.float32)
    swayed = [
        cv2.remap(frame, x - u * bump, y - v * bump, cv2.INTER_CUBIC, None, cv2.BORDER_REFLECT)
        for frame, (u, v) in zip(frames, swings, strict=True)
    ]
    stack = aligned(swayed, reference="first")
    for frame, swing in zip(stack.frames, swings, strict=True):
        u, v = frame.warp(x, y)
        there = np.exp(-((u - 90) ** 2 + (v - 120) ** 2) / (2 * 40**2))
        errors = np.hypot(u - swing[0] * there - x, v - swing[1] * there - y)
        assert errors[bump > 0.5].mean() < 0.3
        assert errors[:, 250:].max() < 0.3


def test_parallax_leaves_far_less_than_any_homography_does():
    frames = render(scene("cards", 6, (240, 320)), 3, blur=1, parallax=6, noise=1).frames

    def mismatch(**parameters):
        images = np.array(list(aligned(frames, **parameters).images()), float)
        return np.abs(np.diff(images, axis=0))[:, 20:-20, 20:-20].mean()

    assert mismatch() < 0.7 * mismatch(motion="perspective")


@pytest.mark.parametrize(("jump", "shown"), [(-8, False), (8, True)], ids=["smears", "skips"])
def test_a_torn_place_is_masked_if_it_smears(jump, shown):
    from fusekit import Warp
    from fusekit.registration.framing import moved

    flow = np.zeros((45, 60, 2), np.float32)
    flow[:, 30:, 0] = jump
    frame = moved(open_stack(rendered().frames).frames[0], Warp(flow=flow, cell=4), 1)
    assert frame.covers(np.array([100.0, 120, 140]), np.full(3, 90.0)).tolist() == [1, shown, 1]


def test_small_biases_do_not_add_up_along_a_deep_stack():
    frames = render(scene("slope", 9, (96, 128)), 40, blur=12).frames
    assert np.array_equal(list(aligned(frames).images()), frames)


def test_dust_does_not_hold_a_drifting_scene_back():
    truth = rendered("specimen", breathing=0.05, shake=1.5, dust=25, hot_pixels=40)
    assert worst_error(aligned(truth.frames), truth.transforms) < 0.6


@pytest.mark.parametrize("name", ["cards", "beads", "specimen"])
def test_registered_frames_stay_untouched(name):
    frames = rendered(name).frames
    assert np.array_equal(list(aligned(frames).images()), frames)


def test_only_the_frame_that_moved_is_touched():
    frames = list(rendered().frames)
    frames[4] = np.roll(frames[4], 3, axis=1)
    same = [np.array_equal(*pair) for pair in zip(aligned(frames).images(), frames, strict=True)]
    assert same == [True, True, True, True, False, True]


@pytest.mark.parametrize("position", [0, 3, 6])
@pytest.mark.parametrize("stray", ["other", "black"])
def test_a_stray_frame_is_named_and_left_out(caplog, position, stray):
    frames = list(rendered(breathing=0.04).frames)
    frames.insert(position, rendered("specimen").truth * (stray == "other"))
    assert position not in [frame.number for frame in aligned(frames).frames]
    cause = "does not fit" if stray == "other" else "is too dark"
    assert f"frame {position} {cause}" in caplog.text
    assert caplog.text.count("left out") == 1


def test_a_frame_that_fails_against_its_neighbour_is_tried_against_others():
    # The first two views overlap too little, but each overlaps the third.
    wide = render(scene("cards", 7, (180, 400)), 3, blur=2).frames
    lefts = (0, 110, 55)
    stack = aligned([frame[:, left : left + 240] for frame, left in zip(wide, lefts, strict=True)])
    assert len(stack) == 3
    assert worst_error(stack, [np.array([[1, 0, -x], [0, 1, 0], [0, 0, 1]]) for x in lefts]) < 0.5


def test_unlike_frames_are_refused_or_kept_as_they_are(caplog):
    caplog.set_level("INFO")
    frames = [rendered().truth, rendered("specimen").truth]
    with pytest.raises(InputError, match="Too few frames"):
        aligned(frames)
    assert np.array_equal(list(aligned(frames, misfits="keep").images()), frames)
    assert "taken as registered" in caplog.text


@pytest.mark.parametrize("recipe", ["stack", "mfcrf"])
def test_borders_come_only_from_frames_that_show_them(recipe):
    truth = rendered(breathing=0.16, shake=2)
    fusion = fuse(truth.frames, recipe, settings={"prepare.reference": "first"})
    y, x = np.indices(SHAPE, float)
    assert not fusion.stack.frames[5].covers(x, y).all()
    for frame in fusion.stack.frames:
        assert frame.covers(x, y)[fusion.labels == frame.number].all()


def test_cropping_keeps_what_every_frame_shows():
    stack = aligned(rendered(breathing=0.16, shake=2).frames, reference="first", crop=True)
    assert stack.shape == pytest.approx((180 / 1.16, 240 / 1.16), abs=10)
    y, x = np.indices(stack.shape, float)
    assert all(frame.covers(x, y).all() for frame in stack.frames)
    assert {image.shape for image in stack.images()} == {(*stack.shape, 3)}


def spots(count, drift):
    """Fluorescent spots, each sharp in one frame and soon lost in the noise of the others."""
    rng, (y, x) = np.random.default_rng(1), np.indices(SHAPE)
    frames = np.zeros((12, *SHAPE))
    for row, column, depth in rng.uniform((20, 20, 0), (160, 200, 12), (count, 3)):
        for z, frame in enumerate(frames):
            variance = 2 + (2 * (z - depth)) ** 2
            distance = (y - row) ** 2 + (x - column - drift * z) ** 2
            frame += 600 / variance * np.exp(-distance / 2 / variance)
    return list(rng.poisson(frames + 8).astype(np.uint16))


@pytest.mark.parametrize("count", [1, 4, 20])
def test_registered_spots_are_neither_warped_nor_left_out(count):
    frames = spots(count, 0)
    assert np.array_equal(np.array(list(aligned(frames).images()))[..., 0], frames)


@pytest.mark.parametrize("drift", [0, 2])
def test_blank_slices_specks_and_rays_change_nothing(drift):
    frames = spots(30, drift)
    for frame in frames:
        frame[:, 200] = frame[8:16, 8:16] = 65535
    frames[4][60:68, 60:68] = 65535
    cv2.line(frames[7], (30, 20), (50, 90), 65535)
    frames += list(np.random.default_rng(2).poisson(8, (14, *SHAPE)).astype(np.uint16))
    stack = aligned(frames, motion="shift")
    assert len(stack) == 26
    places = np.array([frame.warp(120.0, 90.0) for frame in stack.frames[:12]])
    assert np.abs(np.diff(places, axis=0) - [drift, 0]).max() <= 0.25 * drift


def test_drifting_spots_are_followed():
    stack = aligned(spots(30, 2), motion="shift")
    transforms = [np.array([[1, 0, 2 * z], [0, 1, 0], [0, 0, 1]]) for z in range(12)]
    assert len(stack) == 12
    assert worst_error(stack, transforms) < 1


@pytest.mark.parametrize("drift", [0, 0.7])
def test_a_regular_pattern_is_not_moved_by_whole_periods(drift):
    rng, (y, x) = np.random.default_rng(0), np.indices(SHAPE)
    frames = [
        128
        + rng.normal(0, 2, SHAPE)
        + 80
        * np.exp(-((x / 100 - z / 2) ** 2))
        * np.sin((x - drift * z) * np.pi / 6)
        * np.sin(y * np.pi / 6)
        for z in range(5)
    ]
    transforms = [np.array([[1, 0, drift * z], [0, 1, 0], [0, 0, 1]]) for z in range(5)]
    assert worst_error(aligned(frames), transforms) < 0.3


def test_steps_too_small_to_matter_alone_add_up():
    rng, still = np.random.default_rng(0), rendered().truth
    transforms = [np.array([[1, 0, z / 16], [0, 1, 0], [0, 0, 1]]) for z in range(30)]
    frames = [
        cv2.warpAffine(still, matrix[:2], SHAPE[::-1], flags=cv2.INTER_LANCZOS4)
        + rng.normal(0, 3, still.shape)
        for matrix in transforms
    ]
    assert worst_error(aligned(frames), transforms) < 0.4


@pytest.mark.parametrize("offsets", [(0, 3, 6, 6, 9, 12), (0, 0, 3, 6, 9, 12), (0, 1, 2, 2, 3, 4)])
def test_a_stalled_step_is_not_given_the_drift_of_the_others(offsets):
    frames = [np.roll(f, by, axis=1) for f, by in zip(rendered().frames, offsets, strict=True)]
    transforms = [np.array([[1, 0, by], [0, 1, 0], [0, 0, 1]]) for by in offsets]
    assert worst_error(aligned(frames), transforms) < 0.3
