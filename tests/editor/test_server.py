import io
import json
import shutil
import socket
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageCms

from fusekit import Editor, open_stack
from fusekit.editor.colours import BrowserDisplay
from fusekit.editor.doubts import doubts
from fusekit.editor.guard import MAX_REQUEST_BYTES
from fusekit.editor.tiles import Tiles
from fusekit.frames.stack import Levels
from fusekit.mrf import uai
from fusekit.outputs.kinds import KINDS
from fusekit.pipeline.survey import survey
from fusekit.synthetic import render, scene

STACK = "api/stacks/0"
STROKE = {"brush": "copy", "frames": [3, 3], "radius": 8, "points": [[20, 20], [40, 40]]}
PAINTING = {"stroke": STROKE, "key": "a"}
EDITS = Path("photos/fusekit-edits.json")


@pytest.fixture
def client(photos, serve):
    client = serve(photos)
    assert client.opened()["status"] == "ready"
    return client


def decoded(png):
    return np.asarray(Image.open(io.BytesIO(png)))


def files():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


def test_strangers_are_refused(client):
    port, token = client.parts.port, client.parts.path.strip("/")
    for path in ("/", "/main.js", f"/{STACK}", f"/{token[:-1]}/", f"/{token}x/", "/%C3%A9/"):
        status, answer = client.send(path)
        assert (status, "token" in answer["error"]) == (403, True)
    assert client.send(f"/{STACK}/strokes", PAINTING)[0] == 403
    for headers in (
        {"Host": "example.org"},
        {"Host": f"example.org:{port}", "Origin": f"http://example.org:{port}"},
        {"Host": f"127.0.0.1:{port + 1}"},
        {"Origin": "http://example.org"},
        {"Origin": f"http://127.0.0.1:{port + 1}"},
        {"Origin": "null"},
    ):
        assert client.send("", headers=headers)[0] == 403
        assert client.send(f"{STACK}/strokes", PAINTING, headers)[0] == 403
    assert not EDITS.exists()
    own = {"Origin": f"http://127.0.0.1:{port}"}
    assert client.send(f"{STACK}/strokes", PAINTING, own)[1]["strokes"] == 1
    assert client.parts.hostname == "127.0.0.1"


def test_oversized_and_malformed_requests_are_refused(client):
    path = f"{STACK}/strokes"
    assert client.send(path, b"", {"Content-Length": str(MAX_REQUEST_BYTES + 1)})[0] == 413
    assert client.send(path, b"", {"Transfer-Encoding": "chunked"})[0] == 411
    for change in ({"radius": 1e6}, {"points": [[1, 1]] * 30_000}, {"frames": [9, 9]}, {"x": 1}):
        assert client.send(path, PAINTING | {"stroke": STROKE | change})[0] == 400
    for body in (b"{", b"\xff", b"[" * 100_000, b"[]"):
        assert client.send(path, body)[0] == 400
    assert client.send(f"{STACK}/left-out", {"frame": 9, "out": True})[0] == 400
    for tile in (
        "result/1/1/0",
        "result/3/0/0",
        "result/0/0/0",
        "9/1/0/0",
        "0-9/1/0/0",
        "x/1/0/0",
        "0*1*2/1/0/0",
        "0*nan/1/0/0",
    ):
        assert client.send(f"{STACK}/tiles/{tile}")[0] == 404
    assert client.send("api/stacks/1")[0] == 404
    assert not EDITS.exists()


def test_no_request_reaches_outside(client, tmp_path):
    Path("kept.png").write_text("mine")
    Path("out/link.png").symlink_to(tmp_path / "kept.png")
    before = files()
    for path in ("../routes.py", "..%2Froutes.py", "..%5Croutes.py", f"{tmp_path}/kept.png"):
        assert client.send(f"./{path}")[0] == 404
    for name in (
        "../a.png",
        f"{tmp_path}/a.png",
        r"..\a.png",
        "C:a.png",
        "a\0.png",
        "",
        "link.png",
    ):
        assert client.send(f"{STACK}/export", {"name": name, "replace": [name]})[0] == 400
    assert files() == before


def test_links_out_of_the_folder_are_not_followed(photos, serve, tmp_path):
    for name in ("frame", "edits", "sound"):
        shutil.copytree(photos, f"shoot/{name}")
    Path("shoot/folder").symlink_to(tmp_path / photos)
    Path("shoot/frame/4.png").symlink_to(tmp_path / photos / "0.png")
    Path("shoot/edits", EDITS.name).symlink_to(tmp_path / "elsewhere.json")
    client = serve("shoot")
    assert [each["name"] for each in client.stacks()] == ["edits", "frame", "sound"]
    assert "leads out of" in client.opened(0)["error"]
    assert "leads out of" in client.opened(1)["error"]
    assert client.send("api/stacks/1/cover")[0] == 400
    assert client.opened(2)["status"] == "ready"


def test_a_damaged_edits_file_is_reported_and_never_replaced(photos, serve):
    EDITS.write_text('{"format": 1, "strokes": [')
    client = serve(photos)
    assert "fusekit-edits.json: damaged" in client.opened()["error"]
    assert client.send(f"{STACK}/strokes", PAINTING)[0] == 409
    assert EDITS.read_text() == '{"format": 1, "strokes": ['
    EDITS.unlink()
    assert client.opened()["status"] == "ready"


def test_a_stroke_that_is_sent_again_is_painted_once(client, photos, serve):
    def count(client, **painting):
        return client.send(f"{STACK}/strokes", PAINTING | painting)[1]["strokes"]

    assert [count(client), count(client), count(client, key="b")] == [1, 1, 2]
    successor = serve(photos)
    assert successor.opened()["strokes"] == count(successor, key="b") == 2


def test_one_stack_is_open_at_a_time_and_keeps_its_strokes(photos, serve):
    for name in ("a", "b"):
        shutil.copytree(photos, f"shoot/{name}")
    client = serve("shoot")
    client.opened(0)
    client.send(f"{STACK}/strokes", PAINTING)
    assert client.opened(1)["strokes"] == 0
    assert client.send(STACK)[1] == {"status": "closed"}
    assert client.send(f"{STACK}/undo", {})[0] == 409
    assert [each["edited"] for each in client.stacks()] == [True, False]
    assert client.opened(0)["strokes"] == 1


def test_export_offers_what_run_does_and_asks_before_it_replaces(client, cli):
    offered = client.opened()["export"]
    assert [kind["name"] for kind in offered["kinds"]] == [kind.name for kind in KINDS]
    client.send(f"{STACK}/strokes", PAINTING)
    Path("out/a-labels.png").write_text("mine")
    asked = {"name": "a.tif", "kinds": ["labels", "depth"], "z_step": 5}
    assert client.send(f"{STACK}/export", asked)[1]["existing"] == [
        {"name": "a-labels.png", "changed": False}
    ]
    assert [path.name for path in Path("out").iterdir()] == ["a-labels.png"]
    written = client.send(f"{STACK}/export", asked | {"replace": ["a-labels.png"]})[1]["written"]
    assert written == ["a.tif", "a-labels.png", "a-depth.tif"]
    maps = "--labels", written[1], "--depth", written[2], "--z-step", "5um"
    cli.json("run", "photos", "--edits", EDITS, "-o", written[0], *maps)
    assert all(Path(name).read_bytes() == Path("out", name).read_bytes() for name in written)


def test_an_answer_holds_only_for_the_files_that_were_asked_about(client):
    asked = {"name": "a.tif", "kinds": ["labels"], "replace": ["a.tif"]}
    client.send(f"{STACK}/export", asked)
    before = files()
    client.send(f"{STACK}/strokes", PAINTING)
    existing = client.send(f"{STACK}/export", asked)[1]["existing"]
    assert [each["name"] for each in existing] == ["a.tif", "a-labels.png"]
    assert before.items() <= files().items()


def test_changes_made_before_frames_arrived_keep_their_frames(client, frames):
    then = client.opened()["identity"]
    Path("photos/0.png").rename("0.png")
    assert then != client.opened()["identity"]
    client.send(f"{STACK}/strokes", PAINTING | {"key": f"{then}:a"})
    client.send(f"{STACK}/left-out", {"frame": 1, "out": True, "key": f"{then}:b"})
    saved = json.loads(EDITS.read_text())
    numbers = saved["strokes"][0]["frames"][0], *saved["left_out"]
    assert [saved["frames"][number]["name"] for number in numbers] == ["3.png", "1.png"]


@pytest.mark.parametrize("name", ["photos.png", "photos.jpg", "photos.tif"])
def test_an_export_beside_the_frames_is_no_new_frame(photos, serve, name):
    client = serve(photos, output=photos)
    asked = {"name": name, "kinds": ["labels"], "replace": [name, "photos-labels.png"]}
    fusion = client.opened()["fusion"]
    for _ in range(2):
        assert client.send(f"{STACK}/export", asked)[1]["notices"] == []
        assert [each["error"] for each in client.stacks()] == [None]
        assert client.opened()["fusion"] == fusion
    client = serve(photos, output=photos)
    client.opened()
    Path(photos, name).unlink()
    assert client.send(STACK)[1]["news"] is None
    Path("photos/3.png").unlink()
    assert "Gone: 3.png." in client.send(STACK)[1]["news"]


def test_tiles_show_each_layer(client, frames):
    def tile(layer, scale=1):
        return decoded(client.send(f"{STACK}/tiles/{layer}/{scale}/0/0")[1]).astype(int)

    plain = tile("result")
    state = client.send(f"{STACK}/strokes", PAINTING)[1]
    assert np.array_equal(tile("before"), plain)
    assert np.array_equal(tile("2"), frames[2])
    assert np.array_equal(tile("result")[30, 25:35], frames[3][30, 25:35])
    assert np.abs(tile("2", 2) - frames[2].reshape(60, 2, 100, 2, 3).mean((1, 3))).max() <= 1
    for scale in (1, 2):
        middle = np.s_[:, 60 // scale : 140 // scale]
        assert np.abs(tile("1-2", scale) - tile("before", scale))[middle].mean() < 3
    for overlay in ("labels", "depth"):
        assert tile(overlay)[30, 30].tolist() == state["frames"][3]["colour"]
    assert [client.send(f"{STACK}/sharpest/{x}/60/5")[1]["frame"] for x in (25, 125)] == [0, 2]


def test_overviews_of_aligned_frames_match_their_full_size(monkeypatch):
    monkeypatch.setattr("fusekit.pipeline.budget.KEPT_BYTES", 0)
    monkeypatch.setattr("fusekit.retouch.cache.OVERVIEW_PIXELS", 10_000)
    frames = render(scene("cards", 3, (160, 240)), 3, blur=3, breathing=0.06).frames
    with Editor(frames) as editor:
        for frame in editor.stack.frames:
            assert editor.cache.overview(frame, 4)
            shown = decoded(Tiles(editor).tile(str(frame.number), 4, 0, 0))[..., :3]
            means = frame.read().reshape(40, 4, 60, 4, 3).mean((1, 3))
            assert np.abs(shown - means).mean() < np.abs(np.diff(means, axis=1)).mean() / 3


def test_tiles_carry_the_profile_and_measurements_are_stretched(frames, tmp_path):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    for number in range(2):
        Image.fromarray(frames[number]).save(tmp_path / f"{number}.png", icc_profile=profile)
    tile = Image.open(io.BytesIO(BrowserDisplay(open_stack(tmp_path)).png(frames[0])))
    assert tile.info["icc_profile"] == profile
    dim = np.linspace(100, 600, 256).astype(np.uint16).reshape(16, 16, 1)
    stack = survey(open_stack([dim, dim]))
    assert stack.levels == Levels(100, 600)
    assert np.abs(decoded(BrowserDisplay(stack).png(dim)).ravel() - np.arange(256)).max() <= 1


def test_the_least_sure_place_is_where_two_frames_are_sharp_at_once(frames, striped):
    frames = [frames[0] * 0 + 128 for _ in range(3)]
    rng = np.random.default_rng(0)
    frames[0][:] = striped(1, (120, 200))[1]
    frames[0][76:96, 140:160:4] = frames[0][76:96, 141:160:4] = 128
    frames[2][80:92, 144:156] = rng.integers(0, 2, (12, 12, 1)) * 255
    first = doubts(Editor(frames).plain)[0]
    assert np.hypot(first.x - 150, first.y - 86) < 12
    assert {first.frame, first.rival} == {0, 2}


def test_the_command_names_its_mistakes(photos, cli):
    assert "either" in cli.error("edit", photos, "--sample")
    assert "no such folder" in cli.error("edit", "gone")
    assert "two frames" in cli.error("edit", "photos/0.png")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "Cannot listen" in cli.error("edit", photos, "--port", taken.getsockname()[1])


def test_export_in_sixteen_bits_with_aligned_frames(client, frames):
    assert client.opened()["export"]["eight_bit"]
    client.send(f"{STACK}/strokes", PAINTING)
    client.send(f"{STACK}/export", {"name": "narrow.png"})
    client.send(f"{STACK}/export", {"name": "wide.tif", "bits": 16, "kinds": ["aligned"]})
    wide = tifffile.imread("out/wide.tif")
    assert np.array_equal(np.rint(wide / 257), decoded(Path("out/narrow.png").read_bytes()))
    assert (wide % 257).any()
    assert np.array_equal(tifffile.imread("out/wide-aligned/0002-2.tif"), frames[2])


def test_mistakes_are_told_in_the_words_of_the_page(client):
    def told(**asked):
        return client.send(f"{STACK}/export", {"name": "a.png"} | asked)[1]["error"]

    assert told(relief=0) == "The relief is a factor above 0, and up to 20."
    assert told(name="a.jpg", quality=101) == "The quality is a whole number from 1 to 100."
    assert told(name="a.jpg", bits=16) == "a.jpg cannot hold 16 bits. Use .tif or .png."
    assert told(unknown=1).startswith("fusekit did not understand the page.")


def test_a_stopped_export_leaves_nothing(client, monkeypatch):
    def stopping(energy, terms):
        client.send(f"{STACK}/stop", {})
        yield from tables(energy, terms)

    tables, before = uai._tables, files()
    monkeypatch.setattr(uai, "_tables", stopping)
    answer = client.send(f"{STACK}/export", {"name": "a.png", "kinds": ["export-uai"]})[1]
    assert (answer["written"], files()) == ([], before)
    assert client.send(f"{STACK}/export", {"name": "a.png"})[1]["written"] == ["a.png"]


def test_colour_in_14_of_16_bits_is_brightened(frames):
    narrow = [frame.astype(np.uint16) << 6 for frame in frames]
    for stack, gain in [(narrow, pytest.approx(4, rel=0.1)), ([f // 4 for f in frames], 1)]:
        display = BrowserDisplay(survey(open_stack(stack)))
        [channel] = display.channels(stack[0])
        assert channel["gain"] == gain
        shown = decoded(display.png(stack[0], gains=[channel["auto"]]))
        assert shown.mean() == pytest.approx(frames[0].mean(), rel=0.1)
