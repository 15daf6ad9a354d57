import json
from pathlib import Path

import numpy as np
import pytest
from scipy import ndimage

from fusekit import Editor, Recipe, fuse
from fusekit.errors import InputError, OutputError
from fusekit.retouch import retoucher
from fusekit.synthetic import render, scene
from tests.editor.conftest import SHAPE

Y, X = np.indices(SHAPE)
PLAIN = Recipe.load("stack").replace(prepare=[])


def disc(x, y, radius):
    return np.hypot(X - x, Y - y) <= radius


def stored(*frames):
    return [np.dstack([frame] * 3).round().clip(0, 255).astype(np.uint8) for frame in frames]


def scribble(editor):
    editor.paint(3, [(20, 20), (60, 40)], 9)
    editor.paint((1, 2), [(150, 90), (190, 100)], 14)
    editor.paint("0.png" if editor.opened.paths else 0, [(50, 35)], 6, brush="copy")
    editor.erase([(25, 22)], 4)


@pytest.mark.parametrize("recipe", ["stack", "mfcrf", "laplacian-pyramid"])
@pytest.mark.parametrize("brush", ["snap", "copy"])
def test_a_stroke_takes_its_area_and_changes_only_its_surroundings(frames, recipe, brush):
    editor = Editor(frames, recipe)
    before = editor.image()
    assert np.array_equal(before, fuse(frames, recipe).image)
    editor.paint(3, [(30, 60)], 10, brush)
    after, under = editor.image(), disc(30, 60, 9.5)
    assert set(editor.fusion().labels[under]) == {3}
    error = np.abs(after[under] - frames[3][under].astype(float)).mean()
    assert error == 0 if brush == "copy" else error < 3
    assert np.array_equal(after[~disc(30, 60, 32)], before[~disc(30, 60, 32)])


def test_with_a_composer_that_copies_every_pixel_stays_one_frames_own(frames):
    editor = Editor(frames, "mfcrf")
    scribble(editor)
    assert np.array_equal(editor.image(), np.array(frames)[editor.fusion().labels, Y, X])


def test_the_seam_goes_round_a_ghost_that_the_brush_only_cuts():
    ghost, bystander = (abs(Y - 60) < 2) & (abs(X - 100) < 32), disc(100, 30, 2)
    ground = np.full(SHAPE, 120.0)
    frames = stored(ground, ground + 80 * (ghost | bystander))
    snapped, copied = Editor(frames, PLAIN), Editor(frames, PLAIN)
    snapped.paint(0, [(100, 60)], 20)
    copied.paint(0, [(100, 60)], 20, "copy")
    assert copied.image()[ghost].max() > 190
    assert snapped.image()[ghost].max() <= 122
    assert snapped.image()[bystander].min() > 190


def test_a_snapped_area_has_the_brightness_and_grain_of_its_surroundings():
    rng = np.random.default_rng(0)
    frames = [
        rng.normal(level, 3, (*SHAPE, 3)).round().astype(np.uint8) for level in [120] * 7 + [130]
    ]
    inside, outside = disc(100, 60, 22), ~disc(100, 60, 60)
    found = {}
    for brush in ("snap", "copy"):
        editor = Editor(frames, PLAIN)
        # No frame of a blank scene is the sharpest, so the fusion may take either brightness.
        editor.paint(7 if editor.image().mean() < 125 else 0, [(100, 60)], 25, brush)
        gray = editor.image()[..., 1].astype(float)
        grain = gray - ndimage.gaussian_filter(gray, 2)
        found[brush] = (
            gray[inside].mean() - gray[outside].mean(),
            grain[inside].std() / grain[outside].std(),
        )
    assert abs(found["snap"][0]) < 1 < 6 < abs(found["copy"][0])
    assert 0.8 < found["snap"][1] < 1.25 < 1.8 < found["copy"][1]


def test_a_range_is_fused_among_itself(frames, striped):
    editor, sharp = Editor(frames), striped(4, SHAPE)[1].astype(float)
    editor.paint(range(1, 3), [(20, 60), (180, 60)], 12, "copy")
    labels, error = editor.fusion().labels[60], np.abs(editor.image() - sharp)[50:70].mean((0, 2))
    assert set(labels[10:190]) == {1, 2}
    assert (set(labels[55:95]), set(labels[105:145])) == ({1}, {2})
    assert error[55:145].mean() < error[20:45].mean() / 4


def test_erasing_brings_back_the_plain_fusion(frames):
    editor = Editor(frames)
    before = editor.fusion()
    scribble(editor)
    editor.erase([(100, 60)], 150)
    assert np.array_equal(editor.image(), before.image)
    assert np.array_equal(editor.fusion().labels, before.labels)


@pytest.mark.parametrize("share", [retoucher.UNDO_SHARE, 2e-5, 0])
def test_undo_and_redo_pass_through_the_same_pictures_however_little_is_kept(
    frames, monkeypatch, share
):
    monkeypatch.setattr(retoucher, "UNDO_SHARE", share)
    editor, rng = Editor(frames), np.random.default_rng(1)
    seen = [editor.image()]
    for frame in (0, 3, (0, 1), 2):
        editor.paint(frame, rng.uniform(20, 100, (2, 2)), 8)
        seen.append(editor.image())
    for image in reversed(seen[:-1]):
        assert editor.undo()
        assert np.array_equal(editor.image(), image)
    assert not editor.undo()
    for image in seen[1:]:
        assert editor.redo()
        assert np.array_equal(editor.image(), image)
    editor.erase([(1, 1)], 1)
    assert not editor.redo()


@pytest.mark.parametrize("options", [[], ["--recipe", "mfcrf"]])
def test_run_replays_edits_to_the_same_bytes(photos, cli, monkeypatch, options):
    editor = Editor(photos, *options[1:], edits="e.json")
    scribble(editor)
    editor.leave_out([2])
    editor.paint(1, [(100, 100)], 5)
    editor.undo()
    editor.save("edited.png")
    monkeypatch.setenv("FUSEKIT_THREADS", "1")
    report = cli.json("run", photos, *options, "--edits", "e.json", "-o", "replayed.png")
    assert Path("replayed.png").read_bytes() == Path("edited.png").read_bytes()
    assert report["order"] == [0, 1, 3]
    assert not any(notice["warning"] for notice in report["notices"])
    reopened = Editor(photos, *options[1:], edits="e.json")
    assert np.array_equal(reopened.image(), editor.image())
    assert reopened.redo()


def test_a_stroke_that_reaches_nothing_is_not_kept():
    shots = render(scene("cards", 3, (160, 260)), 3, blur=2).frames
    frames = [shots[0][:, :240], shots[1][:, 20:], shots[2][:, 20:]]
    editor = Editor(frames, Recipe.load("stack").set("prepare.reference", "first"))
    editor.paint(1, [(100, 60)], 8)
    editor.undo()
    editor.paint(0, [(-50, 60)], 8)
    editor.paint(1, [(5, 60)], 8)
    assert not editor.undo()
    assert editor.redo()


def test_strokes_from_a_frame_wait_while_it_is_left_out(frames):
    editor = Editor(frames)
    editor.paint(3, [(30, 60)], 10)
    painted = editor.image()
    editor.leave_out([3])
    assert 3 not in editor.fusion().labels
    with pytest.raises(InputError, match="left out"):
        editor.paint(3, [(30, 60)], 10)
    with pytest.raises(InputError, match="at least two"):
        editor.leave_out([0, 1, 2])
    editor.leave_out([])
    assert np.array_equal(editor.image(), painted)


def test_a_frame_that_is_left_out_still_fills_an_edge_that_only_it_shows():
    shots = render(scene("cards", 3, (160, 260)), 3, blur=2).frames
    frames = [shots[0][:, :240], shots[1][:, 20:], shots[2][:, 20:]]
    editor = Editor(frames, Recipe.load("stack").set("prepare.reference", "first"))
    editor.leave_out([0])
    fusion = editor.fusion()
    assert np.abs(fusion.image[:, :12] - frames[0][:, :12].astype(float)).mean() < 3
    assert 0 not in fusion.labels[:, 40:]
    assert any("still used there" in notice.text for notice in fusion.notices)


def test_strokes_follow_the_picture_when_it_is_framed_otherwise(tmp_path):
    frames = render(scene("cards", 3, (160, 240)), 4, blur=3, breathing=0.12).frames
    views = [Recipe.load("stack").set("prepare.reference", end) for end in ("first", "last")]
    editor = Editor(frames, views[0], edits=tmp_path / "e.json")
    editor.paint(1, [(40, 40)], 6, "copy")
    other = Editor(frames, views[1], edits=tmp_path / "e.json")
    points = [each.edits.strokes[0].points[0] for each in (editor, other)]
    places = [e.stack.frames[1].warp(*p) for e, p in zip((editor, other), points, strict=True)]
    assert np.hypot(*np.subtract(*points)) > 3
    assert np.hypot(*np.subtract(*places)) < 1
    assert any("another recipe" in notice.text for notice in other.fusion().notices)


def damaged(document, **changes):
    return json.dumps(document | changes)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda d: damaged(d)[:-40], "damaged"),
        (lambda d: "", "damaged"),
        (lambda d: "[" * 100_000, "damaged"),
        (lambda d: "[]", "no `format`"),
        (lambda d: damaged(d, format=3), "format 3 is unknown"),
        (lambda d: damaged(d, left_out=[9]), "no frame 9"),
        (lambda d: damaged(d, strokes=[d["strokes"][0] | {"radius": 1e9}]), "strokes.0.radius"),
        (lambda d: damaged(d, strokes=[d["strokes"][0] | {"frames": None}]), "has `frames`"),
        (lambda d: damaged(d, undone=[d["strokes"][0] | {"points": [[np.nan, 0]]}]), "points"),
        (lambda d: damaged(d, view=d["view"] | {"corners": [[0, 0]] * 4}), "view"),
    ],
)
def test_damaged_edits_are_refused_and_left_alone(photos, cli, damage, message):
    Editor(photos, edits="e.json").paint(0, [(5, 5)], 3)
    text = damage(json.loads(Path("e.json").read_text()))
    Path("e.json").write_text(text)
    assert message in cli.error("run", photos, "--edits", "e.json")
    with pytest.raises(InputError, match=message):
        Editor(photos, edits="e.json")
    assert Path("e.json").read_text() == text


def test_edits_of_format_1_keep_opening(frames):
    editor = Editor(frames, edits=Path(__file__).with_name("format-1.json"))
    assert [stroke.brush for stroke in editor.edits.strokes] == ["snap", "snap", "copy"]
    assert (editor.edits.left_out, len(editor.edits.undone)) == ((2,), 1)
    assert editor.fusion().labels[[20, 35, 100], [20, 50, 190]].tolist() == [3, 0, 1]


@pytest.mark.parametrize("recipe", ["auto", "sections", "sml-only"])
def test_the_default_of_an_earlier_release_is_not_another_recipe(frames, recipe):
    fusion = fuse(frames, recipe, edits=Path(__file__).with_name("format-1.json"))
    told = any("another recipe" in notice.text for notice in fusion.notices)
    assert told == (recipe == "sml-only")


def test_edits_of_format_1_are_saved_again_whole(frames, tmp_path):
    old = Path(__file__).with_name("format-1.json").read_text()
    (path := tmp_path / "e.json").write_text(old)
    editor = Editor(frames, edits=path)
    assert path.read_text() == old
    assert editor.undo()
    assert editor.redo()
    old, new = json.loads(old), json.loads(path.read_text())
    for stroke in new["strokes"] + new["undone"]:
        del stroke["key"]
    assert all(new[part] == old[part] for part in ("view", "left_out", "strokes", "undone"))


def test_a_stroke_that_cannot_be_saved_is_not_painted(frames, tmp_path):
    editor = Editor(frames, edits=tmp_path / "gone" / "e.json")
    with pytest.raises(OutputError, match="cannot be written"):
        editor.paint(3, [(30, 30)], 5)
    assert np.array_equal(editor.image(), editor.plain.image)
    assert not editor.undo()


def test_saving_spares_files_that_others_made(photos):
    editor = Editor(photos)
    for name in ("a.json", "a.png"):
        Path(name).write_text("mine")
        with pytest.raises(OutputError, match="exists"):
            editor.save(name)
        editor.save(name, overwrite=True)
        editor.save(name)
        Path(name).write_bytes(Path(name).read_bytes() + b" ")
        with pytest.raises(OutputError, match="exists"):
            editor.save(name)
    with pytest.raises(OutputError, match="also an input"):
        editor.save("photos/0.png", overwrite=True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((4, [(1, 1)], 3), "paint from '4'"),
        ((0, [], 3), "points"),
        ((0, [(1, 2, 3)], 3), "points"),
        ((0, [(1, 2), (1,)], 3), "list of"),
        ((0, [(1, 1)], -3), "radius"),
        ((0, [(1, 1)], 3, "smudge"), "brush"),
    ],
)
def test_mistakes_are_named(frames, arguments, message):
    with pytest.raises(InputError, match=message):
        Editor(frames).paint(*arguments)


@pytest.mark.parametrize(
    "convert",
    [
        lambda frame: frame[..., 0].astype(np.uint16) * 3,
        lambda frame: frame.astype(np.float32) / 255 - 0.2,
        lambda frame: np.dstack([frame, np.full(SHAPE, 255, np.uint8)]),
        lambda frame: np.dstack([frame, frame]).astype(np.int16),
    ],
)
def test_any_kind_of_pixel_can_be_painted(frames, convert):
    frames = [convert(frame) for frame in frames]
    # This composer compiles nothing for each new type.
    scribble(editor := Editor(frames, PLAIN.replace(composer="laplacian-max")))
    image, under = editor.image(), disc(38, 29, 4)
    assert (image.shape, image.dtype) == (frames[0].shape, frames[0].dtype)
    assert np.abs(image[under] - frames[3][under].astype(float)).mean() < np.ptp(frames[3]) / 50


@pytest.mark.parametrize("room", [0, 2, 4])
def test_the_cache_keeps_to_its_size_changes_nothing_and_leaves_nothing(
    photos, monkeypatch, tmp_path, room
):
    monkeypatch.setattr("fusekit.pipeline.budget.KEPT_BYTES", 0)
    monkeypatch.setattr("platformdirs.user_cache_path", lambda *_, **__: tmp_path / "cache")
    scribble(roomy := Editor(photos))
    monkeypatch.setattr("fusekit.pipeline.scratch.MAX_BYTES", size := room * roomy.image().nbytes)
    with Editor(photos) as editor:
        scribble(editor)
        assert editor.cache.size == size
        assert np.array_equal(editor.image(), roomy.image())
    roomy.close()
    assert editor.cache.size == 0
    assert not list((tmp_path / "cache").iterdir())
