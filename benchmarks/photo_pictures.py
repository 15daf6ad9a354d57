"""The pictures of docs/photography/photo-editors.md, made from the sample by `fusekit run`."""

import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path

import cv2
import numpy as np
import PIL.Image
import rawpy
import tifffile

from fusekit import open_stack
from fusekit.arrays import Image
from fusekit.imaging.resampling import enlarge
from fusekit.imaging.values import cast
from fusekit.io.profiles import srgb_curve
from fusekit.io.reading import read_image
from fusekit.io.sensor import SRGB_FROM_XYZ
from fusekit.sample import sample_paths

# The simulated sensor's red, green and blue for white, and the white's share of its range.
NEUTRAL, EXPOSURE = np.array([0.5, 1, 0.7]), 0.9
# How much the curve before the histograms raises the contrast.
CONTRAST = 3


def write_panels(name: str, images: Mapping[str, Image]) -> None:
    """The images side by side, each under its title, in docs/images."""
    panels = []
    for title, image in images.items():
        panel = np.pad(image, [(30, 0), (3, 3), (0, 0)], constant_values=255)
        font = cv2.FONT_HERSHEY_SIMPLEX
        panels.append(cv2.putText(panel, title, (4, 21), font, 0.6, (0, 0, 0), 1, cv2.LINE_AA))
    path = Path(__file__).parents[1] / "docs/images" / name
    PIL.Image.fromarray(np.hstack(panels)).save(path, quality=85)


def run(*words: object) -> None:
    subprocess.run([sys.executable, "-m", "fusekit", "run", *map(str, words)], check=True)


def bits(folder: Path) -> None:
    run("--sample", "-o", folder / "fused.tif", "--bits", 16)
    wide = read_image(folder / "fused.tif")[..., 1] / 257

    def histogram(values: Image) -> Image:
        curved = np.rint(CONTRAST * (values - np.median(values.round())) + 128)
        counts = np.histogram(curved, np.arange(257) - 0.5)[0]
        bars = np.linspace(counts.max(), 0, 100)[:, None] < counts
        return enlarge(np.dstack([np.where(bars, 60, 235).astype(np.uint8)] * 3), 2, (200, 512))

    write_panels("bits.png", {"8 bits": histogram(wide.round()), "--bits 16": histogram(wide)})


def write_mosaic(path: Path, image: Image) -> None:
    y, x = np.indices(image.shape[:2])
    light = srgb_curve(image / 255) * NEUTRAL * EXPOSURE
    mosaic = np.take_along_axis(light, (y % 2 + x % 2)[..., None], 2)[..., 0]

    def fractions(values: Image) -> list[int]:
        return [part for value in values.flat for part in (round(value * 10_000), 10_000)]

    tags = [
        ("CFARepeatPatternDim", "H", 2, (2, 2)),
        ("CFAPattern", "B", 4, (0, 1, 1, 2)),
        ("DNGVersion", "B", 4, (1, 4, 0, 0)),
        ("ColorMatrix1", "2i", 9, fractions(SRGB_FROM_XYZ * NEUTRAL[:, None])),
        ("AsShotNeutral", "2I", 3, fractions(NEUTRAL)),
    ]
    tifffile.imwrite(path, cast(mosaic * 65535, "u2"), photometric="cfa", extratags=tags)


def dng(folder: Path) -> None:
    frames = [folder / f"{path.stem}.dng" for path in sample_paths()]
    for path, image in zip(frames, open_stack(sample_paths()).images(), strict=True):
        write_mosaic(path, image)
    run(*frames, "-o", fused := folder / "stack.dng")

    def developed(path: Path, **options: object) -> Image:
        with rawpy.imread(str(path)) as raw:
            return np.asarray(raw.postprocess(no_auto_bright=True, gamma=(2.4, 12.92), **options))

    panels = {
        frames[0].name: developed(frames[0], use_camera_wb=True),
        fused.name: developed(fused, use_camera_wb=True),
        f"{fused.name}, with a cooler white balance": developed(fused, user_wb=[1.6, 1, 1.9, 1]),
    }
    write_panels("dng.jpg", panels)


def main() -> None:
    for draw in (bits, dng):
        with tempfile.TemporaryDirectory() as folder:
            draw(Path(folder))


if __name__ == "__main__":
    main()
