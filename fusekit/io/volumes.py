"""From a microscope's planes and calibration to frames, alike for every format."""

import re
import threading
import weakref
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from fusekit.arrays import Image
from fusekit.errors import InputError
from fusekit.frames.format import PixelFormat
from fusekit.frames.metadata import Metadata, Microscopy
from fusekit.io import limits
from fusekit.io.stored import DAMAGED, StoredFrame
from fusekit.io.units import MICROMETRES_PER_INCH
from fusekit.runtime.notices import notify

T = TypeVar("T")

_MAX_OPEN = 16


class OpenFile:
    """A library's file object, kept open between frames.

    Opening one parses an index of all its planes, which would take longer than reading one.
    """

    # Those that are open, oldest first. A folder can have more files than a process may open.
    _open: ClassVar[deque[weakref.ref["OpenFile"]]] = deque()

    def __init__(self, opener: Callable[[Path], Any], path: Path) -> None:
        self._opener, self.path = opener, path
        self._file, self._lock = None, threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return OpenFile, (self._opener, self.path)

    def use(self, read: Callable[..., T], *arguments: object) -> T:
        """`read(file, *arguments)`, by one thread at a time. It must return no view of the file."""
        while len(self._open) > _MAX_OPEN:
            if oldest := self._open.popleft()():
                oldest._release()
        with self._lock:
            if self._file is None:
                self._file = file = self._opener(self.path)
                self._close = weakref.finalize(self, file.close)
                self._open.append(weakref.ref(self))
            return read(self._file, *arguments)

    def _release(self) -> None:
        with self._lock:
            self._close()
            self._file = None


@contextmanager
def reading_index(path: Path) -> Iterator[None]:
    """What the libraries say of a broken index, such as the bytes that they found, is no help."""
    try:
        yield
    except (MemoryError, PermissionError):
        raise
    except Exception as error:
        raise InputError(f"{path}: {DAMAGED}, so its planes cannot be found.") from error


def places(sizes: Mapping[str, int], words: Mapping[str, str]) -> list[tuple[str, dict[str, int]]]:
    """A name such as "tile 2", and the indices, for each place along these axes."""
    axes = [axis for axis in sizes if sizes[axis] > 1]
    limits.check_count("The file", int(np.prod([*sizes.values()])), "scenes", limits.MAX_PLANES)
    found = [dict(zip(axes, at, strict=True)) for at in np.ndindex(*map(sizes.__getitem__, axes))]
    return [(" ".join(f"{words.get(a, a)} {n}" for a, n in at.items()), at) for at in found]


def complete_times(path: Path, complete: Sequence[bool]) -> int:
    """How many time points to use. An acquisition that was stopped lacks planes of its last."""
    count = sum(complete)
    if not count or not all(complete[:count]):
        raise InputError(f"{path}: some of its planes are missing.")
    if count < len(complete):
        text = f"{path} was stopped early. Its {count} complete time points are used."
        notify("input", text, warning=True)
    return count


def calibration(
    width: float | None,
    height: float | None,
    step: float | None,
    depth: int,
    positions: Sequence[float] = (),
) -> Microscopy:
    """In micrometres. `step` is negative if the `depth` planes descend.

    Their `positions` count if they run one way. They only jitter if the stage stood still while a
    piezo drive focused.
    """
    limits.check_count("The file", depth, "planes", limits.MAX_PLANES)
    steps = np.diff(positions) if len(positions) == depth else np.zeros(0)
    one_way = steps.size and ((steps > 0).all() or (steps < 0).all())
    if one_way and abs(steps.sum()) > abs(step or 0) / 2:
        step = step or float(np.median(steps))
    else:
        positions = [number * step for number in range(depth)] if step else []
    size = (_tidy(abs(width)), _tidy(abs(height or width))) if width else None
    z_step = _tidy(abs(step)) if step else None
    return Microscopy(pixel_size=size, z_step=z_step, z_positions=tuple(map(float, positions)))


def _tidy(length: float) -> float:
    """Without the last digits, which a change of unit makes arbitrary."""
    return float(f"{length:.15g}")


def with_channels(
    found: Microscopy, count: int, names: Sequence[str], colours: Sequence[str]
) -> Microscopy:
    """A name and a colour for each of `count` channels. One without a name is plain gray."""
    valid = [each.upper() if re.fullmatch("[0-9A-Fa-f]{6}", each) else "" for each in colours]
    names, colours = ((*each, *[""] * count)[:count] for each in (names, valid))
    if count < 2 and not any(names):
        return replace(found, channels=(), colours=())
    return replace(found, channels=tuple(names), colours=tuple(colours) if any(colours) else ())


def dpi_of(found: Microscopy) -> tuple[float, float] | None:
    size = found.pixel_size
    return (MICROMETRES_PER_INCH / size[0], MICROMETRES_PER_INCH / size[1]) if size else None


def frames_of(
    path: Path,
    shape: tuple[int, int, int, int, int],
    dtype: DTypeLike,
    read: Callable[[int, int], Image],
    found: Microscopy,
    rgb: bool = False,
    software: str = "",
) -> list[StoredFrame]:
    """Of data whose `shape` is (times, depth, rows, columns, channels).

    `read(time, z)` gives one frame. If it is `rgb`, its channels are a colour camera's.
    """
    times, depth, rows, columns, channels = map(int, shape)
    limits.check_count(path, channels, "channels", limits.MAX_CHANNELS)
    limits.check_count(path, times * depth * channels, "planes", limits.MAX_PLANES)
    if np.dtype(dtype).kind not in "uif":
        raise InputError(f"{path}: values of the type {np.dtype(dtype).name} cannot be fused.")
    pixels = PixelFormat((rows, columns), np.dtype(dtype), (1 / channels,) * channels)
    if rgb:
        pixels = PixelFormat.of((rows, columns), channels, dtype)
    found = with_channels(found, 0 if rgb else channels, found.channels, found.colours)
    metadata = Metadata(dpi=dpi_of(found), microscopy=found, software=software)
    return [
        StoredFrame(pixels, partial(read, time, z), metadata, time=time)
        for time, z in np.ndindex(times, depth)
    ]
