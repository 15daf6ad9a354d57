import http.client
import json
import os
import threading
import time
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from PIL import Image

from fusekit import Recipe
from fusekit.editor.server import Server
from fusekit.editor.shelf import Shelf, find_stacks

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

    def opened(self, stack=0):
        state = self.send(f"api/stacks/{stack}/open", {})[1]
        while state["status"] == "fusing":
            time.sleep(0.05)
            state = self.send(f"api/stacks/{stack}")[1]
        return state


@pytest.fixture
def serve(cli):
    """Starts a server on a folder, with `out` for its exports, and gives a client of it."""
    running = []

    def start(path, port=0, output="out"):
        Path(output).mkdir(exist_ok=True)
        path, output = Path(path).absolute(), Path(output).absolute()
        server = Server(Shelf(path, find_stacks(path, output), output), Recipe.load("stack"), port)
        running.append((server, threading.Thread(target=server.run)))
        running[-1][1].start()
        return Client(server.address)

    yield start
    for server, thread in running:
        server.stop()
        thread.join()
