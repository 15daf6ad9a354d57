"""A watched folder gives each of a batch's results once."""

import itertools
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from fusekit import Recipe
from fusekit.batch.grouping import Search
from fusekit.batch.task import Settings
from fusekit.batch.watching import Watcher
from tests.batch.test_interruptions import until
from tests.diagnosis.test_card import take, write_card

QUICK = "--recipe", "mfcrf", "--no-align"
# Longer than the copy takes from one frame to the next.
WAIT = 1.0


@pytest.fixture
def card(cli):
    """For each of three stacks, its files' places under `tether` and their bytes."""
    Path("tether").mkdir()
    stacks = [take(*each)[::2] for each in (("slope", 31), ("cards", 5), ("beads", 2))]
    return [
        {Path("tether", file.relative_to("CARD")): file.read_bytes() for file in files}
        for files in write_card("CARD", stacks)
    ]


def copy(files, pause=0.0):
    for path, content in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("wb", buffering=0) as file:
            for start in range(0, len(content), third := len(content) // 3 + 1):
                file.write(content[start : start + third])
                time.sleep(pause)


def results(folder):
    found = (path.relative_to(folder) for path in Path(folder).rglob("*.png"))
    return {path: Path(folder, path).read_bytes() for path in found if path.parts[0][0] != "."}


@contextmanager
def killed_watcher(log):
    command = [sys.executable, "-m", "fusekit", "watch", "tether", "-o", "out", *QUICK]
    command += ["--wait", str(WAIT), "--workers", "1"]
    with (
        log.open("a") as file,
        subprocess.Popen(command, stderr=file, start_new_session=True) as watcher,
    ):
        try:
            yield
        finally:
            os.killpg(watcher.pid, signal.SIGKILL)


@pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")
def test_a_slow_copy_and_a_kill_give_each_result_once(card, cli, in_process):
    assert cli("batch", "CARD", "-o", "twin", *QUICK).exit_code == 0
    log, (midway, *rest) = Path("log.txt"), card[1].items()
    with killed_watcher(log):
        until(Path("out").exists)
        copy(card[0] | dict([midway]), 0.05)
        until(lambda: results("out"))
        copy(dict(rest), 0.05)
    [first] = (Path("out", name) for name in results("out"))
    written = first.stat().st_mtime_ns
    with killed_watcher(log):
        copy(card[2], 0.05)
        until(lambda: len(results("out")) == len(card))
    assert results("out") == results("twin")
    assert first.stat().st_mtime_ns == written


@pytest.fixture
def after(card, in_process):
    """Lets a watcher look each second for so long, and gives what came of the stacks."""
    settings, clock = Settings(Recipe.load("mfcrf").unaligned()), itertools.count()
    watcher = Watcher(Path("tether"), Path("out"), settings, Search())

    def looking(seconds):
        steps = (watcher.step(now) for now in itertools.islice(clock, seconds))
        return [outcome.status for step in steps for outcome in step]

    return looking


def test_a_file_that_still_grows_holds_its_stack_back(card, after):
    *whole, (last, content) = card[0].items()
    copy(dict(whole))
    for share in range(1, 30):
        last.write_bytes(content[: len(content) * share // 30])
        assert after(1) == []
    last.write_bytes(content)
    assert after(200) == ["fused"]


def test_a_bad_frame_fails_its_stack_until_it_is_replaced(card, after):
    _, (bad, content), _ = card[0].items()
    copy(card[0] | {bad: content[:900]} | card[1])
    assert after(30) == ["failed", "fused"]
    bad.write_bytes(content)
    assert after(200) == ["fused"]
    assert len(results("out")) == 2
