"""The page, in a real Chromium."""

import json
import os
import shutil
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
from PIL import Image

from fusekit import Editor
from tests.editor.browser import EDITS, SIZE, Keys, killed_after, paint, strokes


def test_opening_painting_undoing_reloading_and_exporting(browser, photos, frames, serve, cli):
    browser.open(serve(photos).address)
    browser.settle()
    plain, spot = Editor(photos).image(), browser.place((30, 40), SIZE)
    before = browser.colour_at(spot)
    assert before == plain[40, 30].tolist() != frames[3][40, 30].tolist()

    browser.find("#strip button:last-child").click()
    browser.press("2")
    paint(browser, (20, 40), (30, 40), (45, 42))
    browser.press(Keys.SHIFT, Keys.LEFT)
    browser.press("1")
    paint(browser, (70, 20), (75, 30), pane="#source")
    paint(browser, (20, 100), (40, 100))
    browser.press(Keys.CONTROL, "z")
    browser.settle()
    assert [(each["brush"], each["frames"]) for each in strokes()] == [
        ("copy", [3, 3]),
        ("snap", [2, 3]),
    ]
    assert np.allclose(strokes()[0]["points"], [(20, 40), (30, 40), (45, 42)], atol=0.5)

    browser.driver.refresh()
    browser.settle()
    assert browser.texts("#source-name") == ["2.png to 3.png"]
    assert browser.find("[data-command=redo]").is_enabled()
    browser.mouse("mouseMoved", (5, 5))
    browser.settle()
    assert browser.colour_at(spot) == frames[3][40, 30].tolist()
    browser.press("b")
    browser.settle()
    assert browser.colour_at(spot) == before

    browser.press(Keys.CONTROL, "e")
    browser.find("#export-go").click()
    browser.wait_for("#toast", "Wrote photos.png")
    exported = np.asarray(Image.open("out/photos.png"))
    assert np.array_equal(exported[36:45, 20:45], frames[3][36:45, 20:45])
    assert np.array_equal(exported[80:], plain[80:])
    assert not np.array_equal(exported[20:30, 70:75], plain[20:30, 70:75])
    cli.json("run", photos, "--edits", EDITS, "-o", "replayed.png")
    assert Path("replayed.png").read_bytes() == Path("out/photos.png").read_bytes()

    Path("out/photos.png").write_text("mine")
    browser.press(Keys.CONTROL, "e")
    browser.find("#export-go").click()
    browser.wait_for("#export-message", "already has photos.png")
    assert Path("out/photos.png").read_text() == "mine"


def test_wheel_trackpad_pen_and_keys(browser, photos, serve):
    browser.open(serve(photos).address)
    browser.settle()
    place = browser.place((175, 60), SIZE)
    browser.mouse("mouseWheel", place, deltaX=0, deltaY=120)
    browser.wait_for("#source-name", "1.png")
    browser.mouse("mouseMoved", place)
    browser.press("s")
    browser.wait_for("#source-name", "3.png")

    paint(browser, (20, 20), (30, 30), pointerType="pen")
    browser.press("x")
    browser.wait_for("#notices", "Left out 3.png")
    browser.settle()
    assert (len(strokes()), json.loads(EDITS.read_text())["left_out"]) == (1, [3])

    browser.press(Keys.LEFT)
    for _ in range(4):
        browser.mouse("mouseWheel", place, deltaX=0, deltaY=-20, modifiers=2)
    browser.wait_for("#zoom", "400%")
    browser.drag([place, (place[0] + 40, place[1])], button="right")
    browser.mouse("mouseMoved", (5, 5))
    browser.settle()
    assert len(strokes()) == 1
    middle = browser.place((100, 60), SIZE)
    shown = browser.colour_at(middle)
    browser.mouse("mouseWheel", place, deltaX=-9, deltaY=3)
    browser.wait(lambda: browser.colour_at((middle[0] + 9, middle[1] - 3)) == shown)
    assert browser.texts("#source-name") == ["2.png"]


def test_a_second_tab_and_a_killed_server_lose_no_stroke(browser, photos, serve):
    with killed_after(photos) as address:
        browser.open(address)
        browser.settle()
        first = browser.driver.current_window_handle
        paint(browser, (180, 20))
        browser.settle()
        browser.driver.switch_to.new_window("tab")
        browser.open(address)
        browser.settle()
        paint(browser, (180, 60))
        browser.wait_for("#status", "2 strokes")
        browser.driver.close()
        browser.driver.switch_to.window(first)
        browser.wait_for("#status", "2 strokes")
        paint(browser, (180, 100), release=False)
    browser.mouse("mouseReleased", browser.place((180, 100), SIZE), button="left", clickCount=1)
    browser.wait_for("#curtain-text", "keeps 1 unsaved stroke")
    browser.open(serve(photos, urlsplit(address).port).address)
    browser.wait_for("#status", "3 strokes")
    assert [round(each["points"][0][1], -1) for each in strokes()] == [20, 60, 100]


def test_names_stay_text_and_errors_reach_the_page(browser, photos, serve):
    # Short enough that the page shows it whole.
    markup = "<img src=x>" if os.name == "posix" else "&lt;"
    shutil.copytree(photos, f"shoot/{markup}")
    Path(f"shoot/{markup}/3.png").rename(f"shoot/{markup}/{markup}.png")
    shutil.copytree(photos, "shoot/spoilt")
    Path("shoot/spoilt", EDITS.name).write_text("{")
    address = serve("shoot").address
    browser.open(address)
    browser.wait(lambda: set(browser.texts("#stacks .name")) == {markup, "spoilt"})
    browser.driver.find_element("partial link text", markup).click()
    browser.settle()
    browser.find("#strip button[title$='>.png'], #strip button[title$=';.png']").click()
    browser.wait_for("#source-name", f"{markup}.png")
    browser.find("#back").click()
    browser.wait_for("#stacks", "spoilt")
    browser.driver.find_element("partial link text", "spoilt").click()
    browser.wait_for("#curtain-text", "fusekit-edits.json: damaged")
