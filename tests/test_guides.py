"""Follows each page of the manual in an empty folder, and runs its commands in their order.

A command's input comes from an earlier command, or from `guide_inputs.py`.
"""

import os
import re
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import time
import tomllib
from glob import glob
from importlib.util import find_spec
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import pytest
import typer

from fusekit.cli.commands import app
from tests.guide_inputs import provide

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
# The tutorial has its own test, and the other page only installs other stackers.
ELSEWHERE = {ROOT / "docs/research/plugins.md", ROOT / "docs/evaluation/benchmarks.md"}
# A line that names a file, if there is one; the block's language; and its text.
BLOCK = re.compile(r"^(?:`(\S+)`:\n\n)?```(\w+)\n(.*?)^```", re.M | re.S)
# Added to a command so that it ends sooner, or listens only on this machine.
ADDED = {
    "bench": ["--repeats", "1"],
    "fit": ["--trials", "2"],
    "watch": ["--wait", "0.2"],
    "scheduler": ["--dashboard-address", "127.0.0.1:0"],
    "worker": ["--host", "127.0.0.1", "--no-nanny", "--dashboard-address", "127.0.0.1:0"],
}
# In seconds. It allows for compiling on a busy machine.
PATIENCE = 180


def commands(text):
    for line in text.replace("\\\n", " ").splitlines():
        for command in line.split("&&"):
            if words := shlex.split(command, comments=True):
                yield words


def wait_until(condition, process):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert process.poll() is None, process.stdout.read()
        assert time.monotonic() < deadline
        time.sleep(0.1)


class Reader:
    """Types commands. Each method is a program, or a command of fusekit that needs a process."""

    def __init__(self, cli, home):
        self.cli, self.home, self.running = cli, home, []
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = str(free.getsockname()[1])

    def type(self, words):
        words = [word.replace("HOST", "127.0.0.1").replace("8786", self.port) for word in words]
        program, *words = (word.removeprefix("/") for word in words)
        provide(words)
        words = [each for word in words for each in sorted(glob(word)) or [word]]  # noqa: PTH207
        getattr(self, program)(*words, *ADDED.get(words[0], []))

    def start(self, *words):
        own = {name: value for name, value in os.environ.items() if not name.startswith("XDG_")}
        # `true` stands in for the browser.
        own |= {"HOME": str(self.home), "USERPROFILE": str(self.home), "BROWSER": "true"}
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        self.running.append(subprocess.Popen([sys.executable, "-m", *words], env=own, **pipes))
        return self.running[-1]

    def interrupt(self, process):
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.communicate(timeout=PATIENCE)[0]

    def fusekit(self, command, *words):
        if hasattr(self, command):
            return getattr(self, command)(*words)
        result = self.cli(command, *words)
        assert result.exit_code == 0, result.stderr
        assert "skipped:" not in result.stdout, result.stdout

    def edit(self, *words):
        process = self.start("fusekit", "edit", *words)
        address = process.stdout.readline().strip()
        assert address.startswith("http://127.0.0.1:"), address
        with build_opener(ProxyHandler({})).open(address, timeout=PATIENCE) as page:
            assert b"fusekit" in page.read()
        self.interrupt(process)

    def watch(self, *words):
        results = Path(words[words.index("-o") + 1])
        before = set(results.rglob("[!.]*.png"))
        process = self.start("fusekit", "watch", *words)
        wait_until(lambda: set(results.rglob("[!.]*.png")) - before, process)
        self.interrupt(process)

    def shortcut(self):
        (self.home / "Desktop").mkdir()
        said, _ = self.start("fusekit", "shortcut").communicate(timeout=PATIENCE)
        assert any((self.home / "Desktop").iterdir()), said

    def dask(self, *words):
        process = self.start("dask", *words)
        assert any(re.search("Scheduler at|Registered to", line) for line in process.stdout)

    def exiftool(self, *words):
        if not shutil.which("exiftool"):
            pytest.skip("needs exiftool")
        assert subprocess.run(["exiftool", *words], capture_output=True, check=True).stdout

    def pip(self, _install, *targets):
        """CI has done the installing. The packages and their extras must be there."""
        for target in targets:
            folder, _, extras = target.removesuffix("]").partition("[")
            project = tomllib.loads((ROOT / folder / "pyproject.toml").read_text())["project"]
            assert all(
                each in project["optional-dependencies"] for each in extras.split(",") if each
            )
            if folder != "." and not find_spec(project["name"].replace("-", "_")):
                pytest.skip(f"needs {project['name']}")

    def python(self, *words):
        """CI runs the README's own line for the tests. A script must print something."""
        if words[:2] != ("-m", "pytest"):
            assert subprocess.run([sys.executable, *words], capture_output=True, check=True).stdout


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if page not in ELSEWHERE and "```sh" in page.read_text("utf-8")],
    ids=lambda page: page.relative_to(ROOT).as_posix(),
)
def test_commands(page, cli, in_process, tmp_path_factory):
    reader = Reader(cli, tmp_path_factory.mktemp("home"))
    try:
        for name, language, text in BLOCK.findall(page.read_text("utf-8")):
            if name:
                Path(name).write_text(text, "utf-8")
            elif language == "sh":
                for words in commands(text):
                    reader.type(words)
    finally:
        for process in reversed(reader.running):
            process.kill()
            process.wait()
            process.stdout.close()


@pytest.mark.parametrize(
    ("name", "source"), [("photography/stacking", "photos"), ("microscopy/plate", "cells.ome.tif")]
)
def test_the_remedies(cli, name, source):
    page = (ROOT / f"docs/{name}.md").read_text("utf-8")
    remedies = re.findall(r"\| `(--[^`]+)`", page.partition("## When the result looks wrong")[2])
    assert len(remedies) > 5
    for remedy in remedies:
        provide(words := [source, *remedy.split()])
        result = cli("run", *words)
        assert result.exit_code == 0, result.stderr


def test_every_option_that_the_text_names_exists():
    group = typer.main.get_command(app)
    options = [
        each for name in group.list_commands(None) for each in group.get_command(None, name).params
    ]
    known = {name for each in options for name in (*each.opts, *each.secondary_opts)}
    # The last is Dask's.
    known |= {"--help", "--version", "--nthreads"}
    named = {
        (page.name, name)
        for page in PAGES
        for name in re.findall(r"`(--[a-z-]+)", page.read_text("utf-8"))
    }
    assert {(page, name) for page, name in named if name not in known} == set()
