"""`run` and `batch` apply the edits that the editor keeps beside the frames."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image

from fusekit import Editor, Recipe, open_stack
from fusekit.editor import shelf

QUICK = ("--recipe", "mfcrf", "--no-align")
BATCH = ("batch", "in", "-o", "out", *QUICK)
EDITS = "in/fly/fusekit-edits.json"


@pytest.fixture(autouse=True)
def stacks(cli, striped, in_process):
    for seed, name in enumerate(("fly", "moth")):
        Path("in", name).mkdir(parents=True)
        for number, frame in enumerate(striped(seed=seed)[0]):
            Image.fromarray(frame).save(f"in/{name}/{number}.png")


def painted(frames="in/fly", edits=EDITS, y=20):
    """The picture after one more stroke."""
    with Editor(frames, Recipe.load("mfcrf").unaligned(), edits=edits) as editor:
        before = editor.image()
        editor.paint(1, [(15, y)], 6)
        assert not np.array_equal(editor.image(), before)
        return editor.image()


def said(report):
    return [notice["text"] for notice in report["notices"] if notice["topic"] == "edits"]


def shows(path, image):
    return np.array_equal(Image.open(path), image)


def test_run_applies_them_and_says_so(cli):
    plain = Image.open(cli.json("run", "in/fly", *QUICK)["output"])
    image = painted()
    for given in (["in/fly"], ["in/fly/0.png", "in/fly/1.png"]):
        report = cli.json("run", *given, *QUICK)
        assert shows(report["output"], image)
        assert said(report) == [f"Applied the edits in {Path(EDITS)}. --no-edits leaves them out."]
    report = cli.json("run", "in/fly", *QUICK, "--no-edits")
    assert shows(report["output"], plain) and not said(report)


def test_named_edits_take_their_place(cli):
    painted()
    image = painted(edits="other.json", y=35)
    assert shows(cli.json("run", "in/fly", *QUICK, "--edits", "other.json")["output"], image)
    assert "either" in cli.error("run", "in/fly", "--edits", "other.json", "--no-edits")


def test_a_batch_redoes_the_stack_whose_edits_changed(cli):
    def fused(*options):
        return [each["name"] for each in cli.json(*BATCH, *options) if each["status"] == "fused"]

    assert fused() == ["fly", "moth"]
    plain = np.array(Image.open("out/fly.png"))
    for y in (12, 35):
        image = painted(y=y)
        assert fused() == ["fly"] and shows("out/fly.png", image)
    assert fused() == []
    assert fused("--no-edits") == ["fly"] and shows("out/fly.png", plain)
    assert "fly: Applied the edits" in cli(*BATCH).stderr


def test_each_time_point_of_a_file_has_its_own(cli, striped):
    series = np.array([striped(colour=False, seed=seed)[0] for seed in range(2)])
    tifffile.imwrite("in/cell [1].tif", series, imagej=True, metadata={"axes": "TZYX"})
    cli.json(*BATCH)
    plain = tifffile.imread("out/cell [1].tif")
    image = painted(open_stack("in/cell [1].tif", time=1), "in/cell [1].tif.t1.fusekit-edits.json")
    cli.json(*BATCH)
    assert np.array_equal(tifffile.imread("out/cell [1].tif"), [plain[0], image])
    cli.json("run", "in/cell [1].tif", *QUICK, "--time", 1, "-o", "one.tif")
    assert np.array_equal(tifffile.imread("one.tif"), image)


def test_damaged_edits_are_not_passed_over(cli):
    Path(EDITS).write_text("{")
    error = cli.error("run", "in/fly", *QUICK)
    assert "fusekit-edits.json: damaged" in error and "--no-edits" in error
    cli.json("run", "in/fly", *QUICK, "--no-edits")


def test_the_edits_of_other_frames_are_left_out_with_a_warning(cli):
    plain = Image.open(cli.json("run", "in/moth", *QUICK)["output"])
    painted()
    foreign = shutil.copy(EDITS, "in/moth")
    report = cli.json("run", "in/moth", *QUICK)
    assert shows(report["output"], plain)
    assert said(report) == [f"Left out the edits in {foreign}, as they were made for other frames."]
    assert "other frames" in cli.error("run", "in/moth", *QUICK, "--edits", foreign)


@pytest.mark.parametrize("root", ["in", "."])
def test_edits_that_the_editor_keeps_in_the_output_folder_are_found(cli, monkeypatch, root):
    monkeypatch.setattr(shelf, "_is_writable", lambda path: False)
    batch = ("batch", root, "-o", "out", *QUICK)
    result = cli.json(*batch)[0]["outputs"][0]
    editor = shelf.Shelf(Path(root).absolute(), (), Path("out").absolute()).found()
    image = painted(edits=editor.edits_of(editor.stacks[0], None))
    assert not Path(EDITS).exists()
    assert [each["status"] for each in cli.json(*batch)] == ["fused", "skipped"]
    assert shows(Path("out", result), image)
    if root == "in":
        assert shows(cli.json("run", "in/fly", *QUICK, "-o", "out/a.png")["output"], image)
