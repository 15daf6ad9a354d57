"""The manual's pictures of the page, in the Chromium that the tests use."""

import io
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from PIL import Image

from fusekit import Recipe
from fusekit.editor.server import Server
from fusekit.editor.shelf import Shelf
from fusekit.sample import sample_paths
from fusekit.synthetic import render, scene

SAMPLE_SIZE = (480, 360)


@contextmanager
def photographed(shelf: Shelf, name: str, height: int) -> Iterator[Any]:
    from tests.editor.browser import Browser

    browser = Browser(1280, height, ratio=1.5)
    server = Server(shelf.found(), Recipe.load("stack"), port=0)
    (serving := threading.Thread(target=server.run)).start()
    try:
        browser.open(server.address)
        yield browser
        shot = Image.open(io.BytesIO(browser.driver.get_screenshot_as_png()))
    finally:
        browser.driver.quit()
        server.stop()
        serving.join()
    shot.convert("RGB").save(Path(__file__).parents[1] / "docs/images" / name, quality=85)


def write_card(roll: Path) -> None:
    """The sample, three rendered stacks and a single shot."""
    shots = [Image.open(path) for path in sample_paths()]
    for name, count in (("specimen", 9), ("cards", 6), ("beads", 7), ("slope", 2)):
        shots += map(Image.fromarray, render(scene(name, 1, SAMPLE_SIZE[::-1]), count).frames)
    roll.mkdir(parents=True)
    for number, shot in enumerate(shots[:-1], 1):
        shot.save(roll / f"IMG_{number:04}.JPG", quality=95)


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with photographed(Shelf(None, (), folder), "editor.jpg", 680) as browser:
            browser.settle()
            browser.press("]")
            browser.press("]")
            browser.mouse("mouseMoved", browser.place((150, 250), SAMPLE_SIZE))
            browser.settle()
        write_card(roll := folder / "CARD/DCIM/100CANON")
        with photographed(Shelf(roll, (), folder / "out"), "stacks.jpg", 440) as browser:
            browser.wait_for("#fuse-all", "Fuse")
            browser.find("#fuse-all").click()
            browser.wait_for("#batch-go", "Fuse")
            browser.find("#batch-go").click()
            browser.wait_for("#stacks", "Fused")


if __name__ == "__main__":
    main()
