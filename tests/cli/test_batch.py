import json
import os
import shutil
import socket
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image

from fusekit import Recipe, __version__
from fusekit.activity.ica import SHIPPED_FILTERS
from fusekit.batch import cluster, running
from fusekit.batch.grouping import Group
from fusekit.batch.state import ResultRecord, file_digest
from fusekit.batch.task import Settings, Task, perform
from fusekit.io.reading import read_header

QUICK = ("--recipe", "mfcrf", "--no-align")
BATCH = ("batch", "in", "-o", "out", *QUICK)


@pytest.fixture
def stacks(cli, striped):
    for seed, name in enumerate(("a", "day/b [é]")):
        Path("in", name).mkdir(parents=True)
        for number, frame in enumerate(striped(seed=seed)[0]):
            Image.fromarray(frame).save(f"in/{name}/{number}.png")
    tifffile.imwrite("in/c.tif", np.array(striped(colour=False)[0], np.uint16))


@pytest.fixture
def rerun(cli, stacks, in_process):
    """Runs the batch, and gives the stacks that were not skipped."""

    def run(*options):
        outcomes = json.loads(cli(*BATCH, *options, "--json").stdout)
        return {each["name"]: each["status"] for each in outcomes if each["status"] != "skipped"}

    assert run() == {"c": "fused", "a": "fused", "day/b [é]": "fused"}
    return run


def test_a_bad_stack_is_named_and_the_rest_match_run(cli, stacks):
    shutil.copytree("in/a", "in/bad")
    Path("in/bad/1.png").write_bytes(b"")
    result = cli(*BATCH, "--workers", 1)
    assert result.exit_code == 1
    assert "3 fused, 0 skipped as finished, 1 failed" in result.stderr
    assert "bad: " in result.stderr and "1.png: the file is empty" in result.stderr
    for source, name in (("a", "a.png"), ("day/b [é]", "day/b [é].png"), ("c.tif", "c.tif")):
        single = cli.json("run", f"in/{source}", *QUICK)["output"]
        assert Path("out", name).read_bytes() == Path(single).read_bytes()


def test_a_dry_run_writes_nothing(cli, stacks):
    assert "a: 2 files, in/a/0.png to 1.png" in cli(*BATCH, "--dry-run").stdout
    assert cli.json(*BATCH, "--dry-run")[0] == {"name": "c", "files": ["in/c.tif"], "error": None}
    assert not Path("out").exists()


def test_a_rerun_redoes_only_what_changed(rerun):
    assert rerun() == {}
    shutil.copy("in/a/0.png", "in/a/2.png")
    assert rerun() == {"a": "fused"}
    shutil.copy("in/a/1.png", "in/a/2.png")
    assert rerun() == {"a": "fused"}
    Path("out/c.tif").unlink()
    assert rerun() == {"c": "fused"}
    for options in (("--solver", "argmin"), ("--labels",), ("--format", "JPG")):
        assert list(rerun(*options).values()) == ["fused"] * 3
    assert Image.open("out/a.jpg").size == Image.open("out/a-labels.png").size


def test_further_outputs_are_recorded(cli, rerun):
    options = "--depth", "--save-recipe"
    assert len(rerun(*options)) == 3 and rerun(*options) == {}
    Path("out/a-depth.tif").unlink()
    assert rerun(*options) == {"a": "fused"}
    cli("run", "in/a", *QUICK, "--depth", "depth.tif")
    assert Path("out/a-depth.tif").read_bytes() == Path("depth.tif").read_bytes()


def test_private_exif_needs_its_option(rerun):
    exif = Image.Exif()
    exif[0x8825] = {1: "N"}
    for path in Path("in/a").iterdir():
        Image.open(path).save(path, exif=exif)
    for options, place in (((), None), (("--private-exif",), "N")):
        assert rerun(*options)["a"] == "fused"
        assert Image.open("out/a.png").getexif().get_ifd(0x8825).get(1) == place


def test_a_changed_sidecar_redoes_its_stack(rerun):
    sidecar = Path("in/a/0.png.xmp")
    for stars in "34":
        sidecar.write_text(
            '<x xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"><rdf:RDF><rdf:Description '
            f'xmlns:xmp="http://ns.adobe.com/xap/1.0/" xmp:Rating="{stars}"/></rdf:RDF></x>'
        )
        os.utime(sidecar, (1e9, 1e9))
        assert rerun() == {"a": "fused"}
        assert read_header(Path("out/a.png"))[0].metadata.captions["xmp:Rating"][0].text == stars
    assert rerun() == {}
    sidecar.unlink()
    assert rerun() == {"a": "fused"}


def test_another_version_redoes_each_stack_and_a_worker_refuses_it(rerun, tmp_path):
    settings = Settings(Recipe.load("mfcrf").unaligned())
    group = Group("c", (tmp_path / "in/c.tif",))
    task = Task(group, settings, tmp_path / "out", tmp_path)
    assert task.settled().status == "skipped"
    older = replace(task, version="0.1.0")
    assert older.settled() is None
    assert f"has fusekit {__version__}, not 0.1.0" in perform(older).error


def test_a_retouched_result_is_replaced_only_once_it_is_moved_away(cli, rerun):
    Path("out/a.png").write_text("retouched")
    assert "a.png was edited, and is kept" in cli(*BATCH).stderr
    assert rerun("--solver", "argmin")["a"] == "failed"
    assert rerun("--solver", "argmin", "--overwrite") == {"a": "failed"}
    assert rerun("--overwrite") == {"c": "fused", "day/b [é]": "fused"}
    assert Path("out/a.png").read_text() == "retouched"
    Path("out/a.png").rename("retouched.png")
    assert rerun() == {"a": "fused"}


def test_a_retouched_output_is_known_after_a_run_without_it(rerun):
    rerun("--labels")
    rerun()
    with Path("out/a-labels.png").open("ab") as file:
        file.write(b"retouched")
    statuses = rerun("--labels", "--overwrite")
    assert statuses == {"a": "failed", "c": "fused", "day/b [é]": "fused"}


def test_a_kill_between_the_record_and_its_image(rerun):
    old = Path("out/a.png").read_bytes()
    rerun("--solver", "argmin")
    new = file_digest(Path("out/a.png"))
    Path("out/a.png").write_bytes(old)
    assert rerun("--solver", "argmin") == {"a": "fused"}
    assert file_digest(Path("out/a.png")) == new


def test_the_stored_record(cli, rerun):
    path = ResultRecord.path(Path("out"), "a")
    assert path.as_posix() == "out/.fusekit-batch/ac8d8342bbb2362d.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"key": "old"}))
    assert rerun() == {"a": "fused"}
    path.write_text("{")
    assert rerun() == {"a": "failed"}
    path.write_text('{"format": 2}')
    assert "format 2 is unknown" in cli.error(*BATCH)


@pytest.fixture
def card(cli, striped, in_process):
    """Fills a folder as a camera would. The files of all cards have one name, size and time."""

    def fill(root, seed):
        (folder := Path(root, "DCIM/100CANON")).mkdir(parents=True, exist_ok=True)
        for number, frame in enumerate(striped(seed=seed)[0]):
            Image.fromarray(frame).save(folder / f"{number}.bmp")
            os.utime(folder / f"{number}.bmp", (1e9, 1e9))
        return "batch", root, "-o", "out", *QUICK

    return fill


@pytest.mark.parametrize("tuesday", ["another folder", "the same folder", "one frame in common"])
def test_a_result_from_other_frames_is_replaced_only_on_request(cli, card, tuesday):
    cli.json(*card("monday", 1))
    result = Path("out/DCIM/100CANON.png")
    before = result.read_bytes()
    command = card("monday" if tuesday == "the same folder" else "tuesday", 2)
    if tuesday == "the same folder":
        os.utime("monday/DCIM/100CANON/0.bmp")
    elif tuesday == "one frame in common":
        shutil.copy("monday/DCIM/100CANON/0.bmp", "tuesday/DCIM/100CANON")
    for status in ("fused", "skipped"):
        [outcome] = cli.json(*command)
        assert (outcome["outputs"], outcome["status"]) == (["DCIM/100CANON-2.png"], status)
    assert cli.json(*command, "--overwrite")[0]["status"] == "skipped"
    assert result.read_bytes() == before
    ResultRecord.path(Path("out"), "DCIM/100CANON-2").unlink()
    cli.json(*command, "--overwrite")
    assert result.read_bytes() != before


def test_a_moved_tree_is_still_the_same_stacks(cli, card):
    cli.json(*card("monday", 1))
    Path("monday").rename("archive")
    command = "batch", "archive", "-o", "out", *QUICK
    assert cli.json(*command)[0]["status"] == "skipped"
    frame = Path("archive/DCIM/100CANON/0.bmp")
    Image.open(frame).point(lambda value: value + 1).save(frame)
    assert cli.json(*command)[0]["status"] == "fused"


def test_a_second_batch_leaves_the_first_alone(cli, card, monkeypatch):
    command, refusals = card("monday", 1), []

    def meanwhile(tasks, _):
        refusals.append(cli.error(*command))
        yield from map(perform, tasks)

    monkeypatch.setattr(running, "run_locally", meanwhile)
    assert cli.json(*command)[0]["status"] == "fused"
    assert "another batch is writing to this folder" in refusals[0]
    assert cli.json(*command)[0]["status"] == "skipped"


def test_a_change_to_a_file_of_the_recipe_redoes_the_stack(cli, card):
    command = *card("monday", 1), "--set", "activity=ica", "--set", "activity.filters=f.npy"
    statuses = []
    for gain in (1, 1, 2):
        np.save("f.npy", gain * np.load(SHIPPED_FILTERS))
        statuses.append(cli.json(*command)[0]["status"])
    assert statuses == ["fused", "skipped", "fused"]


def test_bad_options(cli, stacks, monkeypatch):
    assert "Did you mean 'jpg'" in cli.error(*BATCH, "--format", "jgp")
    assert "cannot be written" in cli.error("batch", "in", "-o", "in/c.tif")
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        options = "--scheduler", f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        assert "cannot connect" in cli.error(*BATCH, *options)
        assert "either" in cli.error(*BATCH, *options, "--workers", 2)
        monkeypatch.setitem(sys.modules, "distributed", None)
        assert 'pip install ".[dask]"' in cli.error(*BATCH, *options)
