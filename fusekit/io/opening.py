"""From paths or arrays to a `Stack`, reading only headers."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import cycle
from pathlib import Path
from typing import TypeAlias

from fusekit.arrays import Image
from fusekit.errors import InputError
from fusekit.frames.frame import Frame
from fusekit.frames.photograph import Photograph
from fusekit.frames.stack import Stack
from fusekit.io import arrays, limits, matching
from fusekit.io.finding import find_files, images_in, unused_twins
from fusekit.io.names.choosing import files_below, frames_by_name
from fusekit.io.names.sorting import check_parts_of_one
from fusekit.io.reading import by_reader, read_header
from fusekit.io.stored import StoredFrame
from fusekit.runtime.notices import notify

FilePath: TypeAlias = str | os.PathLike[str]
Frames: TypeAlias = Stack | FilePath | Image | Iterable[FilePath | Image]


def open_stack(
    frames: Frames,
    channel: str | int | None = None,
    time: int | None = None,
    *,
    time_as_focus: bool = False,
    scene: str | int | None = None,
    pattern: str | None = None,
    axes: str | None = None,
) -> Stack:
    """Open files, folders, patterns or arrays, each (rows, columns) or (rows, columns, channels).

    `channel`, a name or a number, is the one channel that decides the labels. `time` picks one
    time point of a file that has several. Both count from 0. `time_as_focus` takes the time points
    of a time-lapse that has no Z axis as the frames. `scene`, a name from `scenes_in` or a number,
    picks one stack of a file or folder that has several. `pattern` is as `--pattern`. `axes` has a
    letter for each axis of an array, as in "CZYX".
    """
    if isinstance(frames, Stack):
        if channel is None:
            return frames
        names = frames.reference.metadata.channel_names
        return replace(frames, format=matching.guided_by(channel, frames.format, names))
    first, *later = open_series(
        frames, channel, time, time_as_focus=time_as_focus, scene=scene, pattern=pattern, axes=axes
    )
    if later:
        raise InputError(
            f"{first.reference.path or 'The array'} has {len(later) + 1} time points. "
            "Choose one with open_stack(..., time=N), or fuse them all with `fusekit run`."
        )
    return first


def open_series(
    frames: Frames,
    channel: str | int | None = None,
    time: int | None = None,
    *,
    time_as_focus: bool = False,
    raw: bool = False,
    scene: str | int | None = None,
    pattern: str | None = None,
    axes: str | None = None,
) -> list[Stack]:
    """Like `open_stack`, with one stack for each time point. `raw` prefers a shot's RAW file."""
    series: dict[int, list[StoredFrame]] = {}
    for frame in open_frames(frames, (), time_as_focus, raw, scene, pattern, axes):
        series.setdefault(frame.time, []).append(frame)
    if time is not None and time not in series:
        raise InputError(f"There is no time point {time}; they run from 0 to {len(series) - 1}.")
    chosen = list(series.values()) if time is None else [series[time]]
    return [stack_of(each, channel) for each in chosen or [[]]]


def stack_of(stored: Sequence[StoredFrame], channel: str | int | None = None) -> Stack:
    require_two(stored)
    limits.check_count("The stack", len(stored), "frames", limits.MAX_FRAMES)
    stored = matching.matched(stored)
    common = stored[0].format
    if channel is not None:
        common = matching.guided_by(channel, common, stored[0].metadata.channel_names)
    shape = common.shape
    frames = [
        Frame(
            each.name,
            number,
            Photograph(each.decode, shape, quick=each.quick),
            shape,
            each.path,
            each.metadata,
        )
        for number, each in enumerate(stored)
    ]
    return Stack(tuple(frames), common, reference=frames[0])


def undeveloped(stack: Stack) -> Stack:
    """A newly opened stack of RAW frames once more, in the camera's own colours."""
    for frame in stack.frames:
        if not frame.metadata.raw:
            raise InputError(f"{frame.name} is not camera RAW, which a DNG needs of every frame.")
    stacks = by_reader(stack.paths)
    headers = {path: cycle(read_header(path, stacks, undeveloped=True)) for path in stack.paths}
    again = stack_of([next(headers[frame.path]) for frame in stack.frames if frame.path])
    return replace(again, format=replace(again.format, luma=stack.format.luma))


def require_two(frames: Sequence[StoredFrame]) -> None:
    if len(frames) < 2:
        found = f"only {frames[0].name}" if frames and frames[0].path else len(frames)
        if frames and (channels := len(frames[0].metadata.channel_names)) > 1:
            found = f"{found}, whose {channels} planes are marked as channels and not as Z"
        raise InputError(f"Fusion needs at least two frames, but got {found}.")


def open_frames(
    frames: Frames,
    without: Iterable[Path] = (),
    time_as_focus: bool = False,
    raw: bool = False,
    scene: str | int | None = None,
    pattern: str | None = None,
    axes: str | None = None,
) -> list[StoredFrame]:
    """The frames of the input. Folders and patterns do not contribute the files in `without`."""
    if isinstance(frames, Stack):
        return [
            StoredFrame(frames.format, frame.read, frame.metadata, name=frame.name)
            for frame in frames.frames
        ]
    items = arrays.listed(frames, axes)
    twins = unused_twins((item for item in items if isinstance(item, Path)), raw)
    items = [item for item in items if item not in twins]
    paths = [item for item in items if isinstance(item, Path)]
    spread = {path: files_below(path, pattern) for path in paths}
    found = {
        path: find_files([path], raw) if not spread[path] else images_in(path, raw)
        for path in paths
    }
    files = [file for each in found.values() for file in each]
    unwanted = {path.resolve() for path in without}
    if paths and len(paths) == len(items):
        everything = [*files, *(file for each in spread.values() for file in each)]
        if named := frames_by_name(paths[0], everything, pattern, scene):
            return named
        if not files:
            raise InputError(f"{paths[0]}: the folder holds no images.")
    limits.check_count("The input", max(len(files), len(paths)), "frames", limits.MAX_FRAMES)
    headers = _headers(files, scene)
    headers = {file: _along_focus(each, time_as_focus) for file, each in headers.items()}
    strays = _stray_results([item for item in found if found[item] == [item]], headers)
    volumes = [path for path in found if found[path] == [path] and headers[path][1:]]
    check_parts_of_one({path: headers[path][0] for path in volumes if path not in strays})
    stored: list[StoredFrame] = []
    for item in items:
        if not isinstance(item, Path):
            stored.append(item)
        elif found[item] == [item]:
            stored += [] if item in strays else headers[item]
        else:
            wanted = [file for file in found[item] if file.resolve() not in unwanted]
            stored += _one_stack(item, [headers[file] for file in wanted if headers[file]])
    results = [frame.name for frame in stored if frame.metadata.is_result]
    if 0 < len(results) < len(stored):
        text = f"{results[0]} was made by fusekit. It is used as a frame, as you named it."
        notify("input", text, warning=True)
    return stored


def _headers(files: list[Path], scene: str | int | None) -> dict[Path, list[StoredFrame]]:
    """A data set that spans several files belongs to the first of them; the rest get nothing."""
    headers: dict[Path, list[StoredFrame]] = {}
    stacks = by_reader(files)
    covered: set[Path] = set()
    for file in dict.fromkeys(files):
        known = covered and file.resolve() in covered
        headers[file] = [] if known else read_header(file, stacks, scene=scene)
        if headers[file] and (microscopy := headers[file][0].metadata.microscopy):
            covered.update(microscopy.files)
    return headers


def _along_focus(frames: list[StoredFrame], time_as_focus: bool) -> list[StoredFrame]:
    """The frames of one file. Programs often label a focus series as time, but then untimed."""
    if not 1 < len(frames) == len({frame.time for frame in frames}):
        return frames
    path, metadata = frames[0].path, frames[0].metadata
    if metadata.is_result and not time_as_focus:
        return frames
    if metadata.microscopy and metadata.microscopy.interval and not time_as_focus:
        raise InputError(
            f"{path} is a time-lapse, with {metadata.microscopy.interval:g} s between its images "
            "and no Z axis. If the focus does change between them, pass --time-as-focus."
        )
    notify("input", f"{path} has no Z axis, so its time points are taken as the frames.")
    return [replace(frame, time=0) for frame in frames]


def _stray_results(named: list[Path], headers: dict[Path, list[StoredFrame]]) -> list[Path]:
    """Results that lie beside a named stack, as when the shell expands `*.jpg` a second time."""
    results = [file for file in named if headers[file] and headers[file][0].metadata.is_result]
    frames = Counter(file.parent for file in set(named) - set(results) for _ in headers[file])
    strays = [file for file in results if frames[file.parent] >= 2]
    if strays:
        _tell_left_out(strays)
    return strays


def _tell_left_out(results: Iterable[Path | None]) -> None:
    names = list(map(str, results))
    notify("input", f"Left out what fusekit made earlier: {', '.join(names)}.", files=names)


def _one_stack(searched: Path, headers: list[list[StoredFrame]]) -> list[StoredFrame]:
    """The frames among the files of a folder or pattern."""
    results = [header[0] for header in headers if header[0].metadata.is_result]
    # Results alone are the partial stacks of a deep one, which is fused in two rounds.
    if 0 < len(results) < len(headers):
        _tell_left_out(frame.path for frame in results)
        headers = [header for header in headers if not header[0].metadata.is_result]
    stacks = [header for header in headers if len(header) > 1]
    if stacks and len(headers) > 1:
        raise InputError(
            f"{stacks[0][0].path} is a stack of its own, but {searched} has other images too. "
            "Name the files to fuse, or use `fusekit batch`."
        )
    return [frame for header in headers for frame in header]
