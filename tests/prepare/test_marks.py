import cv2
import numpy as np
import pytest

from fusekit import Recipe, Step, fuse, open_stack
from fusekit.errors import InputError
from fusekit.frames.warp import Warp
from fusekit.imaging.values import cast
from fusekit.pipeline import budget
from fusekit.pipeline.preparation import prepare
from fusekit.prepare.align import Align
from fusekit.prepare.marks import RemoveMarks
from fusekit.runtime.notices import collecting
from fusekit.synthetic import Scene, render, scene
from fusekit.synthetic.sensor import SensorMarks

SHAPE = (180, 240)
CAMERA = {"blur": 6, "breathing": 0.25, "shake": 4}


def cleaned(frames, transforms):
    """The photographs after the step, with the true motion in place of an aligner's."""

    class Known(Step):
        def apply(self, stack):
            pairs = zip(stack.frames, transforms, strict=True)
            return stack.with_frames([frame.warped(Warp(matrix)) for frame, matrix in pairs])

    with collecting() as notices:
        stack = prepare(open_stack(frames), Recipe().replace(prepare=[Known(), "marks"]))
    return (
        np.array([frame.photograph.read() for frame in stack.frames]),
        [n for n in notices if n.topic == "marks"],
        stack,
    )


def spoilt(frames, clean, levels=25):
    return int((np.abs(np.array(frames, float) - clean).max(axis=-1) > levels).sum())


@pytest.fixture(scope="module")
def specimen():
    return scene("specimen", 51, SHAPE)


@pytest.fixture(scope="module")
def clean(specimen):
    return render(specimen, 8, seed=51, **CAMERA)


@pytest.mark.parametrize("marks", [{"hot_pixels": 30}, {"dust": 8}], ids=str)
def test_marks_are_removed_and_nothing_else_changes(specimen, clean, marks):
    marked = render(specimen, 8, seed=51, **CAMERA, **marks)
    frames, (notice,), _ = cleaned(marked.frames, marked.transforms)
    assert spoilt(frames, clean.frames, 15) < 0.25 * spoilt(marked.frames, clean.frames, 15)
    far = cv2.dilate(marked.marks.astype(np.uint8), np.ones((9, 9))) == 0
    assert np.array_equal(frames[:, far], np.array(marked.frames)[:, far])
    for x, y in notice.facts["stuck"] + notice.facts["dust"]:
        assert not far[round(y), round(x)]


@pytest.mark.parametrize(
    ("dtype", "scale", "channels"),
    [("u1", 1, [0, 1, 2]), ("u2", 200, [1]), ("f4", 1 / 255, [0, 1, 2]), ("i4", 3, [1])],
)
def test_dead_pixels_a_stuck_column_and_opaque_dust_go(clean, dtype, scale, channels):
    true = np.array(clean.frames)[..., channels]
    frames = true.copy()
    frames[:, :, 20] = 255
    frames[:, 30, 200] = 0
    frames[:, 150:157, 205:212] = 0
    repaired, _, stack = cleaned(list(cast(frames * float(scale), dtype)), clean.transforms)
    assert spoilt(repaired / scale, true) < 0.1 * spoilt(frames, true)
    assert np.abs(repaired[:, 30, 200] / scale - true[:, 30, 200]).max() < 12
    for frame in stack.frames:
        assert not frame.covers(*frame.warp.invert(np.array(208.0), np.array(153.0)))


@pytest.mark.parametrize("blur", [0, 6])
@pytest.mark.parametrize("breathing", [0.02, 0.2])
def test_real_specks_stay(blur, breathing):
    plain = scene("slope", 52, SHAPE)
    surface, rng = plain.surfaces[0], np.random.default_rng(52)
    colour = 0.2 + 0.1 * surface.colour
    for y, x in rng.integers(colour.shape[:2], size=(300, 2)):
        side = rng.integers(1, 7)
        colour[y : y + side, x : x + side] = rng.choice([0.01, 1])
    speckled = Scene([surface._replace(colour=colour)], plain.border)
    rendered = render(speckled, 6, blur=blur, breathing=breathing, seed=52)
    frames, notices, _ = cleaned(rendered.frames, rendered.transforms)
    assert np.array_equal(frames, rendered.frames)
    assert not notices


def test_a_stack_too_large_to_keep_loses_the_same_hot_pixels(clean, monkeypatch):
    frames = np.array(clean.frames)
    frames[:, 30:150:20, 30:210:20, 0] = 255
    expected = cleaned(list(frames), clean.transforms)[0]
    assert spoilt(expected, clean.frames) < 0.5 * spoilt(frames, clean.frames)
    monkeypatch.setattr(budget, "KEPT_BYTES", 0)
    monkeypatch.setattr(budget, "PREVIEWS_BYTES", frames.nbytes // 16)
    repaired, _, stack = cleaned(list(frames), clean.transforms)
    assert stack.preview_scale == 4
    assert np.array_equal(repaired, expected)


def test_a_still_stack_is_left_untouched(specimen):
    marked = render(specimen, 4, blur=6, hot_pixels=10, dust=3)
    assert np.array_equal(cleaned(marked.frames, marked.transforms)[0], marked.frames)


def test_the_default_recipe_leaves_no_trails(specimen, clean):
    marked = render(specimen, 8, seed=51, **CAMERA, hot_pixels=30)
    fusion = fuse(marked.frames)
    assert "marks" in [notice.topic for notice in fusion.notices]
    assert spoilt(fusion.image, fuse(clean.frames).image, 50) < 0.3 * marked.marks.sum()


def glows(count, seed):
    """Hot pixels that a phone has smeared to 8 px, each in one colour and of height 1."""
    rng, points = np.random.default_rng(seed), np.zeros((count, *SHAPE, 3), np.float32)
    for number, each in enumerate(points):
        each[rng.integers(15, 165), (12, 228)[number % 2] + rng.integers(-4, 5), number % 3] = 1
    return np.array([cv2.GaussianBlur(each, (0, 0), 2) * 8 * np.pi for each in points])


@pytest.fixture(scope="module")
def smeared(clean):
    strengths = np.random.default_rng(3).uniform(30, 80, (8, 6))
    return cast(clean.frames + np.tensordot(strengths, glows(6, 1), 1), np.uint8)


def test_smeared_hot_pixels_of_changing_strength_go(clean, smeared):
    frames, (notice,), _ = cleaned(list(smeared), clean.transforms)
    assert spoilt(frames, clean.frames, 10) < 0.1 * spoilt(smeared, clean.frames, 10)
    assert not notice.facts["overlays"]


@pytest.mark.parametrize(("dtype", "scale"), [("u2", 257), ("f4", 1 / 255)])
def test_the_type_of_the_samples_decides_nothing(clean, smeared, dtype, scale):
    marked = smeared.copy()
    marked[:, 40:150:30, 45, 0] = 255
    expected, (said,), _ = cleaned(list(marked), clean.transforms)
    frames, (notice,), _ = cleaned(list(cast(marked * float(scale), dtype)), clean.transforms)
    assert notice.text == said.text
    assert spoilt(frames / scale, expected, 4) == 0


def lettered(frames, colour):
    frames = np.array(frames)
    for frame in frames:
        frame[165:169, 150:220] = colour
        cv2.putText(frame, "50 um", (160, 158), cv2.FONT_HERSHEY_SIMPLEX, 0.5, colour, 2)
    return frames


@pytest.mark.parametrize("colour", [(255, 255, 255), (0, 0, 0), (255, 255, 0)], ids=str)
@pytest.mark.parametrize("count", [3, 8])
def test_a_scale_bar_is_shown_once_at_its_length(specimen, colour, count):
    frames = render(specimen, count, seed=51, blur=4, breathing=0.15).frames
    recipe = Recipe.load("stack").replace(prepare=[Align(motion="similarity"), "marks"])
    image = fuse(list(lettered(frames, colour)), recipe).image
    got, wanted = (
        np.abs(a[140:, 145:].astype(int) - colour).max(axis=2) < 20
        for a in (image, lettered(frames, colour)[-1])
    )
    assert (got != wanted).sum() < 0.03 * wanted.sum()
    assert np.array_equal(np.flatnonzero(got[27]) + 145, np.arange(150, 220))


@pytest.mark.parametrize("radii", [(3, 2, 1, 0), (2, 1, 0), (2, 0, 2), (6, 3, 0)], ids=str)
@pytest.mark.parametrize("size", [0.6, 1.5])
def test_lamps_that_the_alignment_did_not_follow_stay(radii, size):
    rng, lamps = np.random.default_rng(5), np.zeros(SHAPE, np.float32)
    lamps[30:160:40, 30:220:40] = rng.uniform(1, 8, (4, 5)) * size**2
    lamps, frames = cv2.GaussianBlur(lamps, (0, 0), size) + 0.004, []
    for radius in radii:
        disc = (radius + 0.5 - np.hypot(*np.mgrid[-7:8, -7:8])).clip(0, 1)
        levels = 255 * cv2.filter2D(lamps, -1, disc / disc.sum()).clip(0, 1) ** (1 / 2.2)
        frames.append(cast(levels[..., None] + rng.normal(0, 2, (*SHAPE, 3)), np.uint8))
    drift = [Warp.shift(5 * k, 0).homography for k in range(len(radii))]
    assert np.array_equal(cleaned(frames, drift)[0], frames)


@pytest.mark.parametrize("name", ["beads", "specimen", "cards"])
@pytest.mark.parametrize("count", [3, 4])
def test_few_frames_of_glints_and_hairs_stay(name, count):
    camera = {"blur": 9, "breathing": 0.1, "shake": 3, "parallax": 3}
    rendered = render(scene(name, 53, SHAPE), count, seed=53, **camera)
    assert np.array_equal(cleaned(rendered.frames, rendered.transforms)[0], rendered.frames)


def wall(folder, transmission):
    """A photograph of a wall, with vignetting and noise."""
    y, x = np.indices(transmission.shape[:2]) / np.reshape(transmission.shape[:2], (2, 1, 1)) - 0.5
    light = (0.6 - 0.4 * (x**2 + y**2) + 0.1 * x)[..., None] * transmission
    levels = 255 * light ** (1 / 2.2) + np.random.default_rng(7).normal(0, 2, (*x.shape, 3))
    cv2.imwrite(str(folder / "wall.png"), cast(levels, np.uint8))
    return RemoveMarks(dust_map=str(folder / "wall.png"))


def through(step, frames):
    stack = prepare(open_stack(list(frames)), Recipe().replace(prepare=[step]))
    return np.array([frame.read() for frame in stack.frames])


def test_a_dust_map_cleans_a_stack_that_does_not_move(specimen, tmp_path):
    true = np.array(render(specimen, 2, blur=6).frames)
    dust = SensorMarks.marked(SHAPE, 0, 8, np.random.default_rng(4)).transmission
    dusty = cast(true * dust ** (1 / 2.2), np.uint8)
    assert spoilt(through(wall(tmp_path, dust), dusty), true, 8) < 0.05 * spoilt(dusty, true, 8)


def test_a_clean_wall_changes_nothing(clean, tmp_path):
    step = wall(tmp_path, np.ones((*SHAPE, 1)))
    assert np.array_equal(through(step, clean.frames), clean.frames)


def test_a_wrong_dust_map_is_refused(clean, tmp_path):
    with pytest.raises(InputError, match=r"wall\.png: the dust map is 180×240, but"):
        through(wall(tmp_path, np.ones((*SHAPE[::-1], 1))), clean.frames)
    cv2.imwrite(str(tmp_path / "wall.png"), clean.frames[0])
    with pytest.raises(InputError, match="not blank"):
        through(RemoveMarks(dust_map=str(tmp_path / "wall.png")), clean.frames)
    with pytest.raises(InputError, match=r"gone\.png: no such file"):
        through(RemoveMarks(dust_map=str(tmp_path / "gone.png")), clean.frames)
