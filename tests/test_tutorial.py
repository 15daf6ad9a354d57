"""Follows the plugin tutorial in an empty folder: writes its files, runs its commands and code."""

import os
import re
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path
from typing import NamedTuple

import pytest

from fusekit.io.reading import read_image

ROOT = Path(__file__).parents[1]
EXAMPLE = ROOT / "plugins/fusekit-example"


class Block(NamedTuple):
    # The file to write, if the line before the block names one.
    path: str
    language: str
    text: str


def blocks(page):
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    pattern = re.compile(r"^(?:`(\S+)`:\n\n)?```(\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)
    return [Block(*found) for found in pattern.findall(text)]


BLOCKS = blocks("research/plugins.md")


def install(folder, site):
    """What `pip install -e .` leaves, without a download or a change to this environment."""
    project = tomllib.loads((folder / "pyproject.toml").read_text())["project"]
    info = site / f"{project['name'].replace('-', '_')}-{project['version']}.dist-info"
    info.mkdir(exist_ok=True)
    (info / "METADATA").write_text(f"Name: {project['name']}\nVersion: {project['version']}\n")
    points = [f"{name} = {module}" for name, module in project["entry-points"]["fusekit"].items()]
    (info / "entry_points.txt").write_text("\n".join(["[fusekit]", *points]))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("tutorial")


@pytest.fixture(scope="module")
def printed(folder, tmp_path_factory):
    """What each command printed, by the command."""
    site, printed = tmp_path_factory.mktemp("site"), {}
    paths = os.pathsep.join(map(str, [site, folder, *sys.path]))
    options = {"cwd": folder, "env": os.environ | {"PYTHONPATH": paths, "COLUMNS": "200"}}

    def python(*args):
        done = subprocess.run([sys.executable, *args], capture_output=True, text=True, **options)
        assert done.returncode == 0, done.stdout + done.stderr
        assert "fusekit-example" not in done.stderr
        return done.stdout

    for path, language, text in BLOCKS:
        if path:
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_text(text)
        elif language == "python":
            printed["notebook"] = python("-c", text)
        else:
            for line in text.splitlines():
                if line == "pip install -e .":
                    install(folder, site)
                else:
                    printed[line] = python("-m", *shlex.split(line.removeprefix("python -m ")))
    return printed


def test_the_first_plugin_is_at_most_twenty_lines():
    module, project = (block.text.splitlines() for block in BLOCKS[:2])
    assert len(module) <= 20
    assert len([line for line in module + project if line]) <= 20


def test_the_example_package_holds_all_that_the_tutorial_writes():
    final = {block.path: block.text for block in BLOCKS if block.path}
    taught, shipped = (
        tomllib.loads(text)["project"]["entry-points"]["fusekit"]
        for text in (final.pop("pyproject.toml"), (EXAMPLE / "pyproject.toml").read_text())
    )
    assert taught.items() <= shipped.items()
    assert final == {path: (EXAMPLE / path).read_text() for path in final}


def test_each_step_shows_what_it_promises(printed, folder):
    listing, bench, _, _, _, methods, tests, notebook = printed.values()
    assert "tenengrad  (fusekit-example)" in listing
    assert re.search(r"^[12] +stack activity=tenengrad +\d", bench, re.MULTILINE)
    assert (read_image(folder / "first.png") == read_image(folder / "again.png")).all()
    assert re.search(r"^[12] +max-detail +\d", methods, re.MULTILINE)
    assert "6 passed" in tests
    assert re.search(r"^[12] +stack activity=gradient +\d", notebook, re.MULTILINE)
