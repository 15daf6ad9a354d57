"""Leica's LIF, through liffile."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from liffile import LifFile

from fusekit.arrays import Image
from fusekit.io.scenes import Scenes
from fusekit.io.stored import StoredFrame
from fusekit.io.units import MICROMETRES, SECONDS
from fusekit.io.volumes import OpenFile, calibration, frames_of, places, reading_index

# Detectors, and the steps of a scan of emission or excitation wavelengths.
_CHANNELS = ("C", "λ", "Λ")
# Leica's numbers for the axes.
_X, _Y, _Z, _T = "1234"
_COLOURS = {
    **{"Red": "FF0000", "Green": "00FF00", "Blue": "0000FF", "Gray": "FFFFFF"},
    **{"Cyan": "00FFFF", "Magenta": "FF00FF", "Yellow": "FFFF00"},
}


def open_lif(path: Path) -> Scenes:
    source = OpenFile(LifFile, path)
    with reading_index(path):
        images = source.use(
            lambda file: [each for each in enumerate(file.images) if not each[1].is_flim]
        )
        blocks = [image.memory_block for _, image in images]
        if any(block.offset + block.size > path.stat().st_size for block in blocks):
            raise EOFError
    openers = []
    for number, image in images:
        apart = {a: n for a, n in image.sizes.items() if not a.startswith((*"TZYXS", *_CHANNELS))}
        for name, place in places(apart, {"M": "tile", "A": "angle", "L": "loop"}):
            opener = partial(source.use, _frames, source, number, place)
            openers.append((f"{image.path} {name}".strip(), opener))
    return Scenes(openers)


def _frames(file: Any, source: OpenFile, number: int, place: dict[str, int]) -> list[StoredFrame]:
    image = file.images[number]
    sizes = image.sizes
    if [axis for axis in sizes if axis != "S"][-2:] != ["Y", "X"]:
        raise ValueError("this scan is not made of XY planes.")
    description = image.xml_element.find("Data/Image/ImageDescription")

    def step(axis: str, units: dict[str, float]) -> float | None:
        if (found := description.find(f"Dimensions/*[@DimID='{axis}']")) is None:
            return None
        steps = int(found.get("NumberOfElements")) - 1
        length = float(found.get("Length", 0)) * units.get(found.get("Unit"), 0)
        return length / steps if steps and length else None

    width, height, z_step = (step(axis, MICROMETRES) for axis in (_X, _Y, _Z))
    found = calibration(width, height, z_step, sizes.get("Z", 1))
    planes = [at for _, at in places({a: n for a, n in sizes.items() if a[0] in _CHANNELS}, {})]
    count = len(planes) * sizes.get("S", 1)
    if len(channels := description.findall("Channels/ChannelDescription")) == count:
        dyes = (each.findtext("ChannelProperty[Key='DyeName']/Value", "") for each in channels)
        colours = tuple(_COLOURS.get(each.get("LUTName"), "") for each in channels)
        names = tuple(dye.removeprefix("Leica/") for dye in dyes)
        found = replace(found, channels=names, colours=colours)
    found = replace(found, interval=step(_T, SECONDS))
    shape = sizes.get("T", 1), sizes.get("Z", 1), sizes["Y"], sizes["X"], count
    read = partial(source.use, _read, number, [place | each for each in planes])
    return frames_of(source.path, shape, image.dtype, read, found, sizes.get("S") == count == 3)


def _read(file: Any, number: int, planes: list[dict[str, int]], time: int, z: int) -> Image:
    image = file.images[number]
    at = {axis: index for axis, index in (("T", time), ("Z", z)) if axis in image.sizes}
    return np.dstack([image.frame(**at, **each) for each in planes])
