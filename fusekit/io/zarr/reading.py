"""The images of a store: its one, those of a converted file, or the fields of a plate's wells."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import zarr

from fusekit.arrays import Image
from fusekit.io.scenes import Scenes
from fusekit.io.stored import DAMAGED, StoredFrame, decoding
from fusekit.io.units import MICROMETRES, SECONDS
from fusekit.io.volumes import calibration, frames_of, places

# The attribute in which a result has its signature and recipe.
OWN = "fusekit"
_BY_TYPE = {"time": "t", "channel": "c"}


def open_zarr(path: Path) -> Scenes:
    if not path.is_dir():
        raise ValueError("an OME-Zarr is a folder, and this is a file.")
    with decoding(path, DAMAGED):
        root = zarr.open_group(path, mode="r")
        found, kind = _images(root)
        openers = []
        for name, group in found:
            sizes = _Layout(group).sizes
            apart = {axis: size for axis, size in sizes.items() if axis not in tuple("tczyx")}
            for words, place in places(apart, {}):
                openers.append((f"{name} {words}".strip(), partial(_frames, path, group, place)))
    alone = kind != "scenes" and len(openers) == len(found)
    return Scenes(openers, kind, [path / group.path for _, group in found] if alone else ())


def recipe_of(path: Path) -> str:
    own: Any = zarr.open_group(path, mode="r").attrs.get(OWN, {})
    return str(own.get("recipe", ""))


def _ome(group: Any) -> Mapping[str, Any]:
    """From version 0.5 on, the attributes are gathered under one key."""
    attributes: Mapping[str, Any] = group.attrs.get("ome", group.attrs)
    return attributes


def _images(root: Any) -> tuple[list[tuple[str, Any]], str]:
    attributes = _ome(root)
    if "multiscales" in attributes:
        return [("", root)], "scenes"
    if "well" in attributes:
        fields = [image["path"] for image in attributes["well"]["images"]]
        return [(f"field {field}", root[field]) for field in fields], "fields"
    if "plate" in attributes:
        wells = [well["path"] for well in attributes["plate"]["wells"]]
        return [
            (f"{well.replace('/', '')} {name}", group)
            for well in wells
            for name, group in _images(root[well])[0]
        ], "fields of wells"
    # bioformats2raw numbers the images of a file.
    numbers = sorted(filter(str.isdecimal, root.group_keys()), key=int)
    groups = [root[number] for number in numbers]
    return [(_ome(group)["multiscales"][0].get("name", ""), group) for group in groups], "scenes"


class _Layout:
    """An image at its full size. Axes go by their letters, in the order of the array."""

    def __init__(self, group: Any) -> None:
        pyramid = _ome(group)["multiscales"][0]
        largest = pyramid["datasets"][0]
        self.array = group[largest["path"]]
        # Before version 0.4 axes were only names, and before 0.3 always these five.
        axes = [{"name": a} if isinstance(a, str) else a for a in pyramid.get("axes", "tczyx")]
        letters = [_BY_TYPE.get(axis.get("type", ""), axis["name"].lower()) for axis in axes]
        self.sizes = dict(zip(letters, self.array.shape, strict=True))
        scale = np.ones(len(axes))
        for owner in (largest, pyramid):
            for change in owner.get("coordinateTransformations") or ():
                scale *= change.get("scale", 1)
        # In micrometres and seconds, or 0 if the unit is unknown.
        units = [(MICROMETRES | SECONDS).get(axis.get("unit", ""), 0) for axis in axes]
        self.steps = dict(zip(letters, (scale * units).tolist(), strict=True))


def _frames(path: Path, group: Any, place: dict[str, int]) -> list[StoredFrame]:
    layout = _Layout(group)
    if not layout.sizes.keys() >= {"y", "x"}:
        raise ValueError("it has no axes y and x.")
    times, depth, rows, columns, count = (layout.sizes.get(axis, 1) for axis in "tzyxc")
    width, height, step = map(layout.steps.get, "xyz")
    channels = (_ome(group).get("omero") or {}).get("channels", ())
    found = replace(
        calibration(width, height, step, depth),
        channels=tuple(str(each.get("label") or "") for each in channels),
        colours=tuple(str(each.get("color") or "") for each in channels),
        interval=layout.steps.get("t") or None,
    )
    own = group.attrs.get(OWN, {})
    # A result to which another program has added labels or tables is no longer only ours.
    untouched = own and all(each.name[0] in ".0123456789" for each in path.iterdir())
    shape, read = (times, depth, rows, columns, count), partial(_read, layout, place)
    software = own["software"] if untouched else ""
    return frames_of(path, shape, layout.array.dtype, read, found, own.get("rgb", False), software)


def _read(layout: _Layout, place: dict[str, int], time: int, z: int) -> Image:
    at = place | {"t": time, "z": z}
    kept = [axis for axis in layout.sizes if axis in tuple("yxc")]
    planes = layout.array[tuple(slice(None) if a in kept else at.get(a, 0) for a in layout.sizes)]
    return np.ascontiguousarray(planes.transpose([kept.index(a) for a in "yxc" if a in kept]))
