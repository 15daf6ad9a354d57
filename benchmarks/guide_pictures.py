"""The pictures of the guides' first pages, from the sample."""

import io
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import Normalize
from PIL import Image

from benchmarks.photo_pictures import run, write_panels
from fusekit import fuse
from fusekit.io.reading import read_image
from fusekit.sample import sample_paths
from fusekit.synthetic import sections

IMAGES = Path(__file__).parents[1] / "docs" / "images"
# In pixels: a little more than the manual's column.
WIDTH = 1000


def save(picture: Image.Image, name: str) -> None:
    picture.thumbnail((WIDTH, WIDTH * 9 // 10), Image.Resampling.LANCZOS)
    picture.convert("RGB").save(IMAGES / name, quality=75)


def sample(folder: Path) -> None:
    run("--sample", "-o", folder / "fused.png", "--stages", folder / "stages.png")
    first, *_, last = sample_paths()
    files = {"The first frame": first, "The last frame": last, "Fused": folder / "fused.png"}
    write_panels("sample.jpg", {title: read_image(path) for title, path in files.items()})
    save(Image.open(folder / "stages.png"), "stages.jpg")


def steps() -> None:
    first, *_, last = paths = sample_paths()
    chosen = {"From the first and the last frame": [first, last], "From all four": paths}
    write_panels("steps.jpg", {title: fuse(frames).image for title, frames in chosen.items()})


def cells() -> None:
    volume = np.array(sections(14, (240, 320), cells=25, seed=3).frames)
    images = {
        "The middle section": volume[len(volume) // 2],
        "Maximum projection": volume.max(axis=0),
        "fusekit": fuse(volume, "sections").image,
    }
    shown = Normalize(volume.min(), volume.max())
    colours = colormaps["magma"]
    write_panels(
        "sections.jpg",
        {title: colours(shown(each) ** 0.6, bytes=True)[..., :3] for title, each in images.items()},
    )


def report(folder: Path) -> None:
    from tests.editor.browser import Browser

    page, recipes = folder / "sample.html", "stack,mfcrf,guided-filter,wavelet"
    command = ["-m", "fusekit", "bench", "--recipes", recipes, "--report", str(page)]
    subprocess.run([sys.executable, *command], check=True)
    driver = Browser().driver
    try:
        driver.set_window_size(1200, 1150)
        driver.get(page.as_uri())
        save(Image.open(io.BytesIO(driver.get_screenshot_as_png())), "report.jpg")
    finally:
        driver.quit()


def main() -> None:
    steps()
    cells()
    with tempfile.TemporaryDirectory() as folder:
        sample(Path(folder))
        report(Path(folder))


if __name__ == "__main__":
    main()
