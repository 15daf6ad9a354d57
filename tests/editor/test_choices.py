"""A background and a dust map give the same picture on the page and on the command line."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tests.editor.browser import Keys
from tests.pipeline.test_background import shot

Select = pytest.importorskip("selenium.webdriver.support.select").Select


@pytest.fixture
def frames():
    return shot().frames


@pytest.fixture
def wall(photos, frames):
    """It lies among the frames, and has one shadow."""
    y, x = np.indices(frames[0].shape[:2])
    levels = 180 - 60 * np.exp(-((x - 70) ** 2 + (y - 50) ** 2) / 18)
    Image.fromarray(np.uint8(levels)).convert("RGB").save(path := Path(photos, "wall.png"))
    return path


def test_the_page_s_lists_do_what_the_options_do(browser, photos, wall, serve, cli):
    browser.open(serve(photos).address)
    for select, text in (("#desk-dust", "wall.png"), ("#background", "From 2")):
        browser.settle()
        browser.wait_for(f"{select} option", text)
        options = Select(browser.find(select)).options
        next(each for each in options if text in each.text).click()
        browser.wait_for("#notices", "1 shadow" if text == "wall.png" else "background")
    browser.settle()
    browser.press(Keys.CONTROL, "e")
    browser.find("#export-go").click()
    browser.wait_for("#toast", "Wrote")

    choices = "--dust-map", wall, "--background", "2"
    frames = sorted(Path(photos).glob("?.png"))
    cli.json("run", *frames, "--recipe", "stack", "--no-edits", *choices, "-o", "twin.png")
    assert Path("out/photos.png").read_bytes() == Path("twin.png").read_bytes()


def test_the_dust_map_is_no_frame_and_is_never_replaced(photos, wall, cli):
    for recipe in ("auto", "mfcrf"):
        options = "--recipe", recipe, "--no-align", "--dust-map", wall, "--overwrite"
        report = cli.json("run", photos, *options)
        assert len(report["frames"]) == 4
        assert [each["text"] for each in report["notices"] if each["topic"] == "marks"] == [
            "Divided out 1 shadow that wall.png shows."
        ]
    shutil.move(wall, "wall.png")
    assert "wall.png" in cli.error(
        "run", photos, "--dust-map", "wall.png", "-o", "wall.png", "--overwrite"
    )
    assert "no such file" in cli.error("batch", photos, "-o", "out", "--dust-map", "none.png")


def test_a_dust_map_must_be_blank_and_where_the_user_has_chosen(photos, wall, serve):
    client, path = serve(photos), "api/shelf/dust-map"
    [frame, *_] = client.send("api/stacks/0/files")[1]
    for body, cause in (
        ({"path": str(wall.absolute())}, "stays inside"),
        ({"file": 99}, "no longer in the list"),
        ({"file": frame["number"]}, "0.png: the dust map is not blank"),
    ):
        status, answer = client.send(path, body | {"edition": 0})
        assert (status, cause in answer["error"]) == (400, True)
    assert client.send("api/shelf")[1]["dust_map"] is None
