"""Frames that a program gives as arrays."""

import os
from collections.abc import Iterable, Sized
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from fusekit.errors import InputError
from fusekit.io import limits
from fusekit.io.axes import frames_along, is_array, own_names
from fusekit.io.stored import StoredFrame

# Gray or RGB, with alpha.
_MAX_PICTURE_CHANNELS = 4
# An array with few rows, and more of everything else, has its channels first.
_FEW_ROWS = 8


def listed(frames: object, axes: str | None = None) -> list[Path | StoredFrame]:
    """Each path or frame in what a program passed as a stack. A list's own axis is Z."""
    if is_array(frames) and getattr(frames, "dtype", None) != np.dtype(object):
        return list(frames_along(frames, axes))
    if isinstance(frames, str | os.PathLike):
        frames = [frames]
    if not isinstance(frames, Iterable) or isinstance(frames, bytes):
        raise InputError(
            f"Expected a path, or a list of paths or arrays, not {type(frames).__name__}."
        )
    if isinstance(frames, Sized):
        limits.check_count("The input", len(frames), "frames", limits.MAX_FRAMES)
    # What makes its frames on demand, as a camera does, may fill one buffer again and again.
    copy = not isinstance(frames, list | tuple | np.ndarray)
    items: list[Path | StoredFrame] = []
    for number, item in enumerate(islice(frames, limits.MAX_FRAMES + 1)):
        if not isinstance(item, str | os.PathLike):
            items.append(open_array(item, f"frame {number}", copy, axes))
        elif axes:
            raise InputError(f"axes= is for arrays. The file {item} names its own.")
        else:
            items.append(Path(item))
    return items


def open_array(pixels: Any, name: str, copy: bool = False, axes: str | None = None) -> StoredFrame:
    expected = f"{name}: expected numbers of shape (rows, columns) or (rows, columns, channels)"
    try:
        array = np.array(pixels) if copy else np.asarray(pixels)
    except (ValueError, TypeError) as error:
        raise InputError(f"{expected}, but it is no regular array: {error}") from error
    if axes or getattr(pixels, "dims", None):
        names = [each for each in axes or own_names(pixels) if each not in ("Z", "z")]
        if names:
            [frame, *later] = frames_along(array[None], ["Z", *names])
            if later:
                raise InputError("A list holds the frames of one time point; axes= cannot have T.")
            return replace(frame, name=name)
    if array.ndim not in (2, 3) or array.size == 0 or array.dtype.kind not in "uif":
        raise InputError(f"{expected}, not {array.dtype} of shape {array.shape}.")
    rows, columns, channels = np.atleast_3d(array).shape
    if (
        channels > _MAX_PICTURE_CHANNELS
        and rows < min(columns, channels)
        and (rows <= _FEW_ROWS or 4 * rows <= min(columns, channels))
    ):
        raise InputError(
            f"{expected}, but the shape {array.shape} seems to have its channels first. "
            'If so, pass axes="ZCYX", in which Z is the list. If not, pass axes="ZYXC".'
        )
    last = "S" if channels in (1, 3, 4) else "C"
    [frame] = frames_along(np.atleast_3d(array)[None], f"ZYX{last}")
    return replace(frame, name=name)
