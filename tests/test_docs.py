"""Runs the docs' examples. The plugin tutorial has its own test."""

import doctest
import importlib
import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from fusekit import Editor, Recipe
from fusekit.sample import sample_paths

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def blocks(page, language):
    if page.name in ("plugins.md", "hooks.md"):
        return []
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def pages_with(language):
    return pytest.mark.parametrize(
        "page", [page for page in PAGES if blocks(page, language)], ids=lambda page: page.name
    )


@pages_with("python")
def test_python_examples(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec("\n".join(blocks(page, "python")), {"__name__": "__main__"})


@pages_with("toml")
def test_recipe_examples(page, tmp_path):
    for text in blocks(page, "toml"):
        (tmp_path / "example.toml").write_text(text, "utf-8")
        assert Recipe.load(tmp_path / "example.toml").activity


@pytest.mark.parametrize(
    "name", ["stacking.md", "depth.md", "editor.md", "recipes.md", "mf-crf.md"]
)
def test_commands(name, cli):
    """Commands run on the sample, under the file names that the page uses."""
    Path("photos").mkdir()
    for number, path in enumerate(sample_paths()):
        shutil.copy(path, f"photos/IMG_041{number}.JPG")
    for row, mask in enumerate(["antenna.png", "eye.png", "edited.png"]):
        Image.fromarray(np.uint8(np.indices((360, 480))[0] // 20 == row)).save(mask)
    (page,) = (ROOT / "docs").rglob(name)
    commands = [line for block in blocks(page, "sh") for line in block.splitlines()]
    if name == "editor.md":
        # The tests of the page run `fusekit edit`, which never ends by itself.
        commands = [command for command in commands if command.startswith("fusekit run")]
        Editor("photos").save("photos/fusekit-edits.json")
    assert commands
    for command in commands:
        result = cli(*shlex.split(command, comments=True)[1:], "--overwrite")
        assert result.exit_code == 0, result.stderr


@pytest.mark.parametrize(
    "module",
    [
        ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
        for path in sorted((ROOT / "fusekit").rglob("*.py"))
        if ">>> " in path.read_text("utf-8")
    ],
)
def test_docstring_examples(module, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    outcome = doctest.testmod(importlib.import_module(module))
    assert outcome.attempted
    assert not outcome.failed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            slugs = [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in headings]
            assert anchor in slugs, f"{path}#{anchor}"
