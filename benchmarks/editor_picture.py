"""The README's picture: the editor on the sample, in the Chromium that the tests use."""

import io
import tempfile
import threading
from pathlib import Path

from PIL import Image

from fusekit import Recipe
from fusekit.editor.server import Server
from fusekit.editor.shelf import Shelf

SAMPLE_SIZE = (480, 360)


def main() -> None:
    from tests.editor.browser import Browser

    browser = Browser(1280, 680, ratio=1.5)
    with tempfile.TemporaryDirectory() as folder:
        shelf = Shelf(None, (), Path(folder)).found()
        server = Server(shelf, Recipe.load("stack"), port=0)
        threading.Thread(target=server.run, daemon=True).start()
        try:
            browser.open(server.address)
            browser.settle()
            browser.press("]")
            browser.press("]")
            browser.mouse("mouseMoved", browser.place((150, 250), SAMPLE_SIZE))
            browser.settle()
            shot = Image.open(io.BytesIO(browser.driver.get_screenshot_as_png()))
        finally:
            browser.driver.quit()
            server.stop()
    shot.convert("RGB").save(Path(__file__).parents[1] / "docs/images/editor.jpg", quality=85)


if __name__ == "__main__":
    main()
