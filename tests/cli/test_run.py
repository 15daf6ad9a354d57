import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from fusekit.synthetic import render, scene

MFCRF = ("--recipe", "mfcrf", "--no-align")


@pytest.fixture
def pair(cli, striped):
    for name, frame in zip(("a.png", "b.png"), striped()[0], strict=True):
        Image.fromarray(frame).save(name)
    return "a.png", "b.png"


def read(path):
    with Image.open(path) as image:
        return np.asarray(image)


def test_the_sample_needs_no_files(cli):
    report = cli.json("run", "--recipe", "mfcrf", "--sample", "--labels", "labels.png")
    assert report["solver"] == "grid"
    assert report["lower_bound"] == report["energy"] > 0
    assert read("fused.png").shape == (360, 480, 3)
    assert np.unique(read("labels.png")).tolist() == [0, 1, 2, 3]


def test_labels_say_where_each_pixel_came_from(cli, pair):
    result = cli("run", *pair, *MFCRF, "-o", "out.tif", "--labels", "l.png", "--stages", "s.png")
    assert "solver grid" in result.stderr
    expected = np.choose(read("l.png")[..., None], [read(name) for name in pair])
    assert np.array_equal(read("out.tif"), expected)
    assert read("s.png").std() > 20


def test_a_saved_recipe_gives_the_same_result(cli, pair):
    changes = ("--set", "unary.temperature=9", "--noise", "4", "--solver", "maxflow")
    first = cli.json("run", *pair, *MFCRF, *changes, "-o", "1.png", "--save-recipe", "r.toml")
    second = cli.json("run", *pair, "--recipe", "r.toml", "-o", "2.png")
    assert (first["energy"], first["solver"]) == (second["energy"], "maxflow")
    assert first["energy"] != cli.json("run", *pair, *MFCRF, "-o", "3.png")["energy"]
    assert Path("1.png").read_bytes() == Path("2.png").read_bytes()


def test_score(cli, pair):
    cli("run", *pair, *MFCRF, "-o", "out.png")
    fused = cli.json("score", *pair, "--fused", "out.png")
    source = cli.json("score", *pair, "--fused", "a.png", "--truth", "out.png")
    assert fused["qg"] > source["qg"]
    assert fused["psnr"] is None
    assert 10 < source["psnr"] < 40


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--recipe", "mfcfr"], "Did you mean 'mfcrf'"),
        (["--recipe", "gone.toml"], "gone.toml"),
        (["--recipe", "a" * 300], "Unknown recipe"),
        (["--set", "activity=none"], "nothing measures sharpness"),
        (["--no-align", "--crop"], "drop --no-align"),
        (["--pin", "0=~nobody-at-all/m.png"], "no such file"),
        (["--solver", "magic"], "Unknown solver 'magic'"),
        (["--set", "unary.heat=1"], "Unknown parameter 'heat'"),
        (["--set", "unary.temperature=hot"], "'hot'"),
        (["--set", "temperature"], "SLOT.PARAM=VALUE"),
        (["--noise", "loud"], "'loud'"),
        (["--sample"], "--sample"),
        (["--order", "size"], "size"),
        (["--pin", "mask.png"], "FRAME=MASK"),
        (["--max-memory", "lots"], "lots"),
        (["--max-memory", "10MB"], "too small"),
        (["--depth", "d.jpg"], "16 bits"),
        (["--labels", "labels.jpg"], "lossless"),
        (["-o", "a.png", "--overwrite"], "input"),
        (["-o", "nowhere/out.png"], "nowhere"),
        (["missing.png"], "missing.png"),
    ],
)
def test_bad_options_get_one_message(cli, pair, arguments, message):
    assert message in cli.error("run", *pair, *MFCRF, *arguments)


def test_list(cli):
    solvers = {record["name"]: record for record in cli.json("list", "solvers")}
    assert solvers["grid"]["package"] == "fusekit-imaging"
    assert "temperature=64" in cli("list", "unary").stdout
    assert "Did you mean 'solver'" in cli.error("list", "solvr")


def test_every_built_in_has_help(cli):
    for record in cli.json("list"):
        assert record["summary"], record["name"]
        assert all(parameter["help"] for parameter in record["parameters"]), record["name"]


@pytest.mark.parametrize("argument", ["list", "--help"])
def test_listing_loads_no_heavy_library(argument, imported):
    loaded = {name.partition(".")[0] for name in imported(argument)}
    assert {"typer", "pluggy"} <= loaded
    heavy = {"numba", "llvmlite", "maxflow", "thinqpbo", "gco", "sklearn", "scipy", "cv2"}
    assert not loaded & heavy


def test_depth_pins_and_edited_labels(cli, pair):
    mask = np.zeros((48, 72), np.uint8)
    mask[10:20, 5:15] = 255
    Image.fromarray(mask).save("mask.png")
    maps = ("--labels", "l.png", "--depth", "d.png", "--depth-preview", "p.jpg")
    cli.json("run", *pair, "-o", "1.png", "--pin", "b.png=mask.png", *maps)
    assert set(read("l.png")[mask > 0]) == {1}
    assert set(read("d.png")[mask > 0]) == {65535}
    assert (np.rint(read("d.png") / 65535) == read("l.png")).mean() > 0.9
    assert read("p.jpg").shape == (48, 72, 3)
    cli.json("run", *pair, "-o", "2.png", "--from-labels", "l.png")
    assert np.array_equal(read("2.png")[mask > 0], read("b.png")[mask > 0])
    assert "input" in cli.error("run", *pair, "--from-labels", "l.png", *maps, "--overwrite")


@pytest.mark.parametrize("options", [["--reverse"], ["--order", "reversed"]])
def test_reversing_flips_the_depth_but_not_the_labels(cli, pair, options):
    report = cli.json("run", *pair, *options, "--labels", "l.png", "--depth", "d.tif")
    assert report["frames"] == ["b.png", "a.png"]
    assert (read("l.png")[0, 0], read("d.tif")[0, 0]) == (0, 65535)


def test_the_thread_count_does_not_change_the_bytes(cli, monkeypatch):
    stack = render(scene("specimen", 2, (420, 400)), 3, blur=5, breathing=0.02, flicker=0.05)
    Path("frames").mkdir()
    for number, frame in enumerate(stack.frames):
        Image.fromarray(frame).save(f"frames/{number}.png")
    for recipe in ("stack", "mfcrf"):
        for count in "15":
            monkeypatch.setenv("FUSEKIT_THREADS", count)
            cli.json("run", "frames", "--recipe", recipe, "-o", f"{count}.tif", "--overwrite")
        assert Path("1.tif").read_bytes() == Path("5.tif").read_bytes()


STUCK_IN_A_KERNEL = """
import hashlib, sys
import fusekit.cli
from fusekit.runtime import threads
from fusekit.solvers.argmin import Argmin

def kernel():
    hashlib.pbkdf2_hmac("sha256", b"", b"", 2**30)

def minimise(*_):
    print("solving", flush=True)
    threads.started(kernel)
    kernel()

Argmin.minimise = minimise
fusekit.cli.main()
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("verb", ["run", "solve"])
def test_ctrl_c_does_not_wait_for_native_code(cli, pair, verb):
    Path("m.uai").write_text("MARKOV 1 2 0")
    inputs = pair if verb == "run" else ["m.uai"]
    command = [sys.executable, "-c", STUCK_IN_A_KERNEL, verb, *inputs, "--solver", "argmin"]
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            assert process.stdout.readline() == b"solving\n"
            process.send_signal(signal.SIGINT)
            assert b"Traceback" not in process.communicate(timeout=30)[1]
        finally:
            process.kill()
    assert process.returncode == 130
    assert {path.name for path in Path().iterdir()} == {*pair, "m.uai"}
