"""Nikon's ND2, through nd2."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from nd2 import ND2File

from fusekit.arrays import Image
from fusekit.io.scenes import Scenes
from fusekit.io.stored import StoredFrame
from fusekit.io.units import SECONDS
from fusekit.io.volumes import (
    OpenFile,
    calibration,
    complete_times,
    frames_of,
    places,
    reading_index,
)

# The axes within one of the file's frames. The others are loops of the acquisition.
_IN_FRAME = ("C", "Y", "X", "S")


def open_nd2(path: Path) -> Scenes:
    source = OpenFile(ND2File, path)
    with reading_index(path):
        sizes, loops = source.use(lambda file: (file.sizes, file.experiment))
    points = [p.name for loop in loops if loop.type == "XYPosLoop" for p in loop.parameters.points]
    apart = {axis: size for axis, size in sizes.items() if axis not in ("T", "Z", *_IN_FRAME)}
    openers = []
    for name, place in places(apart, {"P": "position", "U": "step"}):
        given = points[place["P"]] if place.keys() == {"P"} and place["P"] < len(points) else None
        openers.append((given or name, partial(source.use, _frames, source, place)))
    return Scenes(openers, "stage positions")


def _frames(file: Any, source: OpenFile, place: dict[str, int]) -> list[StoredFrame]:
    numbers, attributes = _frame_numbers(file.sizes, place), file.attributes
    # The library would give black planes for those that were never taken.
    times = complete_times(source.path, list((numbers < attributes.sequenceCount).all(axis=1)))
    channels = file.metadata.channels or []
    width, height, step = file.voxel_size()
    across, _, down = channels[0].volume.axesCalibrated if channels else (False,) * 3
    loops = {loop.type: loop.parameters for loop in file.experiment}
    if "ZStackLoop" in loops and not loops["ZStackLoop"].bottomToTop:
        step = -step
    found = replace(
        calibration(width * across, height, step * down, numbers.shape[1]),
        channels=tuple(each.channel.name for each in channels),
        colours=tuple("{:02X}{:02X}{:02X}".format(*each.channel.color[:3]) for each in channels),
        interval=_interval(loops),
    )
    sides = attributes.heightPx, attributes.widthPx
    shape = times, numbers.shape[1], *sides, attributes.componentCount
    read = partial(source.use, _read, numbers)
    return frames_of(source.path, shape, file.dtype, read, found, file.is_rgb and shape[-1] == 3)


def _interval(loops: dict[str, Any]) -> float | None:
    """As measured, or else as set. Of a time-lapse in phases, that of the first."""
    phases = loops["NETimeLoop"].periods if "NETimeLoop" in loops else [loops.get("TimeLoop")]
    if not (phases and phases[0]):
        return None
    return float(phases[0].periodDiff.avg or phases[0].periodMs) * SECONDS["ms"] or None


def _frame_numbers(sizes: dict[str, int], place: dict[str, int]) -> Image:
    """Of this place's frames, by time point and Z."""
    loops = {"T": 1, "Z": 1} | {axis: n for axis, n in sizes.items() if axis not in _IN_FRAME}
    # The loops run in the order of `sizes`.
    axes = [*(axis for axis in "TZ" if axis not in sizes), *(a for a in sizes if a in loops)]
    at = place | {"T": np.arange(loops["T"])[:, None], "Z": np.arange(loops["Z"])}
    return np.ravel_multi_index([at[axis] for axis in axes], [loops[axis] for axis in axes])


def _read(file: Any, numbers: Image, time: int, z: int) -> Image:
    sides = file.attributes.heightPx, file.attributes.widthPx
    planes = file.read_frame(numbers[time, z]).reshape(-1, *sides, file.sizes.get("S", 1))
    # A colour camera's samples are blue, green and red. The copy must outlast the open file.
    return np.array(np.moveaxis(planes[..., ::-1], 0, 2), order="C").reshape(*sides, -1)
