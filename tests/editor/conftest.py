import http.client
import json
import os
import threading
import time
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from PIL import Image

from fusekit import Recipe
from fusekit.editor.server import Server
from fusekit.editor.shelf import Shelf

SHAPE = (120, 200)


@pytest.fixture(scope="session")
def frames(striped):
    return striped(4, SHAPE)[0]


@pytest.fixture
def photos(frames, cli):
    Path("photos").mkdir()
    for number, frame in enumerate(frames):
        Image.fromarray(frame).save(f"photos/{number}.png")
    return "photos"


@pytest.fixture
def home(tmp_path, monkeypatch):
    """The test's folder is the user's home."""
    for name in [*(name for name in os.environ if name.startswith("XDG_")), "SUDO_USER"]:
        monkeypatch.delenv(name, raising=False)
    # Compiled kernels stay where they are.
    monkeypatch.setenv("XDG_CACHE_HOME", str(Path.home() / ".cache"))
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    return tmp_path


@pytest.fixture(scope="module")
def chromium():
    from tests.editor.browser import BROWSER, DRIVER, Browser

    if not (BROWSER and DRIVER) and not os.environ.get("FUSEKIT_REQUIRE_BROWSER"):
        pytest.skip("chromium and chromedriver are not both on the PATH")
    browser = Browser(1100, 520)
    yield browser
    browser.driver.quit()


@pytest.fixture
def browser(chromium):
    yield chromium
    for tab in chromium.driver.window_handles[1:]:
        chromium.driver.switch_to.window(tab)
        chromium.driver.close()
    chromium.driver.switch_to.window(chromium.driver.window_handles[0])
    chromium.open("about:blank")
    faults = [line for line in chromium.driver.get_log("browser") if line["source"] != "network"]
    assert not [line for line in faults if line["level"] == "SEVERE"]


class Client:
    def __init__(self, address):
        self.address, self.parts = address, urlsplit(address)

    def send(self, path, body=None, headers=None):
        """The status and the body. A path that starts with a slash lacks the token."""
        connection = http.client.HTTPConnection(self.parts.netloc)
        target = path if path.startswith("/") else self.parts.path + path
        data = json.dumps(body) if isinstance(body, dict) else body
        connection.request("GET" if body is None else "POST", target, data, headers or {})
        with connection.getresponse() as response:
            status, content = response.status, response.read()
        connection.close()
        is_json = response.headers["Content-Type"] == "application/json"
        return status, json.loads(content) if is_json else content

    def stacks(self):
        return self.send("api/shelf/read", {})[1]["stacks"]

    def order(self, action, **body):
        """The shelf, once the job that this begins has ended."""
        body |= {} if action == "choose" else {"edition": self.send("api/shelf")[1]["edition"]}
        status, answer = self.send(f"api/shelf/{action}", body)
        assert status == 200, answer
        while ((shelf := self.send("api/shelf")[1])["job"] or {}).get("status") == "running":
            time.sleep(0.05)
        return shelf

    def opened(self, stack=0):
        state = self.send(f"api/stacks/{stack}/open", {})[1]
        while state["status"] == "fusing":
            time.sleep(0.05)
            state = self.send(f"api/stacks/{stack}")[1]
        return state


@pytest.fixture
def serve(cli):
    """Starts a server on a folder, with `out` for its exports, and gives a client of it.

    Without a folder, the page chooses both.
    """
    running = []

    def start(path=None, port=0, output="out"):
        shelf = Shelf(path and Path(path).absolute(), (), Path(output).absolute())
        if path:
            shelf.make_output()
        shelf = shelf.found() if path else replace(shelf, output_named=False)
        server = Server(shelf, Recipe.load("stack"), port)
        running.append((server, threading.Thread(target=server.run)))
        running[-1][1].start()
        return Client(server.address)

    yield start
    for server, thread in running:
        server.stop()
        thread.join()
