"""A multiscale image in version 0.4, which the most viewers open."""

from collections.abc import Sequence
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
import zarr

from fusekit.arrays import Image
from fusekit.frames.metadata import Metadata, Microscopy
from fusekit.imaging.resampling import shrink
from fusekit.imaging.values import full_scale
from fusekit.io.zarr.reading import OWN

_VERSION = "0.4"
_CHUNK_SIDE = 1024
# Each level is half as large as the one before, until one is no longer than this.
_SMALLEST_SIDE = 64
_BLOSC = {"id": "blosc", "cname": "zstd", "clevel": 1, "shuffle": 1}
# The format needs a colour for every channel. These are ImageJ's, in its order.
_COLOURS = ("FF0000", "00FF00", "0000FF", "FFFFFF", "00FFFF", "FF00FF", "FFFF00")


def write_zarr(path: Path, images: Sequence[Image], metadata: Metadata) -> None:
    found = metadata.microscopy or Microscopy()
    root = zarr.create_group(path, zarr_format=2)
    levels: list[Any] = []
    lows, highs = [], []
    for time, image in enumerate(images):
        levels = levels or _empty_levels(root, len(images), image)
        for channel in range(image.shape[2]):
            plane = np.ascontiguousarray(image[..., channel : channel + 1])
            for number, level in enumerate(levels):
                plane = shrink(plane, 2) if number else plane
                level[time, channel, 0] = plane[..., 0]
        # These two pass over NaN.
        lows.append(np.fmin.reduce(image, axis=(0, 1)))
        highs.append(np.fmax.reduce(image, axis=(0, 1)))
    ranges = np.nan_to_num([np.fmin.reduce(lows), np.fmax.reduce(highs)]).T.tolist()
    rgb = len(ranges) == 3 and not found.channels
    white = full_scale(levels[0].dtype)
    shown = _shown(found, [(0, white)] * 3 if rgb else ranges, white)
    own = {"software": metadata.software, "recipe": metadata.recipe, "rgb": rgb}
    root.attrs.put({"multiscales": [_pyramid(found, len(levels))], "omero": shown, OWN: own})


def _empty_levels(root: Any, times: int, image: Image) -> list[Any]:
    sides = [np.array(image.shape[:2])]
    while sides[-1].max() > _SMALLEST_SIDE and sides[-1].min() > 1:
        sides.append(sides[-1] // 2)
    return [
        root.create_array(
            str(number),
            shape=(times, image.shape[2], 1, *each.tolist()),
            chunks=(1, 1, 1, *each.clip(max=_CHUNK_SIDE).tolist()),
            dtype=image.dtype,
            fill_value=0,
            compressors=_BLOSC,
            chunk_key_encoding={"name": "v2", "separator": "/"},
        )
        for number, each in enumerate(sides)
    ]


def _pyramid(found: Microscopy, levels: int) -> dict[str, Any]:
    seconds = {"unit": "second"} if found.interval else {}
    length = {"unit": "micrometer"} if found.pixel_size else {}
    axes = [{"name": "t", "type": "time"} | seconds, {"name": "c", "type": "channel"}]
    axes += [{"name": name, "type": "space"} | length for name in "zyx"]
    pixel = np.array(found.pixel_size or (1, 1), float)[::-1]
    datasets = []
    for number in range(levels):
        size = pixel * 2**number
        scale = [found.interval or 1.0, 1.0, 1.0, *size.tolist()]
        # A reduced pixel's centre lies amid those that it stands for.
        shift = [0.0, 0.0, 0.0, *((size - pixel) / 2).tolist()]
        changes = [{"type": "scale", "scale": scale}, {"type": "translation", "translation": shift}]
        datasets.append({"path": str(number), "coordinateTransformations": changes})
    return {
        "version": _VERSION,
        "name": "fused",
        "type": "mean",
        "axes": axes,
        "datasets": datasets,
    }


def _shown(found: Microscopy, ranges: Sequence[Sequence[float]], white: float) -> dict[str, Any]:
    """The channels' names, colours and ranges, for viewers."""
    usual = cycle(_COLOURS if len(ranges) > 1 else ["FFFFFF"])
    names, colours = dict(enumerate(found.channels)), dict(enumerate(found.colours))
    channels = [
        {
            "label": names.get(number, ""),
            "color": (names and colours.get(number)) or colour,
            "active": True,
            "window": {"min": min(low, 0), "max": max(high, white), "start": low, "end": high},
        }
        for number, ((low, high), colour) in enumerate(zip(ranges, usual, strict=False))
    ]
    return {"version": _VERSION, "channels": channels, "rdefs": {"model": "color"}}
