"""A real Chromium, used as a person would use it."""

import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.editor.conftest import SHAPE

Keys = pytest.importorskip("selenium.webdriver", reason="selenium is not installed").Keys
from selenium import webdriver  # noqa: E402
from selenium.common import StaleElementReferenceException  # noqa: E402
from selenium.webdriver import ActionChains  # noqa: E402
from selenium.webdriver.common.by import By  # noqa: E402
from selenium.webdriver.support.wait import WebDriverWait  # noqa: E402

BROWSER = next(filter(None, map(shutil.which, ["chromium", "chromium-browser"])), None)
DRIVER = shutil.which("chromedriver")
FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
--disable-component-update --disable-sync --force-color-profile=srgb"""
# The share of a pane that the whole picture fills.
FILL = 0.97
# The first fusion may have to compile.
PATIENCE_SECONDS = 120
SIZE = SHAPE[::-1]
EDITS = Path("photos/fusekit-edits.json")


def paint(browser, *points, pane="#result", **details):
    browser.drag([browser.place(point, SIZE, pane) for point in points], **details)


def strokes():
    return json.loads(EDITS.read_text())["strokes"]


@contextmanager
def killed_after(*paths):
    """The address of a `fusekit edit` in a process of its own."""
    command = [sys.executable, "-m", "fusekit", "edit", *paths, "--no-browser", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as server:
        try:
            yield server.stdout.readline().decode().strip()
        finally:
            server.kill()


class Browser:
    def __init__(self, width=1366, height=700, ratio=1):
        options = webdriver.ChromeOptions()
        options.binary_location = BROWSER
        options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
        as_root = hasattr(os, "geteuid") and os.geteuid() == 0
        for flag in FLAGS.split() + ["--no-sandbox"] * as_root:
            options.add_argument(flag)
        self.driver = webdriver.Chrome(options, webdriver.ChromeService(DRIVER))
        self.window = {"width": width, "height": height, "deviceScaleFactor": ratio}

    def open(self, address):
        metrics = self.window | {"mobile": False}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
        self.driver.get(address)

    def find(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def texts(self, selector):
        return [each.text for each in self.driver.find_elements(By.CSS_SELECTOR, selector)]

    def wait(self, condition):
        waiting = WebDriverWait(
            self.driver, PATIENCE_SECONDS, 0.1, [StaleElementReferenceException]
        )
        waiting.until(lambda _: condition())

    def wait_for(self, selector, text):
        self.wait(lambda: any(text in each for each in self.texts(selector)))

    def settle(self):
        """Wait until the stack is fused, every change is saved, and every tile is drawn."""
        idle = 'body.ready #desk[aria-busy="false"]'
        failed = "#curtain:not([hidden]) #reopen:not([hidden]), #toast:not([hidden]) .warning"
        self.wait(lambda: self.driver.find_elements(By.CSS_SELECTOR, f"{idle}, {failed}"))
        assert not self.texts(failed), self.texts("#curtain-text, #toast-text")

    def press(self, *keys):
        """The last key, while the others are held."""
        actions = ActionChains(self.driver, 0)
        for key in keys[:-1]:
            actions.key_down(key)
        actions.send_keys(keys[-1])
        for key in keys[:-1]:
            actions.key_up(key)
        actions.perform()

    def place(self, point, size, pane="#result"):
        """Where in the window a pixel lies, while the whole picture of this size is shown."""
        box = self.find(pane).rect
        zoom = min(FILL * box["width"] / size[0], FILL * box["height"] / size[1], 4)
        x, y = ((value + 0.5 - side / 2) * zoom for value, side in zip(point, size, strict=True))
        return box["x"] + box["width"] / 2 + x, box["y"] + box["height"] / 2 + y

    def mouse(self, kind, place, **details):
        event = {"type": kind, "x": place[0], "y": place[1], **details}
        self.driver.execute_cdp_cmd("Input.dispatchMouseEvent", event)

    def drag(self, places, button="left", release=True, **details):
        self.mouse("mouseMoved", places[0], **details)
        self.mouse("mousePressed", places[0], button=button, clickCount=1, **details)
        for place in places[1:]:
            self.mouse("mouseMoved", place, button=button, **details)
        if release:
            self.mouse("mouseReleased", places[-1], button=button, clickCount=1, **details)

    def double_click(self, selector, pause):
        box = self.find(selector).rect
        place = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
        self.mouse("mouseMoved", place)
        for count in (1, 2):
            for kind in ("mousePressed", "mouseReleased"):
                self.mouse(kind, place, button="left", clickCount=count)
            time.sleep(pause)

    def colour_at(self, place, pane="#result"):
        script = """const [canvas, x, y] = arguments, box = canvas.getBoundingClientRect();
            const pixel = canvas.getContext("2d").getImageData(x - box.left, y - box.top, 1, 1);
            return [...pixel.data.slice(0, 3)]"""
        return self.driver.execute_script(script, self.find(pane), *place)
