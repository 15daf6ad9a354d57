"""The manual's screenshot of the napari plugin. It needs a screen, or `xvfb-run`."""

import time

import napari
import numpy as np
from PIL import Image
from qtpy.QtWidgets import QApplication

from benchmarks.guide_pictures import save
from fusekit.synthetic import sections


def main() -> None:
    viewer = napari.Viewer()
    viewer.window.resize(1200, 800)
    volume = np.array(sections(14, (240, 320), cells=25, seed=3).frames)
    viewer.add_image(volume, name="cells", scale=(2, 0.3, 0.3), units="um", colormap="green")
    _, panel = viewer.window.add_plugin_dock_widget("fusekit-napari")
    panel.button.click()
    while panel.button.text() != "Fuse":
        QApplication.processEvents()
        time.sleep(0.01)
    save(Image.fromarray(viewer.screenshot(canvas_only=False, flash=False)), "napari.jpg")
    viewer.close()


if __name__ == "__main__":
    main()
