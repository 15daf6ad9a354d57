"""The files that the manual's commands take for granted, made small, under the manual's names."""

from functools import cache
from pathlib import Path

import numpy as np
import tifffile
from PIL import Image

from benchmarks.microscopy import write_named
from benchmarks.photo_pictures import write_mosaic
from fusekit import Editor
from fusekit.sample import sample_paths
from fusekit.synthetic import render, scene, sections

SIZE = (160, 120)


@cache
def sample():
    return [Image.open(path).resize(SIZE, Image.Resampling.LANCZOS) for path in sample_paths()]


def photos(folder):
    folder.mkdir(parents=True)
    for number, frame in enumerate(sample()):
        frame.save(folder / f"IMG_041{number}.JPG", quality=95)


def raw_photos(folder):
    folder.mkdir(parents=True)
    for number, frame in enumerate(sample()):
        write_mosaic(folder / f"IMG_041{number}.dng", np.asarray(frame))


def cases(folder, count=5):
    for seed in range(count):
        (case := folder / f"scene{seed}").mkdir(parents=True)
        made = render(scene("cards", seed, (48, 64)), 3, blur=3)
        for number, frame in enumerate(made.frames):
            Image.fromarray(frame).save(case / f"frame-{number}.png")
        Image.fromarray(made.truth).save(case / "truth.png")


def mask(row):
    def make(path):
        path.parent.mkdir(exist_ok=True)
        Image.fromarray(np.uint8(np.indices(SIZE[::-1])[0] // 20 == row)).save(path)

    return make


def cells(path):
    volume = np.squeeze(sections(6, (64, 80), cells=4).frames)
    metadata = {"axes": "TCZYX", "Channel": {"Name": ["DAPI", "GFP"]}}
    tifffile.imwrite(path, np.array([[volume, volume[::-1]]] * 2), metadata=metadata)


def plate(folder, name=None):
    folder.mkdir()
    wells = [np.array([sections(6, (64, 80), cells=4, seed=seed).frames] * 2) for seed in (0, 1)]
    if name is None:
        return write_named(folder, wells)
    for well, channel, z in np.ndindex(2, 2, 6):
        tifffile.imwrite(folder / name.format(well, channel, z), wells[well][channel, z])


INPUTS = {
    "plate": plate,
    "export": lambda folder: plate(folder, "B{}-dye{}-{}.tif"),
    "photos": photos,
    "photos/fusekit-edits.json": lambda path: Editor(path.parent).save(path),
    "tether": photos,
    "shoot": lambda folder: photos(folder / "day1/fly"),
    "media/card": lambda folder: photos(folder / "DCIM/100CANON"),
    "shots": raw_photos,
    "card": lambda folder: raw_photos(folder / "DCIM/100CANON"),
    "stacks": lambda folder: cases(folder, 2),
    "cases": cases,
    "antenna.png": mask(0),
    "eye.png": mask(1),
    "edited.png": mask(2),
    "labels": lambda folder: mask(1)(folder / "one.png"),
    "wall.jpg": lambda path: Image.new("RGB", SIZE, "gray").save(path),
    "cells.ome.tif": cells,
}


def provide(words):
    """Make each input that the words of a command name, unless it is there."""
    for word in words:
        path = Path(word.rpartition("=")[2])
        if path.as_posix() in INPUTS and not path.exists():
            INPUTS[path.as_posix()](path)
