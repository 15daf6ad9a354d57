"""TIFF through tifffile: which planes of a file make up which frame."""

import logging
import math
from collections.abc import Sequence
from contextlib import ExitStack
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from tifffile import PHOTOMETRIC, TiffFile, TiffFrame, TiffPage, TiffPageSeries

from fusekit.arrays import Image
from fusekit.errors import InputError
from fusekit.frames.format import PixelFormat
from fusekit.io import limits
from fusekit.io.scenes import Scenes
from fusekit.io.stored import StoredFrame
from fusekit.io.tiff import colour, ome
from fusekit.io.tiff.metadata import read_metadata
from fusekit.io.volumes import OpenFile

# What matters among tifffile's complaints becomes one error here.
logging.getLogger("tifffile").addHandler(logging.NullHandler())

# tifffile's letters for the axes that can be focus: Z, and pages with no label.
_FOCUS = "ZIQ"
# Micro-Manager's stage positions.
_POSITION = "R"
# A plain plane this large is mapped, not copied. No stack of those is kept in memory, so its
# file is held only while it is worked on.
_MAPPED_BYTES = 2**26


class _Plane(NamedTuple):
    path: Path
    page: int
    # The number of samples that the first page of its series has.
    size: int
    # ImageJ's largest files describe only their first page. Then this is where the pixels start.
    offset: int | None = None
    # If those pixels are plain gray or RGB in one piece: their shape, and their type in the file.
    plain: tuple[tuple[int, ...], np.dtype[Any]] | None = None
    # Where its tags lie, if known. It spares following the links of all pages before it.
    tags: int | None = None


def open_companion(path: Path) -> list[StoredFrame] | Scenes:
    return open_tiff(ome.first_member(path))


class _DataSet:
    """What `ome.data_set` gives, kept open for the scenes of a file."""

    def __init__(self, path: Path) -> None:
        held = ExitStack()
        (self.file, self.described), self.close = held.enter_context(ome.data_set(path)), held.close


def open_tiff(path: Path) -> list[StoredFrame] | Scenes:
    kept = OpenFile(_DataSet, path)
    with ome.data_set(path) as (file, described):
        _check_complete(file)
        own = path.resolve()
        images = [series for series in file.series if _is_own_image(series, own)]
        if not images:
            raise ValueError("it holds no full-size image.")
        planes = sum(map(_plane_count, images))
        if planes < (file.imagej_metadata or {}).get("images", 0):
            raise InputError(f"{path}: the file is truncated or damaged: planes are missing.")
        if len(images) > 1 and any(s.kind != "generic" and _plane_count(s) > 1 for s in images):
            numbers = [(each.name, file.series.index(each)) for each in images]
            openers = [
                (name, partial(kept.use, _open_scene, path, number)) for name, number in numbers
            ]
            return Scenes(openers, "separate images")
        limits.check_count(path, planes, "planes", limits.MAX_PLANES)
        if len(positions := _own_positions(path, images[0])) > 1:
            number = file.series.index(images[0])
            openers = [
                (f"position {n}", partial(kept.use, _open_scene, path, number, n))
                for n in positions
            ]
            return Scenes(openers, "stage positions")
        frames = [frame for each in images for frame in _frames(path, described, file, each)]
    if len(images) > 1:
        # tifffile gathers loose pages by their encoding, which is not their order.
        frames.sort(key=lambda frame: frame[0])
    return [frame for _, frame in frames]


def _open_scene(
    found: _DataSet, path: Path, number: int, position: int | None = None
) -> list[StoredFrame]:
    series = found.file.series[number]
    limits.check_count(path, _plane_count(series), "planes", limits.MAX_PLANES)
    return [frame for _, frame in _frames(path, found.described, found.file, series, position)]


def _check_complete(file: TiffFile) -> None:
    """tifffile stops quietly at a broken link between pages, which would lose frames."""
    file.filehandle.seek(file.pages.next_page_offset or 0)
    link = file.filehandle.read(file.tiff.offsetsize)
    if not file.pages or link != bytes(file.tiff.offsetsize):
        raise ValueError("the file is truncated or damaged: pages are missing.")


def _is_own_image(series: TiffPageSeries, path: Path) -> bool:
    """Not a thumbnail or a mask, nor an image that OME-XML places wholly in other files."""
    if series.keyframe.is_reduced or series.keyframe.is_mask:
        return False
    return series.kind != "ome" or any(plane and plane.path == path for plane in _planes(series))


def _plane_count(series: TiffPageSeries) -> int:
    return series.size // max(series.keyframe.size, 1)


def _frames(
    path: Path, described: Path, file: TiffFile, series: TiffPageSeries, position: int | None = None
) -> list[tuple[int, StoredFrame]]:
    """Each frame of the series, after the number of its first page."""
    page, listed = series.keyframe, _planes(series)
    grid = _grid(path, series, position)
    planes = {index: plane for index in grid.flat if (plane := listed[index])}
    if len(planes) < grid.size:
        raise InputError(f"{path}: some planes of this data set, or their files, are missing.")
    pixels = colour.page_format(page)
    channels = grid.shape[2]
    if channels > 1:
        count = channels * page.samplesperpixel
        pixels = PixelFormat(pixels.shape, pixels.dtype, (1 / count,) * count)
    photograph = channels == 1 and (pixels.alpha or colour.is_colour(page))
    files = dict.fromkeys(plane.path for plane in planes.values())
    # A master file may hold the planes of another image, which must still be opened.
    if described.suffix.lower() != path.suffix.lower():
        files[described.resolve()] = None
    named = 0 if photograph else pixels.channels
    metadata, orientation = read_metadata(path, file, series, named, tuple(files))
    if len(metadata.channel_names) > 1:
        orientation = 1
    measured = metadata.is_measured
    frames = []
    for time, depth in np.ndindex(grid.shape[:2]):
        own = [planes[index] for index in grid[time, depth]]
        decode = partial(_decode, own, measured)
        frame = StoredFrame(pixels, decode, metadata, orientation=orientation, time=time)
        frames.append((own[0].page, frame))
    return frames


def _planes(series: TiffPageSeries) -> list[_Plane | None]:
    """Where each plane of the series lies, or None if it is missing."""
    first, home = series.keyframe, cache(lambda name: Path(name).resolve())
    if series.is_truncated and (start := series.dataoffset) is not None:
        offsets = range(start, start + series.nbytes, first.nbytes)
        path = home(first.parent.filehandle.path)
        return [_Plane(path, first.index, first.size, offset) for offset in offsets]
    return [
        None
        if page is None or page.parent is None
        else _plane(home(page.parent.filehandle.path), page, first.size)
        for page in series
    ]


def _plane(path: Path, page: TiffPage | TiffFrame, size: int) -> _Plane:
    """Parsing the file anew takes longer than reading a plane that needs no decoding."""
    key, starts = page.keyframe, page.dataoffsets
    assert key is not None
    shape = key.imagelength, key.imagewidth, key.samplesperpixel
    layout = key.photometric, key.axes, key.samplesperpixel
    simple = layout in ((PHOTOMETRIC.MINISBLACK, "YX", 1), (PHOTOMETRIC.RGB, "YXS", 3))
    dtype = np.dtype(key.parent.byteorder + np.dtype(key.dtype).char)
    ends = np.add(starts, page.databytecounts)
    whole = sum(page.databytecounts) == key.nbytes and np.array_equal(starts[1:], ends[:-1])
    usual = key.bitspersample == 8 * dtype.itemsize and dtype.name not in ("bool", "float16")
    if simple and key.size == size and whole and usual and key.is_final:
        return _Plane(path, page.index, size, starts[0], (shape, dtype))
    return _Plane(path, page.index, size, tags=page.offset)


def _numbered(series: TiffPageSeries) -> tuple[Image, str]:
    """The planes' numbers in the series, along those of its axes that have several; and these."""
    count = _plane_count(series)
    outer = next(n for n in range(series.ndim + 1) if math.prod(series.shape[:n]) == count)
    sizes = zip(series.axes[:outer], series.shape[:outer], strict=True)
    kept = [(axis, size) for axis, size in sizes if size > 1]
    axes = "".join("Z" if axis in _FOCUS else axis for axis, _ in kept)
    return np.arange(count).reshape([size for _, size in kept]), axes


def _grid(path: Path, series: TiffPageSeries, position: int | None) -> Image:
    """The planes' numbers in the series, by (time point, frame, channel)."""
    grid, axes = _numbered(series)
    if _POSITION in axes:
        position = _own_positions(path, series)[0] if position is None else position
        grid, axes = grid.take(position, axes.index(_POSITION)), axes.replace(_POSITION, "")
    if len(set(axes)) < len(axes) or set(axes) - set("TZC"):
        raise InputError(
            f"{path}: cannot tell which of the axes {series.axes} is focus. "
            "Save it as ImageJ or OME-TIFF, with no axes but T, Z and C."
        )
    absent = "".join(axis for axis in "TZC" if axis not in axes)
    grid = np.reshape(grid, grid.shape + (1,) * len(absent))
    return grid.transpose([(axes + absent).index(axis) for axis in "TZC"])


def _own_positions(path: Path, series: TiffPageSeries) -> list[int]:
    """Micro-Manager can give each stage position a file, and tifffile then joins them all."""
    grid, axes = _numbered(series)
    if _POSITION not in axes:
        return []
    own = path.resolve()
    here = np.array([plane is not None and plane.path == own for plane in _planes(series)])
    positions = np.moveaxis(grid, axes.index(_POSITION), 0)
    return [number for number, planes in enumerate(positions) if here[planes].any()]


def _decode(planes: Sequence[_Plane], measured: bool) -> Image:
    if len(planes) == 1:
        return _read(planes[0], measured, as_colour=True)
    return np.concatenate([_read(plane, measured, as_colour=False) for plane in planes], axis=2)


def _read(plane: _Plane, measured: bool, as_colour: bool) -> Image:
    """(rows, columns, samples). A microscope's channel is data, whatever palette it is shown in."""
    if plane.plain:
        (shape, dtype), start = plane.plain, plane.offset or 0
        size = plane.size * dtype.itemsize
        if plane.path.stat().st_size < start + size:
            raise ValueError("pixels are missing.")
        if size > _MAPPED_BYTES and start % dtype.itemsize == 0:
            return np.asarray(np.memmap(plane.path, dtype, "c", start, shape))
        return np.fromfile(plane.path, dtype, plane.size, offset=start).reshape(shape)
    with TiffFile(plane.path) as file:
        if plane.tags and plane.page:
            file.filehandle.seek(plane.tags)
            page = TiffPage(file, index=plane.page)
        else:
            page = file.pages[plane.page].aspage()
        if page.size != plane.size:
            raise ValueError("this page does not have the size of the first.")
        if plane.offset is None:
            ends = np.add(page.dataoffsets, page.databytecounts)
            if ends.max() > file.filehandle.size:
                raise ValueError("pixels are missing.")
            samples = page.asarray(maxworkers=1)
        else:
            file.filehandle.seek(plane.offset)
            stored = file.byteorder + np.dtype(page.dtype).char
            samples = file.filehandle.read_array(stored, page.size)
        # tifffile's full shape: separate samples, depth, rows, columns, interleaved samples.
        separate, _, rows, columns, _ = page.shaped
        samples = np.moveaxis(samples.reshape(separate, rows, columns, -1), 0, 2)
        samples = colour.widened(samples.reshape(rows, columns, -1), page, measured)
        return colour.interpret(samples, page) if as_colour else samples
