"""Zeiss's CZI: which sub-blocks make up which scene, and what its XML says of them."""

import warnings
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar
from xml.etree import ElementTree

import numpy as np
from czifile import CziFile

from fusekit.arrays import Image
from fusekit.frames.metadata import Microscopy
from fusekit.io.microscopes.zeiss_blocks import Block, blocks_of, pixels_of
from fusekit.io.scenes import Opener, Scenes
from fusekit.io.stored import StoredFrame
from fusekit.io.units import MICROMETRES
from fusekit.io.volumes import OpenFile, calibration, complete_times, frames_of, reading_index

K = TypeVar("K", bound=Hashable)

# The axes along which a file holds separate stacks.
_APART = {"S": "scene", "B": "block", "V": "view", "R": "angle", "I": "light", "H": "phase"}
_DIMENSIONS = "Metadata/Information/Image/Dimensions"


def open_czi(path: Path) -> Scenes:
    source = OpenFile(CziFile, path)
    with reading_index(path), warnings.catch_warnings(action="ignore"):
        source.use(_check_complete, path.stat().st_size)
        xml = ElementTree.fromstring(source.use(CziFile.metadata) or "<none/>")
    blocks = source.use(blocks_of)
    axes = [axis for axis in _APART if len({each.start.get(axis) for each in blocks}) > 1]
    named = {
        each.get("Index"): each.get("Name") for each in xml.iterfind(f"{_DIMENSIONS}/S/Scenes/*")
    }
    openers: list[tuple[str, Opener]] = []
    for place, own in _grouped(blocks, lambda b: tuple(b.start.get(a, 0) for a in axes)).items():
        words = [
            (axis == "S" and named.get(str(index))) or f"{_APART[axis]} {index}"
            for axis, index in zip(axes, place, strict=True)
        ]
        tiles = _grouped(own, lambda block: block.start["M"])
        if _are_pieces([each[0] for each in tiles.values()]):
            openers.append((" ".join(words), partial(_frames, source, xml, own)))
            continue
        for number, tile in enumerate(tiles.values()):
            openers.append(
                (" ".join([*words, f"tile {number}"]), partial(_frames, source, xml, tile))
            )
    return Scenes(openers)


def _check_complete(file: Any, size: int) -> None:
    """Without its directory, czifile would search for sub-blocks and quietly find too few."""
    header = file.header
    starts = [header.directory_position, header.metadata_position]
    if max(starts) >= size or any(each.file_position >= size for each in file.subblock_directory):
        raise EOFError


def _grouped(blocks: Iterable[Block], key: Callable[[Block], K]) -> dict[K, list[Block]]:
    groups: dict[Any, list[Block]] = {}
    for block in blocks:
        groups.setdefault(key(block), []).append(block)
    return dict(sorted(groups.items()))


def _extent(blocks: Sequence[Block]) -> tuple[Image, Image]:
    """The first row and column of the box around them, and its size."""
    corners = np.array([(block.start["Y"], block.start["X"]) for block in blocks])
    ends = corners + [block.shape[:2] for block in blocks]
    return corners.min(axis=0), ends.max(axis=0) - corners.min(axis=0)


def _are_pieces(tiles: Sequence[Block]) -> bool:
    """Whether they fill one picture exactly, as after stitching. Fields as taken overlap."""
    return bool(sum(tile.shape[0] * tile.shape[1] for tile in tiles) == _extent(tiles)[1].prod())


def _frames(source: OpenFile, xml: ElementTree.Element, blocks: list[Block]) -> list[StoredFrame]:
    planes = _grouped(blocks, lambda block: tuple(block.start.get(axis, 0) for axis in "TZC"))
    times, depths, channels = (sorted(set(indices)) for indices in zip(*planes, strict=True))
    complete = [all((t, z, c) in planes for z in depths for c in channels) for t in times]
    grid = [
        [[planes[time, z, channel] for channel in channels] for z in depths]
        for time in times[: complete_times(source.path, complete)]
    ]
    # A colour camera's fourth sample is unused.
    samples = [min(plane[0].shape[2], 3) for plane in grid[0][0]]
    corner, (rows, columns) = _extent(blocks)
    dtype = np.result_type(*{block.dtype for block in blocks})
    shape = len(grid), len(depths), rows, columns, sum(samples)
    found = _described(xml, len(depths), np.repeat(channels, samples).tolist())
    read = partial(source.use, _read, grid, corner, shape[2:], dtype)
    return frames_of(source.path, shape, dtype, read, found, rgb=samples == [3])


def _read(
    file: Any,
    grid: list[list[list[list[Block]]]],
    corner: Image,
    shape: tuple[int, int, int],
    dtype: np.dtype[Any],
    time: int,
    z: int,
) -> Image:
    frame, first = np.zeros(shape, dtype), 0
    for plane in grid[time][z]:
        for block in plane:
            top, left = (block.start["Y"], block.start["X"]) - corner
            rows, columns, samples = (pixels := pixels_of(file, block)).shape
            frame[top : top + rows, left : left + columns, first : first + samples] = pixels
        first += samples
    return frame


def _described(xml: ElementTree.Element, depth: int, channels: Sequence[int]) -> Microscopy:
    width, height, step = (
        float(xml.findtext(f"Metadata/Scaling/Items/Distance[@Id='{axis}']/Value") or 0)
        * MICROMETRES["m"]
        for axis in "XYZ"
    )
    if _spacing(xml, "Z") < 0:
        step = -abs(step)

    def told(read: Callable[[ElementTree.Element], str | None]) -> tuple[str, ...]:
        """For each channel: how it is shown, or else how it was taken."""
        found = dict.fromkeys(channels, "")
        for parent in (_DIMENSIONS, "Metadata/DisplaySetting"):
            listed = map(read, xml.iterfind(f"{parent}/Channels/Channel"))
            found |= {number: text for number, text in enumerate(listed) if text}
        return tuple(found[channel] for channel in channels)

    return replace(
        calibration(width, height, step, depth, _offsets(xml, "Z")),
        channels=told(lambda channel: channel.get("Name")),
        # The colours are written as #AARRGGBB.
        colours=told(lambda channel: channel.findtext("Color", "")[-6:]),
        interval=_spacing(xml, "T") or None,
    )


def _offsets(xml: ElementTree.Element, axis: str) -> list[float]:
    listed = xml.findtext(f"{_DIMENSIONS}/{axis}/Positions/List/Offsets", "")
    return list(map(float, listed.split()))


def _spacing(xml: ElementTree.Element, axis: str) -> float:
    if len(offsets := _offsets(xml, axis)) > 1:
        return offsets[1] - offsets[0]
    return float(xml.findtext(f"{_DIMENSIONS}/{axis}/Positions/Interval/Increment") or 0)
