"""Strokes stay with their frames, whatever happens to the files."""

import json
import shutil
import zlib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, PngImagePlugin

from fusekit import Editor, Recipe, fuse
from fusekit.errors import InputError
from fusekit.synthetic import render, scene
from tests.io.test_cameras import write_dng

EDITS = Path("photos/fusekit-edits.json")


def warnings(fusion):
    return " ".join(notice.text for notice in fusion.notices if notice.warning)


def as_format_1(path):
    """What the release before format 2 wrote."""
    document = json.loads(path.read_text()) | {"format": 1}
    document.pop("order", None)
    for record in (*document["frames"], *document["strokes"], *document["undone"]):
        record.pop("corners", None), record.pop("key", None)
    for frame in document["frames"]:
        if frame["name"].endswith(".dng"):
            frame["checksum"] = f"{zlib.crc32(path.with_name(frame['name']).read_bytes()):08x}"
    path.write_text(json.dumps(document))


def test_frames_are_known_by_their_pixels(photos, frames, cli):
    (editor := Editor(frames, edits="e.json")).paint(3, [(30, 60)], 9)
    rated = PngImagePlugin.PngInfo()
    rated.add_text("Rating", "5")
    Image.fromarray(frames[1]).save("photos/1.png", pnginfo=rated)
    assert np.array_equal(fuse(photos, edits="e.json").image, editor.image())
    for number, frame in enumerate(frames):
        Image.fromarray(frame ^ 1).save(f"photos/{number}.png")
    assert "other frames" in cli.error("run", photos, "--edits", "e.json")
    with pytest.raises(InputError, match="other frames"):
        Editor(photos, edits="e.json")


@pytest.mark.parametrize("old", [False, True])
def test_strokes_keep_their_frames_when_one_is_added(photos, old):
    Path("photos/0.png").rename("0.png")
    editor = Editor(photos, edits=EDITS)
    editor.paint("3.png", [(30, 60)], 9)
    editor.leave_out(["2.png"])
    if old:
        as_format_1(EDITS)
    Path("0.png").rename("photos/0.png")
    for fusion in (fuse(photos, edits=EDITS), Editor(photos, edits=EDITS).fusion()):
        assert fusion.labels[60, [10, 30]].tolist() == [0, 3]
        assert 2 not in fusion.labels
        assert "painted without 0.png" in warnings(fusion)


def test_strokes_wait_for_a_missing_frame_and_a_range_does_without_it(photos):
    editor = Editor(photos, edits=EDITS)
    editor.paint(1, [(175, 20)], 6, "copy")
    editor.paint((1, 3), [(20, 90)], 6, "copy")
    painted = editor.image()
    Path("photos/1.png").rename("1.png")
    editor = Editor(photos, edits=EDITS)
    fusion = editor.fusion()
    assert fusion.labels[20, 175] == 2
    assert fusion.labels[90, 20] in (1, 2)
    assert "wait for missing frames: 1.png" in warnings(fusion)
    editor.paint(0, [(100, 60)], 6)
    editor.undo()
    Path("1.png").rename("photos/1.png")
    assert np.array_equal(fuse(photos, edits=EDITS).image, painted)


def test_strokes_keep_their_places_when_the_reference_frame_goes(tmp_path):
    frames = render(scene("cards", 3, (160, 240)), 4, blur=3, breathing=0.12).frames
    recipe = Recipe.load("stack").set("prepare.reference", "first")
    whole = Editor(frames, recipe, edits=tmp_path / "e.json")
    whole.paint(2, [(30, 30)], 6, "copy")
    rest = Editor(frames[1:], recipe, edits=tmp_path / "e.json")
    [before], [after] = whole.edits.strokes, rest.edits.strokes
    places = (
        whole.stack.frames[2].warp(*before.points[0]),
        rest.stack.frames[1].warp(*after.points[0]),
    )
    assert after.frames == (1, 1)
    assert (
        np.hypot(*np.subtract(*places))
        < 1
        < 2
        < np.hypot(*np.subtract(before.points, after.points)[0])
    )


def test_only_a_setting_that_differs_makes_another_recipe(photos):
    Editor(photos, "stack", edits=EDITS).paint(3, [(30, 60)], 9)
    document = json.loads(EDITS.read_text())
    older = document["recipe"].replace("leak = ", "dropped = ")
    EDITS.write_text(json.dumps(document | {"recipe": older}))
    assert older != document["recipe"]
    assert "another recipe" not in warnings(fuse(photos, "stack", edits=EDITS))
    other = fuse(photos, "stack", edits=EDITS, settings={"composer.levels": 3})
    assert "another recipe" in warnings(other)


@pytest.fixture
def shots(cli):
    Path("photos").mkdir()
    frames = render(scene("cards", 3, (160, 240)), 3, blur=2).frames
    for number, frame in enumerate(frames):
        write_raw(number, frame)
    return frames


def write_raw(number, frame, more=()):
    mosaic = (1800 * (frame.mean(axis=2) / 255) ** 2.2).astype(np.uint16)
    write_dng(Path(f"photos/{number}.dng"), mosaic, more=more)


@pytest.mark.parametrize("old", [False, True])
def test_a_raw_frame_may_be_rated(shots, old):
    (editor := Editor("photos", edits=EDITS)).paint(2, [(30, 60)], 9)
    if old:
        as_format_1(EDITS)
        assert "only by name" not in warnings(fuse("photos", edits=EDITS))
    write_raw(2, shots[2], more=[(18246, "H", 1, 5)])
    fusion = fuse("photos", edits=EDITS)
    assert np.array_equal(fusion.image, editor.image())
    assert ("2.dng only by name" in warnings(fusion)) == old


def test_other_raw_shots_with_the_same_names_are_refused(shots):
    Editor("photos", edits=EDITS).paint(2, [(30, 60)], 9)
    for number, frame in enumerate(shots):
        write_raw(number, frame[::-1])
    with pytest.raises(InputError, match="other frames"):
        fuse("photos", edits=EDITS)


@pytest.mark.parametrize("shrink", [1, 2])
def test_strokes_on_jpegs_reach_the_dng_of_their_raw_twins(shots, cli, serve, shrink):
    for number, frame in enumerate(shots):
        # A camera cuts its JPEG from the sensor a little off centre.
        Image.fromarray(frame[2:-6, 8:-2]).reduce(shrink).save(f"photos/{number}.jpg", quality=95)
    editor = Editor("photos", edits=EDITS)
    editor.paint(0, [(40, 30)], 24 / shrink, "copy")
    assert editor.opened.paths[0].suffix == ".jpg"
    raw = Editor("photos/*.dng", edits=shutil.copy(EDITS, "copy.json"))
    expected = np.add(editor.stack.frames[0].warp(40.0, 30.0), 0.5) * shrink - 0.5 + (8, 2)
    place = raw.stack.frames[0].warp(*raw.edits.strokes[0].points[0])
    assert np.hypot(*(expected - place)) < 1

    client = serve("photos")
    assert ".dng" in client.opened()["export"]["formats"]
    assert client.send("api/stacks/0/export", {"name": "a.dng"})[1]["written"] == ["a.dng"]
    cli.json("run", "photos", "--edits", EDITS, "-o", "a.dng", "--labels", "labels.png")
    assert Path("a.dng").read_bytes() == Path("out/a.dng").read_bytes()
    x, y = np.rint(raw.edits.strokes[0].points[0]).astype(int)
    under = np.s_[y - 15 : y + 15, x - 15 : x + 15]
    assert raw.plain.labels[under].any()
    assert not np.asarray(Image.open("labels.png"))[under].any()
