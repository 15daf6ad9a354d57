"""What the page shows and says, in a real Chromium."""

import json
import shutil
from pathlib import Path

import numpy as np
import tifffile
from PIL import Image

from tests.editor.browser import EDITS, SIZE, Keys, paint, strokes

# The controls of which another covers an end, or which are cut off.
COVERED = """
const shown = [...document.querySelectorAll("#bar *, .pane header *, #panel h2 *, footer *")]
  .filter((each) => each.matches("button, a, input, select, h1") && each.checkVisibility());
return shown.filter((each) => {
  const {left, right, top, bottom} = each.getBoundingClientRect();
  const y = (top + bottom) / 2;
  return [left + 2, right - 2].some((x) => !each.contains(document.elementFromPoint(x, y)));
}).map((each) => each.outerHTML)"""


def test_long_names_get_labels_that_differ(browser, serve):
    browser.open(serve().address)
    script = "import('./names.js').then((m) => arguments[1](m.shortened(arguments[0], 12)))"
    for names, expected in [
        (["a.jpg", "b.jpg"], ["a.jpg", "b.jpg"]),
        ([f"Take 2026-05-01 {at}.jpg" for at in ("13.59.58", "13.59.59", "14.00.00")], "13.59.58"),
        ([f"20260501_{at}_123456_raw.tif" for at in ("135958", "135959", "140000")], "135958"),
        ([f"{a} and a very long middle {b}" for a in "ab" for b in "xy"], "x"),
    ]:
        labels = browser.driver.execute_async_script(script, names)
        assert len(set(labels)) == len(names)
        assert max(map(len, labels)) <= 12
        assert labels == expected if isinstance(expected, list) else expected in labels[0]


def test_escape_rivals_ranges_and_exports(browser, photos, frames, serve, monkeypatch):
    # Two frames are sharp in one place.
    clash = frames[3].copy()
    clash[40:80, 10:40] = frames[0][40:80, 10:40][::-1]
    Image.fromarray(clash).save("photos/3.png")
    monkeypatch.setitem(browser.window, "width", 800)
    client = serve(photos)
    browser.open(client.address)
    browser.settle()
    assert browser.driver.execute_script(COVERED) == []

    paint(browser, (20, 20), (40, 20), release=False)
    browser.press(Keys.ESCAPE)
    browser.mouse("mouseReleased", browser.place((40, 20), SIZE), button="left", clickCount=1)
    paint(browser, (180, 100))
    browser.settle()
    assert [round(stroke["points"][0][0], -1) for stroke in strokes()] == [180]

    doubt = client.opened()["doubts"][0]
    for key, frame in zip("nff", ("frame", "rival", "frame"), strict=True):
        browser.press(key)
        browser.wait_for("#source-name", f"{doubt[frame]}.png")

    browser.find("#strip button:nth-child(2)").click()
    browser.press(Keys.SHIFT, Keys.RIGHT)
    browser.press("o")
    browser.wait_for("#frames-used", "2 of 4")
    assert json.loads(EDITS.read_text())["left_out"] == [0, 3]
    browser.settle()
    browser.find("#use-all").click()
    browser.wait_for("#frames-used", "All 4")
    browser.settle()

    browser.press(Keys.CONTROL, "e")
    browser.find("#export-stem").send_keys(".JPEG")
    browser.find("#export-go").click()
    browser.wait_for("#toast", "Wrote")
    assert [path.name for path in Path("out").iterdir()] == ["photos.JPEG"]

    browser.open(client.address[:-2] + "/")
    assert browser.texts("h2") == ["This tab is out of date"]


def test_a_weak_channel_at_a_chosen_time_point(browser, frames, serve, cli):
    gray = np.stack(frames)[..., 0].astype(np.uint16)
    series = np.stack([np.stack([gray * 100, gray * time], axis=1) for time in (1, 2)])
    tifffile.imwrite("cells.tif", series, imagej=True, metadata={"axes": "TZCYX"})
    browser.open(serve("cells.tif").address)
    browser.settle()
    spot = browser.place((30, 40), SIZE)
    red, green, _ = browser.colour_at(spot)
    assert abs(red - green) < 25 < green
    browser.press("i")
    browser.find("#brightness-reset").click()
    browser.wait(lambda: browser.colour_at(spot)[1] < 5)

    browser.find("#time").send_keys(Keys.DOWN)
    browser.wait(lambda: "time=1" in browser.driver.current_url)
    browser.settle()
    paint(browser, (180, 20))
    browser.settle()
    assert [path.name for path in Path().glob("*.json")] == ["cells.tif.t1.fusekit-edits.json"]
    browser.press(Keys.CONTROL, "e")
    browser.find("#export-go").click()
    browser.wait_for("#toast", "Wrote cells-t1.tif")
    cli.json("run", "cells.tif", "--recipe", "stack", "--time", 1, "-o", "replayed.tif")
    assert Path("replayed.tif").read_bytes() == Path("out/cells-t1.tif").read_bytes()


def test_the_list_keeps_its_place_and_the_errors_that_it_has_met(browser, photos, serve):
    for number in range(16):
        shutil.copytree(photos, f"shoot/{number}")
    Path("shoot/15", EDITS.name).write_text("{")
    browser.open(serve("shoot").address)
    browser.wait_for("#shelf-count", "16 stacks")
    scrolled = "return document.getElementById('stacks-area').scrollTop"
    browser.find("#stacks li:last-child a").click()
    browser.wait_for("#curtain-text", "damaged")
    browser.find("#back").click()
    browser.wait_for("#stacks li:last-child .last .warning", "fusekit-edits.json: damaged")
    assert browser.driver.execute_script(scrolled) > 200
    assert str(Path.cwd()) not in browser.find("body").text
