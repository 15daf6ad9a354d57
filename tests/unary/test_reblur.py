"""The default unary, on scenes whose frames differ as real ones do."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from fusekit import Evidence, Warp, fuse, open_stack
from fusekit.synthetic import Scene, Surface, render, scene
from fusekit.unary.reblur import Reblur

SHAPE = (160, 240)
EVERYWHERE = np.ones(SHAPE, np.float32)
Y, X = np.indices(SHAPE)


def texture(seed, colour, contrast, sigma=1.0):
    """In linear light."""
    grain = cv2.GaussianBlur(np.random.default_rng(seed).normal(size=SHAPE), (0, 0), sigma)
    return np.float32(np.multiply.outer(np.exp(contrast * grain / grain.std()), colour))


def flat(colour, depth, alpha=EVERYWHERE):
    return Surface(colour, np.float32(alpha), EVERYWHERE * depth)


def topics(fusion):
    return {notice.topic: notice for notice in fusion.notices}


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("colour", [(0.3, 0.08, 0.03), (0.1, 0.2, 0.1)], ids=["brown", "alike"])
def test_a_near_bar_hides_a_sharper_ground(order, colour):
    bars = (abs(X + Y / 4 - 90) < 9) | (abs(X - 180) < 18)
    ground, near = texture(201, (0.1, 0.2, 0.1), 0.7), texture(202, colour, 0.1)
    stack = render(Scene([flat(ground, 1), flat(near, 0, bars)], 0), 9, blur=26, noise=1.5)
    errors = []
    for occlusion in (False, True):
        fusion = fuse(stack.frames[::order], prepare=[], settings={"unary.occlusion": occlusion})
        errors.append(abs(fusion.image - stack.truth.astype(float))[bars].mean())
    assert errors[1] < 3 < errors[0] / 2
    assert fusion.diagnosis.nearest == ("first" if order > 0 else "last")


def test_a_translucent_sheet_keeps_what_lies_behind_it():
    far, near = texture(203, (0.2, 0.2, 0.2), 0.6), texture(204, (0.3, 0.2, 0.1), 0.15)
    stack = render(Scene([flat(far, 1), flat(near, 0, 0.5 * (X > 80))], 0), 9, blur=10, noise=1.5)
    image = fuse(stack.frames, prepare=[]).image
    assert np.corrcoef(image[:, 110:, 1].ravel(), far[:, 110:, 1].ravel())[0, 1] > 0.85


def test_thin_hairs_never_hide_behind_the_body_that_they_cross():
    stack = render(scene("specimen", 205, (240, 320)), 9, blur=10)
    errors = [
        np.square(
            fuse(stack.frames, prepare=[], unary=Reblur(occlusion=on)).image - 1.0 * stack.truth
        )
        for on in (False, True)
    ]
    assert errors[1].mean() < 1.02 * errors[0].mean()


@pytest.mark.parametrize("depth", [-0.4, 1.4])
def test_what_is_never_sharp_comes_from_its_least_blurred_frame(depth):
    blotches = texture(206, (0.15, 0.15, 0.15), 0.5, sigma=3)
    frames = render(Scene([flat(blotches, depth)], 0), 6, blur=16).frames
    assert (fuse(frames, prepare=[]).labels == (0 if depth < 0 else 5)).mean() > 0.95


@pytest.mark.parametrize("reference", [0, 2, 4])
def test_the_frame_that_is_not_resampled_wins_no_more_than_others(reference):
    noise = np.random.default_rng(207).normal(120, 4, (5, *SHAPE)).astype(np.uint8)
    stack = open_stack(list(noise))
    frames = [
        frame if frame.number == reference else frame.warped(Warp.shift(0.5, 0.4))
        for frame in stack.frames
    ]
    unary = fuse(replace(stack, frames=tuple(frames)), prepare=[], unary="ratio").labelling.unary
    shares = np.bincount(unary[4:-4, 4:-4].argmin(axis=2).ravel()) / unary[4:-4, 4:-4, 0].size
    assert shares == pytest.approx(0.2, abs=0.025)


def test_a_passing_body_shows_at_most_once():
    stack = render(scene("slope", 208, SHAPE), 7, blur=5)
    bodies = [np.hypot((X - 25 - 31 * k) / 2, Y - 50 - 8 * k) < 4 for k in range(7)]
    frames = [np.where(b[..., None], f // 4, f) for b, f in zip(bodies, stack.frames, strict=True)]
    for unary, copies in (("ratio", range(4, 8)), ("reblur", range(2))):
        image = fuse(frames, prepare=[], unary=unary).image
        assert sum(image[b].mean() < 0.7 * stack.truth[b].mean() for b in bodies) in copies


def test_a_passing_body_pays_the_same_among_the_last_frames_alone():
    """As near a seam. The first frames share nothing, so no body can be found in those."""
    gray = np.float32([texture(215 + min(k, 4), [120], 0.2, 4)[..., 0] for k in range(10)])
    gray[7, 70:90, 110:130] /= 4
    whole, last = Evidence(0 * gray, gray), Evidence(0 * gray[5:], gray[5:], start=5)
    unary = Reblur(strength=0).adapted(whole)
    assert unary.costs(last)[2, 80, 110] == unary.costs(whole)[7, 80, 110] > 10


def test_a_twig_that_large_steps_of_focus_blur_away_is_no_passing_body():
    twig = np.hypot((X - 120) / 4, Y - 80) < 3
    surfaces = [
        flat(texture(209, (0.3, 0.3, 0.3), 0.3, 3), 1),
        flat(0 * texture(0, [1] * 3, 0), 0, twig),
    ]
    stack = render(Scene(surfaces, 0), 3, blur=40)
    assert fuse(stack.frames, prepare=[]).image[twig].mean() < 25


def test_what_moved_comes_from_one_frame_unblended():
    """A tuft of grass sways before a still ground; blending would show its blades three times."""
    ground, tuft = 150 + 20 * np.log(texture(214, [1], 1)[..., 0]), np.s_[50:110, 80:160]
    frames = [ground.copy() for _ in range(3)]
    for k, frame in enumerate(frames):
        frame[tuft][((X + Y // 3 + 5 * k) % 16 < 3)[tuft]] = 30
    fusion = fuse([np.uint8(frame) for frame in frames], prepare=[])
    assert min(abs(fusion.image - frame)[tuft].mean() for frame in frames) < 3
    assert "unblended" in topics(fusion)


def test_neither_focus_nor_lighting_passes_for_motion():
    frames = render(scene("slope", 210, SHAPE), 6, blur=6).frames
    gray = np.float32([frame.mean(axis=2) + k % 2 * X / 24 for k, frame in enumerate(frames)])
    assert Reblur().motion(Evidence(gray, gray)).mean() < 0.02


def test_a_jump_in_depth_is_no_motion():
    near, far = (texture(seed, (0.2, 0.2, 0.2), 0.6, 0.8) for seed in (216, 217))
    frames = render(Scene([flat(far, 1), flat(near, 0, X > 120)], 0), 2, blur=4).frames
    assert not fuse(frames, prepare=[]).labelling.motion.any()


@pytest.mark.parametrize("count", [3, 5])
@pytest.mark.parametrize("radii", [(0, 8, 14, 18, 21), (0, 16, 24, 29, 33), (0, 32, 33, 34, 35)])
def test_still_beads_that_are_a_haze_in_the_other_frames_are_kept(count, radii):
    """The ground's steps of focus are small, so only the beads' own light shows them still."""
    ground, beads = texture(218, (0.4, 0.4, 0.4), 0.1, 2), np.hypot(X % 80 - 40, Y % 80 - 40) < 4
    frames = []
    for at, radius in enumerate(radii[:count]):
        disc = np.float32(np.hypot(*np.ogrid[-35:36, -35:36]) <= radius)
        cover = cv2.filter2D(np.float32(beads), -1, disc / disc.sum())[..., None].clip(0, 1)
        light = cv2.GaussianBlur(ground, (0, 0), 0.1 + 0.5 * (count - 1 - at)) * (1 - 0.97 * cover)
        frames.append(np.uint8(255 * light ** (1 / 2.2)))
    assert fuse(frames, "stack", prepare=[]).image[beads].mean() < 60


@pytest.mark.parametrize("seed", range(3))
def test_glitter_that_clips_in_its_sharp_frame_is_no_passing_body(seed):
    """Blur brings out the light that clipping hid, so the sharp frame alone is dark there."""
    rng = np.random.default_rng(seed)
    patches = np.hypot(X % 60 - 30, Y % 60 - 30) < 14
    glitter = (
        texture(219, (0.05, 0.05, 0.05), 0.5) + 30 * (patches * rng.random(SHAPE) > 0.97)[..., None]
    )
    frames = render(Scene([flat(np.float32(glitter), 0.5)], 0), 3, blur=14).frames
    on, off = (fuse(frames, "stack", prepare=[], unary=Reblur(movement=m)) for m in (True, False))
    assert (on.labels[patches] == 1).mean() >= (off.labels[patches] == 1).mean() > 0.9


@pytest.mark.parametrize("drift", [0, 13])
def test_stars_are_shown_once(drift):
    rng, land = np.random.default_rng(220), np.float32(Y > 110)
    points = cv2.GaussianBlur(np.float32(rng.random(SHAPE) > 0.9985), (0, 0), 0.8)
    frames = []
    for at in (0, 1):
        sky = np.dstack([0.02 + 2 * np.roll(points, at * drift, axis=1)] * 3)
        surfaces = [flat(sky, 1), flat(texture(221, (0.05, 0.08, 0.03), 0.5), 0, land)]
        frames.append(render(Scene(surfaces, 0), 2, blur=3, seed=at).frames[at])
    image = fuse(frames, "stack", prepare=[]).image
    shown, wanted = ((each[:80].mean(axis=2) > 58).sum() for each in (image, frames[1]))
    assert shown == pytest.approx(wanted, rel=0.1)
    assert abs(image - 1.0 * frames[0])[125:].mean() < 2


def test_bristles_before_a_blown_ground_stay_sharp():
    bristles = np.float32((X > 150) | ((Y % 20 < 2) & (X > 120)))
    dark = texture(222, (0.02, 0.01, 0.01), 0.4)
    surfaces = [flat(np.full((*SHAPE, 3), 1.1, np.float32), 1), flat(dark, 0.25, bristles)]
    stack = render(Scene(surfaces, 0), 5, blur=60)
    image = fuse(stack.frames, "stack", prepare=[]).image
    assert abs(image - 1.0 * stack.truth)[:, 60:150].mean() < 3
