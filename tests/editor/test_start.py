"""From the start page to the results, and what its routes refuse."""

import json
import shutil
import threading
from pathlib import Path
from queue import SimpleQueue
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from fusekit.batch import running
from fusekit.runtime.threads import next_item
from tests.editor.browser import Keys, killed_after, paint
from tests.editor.conftest import SHAPE
from tests.editor.test_server import PAINTING, files


def choosing(folder):
    return {
        "api/places": None,
        "api/folders": {"path": str(folder)},
        "api/shelf/choose": {"folder": str(folder)},
        "api/shelf/output": {"path": str(folder), "edition": 0},
    }


@pytest.fixture
def card(cli, home, striped):
    """Two stacks of four frames in one folder."""
    (roll := home / "CARD/DCIM/100CANON").mkdir(parents=True)
    for number, frame in enumerate(f for seed in (0, 1) for f in striped(4, SHAPE, seed=seed)[0]):
        Image.fromarray(frame).save(roll / f"IMG_{number + 1:04}.png")
    return home / "CARD"


def sizes(shelf):
    return [stack["files"] for stack in shelf["stacks"]]


def test_from_the_start_page_to_results_and_a_retouched_export(
    browser, card, frames, cli, in_process
):
    def press(selector, text):
        browser.wait_for(selector, text)
        found = browser.driver.find_elements("css selector", selector)
        next(each for each in found if text in each.text).click()

    with killed_after() as address:
        browser.open(address)
        press("#browse", "Choose")
        press("#picker-entries button", "CARD")
        browser.wait_for("#picker-entries", "DCIM")
        browser.find("#picker-go").click()
        browser.wait_for("#shelf-count", "2 stacks")

        for box in browser.driver.find_elements("css selector", "#stacks input"):
            box.click()
        browser.find("#join").click()
        browser.wait_for("#stacks", "8 files")
        browser.find("#stacks input").click()
        browser.find("#split-open").click()
        press("#split-frames button", "IMG_0005")
        browser.find("#split-go").click()
        browser.wait_for("#shelf-count", "2 stacks")

        browser.find("#fuse-all").click()
        browser.wait_for("#batch-folder", "Pictures › fusekit › CARD")
        browser.find("#batch-go").click()
        browser.wait_for("#job", "2 of 2 stacks fused.")
        press("#stacks a", "IMG_0001")
        browser.settle()
        browser.find("#strip button:last-child").click()
        browser.press("2")
        paint(browser, (20, 40), (45, 42))
        browser.press(Keys.CONTROL, "e")
        press("#export-change", "Change")
        browser.wait(browser.find("#picker-name").is_displayed)
        browser.find("#picker-name").send_keys("retouched", Keys.ENTER)
        browser.wait_for("#export-folder", "retouched")
        browser.find("#export-go").click()
        browser.wait_for("#toast", "Wrote")

    results = Path("Pictures/fusekit/CARD")
    exported = np.asarray(Image.open(results / "retouched/DCIM-100CANON-IMG_0001.png"))
    assert np.array_equal(exported[38:43, 22:43], frames[3][38:43, 22:43])
    cli.json("batch", card, "-o", "twin", "--no-edits")
    for name in ("DCIM/100CANON/IMG_0001.png", "DCIM/100CANON/IMG_0005.png"):
        assert (results / name).read_bytes() == Path("twin", name).read_bytes()


def test_every_new_route_needs_the_token_and_the_page_s_origin(card, serve):
    client, before = serve(), files()
    names = "fuse", "stop", "show", "divide", "dust-map"
    orders = {f"api/shelf/{name}": {"edition": 0} for name in names}
    orders["api/stacks/0/background"] = {"frame": 0}
    others = {"api/shelf": None, "api/shelf/read": {}, "api/files/0": None, "api/tabs": {}}
    for path, body in (choosing(card) | orders | others).items():
        assert client.send(f"/{path}", body)[0] == 403
        assert client.send(path, body, {"Origin": "null"})[0] == 403
        assert body is None or client.send(path)[0] == 405
    assert (client.send("api/shelf")[1]["folder"], files()) == (None, before)


def test_a_server_that_was_given_a_folder_stays_inside_it(card, serve):
    client = serve(card)
    for path, body in choosing(card.parent).items():
        status, answer = client.send(path, body)
        assert (status, "stays inside" in answer["error"]) == (400, True)


def test_nothing_is_read_or_written_but_what_was_chosen(card, photos, serve):
    client, before = serve(), files()
    for path in ("api/stacks/0/cover", "api/stacks/0/files", "api/files/0"):
        assert client.send(path)[0] in (400, 404)
    assert client.send("api/shelf/fuse", {"edition": 0})[0] == 400
    for path in ("CARD", "", "/a\0b", 7, str(card / "none")):
        assert client.send("api/folders", {"path": path})[0] == 400
    assert "no such folder" in client.order("choose", folder=str(card / "none"))["job"]["error"]

    client.order("choose", folder=str(card))
    [file, *_] = client.send("api/stacks/0/files")[1]
    assert client.send(f"api/files/{file['number']}")[0] == 200
    assert client.opened(0)["status"] == "ready"
    then = client.send("api/shelf")[1]["edition"]
    shelf = client.order("choose", folder=str(Path(photos).absolute()))
    # A tab of the earlier folder reaches neither that nor this one.
    assert client.opened(0)["status"] == "gone"
    assert client.send("api/stacks/0/strokes", PAINTING)[0] == 409
    assert client.send(f"api/files/{file['number']}")[0] == 400
    assert client.send("api/shelf/fuse", {"edition": then})[0] == 400
    for body in ({"stacks": [[file["number"]]]}, {"stacks": [[]]}, {"stacks": [[str(card)]]}):
        assert client.send("api/shelf/divide", body | {"edition": shelf["edition"]})[0] == 400
    assert client.send("api/shelf/fuse", {"edition": then + 1, "suffix": "/../a.png"})[0] == 400
    assert files() == before


def test_a_drive_with_a_camera_s_folder_is_offered_as_a_card(card, serve, monkeypatch):
    (card.parent / "backup").mkdir()
    drives = [SimpleNamespace(mountpoint=str(card.with_name(name))) for name in ("CARD", "backup")]
    monkeypatch.setattr("psutil.disk_partitions", lambda: drives)
    monkeypatch.setattr("fusekit.editor.folders._MOUNTS", [card.parent])
    places = serve().send("api/places")[1]
    assert [each["name"] for each in places["cards"]] == ["CARD"]
    assert "backup" in [each["name"] for each in places["others"]]


def test_splits_and_joins_are_remembered_and_can_be_forgotten(card, serve, cli):
    client = serve(card)
    first, second = ([f["number"] for f in client.send(f"api/stacks/{n}/files")[1]] for n in (0, 1))
    shelf = client.order("divide", stacks=[first[:1], first[1:], second[:2], second[2:]])
    assert (sizes(shelf), shelf["left_out"][0]["name"]) == ([3, 2, 2], "IMG_0001.png")
    assert sizes(serve(card).send("api/shelf")[1]) == [3, 2, 2]
    assert [len(g["files"]) for g in cli.json("batch", card, "-o", "out", "--dry-run")] == [3, 2, 2]
    assert sizes(client.order("divide", stacks=[first + second], automatic=True)) == [4, 4]


def test_frames_of_unrelated_folders_are_not_joined(photos, serve):
    for name in "ab":
        shutil.copytree(photos, f"shoot/{name}")
    client, before = serve("shoot"), files()
    both = [file["number"] for n in (0, 1) for file in client.send(f"api/stacks/{n}/files")[1]]
    answer = client.send("api/shelf/divide", {"edition": 0, "stacks": [both]})[1]
    assert ("different folders" in answer["error"], files()) == (True, before)


def test_each_stack_of_a_folder_has_its_own_strokes(card, serve):
    roll = card / "DCIM/100CANON"
    later = {path: path.read_bytes() for path in roll.glob("IMG_000[5-8].png")}
    for path in later:
        path.unlink()
    client = serve(card)
    client.opened(0)
    client.send("api/stacks/0/strokes", PAINTING)
    for path, content in later.items():
        path.write_bytes(content)
    assert sizes(client.send("api/shelf/read", {})[1]) == [4, 4]
    assert [client.opened(number)["strokes"] for number in (1, 0)] == [0, 1]
    client.send("api/stacks/0/strokes", PAINTING | {"key": "b"})
    assert len(json.loads((roll / "IMG_0001.png.fusekit-edits.json").read_text())["strokes"]) == 2


def test_fusing_all_can_be_stopped_and_goes_on_from_there(card, serve, in_process, monkeypatch):
    quick, waiting = running.run_locally, threading.Event()

    def endless(tasks, workers):
        yield from quick(tasks[:1], workers)
        waiting.set()
        next_item(SimpleQueue())

    monkeypatch.setattr(running, "run_locally", endless)
    client = serve(card)
    client.send("api/shelf/fuse", {"edition": 0})
    assert waiting.wait(120)
    assert "still at work" in client.send("api/shelf/fuse", {"edition": 0})[1]["error"]
    shelf = client.order("stop")
    assert [each["status"] for each in (shelf["job"], *shelf["stacks"])] == [
        "stopped",
        "fused",
        None,
    ]
    monkeypatch.setattr(running, "run_locally", quick)
    assert [each["status"] for each in client.order("fuse")["stacks"]] == ["skipped", "fused"]


def test_a_locked_card_s_strokes_are_in_its_results(card, serve, in_process, monkeypatch):
    monkeypatch.setattr("fusekit.editor.shelf._is_writable", lambda path: card not in path.parents)
    client = serve(card)
    client.opened(0)
    client.send("api/stacks/0/strokes", PAINTING)
    client.send("api/stacks/0/export", {"name": "exported.png"})
    assert not list(card.rglob("*.json"))
    client.order("fuse")
    result = Path("out/DCIM/100CANON/IMG_0001.png")
    assert result.read_bytes() == Path("out/exported.png").read_bytes()
