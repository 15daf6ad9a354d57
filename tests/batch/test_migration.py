"""`released/` holds small stacks, and the results and records that fusekit 0.1.0 made of them:

fusekit batch in -o out --recipe sml-only --no-align
fusekit batch in/photo -o jpeg --recipe sml-only --no-align --format jpg --labels --private-exif

`second/` in it is from 0.2.0, which also called itself 0.1.0:

fusekit batch in -o second --recipe sml-only --no-align --labels --aligned
"""

import json
import os
import shutil
from pathlib import Path

import pytest
from PIL import Image

from fusekit import Recipe, __version__
from fusekit.activity.ica import SHIPPED_FILTERS
from fusekit.batch.migration import _as_keyed
from fusekit.batch.state import ResultRecord

METHOD = "--recipe", "sml-only", "--no-align"
BATCHES = [("batch", "in", "-o", "out"), ("batch", "in/photo", "-o", "jpeg", "--format", "jpg")]


@pytest.fixture(autouse=True)
def released(cli, in_process):
    shutil.copytree(Path(__file__).with_name("released"), ".", dirs_exist_ok=True)
    # Git does not keep the times that the frames had.
    for path in Path("in").rglob("*.*"):
        os.utime(path, (1e9, 1e9))


def statuses(outcomes):
    return {outcome["status"] for outcome in outcomes}


def test_the_same_command_works(cli):
    assert statuses(cli.json(*BATCHES[0], *METHOD)) <= {"fused", "skipped"}
    assert statuses(cli.json(*BATCHES[0], *METHOD)) == {"skipped"}


@pytest.mark.parametrize("batch", BATCHES)
def test_the_same_frames_are_fused_again_with_other_options(cli, batch):
    assert statuses(cli.json(*batch, *METHOD, "--set", "activity.radius=2")) == {"fused"}


def test_a_result_from_other_frames_is_kept(cli):
    before = Path("out/photo.png").read_bytes()
    shutil.copy("in/photo/0.bmp", "in/photo/1.bmp")
    result = cli(*BATCHES[0], *METHOD)
    assert result.exit_code == 1 and "photo.png was made from other frames" in result.stderr
    assert Path("out/photo.png").read_bytes() == before


SECOND = "batch", "in", "-o", "second", *METHOD, "--labels", "--aligned"


def test_the_records_of_the_second_release_open_whole():
    records = list(Path("second/.fusekit-batch").glob("*.json"))
    assert len(records) == 4
    for path in records:
        record = ResultRecord.read(path).model_dump(exclude={"former", "stamps", "picture"})
        assert record == json.loads(path.read_text())


def test_the_results_of_the_second_release_are_redone_once(cli):
    before = sorted(Path("second").rglob("*.*"))
    assert [statuses(cli.json(*SECOND)) for _ in range(2)] == [{"fused"}, {"skipped"}]
    assert sorted(Path("second").rglob("*.*")) == before
    assert Image.open("second/photo.png").info["Software"] == f"fusekit {__version__}"


def test_an_edited_result_of_the_second_release_is_kept(cli):
    edited = Path("second/photo.png")
    edited.write_bytes(content := edited.read_bytes() + b"edited")
    assert "photo.png: this file may have been edited" in cli(*SECOND, "--overwrite").stderr
    assert edited.read_bytes() == content


def test_run_replaces_the_aligned_frames_of_the_second_release(cli):
    folder = Path("second/photo-aligned")
    before = {path: path.read_bytes() for path in folder.iterdir()}
    cli.json("run", "in/photo", *METHOD, "--aligned", folder, "--overwrite")
    assert {path for path in folder.iterdir() if path.read_bytes() != before[path]} == set(before)


def test_absolute_paths_are_restored_to_a_stored_recipe():
    recipe = Recipe().replace(activity={"name": "ica", "filters": str(SHIPPED_FILTERS)})
    # As that release wrote it.
    keyed = recipe.to_toml().replace('subject = "auto"\nnearest = "auto"\n', "")
    keyed = keyed.replace("[scene]\noutlines = false\ngaps = false\n\n", "")
    keyed = keyed.replace("format = 2", "format = 1")
    assert _as_keyed(recipe.to_toml(folders=False), recipe) == keyed
