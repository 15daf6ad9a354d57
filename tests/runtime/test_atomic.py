"""A finished result outlives a virus scanner, and a network share without locks."""

import errno
import os
from pathlib import Path

import pytest
from PIL import Image

from fusekit.runtime import atomic

QUICK = ("--recipe", "mfcrf", "--no-align")
COMMANDS = {
    "run": ("run", "fly", "-o", "out/fly.png", "--labels", "out/fly-labels.png", *QUICK),
    "batch": ("batch", "fly", "-o", "out", "--labels", *QUICK),
}


@pytest.fixture(autouse=True)
def frames(cli, striped, in_process):
    for folder in ("fly", "out"):
        Path(folder).mkdir()
    for number, frame in enumerate(striped()[0]):
        Image.fromarray(frame).save(f"fly/{number}.png")


def failing(code):
    def fail(*_):
        raise OSError(code, os.strerror(code))

    return fail


def hold(monkeypatch, is_held):
    """Renames fail as on Windows, while `is_held(target)`."""
    replace, refuse = os.replace, failing(errno.EACCES)
    monkeypatch.setattr(os, "replace", lambda a, b: (refuse if is_held(b) else replace)(a, b))


@pytest.mark.parametrize("command", COMMANDS.values(), ids=COMMANDS)
def test_a_rename_waits_for_a_scanner(cli, monkeypatch, command):
    tried = []
    hold(monkeypatch, lambda target: tried.append(target) or tried.count(target) < 3)
    cli.json(*command)
    assert sorted(path.name for path in Path("out").glob("*.png")) == ["fly-labels.png", "fly.png"]


@pytest.mark.parametrize("command", COMMANDS.values(), ids=COMMANDS)
def test_a_result_that_cannot_have_its_name_is_kept(cli, monkeypatch, command):
    cli.json("run", "fly", "-o", "expected.png", *QUICK)
    monkeypatch.setattr(atomic, "PAUSES", (0,), raising=False)
    hold(monkeypatch, lambda target: Path(target).name == "fly.png")
    result = cli(*command)
    labels, kept = sorted(Path("out").glob("*.png"))
    assert result.exit_code == 1 and kept.name in result.stderr
    assert labels.name == "fly-labels.png"
    assert kept.read_bytes() == Path("expected.png").read_bytes()


@pytest.mark.parametrize("code", [errno.ENOLCK, errno.ENOTSUP])
def test_a_batch_works_on_a_share_without_locks(cli, monkeypatch, code):
    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", failing(code))
    monkeypatch.setattr(os, "fsync", failing(errno.ENOTSUP))
    (theirs := Path("out/.fusekit-batch/scratch-of-another-batch")).mkdir(parents=True)
    statuses = [cli.json(*COMMANDS["batch"])[0]["status"] for _ in range(2)]
    assert statuses == ["fused", "skipped"]
    assert theirs.exists()
