"""In a real Chromium: no slip of the hand, second tab or kill loses a stroke or a file."""

import json
import shutil
import threading
import time
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import pytest
import tifffile
from PIL import Image

from fusekit import Editor
from tests.editor.browser import EDITS, SIZE, Keys, killed_after, paint, strokes


@pytest.fixture
def page(browser, photos, serve):
    browser.open(serve(photos).address)
    browser.settle()
    return browser


def heights(kind="strokes"):
    return [round(each["points"][0][1], -1) for each in json.loads(EDITS.read_text())[kind]]


def undo(browser):
    browser.press(Keys.CONTROL, "z")


def buttons(browser, text):
    found = browser.driver.find_elements("css selector", "button")
    return [each for each in found if each.text == text and each.is_enabled()]


def click(browser, text):
    browser.wait(lambda: buttons(browser, text))
    buttons(browser, text)[0].click()


@pytest.mark.parametrize("victim", ["b.tif", "0.png", "0.jpg"])
def test_no_button_replaces_an_original(browser, photos, frames, serve, victim):
    Image.fromarray(frames[0]).save("photos/0.jpg")
    Path("photos/paged").mkdir()
    for name in ("a.tif", "b.tif"):
        tifffile.imwrite(Path("photos/paged", name), np.array(frames), photometric="rgb")
    victim = Path("photos/paged" if victim == "b.tif" else "photos", victim)
    before, client = victim.read_bytes(), serve(photos, output=victim.parent)
    names = [each["name"] for each in client.stacks()]
    browser.open(f"{client.address}?stack={[n[:7] for n in names].index('paged/a')}")
    browser.settle()
    browser.press(Keys.CONTROL, "e")
    browser.find("#export-stem").clear()
    browser.find("#export-stem").send_keys(victim.stem)
    browser.find(f"option[value='{victim.suffix}']").click()
    click(browser, "Export")
    browser.wait_for("#export-message", victim.name)
    assert "never replaced" in browser.find("#export-message").text
    assert "Replace" not in browser.texts("#export button")
    assert victim.read_bytes() == before


def test_a_double_click_answers_no_question_and_paints_nothing(page):
    Editor("photos").save("out/photos.png")
    before = Path("out/photos.png").read_bytes()
    paint(page, (180, 20))
    page.settle()
    for pause in (0.05, 0.2, 0.4):
        page.press(Keys.CONTROL, "e")
        page.double_click("#export-go", pause)
        page.settle()
        assert Path("out/photos.png").read_bytes() == before
        assert "already has photos.png" in page.find("#export-message").text
        page.double_click("#export-cancel", pause)
        page.settle()
        assert len(strokes()) == 1
        assert not page.find("#export").is_displayed()
    page.press(Keys.CONTROL, "e")
    page.find("#export-stem").send_keys(Keys.ENTER)
    click(page, "Replace")
    page.wait_for("#toast", "Wrote photos.png")
    assert Path("out/photos.png").read_bytes() != before


def test_a_double_click_on_cancel_paints_nothing(page):
    page.press(Keys.CONTROL, "e")
    page.double_click("#export-cancel", 0.1)
    page.settle()
    assert not EDITS.exists()


def test_the_question_names_every_file_that_it_is_about(page):
    page.press(Keys.CONTROL, "e")
    page.find("#export summary").click()
    for kind in ("labels", "aligned"):
        page.find(f"input[value={kind}]").click()
    click(page, "Export")
    page.wait_for("#toast", "Wrote")
    written = [path.name for path in Path("out").rglob("*.*")]
    page.press(Keys.CONTROL, "e")
    page.find("#export-stem").send_keys(Keys.ENTER)
    page.wait_for("#export-message", "already has")
    assert len(written) == 6
    assert [name for name in written if name not in page.find("#export").text] == []


def test_an_idle_tab_does_not_change_the_order_of_what_waits(page, monkeypatch):
    go_on, add = threading.Event(), Editor.add
    monkeypatch.setattr(Editor, "add", lambda *given: go_on.wait(60) and add(*given))
    first, address = page.driver.current_window_handle, page.driver.current_url
    page.driver.switch_to.new_window("window")
    page.open(address)
    page.settle()
    page.driver.switch_to.window(first)
    # The idle tab is the quicker of the two.
    page.driver.execute_script("""const send = fetch;
        window.fetch = async (...request) => {
            await new Promise((wake) => setTimeout(wake, 300));
            return send(...request);
        }""")
    paint(page, (180, 20))
    paint(page, (180, 60))
    undo(page)
    paint(page, (180, 100))
    # Long enough for the idle tab to look at what waits.
    time.sleep(1.5)
    go_on.set()
    for tab in page.driver.window_handles:
        page.driver.switch_to.window(tab)
        page.wait_for("#status", "2 strokes, saved")
    assert (heights(), heights("undone")) == ([20, 100], [])


def test_an_undo_that_was_not_sent_outlives_a_kill(browser, photos, serve):
    with killed_after(photos) as address:
        browser.open(address)
        browser.settle()
        paint(browser, (180, 20))
        browser.settle()
        # From here on, the server seems to be busy.
        browser.driver.execute_script("window.fetch = () => new Promise(() => {})")
        paint(browser, (180, 60))
        undo(browser)
        undo(browser)
        paint(browser, (180, 100))
    browser.open(serve(photos, urlsplit(address).port).address)
    browser.settle()
    assert heights() == [100]


def test_a_second_editor_shows_the_strokes_of_the_first(page, frames):
    paint(page, (180, 20))
    page.settle()
    other = Editor("photos", edits=EDITS)
    other.paint(3, [(30, 60)], 10, "copy")
    other.leave_out([1])
    page.wait_for("#notices", "Left out 1.png")
    page.wait_for("#status", "2 strokes")
    page.settle()
    assert page.colour_at(page.place((30, 60), SIZE)) == frames[3][60, 30].tolist()


def test_a_click_in_the_margin_saves_nothing_and_keeps_the_redo_list(page):
    paint(page, (180, 20))
    undo(page)
    paint(page, (100, -12))
    page.settle()
    assert (heights(), heights("undone")) == ([], [20])
    page.wait_for("#toast", "Nothing was painted")


def test_undo_during_a_stroke_takes_back_that_stroke(page):
    paint(page, (180, 20))
    paint(page, (180, 60), (170, 60), release=False)
    undo(page)
    page.mouse("mouseReleased", page.place((170, 60), SIZE), button="left", clickCount=1)
    page.settle()
    assert heights() == [20]


def test_undo_tells_of_a_stroke_that_cannot_be_seen(page):
    paint(page, (195, 60))
    page.press(Keys.RIGHT)
    paint(page, (20, 60))
    page.press("x")
    page.wait_for("#notices", "Left out 1.png")
    page.settle()
    undo(page)
    page.settle()
    assert "from 1.png, which is left out" in page.find("#toast").text
    page.mouse("mouseMoved", page.place((5, 60), SIZE))
    for _ in range(3):
        page.press("+")
    undo(page)
    page.settle()
    assert "out of view" in page.find("#toast").text
    page.press(Keys.CONTROL, Keys.SHIFT, "z")
    page.find("#dismiss").click()
    page.settle()
    undo(page)
    page.settle()
    assert not page.find("#toast").is_displayed()


def test_frames_that_arrive_are_told_of_and_taken_in(browser, photos, serve):
    Path("photos/0.png").rename("0.png")
    browser.open(serve(photos).address)
    browser.settle()
    paint(browser, (180, 20))
    browser.settle()
    Path("0.png").rename("photos/0.png")
    browser.wait_for("footer", "New: 0.png")
    click(browser, "Fuse again")
    browser.wait(lambda: len(browser.driver.find_elements("css selector", "#strip button")) == 4)
    browser.settle()
    paint(browser, (180, 60))
    browser.wait_for("#status", "2 strokes")
    assert strokes()[0]["frames"] == [1, 1]
    shutil.copytree(photos, "photos/later")
    browser.driver.refresh()
    browser.wait_for("#stacks", "later")


def test_a_stack_opens_once_its_damaged_frame_is_removed(browser, photos, serve):
    Path("photos/4.png").write_bytes(Path("photos/3.png").read_bytes()[:900])
    browser.open(serve(photos).address)
    browser.wait_for("#curtain-text", "4.png")
    Path("photos/4.png").unlink()
    browser.find("#reopen").click()
    browser.wait(lambda: "4.png" not in browser.find("#curtain-text").text)
    browser.settle()
    assert len(browser.texts("#strip button")) == 4
