import numpy as np
import pytest

from fusekit import Recipe, fuse, open_stack
from fusekit.imaging.blurring import blur
from fusekit.imaging.values import cast
from fusekit.pipeline.preparation import prepare
from fusekit.runtime.notices import collecting
from fusekit.synthetic import render, scene, sections

SHAPE = (120, 160)


@pytest.fixture(scope="module")
def frames():
    return render(scene("cards", 3, SHAPE), 5, blur=5).frames


def prepared(frames, **settings):
    recipe = Recipe().replace(prepare={"name": "exposure", **settings})
    with collecting() as notices:
        return prepare(open_stack(frames), recipe), notices


def matched(frames, **settings):
    return [image.squeeze() for image in prepared(frames, **settings)[0].images()]


def lit(frames, gains, position=2):
    changed = cast(frames[position] * np.array(gains), frames[0].dtype)
    return [*frames[:position], changed, *frames[position + 1 :]]


def errors(a, b):
    return np.abs(a - b.astype(float)).max(axis=2)


def usable(frame):
    return frame.covers(*np.indices(SHAPE, float)[::-1])


@pytest.mark.parametrize("name", ["slope", "cards", "specimen", "beads"])
def test_blur_is_not_taken_for_flicker(name):
    frames = render(scene(name, 41, SHAPE), 5, blur=5).frames
    assert np.array_equal(matched(frames), frames)


@pytest.mark.parametrize("n_frames", [2, 3, 5])
def test_heavy_blur_in_a_sparse_stack_is_not_taken_for_other_light(n_frames):
    frames = render(scene("cards", 46, SHAPE), n_frames, blur=13).frames
    stack, notices = prepared(frames)
    assert [frame.masks for frame in stack.frames] == [()] * n_frames
    assert not [notice for notice in notices if notice.warning]


@pytest.mark.parametrize(("dtype", "scale"), [(np.uint8, 1), (np.uint16, 4), (np.float32, 1 / 255)])
@pytest.mark.parametrize("gains", [(0.4, 0.4, 0.4), (0.9, 1, 0.8)])
def test_a_dark_or_tinted_frame_is_restored(frames, dtype, scale, gains):
    clean = [cast(frame * float(scale), dtype) for frame in frames]
    result = matched(lit(clean, gains))
    assert np.abs(result[2] - clean[2].astype(float)).mean() < 1.5 * scale
    assert np.array_equal(result[0], clean[0])


@pytest.mark.parametrize("name", ["slope", "specimen", "beads"])
def test_flicker_in_brightness_and_tint_is_evened_out(name):
    steady, flickering = (
        render(scene(name, 42, SHAPE), 7, blur=5, flicker=2 * amount, tint=amount, seed=42).frames
        for amount in (0, 0.08)
    )

    def spread(frames):
        pairs = zip(frames, steady, strict=True)
        gains = [np.median(a / (b + 1e-6), axis=(0, 1)) for a, b in pairs]
        return np.ptp(gains, axis=0).max()

    assert spread(flickering) > 0.15
    assert spread(matched(flickering)) < 0.03


@pytest.mark.parametrize(("dtype", "white"), [("u1", 255), ("u2", 4095), ("f4", 1)])
@pytest.mark.parametrize("position", [0, 2])
def test_a_blown_frame_gets_its_highlights_and_their_colour_back(frames, dtype, white, position):
    clean = [cast(frame * (white / 255), dtype) for frame in frames]
    blown = lit(clean, 1.9, position)
    blown[position] = np.minimum(blown[position], white)
    clipped = (blown[position] == white).any(axis=2)
    assert clipped.mean() > 0.2
    off = errors(matched(blown)[position], clean[position])[clipped] * 255 / white
    # A gain alone leaves them gray.
    gray = errors(blown[position] / 1.9, clean[position])[clipped] * 255 / white
    assert off.mean() < gray.mean() / 2


@pytest.mark.parametrize("factor", [2, 1 / 3])
def test_a_camera_s_tone_curve_makes_no_false_contrast(factor):
    frames = render(scene("cards", 45, SHAPE), 5, blur=5, noise=1).frames
    light = [(frame / 255) ** 2.2 for frame in frames]

    def developed(light):
        return cast(255 * (1.25 * light / (light + 0.25)) ** 0.75, np.uint8)

    clean = [developed(each) for each in light]
    result = matched([*clean[:2], developed(factor * light[2]), *clean[3:]])[2]
    for tones in (clean[2] < 80, clean[2] > 170):
        assert abs((result - clean[2].astype(float))[tones].mean()) < 4


def test_a_clipped_white_ground_stays_white_under_tinted_flicker(frames):
    grounded = np.array(frames)
    grounded[:, :40] = 255
    result = matched(lit(list(grounded), (1.15, 1.05, 1)))[2]
    assert result[:38].min() >= 254
    assert errors(result, grounded[2])[45:].mean() < 1.5


def test_the_noise_of_a_nearly_white_ground_is_not_stretched(frames):
    rng, scenery = np.random.default_rng(0), np.full((*SHAPE, 3), 246.0)
    scenery[30:, 40:] = frames[2][30:, 40:] * 0.7
    flickering = [
        cast(scenery * gain + rng.normal(0, 1, scenery.shape), np.uint8) for gain in (1, 1.03, 1)
    ]
    ground = matched(flickering)[1][:25]
    assert ground.mean() == pytest.approx(246, abs=1)
    assert ground.std() < 1.2


@pytest.mark.parametrize("position", [0, 2])
def test_a_frame_lit_from_one_side_is_matched_place_by_place(frames, position):
    window = np.linspace(0.35, 0.8, SHAPE[1])[:, None] * [1.1, 1, 0.8]
    stack, notices = prepared(lit(frames, window, position))
    frame = stack.frames[position]
    assert usable(frame).mean() > 0.6
    assert errors(frame.read(), frames[position])[usable(frame)].mean() < 5
    assert [n.facts["frame"] for n in notices if n.warning] == [frame.name]


def test_a_frame_supplies_nothing_at_the_edge_of_a_shadow_that_only_it_has(frames):
    shadow = np.where(np.arange(SHAPE[0]) < 82, 1, 0.4)[:, None, None]
    frame = prepared(lit(frames, shadow))[0].frames[2]
    assert not usable(frame)[78:86].any()
    assert np.percentile(errors(frame.read(), frames[2])[usable(frame)], 99) < 12


def test_a_far_brighter_frame_that_does_not_clip_is_matched(frames):
    deep = [frame * np.uint16(20) for frame in frames]
    assert errors(matched(lit(deep, 6))[2], deep[2]).mean() < 20


def test_the_darker_of_two_frames_is_matched_to_the_brighter(frames):
    result = matched(lit(frames[1:3], 0.6, 1))
    assert np.array_equal(result[0], frames[1])
    assert errors(result[1], frames[2]).mean() < 2


def test_more_channels_than_opencv_takes_are_matched(frames):
    spectral = [np.tile(frame[:48, :64], 43) for frame in frames]
    assert errors(matched(lit(spectral, 1.6))[2], spectral[2]).mean() < 4


def test_alpha_is_kept(frames):
    clear = [np.dstack([frame, np.full(SHAPE, 255, np.uint8)]) for frame in frames]
    for frame in clear:
        frame[:20] = 0
    result = matched(lit(clear, (1.5, 1.5, 1.5, 1)))[2]
    assert np.array_equal(result[..., 3], clear[2][..., 3])
    assert errors(result, clear[2]).mean() < 4


def test_unlike_frames_are_left_alone(frames):
    pair = [frames[0], frames[0][::-1, ::-1] // 2]
    assert np.array_equal(matched(pair), pair)


def test_mfcrf_keeps_source_values(frames):
    pair = [frames[0], frames[4] // 2]
    fusion = fuse(pair, "mfcrf")
    assert np.array_equal(fusion.image, np.choose(fusion.labels[..., None], pair))


def test_flicker_on_a_subject_of_two_colours_is_matched():
    y, x = np.indices(SHAPE)[..., None]
    shading = (0.6 + 0.3 * np.sin(x / 7) * np.cos(y / 9)) * (y > SHAPE[0] // 2)
    subject = 6 + shading * np.where(x < SHAPE[1] // 2, (180, 120, 30), (160, 160, 160))
    frames = matched([cast(gain * subject, np.uint8) for gain in (1, 1, 1.3, 1, 0.75, 1)])
    assert np.ptp(np.mean(frames, axis=(1, 2, 3))) < 0.05 * subject.mean()


def test_a_specimen_among_blank_bright_slices_is_kept(frames):
    y, x = np.indices(SHAPE)
    lamp = 1 - ((x - 80) ** 2 + (y - 60) ** 2)[..., None] / 50_000
    slices = [cast(lamp * each, np.uint8) for each in (*frames[1:3], *[np.full(3, 230)] * 6)]
    assert np.array_equal(matched(slices), slices)


def test_a_saturated_column_changes_no_gain(frames):
    flickering = lit([frame.astype(np.uint16) for frame in frames], 0.8)
    struck = np.array(flickering)
    struck[2, :, 50] = 65535
    difference = errors(matched(list(struck))[2], matched(flickering)[2])
    assert np.delete(difference, 50, axis=1).max() <= 1


def exposed(frame, light):
    """The frame under this many times the light."""
    return cast(frame * np.asarray(light) ** (1 / 2.2), np.uint8)


def banded(frames, period, seed, axis=0):
    lines = np.indices((*frames[0].shape[:2], 1))[axis]
    phases = np.random.default_rng(seed).uniform(0, 2 * np.pi, len(frames))
    waves = (np.sin(2 * np.pi * lines / period + phase) for phase in phases)
    return [exposed(frame, 1 + 0.3 * wave) for frame, wave in zip(frames, waves, strict=True)]


def unevenness(image, clean):
    return np.log(blur(image.mean(axis=2) + 5, 2) / blur(clean.mean(axis=2) + 5, 2)).std()


@pytest.mark.parametrize(
    ("period", "axis", "seed"), [(30, 0, 1), (55, 0, 2), (40, 1, 3), (20, 0, 4)]
)
def test_a_lamp_s_bands_are_evened_out_even_those_that_the_frames_share(period, axis, seed):
    clean = [exposed(f, 0.6) for f in render(scene("cards", seed, SHAPE), 7, blur=5).frames]
    spoilt = banded(clean, period, seed, axis)
    stack, notices = prepared(spoilt)
    assert min(map(unevenness, spoilt, clean)) > 0.07
    assert max(map(unevenness, stack.images(), clean)) < 0.025
    assert not any(frame.masks for frame in stack.frames)
    assert [notice.warning for notice in notices if notice.topic == "light"] == [False]


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("sigmas", [(0, 4), (6, 0, 6), (0, 8, 16), (20, 20, 0)])
def test_blinds_that_one_frame_shows_sharply_are_not_taken_for_bands(sigmas, axis):
    rng, lines = np.random.default_rng(0), np.indices((*SHAPE, 3))[axis]
    light = np.where(lines % 24 < 12, 0.5, 0.25).astype(np.float32)
    blurred = (blur(light, sigma) if sigma else light for sigma in sigmas)
    frames = [exposed(255 + rng.normal(0, 2, light.shape), each) for each in blurred]
    assert np.array_equal(matched(frames), frames)


@pytest.mark.parametrize("name", ["slope", "cards", "specimen", "beads"])
@pytest.mark.parametrize("seed", [47, 48])
def test_the_only_sharp_frame_of_three_is_left_alone(name, seed):
    frames = render(scene(name, seed, SHAPE), 3, blur=16).frames
    assert np.array_equal(matched(frames), frames)


def test_a_passer_by_is_not_taken_for_a_shadow(frames):
    crossed = np.array(frames[1:4])
    crossed[1, 40:80, 60:80] = 30
    assert np.array_equal(matched(list(crossed)), crossed)


@pytest.mark.parametrize("stops", [(0, -2, 2), (-1, 0, 1), (0, 2), (-2, 0)], ids=str)
def test_exposure_brackets_give_one_well_exposed_sharp_picture(frames, stops):
    clean = fuse(frames, align=False).image
    brackets = [exposed(frame, 2.0**stop) for frame in frames for stop in stops]
    assert (errors(fuse(brackets, align=False).image, clean) > 20).mean() < 0.005


def test_a_brightened_frame_supplies_its_detail_but_not_its_noise(frames):
    rng, scenery = np.random.default_rng(0), frames[2].copy()
    scenery[:, :80] = 150
    noisy = [cast(scenery * gain + rng.normal(0, 1, scenery.shape), "u1") for gain in (1, 0.5, 1)]
    recipe = Recipe().replace(prepare="exposure", noise=1.0)
    covered = usable(prepare(open_stack(noisy), recipe).frames[1])
    assert not covered[:, :60].any()
    assert covered[:, 80:].mean() > 0.9


@pytest.mark.parametrize("gain", [0, 100])
def test_a_blank_frame_changes_no_other(frames, gain):
    result = matched(lit(frames, gain))
    assert np.array_equal(np.delete(result, 2, axis=0), np.delete(frames, 2, axis=0))


def test_the_type_of_the_samples_changes_nothing(frames):
    spoilt = lit(lit(frames, 1.5, 0), np.linspace(0.4, 0.8, SHAPE[1])[:, None], 3)
    expected = np.array(matched(spoilt), float)
    for dtype, scale in (np.uint16, 257), (np.float32, 1 / 255):
        result = matched([cast(frame * float(scale), dtype) for frame in spoilt])
        assert np.abs(np.array(result) / scale - expected).max() < 1.5


def test_sections_that_bleach_are_matched_on_request():
    made = sections(2, SHAPE, thickness=50, cells=60, seed=44)
    bleaching = [cast(made.truth * 0.85**z, np.uint16) for z in range(5)]
    means = np.mean(matched(bleaching), axis=(1, 2))
    assert np.ptp(means) < 0.01 * means.mean()


def test_bands_over_upright_stripes_are_not_taken_for_motion():
    rng = np.random.default_rng(0)
    scenery = blur(rng.normal(0, 1, (240, 320, 1)).astype(np.float32), 1) * 100 + 120
    scenery[:120] = scenery[0]
    frames = [cast(scenery + rng.normal(0, 1, (240, 320, 3)), np.uint8) for _ in range(5)]
    stack = prepare(open_stack(banded(frames, 60, 1)), Recipe.load("stack"))
    assert [frame.warp.offset for frame in stack.frames] == [(0, 0)] * 5


@pytest.mark.parametrize("n_frames", [3, 6])
def test_the_bands_of_a_lamp_that_is_switched_on_and_off_are_evened_out(n_frames):
    clean = [exposed(f, 0.6) for f in render(scene("slope", 5, SHAPE), n_frames, blur=4).frames]
    rows = np.arange(SHAPE[0])[:, None, None]
    waves = (np.sin(rows / 6 + 2.3 * k) for k in range(n_frames))
    spoilt = [exposed(f, 1 + (w.clip(-0.3, 0.3))) for f, w in zip(clean, waves, strict=True)]
    assert min(map(unevenness, spoilt, clean)) > 0.09
    assert max(map(unevenness, matched(spoilt), clean)) < 0.025


def test_bands_are_followed_on_the_sensor_while_the_lens_breathes():
    made = render(scene("cards", 6, (180, 240)), 6, blur=3, breathing=0.1)
    clean = [exposed(frame, 0.6) for frame in made.frames]
    wanted, got = (
        prepare(open_stack(x), Recipe.load("stack")) for x in (clean, banded(clean, 25, 6))
    )
    assert [frame.number for frame in got.frames] == [frame.number for frame in wanted.frames]
    assert max(map(unevenness, got.images(), wanted.images())) < 0.03


@pytest.mark.parametrize("n_frames", [3, 5])
@pytest.mark.parametrize("seed", [1, 2, 3])
def test_a_failed_flash_s_patchy_light_is_matched_and_changes_no_other_frame(n_frames, seed):
    clean = render(scene("cards", seed, SHAPE), n_frames, blur=4).frames
    patches = blur(np.random.default_rng(seed).normal(0, 1, (*SHAPE, 1)), 14)
    spoilt = list(clean)
    spoilt[1] = exposed(clean[1], 0.15 * np.exp(0.5 * patches / patches.std()))
    stack, notices = prepared(spoilt)
    frame = stack.frames[1]
    assert usable(frame).mean() > 0.5
    assert errors(frame.read(), clean[1])[usable(frame)].mean() < 8
    assert np.array_equal(np.delete(list(stack.images()), 1, 0), np.delete(clean, 1, 0))
    assert [n.facts["frame"] for n in notices if n.warning] == [frame.name]


def test_a_long_stack_of_brackets_takes_the_middle_exposure(frames):
    # Every third of these 43 frames is a dark one.
    brackets = [exposed(frames[2][:48, :64], 2.0 ** (k % 3 - 1)) for k in range(43)]
    result = matched(brackets)
    assert np.array_equal(result[1], brackets[1])
    assert errors(result[0], brackets[1]).mean() < 2


def test_a_stray_that_is_kept_is_left_as_it_is(frames):
    spoilt = lit(lit(frames, 0.1), 0.8, 0)
    steps = [{"name": "screen", "misfits": "keep"}, "exposure"]
    stack = prepare(open_stack(spoilt), Recipe().replace(prepare=steps))
    assert list(stack.diagnosis.membership.strays) == [2]
    assert np.array_equal(stack.frames[2].read(), spoilt[2])
    assert errors(stack.frames[0].read(), frames[0]).mean() < 2


@pytest.mark.parametrize("shape", [(1, 1), (2, 300), (300, 3), (9, 17)], ids=str)
def test_tiny_frames_are_matched(shape):
    scenery = np.random.default_rng(0).uniform(100, 200, (*shape, 3))
    result = matched([cast(scenery * gain, np.uint8) for gain in (1, 0.5, 1)])
    assert np.abs(result[1] - scenery.squeeze()).mean() < 2
