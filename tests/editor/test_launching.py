"""Starting without a terminal, and ending without one."""

import configparser
import shlex
import shutil
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest
from PIL import Image

from fusekit import Recipe
from fusekit.editor import presence
from fusekit.editor.server import Server
from fusekit.editor.shelf import Shelf
from tests.editor.conftest import Client

linux = pytest.mark.skipif(sys.platform != "linux", reason="it reads a desktop entry")


@pytest.fixture
def addresses(home, monkeypatch):
    """Stands in for the browser, and gives the next address that it was to open."""
    (script := home / "browser").write_text('#!/bin/sh\necho "$1" >~/part && mv ~/part ~/address')
    script.chmod(0o755)
    monkeypatch.setenv("BROWSER", str(script))

    def opened():
        deadline = time.monotonic() + 120
        while not (home / "address").exists() and time.monotonic() < deadline:
            time.sleep(0.05)
        return (home / "address").read_text().strip()

    return opened


@linux
def test_the_shortcut_opens_the_start_page(cli, home, addresses, monkeypatch):
    # Where a user may well install it. A folder of the package's name must not hide the package.
    (home / "my python").symlink_to(sys.prefix)
    (home / "fusekit").mkdir()
    (home / "fusekit/__init__.py").touch()
    python = home / "my python" / Path(sys.executable).relative_to(sys.prefix)
    monkeypatch.setattr(sys, "executable", str(python))
    assert cli("shortcut").exit_code == 0
    in_menu = home / ".local/share/applications/fusekit.desktop"
    assert in_menu.read_text() == (home / "Desktop/fusekit.desktop").read_text()
    (file := configparser.ConfigParser()).read(in_menu)
    entry = file["Desktop Entry"]
    with Image.open(entry["Icon"]) as icon:
        assert (icon.size, entry["Terminal"]) == ((512, 512), "false")
    with subprocess.Popen(shlex.split(entry["Exec"]), cwd=entry["Path"]) as server:
        try:
            shelf = Client(addresses()).send("api/shelf")[1]
        finally:
            server.terminate()
    assert (shelf["chooses"], shelf["stacks"]) == (True, [])


@linux
def test_a_catalogue_is_shown_why_its_frames_do_not_open(photos, addresses):
    Path("photos/1.png").write_text("no picture")
    command = [sys.executable, "-m", "fusekit.cli.launcher", "photos/0.png", "photos/1.png"]
    assert subprocess.run(command).returncode == 1
    assert "1.png" in Path(addresses().removeprefix("file://")).read_text()


def test_named_frames_are_one_stack_whose_exports_are_printed(photos):
    shutil.copy("photos/0.png", "photos/other.png")
    options = "-o", "out", "--no-browser", "--port", "0", "--print-exports"
    command = [sys.executable, "-m", "fusekit", "edit", "photos/1.png", "photos/2.png", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            client = Client(server.stdout.readline().strip())
            assert [frame["name"] for frame in client.opened()["frames"]] == ["1.png", "2.png"]
            client.send("api/stacks/0/export", {"name": "a b.tif", "kinds": ["labels"]})
        finally:
            server.terminate()
        assert server.stdout.read() == "a b.tif\n"


def test_the_server_ends_with_its_last_tab(tmp_path, monkeypatch):
    monkeypatch.setattr(presence, "LEAVING_SECONDS", 0)
    monkeypatch.setattr("fusekit.editor.server.LOOKING_SECONDS", 0.01)
    server = Server(Shelf(None, (), tmp_path), Recipe.load("stack"), 0)
    (thread := threading.Thread(target=server.run, args=[True], daemon=True)).start()
    for key, is_open in [("a", True), ("b", True), ("a", False), ("b", False)]:
        thread.join(0.3)
        assert thread.is_alive()
        Client(server.address).send("api/tabs", {"key": key, "open": is_open})
    thread.join(60)
    assert not thread.is_alive()
