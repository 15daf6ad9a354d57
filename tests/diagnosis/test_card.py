"""A card divides into its stacks, and all else is named."""

import io
import itertools
from datetime import datetime, timedelta
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from fusekit.batch.grouping import Search
from fusekit.diagnosis.card.division import BRACKET, MARKER, SINGLE
from fusekit.synthetic import render, scene
from tests.diagnosis.test_extras import SHAPE, with_finger

START = datetime(2024, 5, 6, 7)


@cache
def take(name, seed, again=0):
    return list(render(scene(name, seed, SHAPE), 6, blur=8, shake=0.3, seed=again).frames)


def jpeg(image, time=None):
    exif = Image.Exif()
    if time:
        exif[0x0110], exif[0x8769] = "Camera", {0x9003: f"{time:%Y:%m:%d %H:%M:%S}"}
    Image.fromarray(image).save(file := io.BytesIO(), "JPEG", quality=92, exif=exif)
    return file.getvalue()


def write_card(root, parts, times="true", first=1):
    """The files of each part, under a camera's names. There is a pause before each."""
    counts, time, written = itertools.count(first - 1), START, []
    for images in parts:
        time += timedelta(seconds=30)
        written.append([])
        for image, count in zip(images, counts, strict=False):
            time += timedelta(seconds=2)
            path = Path(root, f"DCIM/{100 + count // 9999}CANON/IMG_{count % 9999 + 1:04}.JPG")
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(jpeg(image, {"true": time, "alike": START}.get(times)))
            written[-1].append(path)
    return written


def divided(root):
    found = Search().survey(root, root / "out")
    return [list(group.files) for group in found.groups], found.left_out


@pytest.mark.parametrize("times", ["true", "missing", "alike"])
def test_takes_are_stacks_and_all_else_is_named(tmp_path, times):
    slope, cards, view = take("slope", 31), take("cards", 5), take("beads", 2)[2]
    bracket = [np.uint8((view * 2 ** (stops / 2.2)).clip(0, 255)) for stops in (0, -1.5, 1.5)]
    parts = [
        (None, slope),
        (None, take("slope", 31, 1)),
        (MARKER, [0 * view + 2]),
        (BRACKET, bracket),
        (None, cards),
        (MARKER, [with_finger(cards[-1], 170)]),
        (SINGLE, [take("specimen", 3)[2]]),
    ]
    # The counter rolls over in the first stack.
    written = write_card(tmp_path, [images for _, images in parts], times, first=9997)
    reasons = [(reason, files) for (reason, _), files in zip(parts, written, strict=True)]
    assert divided(tmp_path) == (
        [files for reason, files in reasons if not reason],
        {file: reason for reason, files in reasons if reason for file in files},
    )


def test_no_pause_and_no_misfire_splits_a_sweep_that_goes_on(tmp_path):
    frames = take("slope", 31)
    written = write_card(tmp_path, [frames[:2], [frames[2] // 16, *frames[2:4]], frames[4:]])
    assert divided(tmp_path) == ([[file for part in written for file in part]], {})


def test_a_second_card_with_the_same_names_leaves_the_first_s_result(cli, in_process):
    quick, outputs = ("--recipe", "mfcrf", "--no-align"), []
    for frames in (take("slope", 31), take("cards", 5), take("slope", 31)):
        write_card("CARD", [frames[::2]])
        assert cli("batch", "CARD", "-o", "out", *quick).exit_code == 0
        outputs.append({path.name: path.read_bytes() for path in Path("out").rglob("*.png")})
    assert sorted(outputs[1]) == ["100CANON-2.png", "100CANON.png"]
    assert outputs[0].items() < outputs[1].items() == outputs[2].items()
