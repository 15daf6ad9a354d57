"""Each verdict is reached once, whatever the type of the samples, and reaches all that uses it."""

from dataclasses import replace

import numpy as np
import pytest
import tifffile

from fusekit import Recipe, Step, fuse, open_stack
from fusekit.errors import InputError
from fusekit.imaging.values import cast
from fusekit.pipeline.preparation import prepare
from fusekit.synthetic import render, scene, sections
from fusekit.unary.ratio import Ratio

SHAPE = (180, 240)


@pytest.fixture(scope="module")
def cards():
    return render(scene("cards", 4, SHAPE), 5, blur=6).frames


def near_end(frames):
    return prepare(open_stack(frames), Recipe()).diagnosis.nearest


def random_stack(seed):
    rng = np.random.default_rng(seed)
    if seed % 3 == 0:
        return [np.uint8((f // 4).clip(0, 255)) for f in sections(6, SHAPE, seed=seed).frames]
    name, count = str(rng.choice(["cards", "specimen", "slope"])), int(rng.integers(3, 7))
    frames = render(scene(name, seed, SHAPE), count, blur=6, flicker=0.05, seed=seed).frames
    return [frame[..., 1] for frame in frames] if seed % 2 else frames


@pytest.mark.parametrize("seed", range(6))
def test_the_type_of_the_samples_decides_nothing(seed):
    frames = random_stack(seed)
    shallow = fuse(frames)
    for dtype, gain in ((np.uint16, 257), (np.float32, 1 / 255)):
        deep = fuse([cast(frame * float(gain), dtype) for frame in frames])
        noise = pytest.approx(gain * shallow.diagnosis.noise, rel=0.01)
        assert deep.diagnosis.summary == shallow.diagnosis.summary | {"noise": noise}
        assert deep.recipe == shallow.recipe
        # Matching the exposure rounds 8-bit frames again, which tips a few near ties.
        differences = np.abs(deep.image / gain - shallow.image)
        assert differences.mean() < 0.5
        assert (differences > 4).mean() < 0.005


@pytest.mark.parametrize("seed", range(4))
def test_outlines_tell_the_near_end_and_reversing_reverses_it(seed):
    frames = render(scene("cards", seed, (240, 320)), 4 + seed, blur=6).frames
    assert [near_end(frames), near_end(frames[::-1])] == ["first", "last"]


@pytest.mark.parametrize(("seed", "count"), [(5, 8), (6, 8), (7, 5)])
def test_a_dome_is_nearer_than_its_rim_and_the_blur_round_it(seed, count):
    backdrop, body, *_ = (specimen := scene("specimen", seed, SHAPE)).surfaces
    dome = specimen._replace(surfaces=[backdrop, body._replace(depth=2 * body.depth - 1)])
    frames = render(dome, count, blur=8).frames
    assert [near_end(frames), near_end(frames[::-1])] == ["first", "last"]


def test_the_near_frame_is_found_in_public_pairs(data):
    # Frame A of each is focused on the foreground.
    pairs = [sorted((data / "lytro").glob(f"{number:02}-*")) for number in range(1, 21)]
    assert [near_end(pair) for pair in pairs].count("first") >= 19


@pytest.mark.parametrize("shown", [("--depth", "d.png"), ("--mesh", "m.glb", "--stereo", "s.png")])
def test_weak_evidence_for_the_near_end_is_told_where_depth_is_shown(cli, shown):
    def doubts(*options):
        notices = cli.json("run", "slope.tif", "--overwrite", *options)["notices"]
        return [each["text"] for each in notices if "weak" in each["text"]]

    tifffile.imwrite("slope.tif", np.array(render(scene("slope", 1, SHAPE), 4, blur=6).frames))
    assert not doubts()
    (told,) = doubts(*shown)
    assert "--nearest" in told
    assert not doubts(*shown, "--nearest", "last")


def test_focus_distances_outrank_the_content(cards):
    stack = open_stack(cards)
    frames = [
        replace(f, metadata=replace(f.metadata, distance=9.0 - f.number)) for f in stack.frames
    ]
    found = prepare(stack.with_frames(frames), Recipe()).diagnosis
    assert (found.nearest, found.grounds["nearest"]) == ("last", "metadata")


@pytest.mark.parametrize("end", ["first", "last"])
def test_the_given_near_end_reaches_the_unary_and_the_depth(cards, end):
    class Witness(Ratio):
        def costs(self, evidence):
            seen.append(evidence.nearest)
            return super().costs(evidence)

    seen = []
    fusion = fuse(cards, unary=Witness(), nearest=end)
    assert seen == [end] == [fusion.diagnosis.nearest]
    assert fusion.depth_map.first_nearest == (end == "first")


def test_the_given_noise_reaches_everything_that_uses_noise(cards, monkeypatch):
    from fusekit.registration import chain

    class Witness(Ratio):
        def costs(self, evidence):
            seen["unary"] = evidence.noise, evidence.noise_activity
            return super().costs(evidence)

    def link(*given, real=chain.link):
        seen["alignment"] = given[-1]
        return real(*given)

    monkeypatch.setattr(chain, "link", link)
    monkeypatch.setattr("fusekit.diagnosis.noise.tile_variances", None)
    runs = []
    for noise in (2, 20):
        seen = {}
        fusion = fuse(cards, unary=Witness(), noise=noise)
        assert fusion.diagnosis.noise == fusion.stack.noise == noise
        runs.append(([*seen["unary"], seen["alignment"]], fusion))
    (low, quiet), (high, noisy) = runs
    assert np.divide(high, low) == pytest.approx(10, rel=0.01)
    assert noisy.confidence().mean() < 0.8 * quiet.confidence().mean()
    assert (
        np.diff(1.0 * noisy.image, axis=0).std() < 0.95 * np.diff(1.0 * quiet.image, axis=0).std()
    )


@pytest.mark.parametrize("align", [True, False])
@pytest.mark.parametrize(("gain", "cause"), [(0, "too dark"), (0.1, "too dark"), (100, "")])
def test_a_black_or_white_frame_is_named_and_left_out(cards, gain, cause, align):
    fusion = fuse([*cards[:2], cast(cards[2] * float(gain), np.uint8), *cards[3:]], align=align)
    assert [frame.number for frame in fusion.stack.frames] == [0, 1, 3, 4]
    (notice,) = (each for each in fusion.notices if each.warning)
    assert (notice.topic, notice.facts["frame"]) == ("left-out", "frame 2")
    assert cause in notice.text


@pytest.mark.parametrize("align", [True, False])
@pytest.mark.parametrize("gain", [0, 0.1])
def test_one_usable_frame_is_refused_with_the_cause(cards, gain, align):
    with pytest.raises(InputError, match="frame 1 is too dark"):
        fuse([cards[0], cast(cards[1] * float(gain), np.uint8)], align=align)


def test_misfires_in_most_frames_make_no_sections(cards):
    black = np.zeros_like(cards[0])
    with pytest.raises(InputError, match="frame 1 is too dark; frame 2 is too dark"):
        fuse([cards[0], black, black])
    fusion = fuse([black, cards[1], black, cards[3], black])
    assert [frame.number for frame in fusion.stack.frames] == [1, 3]


def test_a_step_that_leaves_one_frame_is_refused_by_name(cards):
    class Picky(Step):
        def apply(self, stack):
            return stack.take([3])

    with pytest.raises(InputError, match=r"'picky' leaves only frame 3.*two frames"):
        fuse(cards, prepare=[Picky()])
