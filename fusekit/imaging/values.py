"""Conversion between the types in which pixels are stored."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from fusekit.arrays import Floats, Image


def full_scale(dtype: DTypeLike) -> float:
    """The value of white: the largest of an integer type, and 1 for floats."""
    kind: np.dtype[Any] = np.dtype(dtype)
    return 1.0 if kind.kind == "f" else float(np.iinfo(kind).max)


def cast(values: Image, dtype: DTypeLike) -> Image:
    """The same numbers in another type, rounded and clipped if it is an integer type."""
    kind: np.dtype[Any] = np.dtype(dtype)
    if kind.kind != "f" and values.dtype != kind:
        values = np.rint(values).clip(np.iinfo(kind).min, np.iinfo(kind).max)
    return values.astype(kind, copy=False)


def rescale(image: Image, dtype: DTypeLike) -> Image:
    """The same brightness in another type: white stays white."""
    if image.dtype == dtype:
        return image
    return cast(image * np.float32(full_scale(dtype) / full_scale(image.dtype)), dtype)


def weighted_sum(image: Image, weights: Sequence[float], black: float = 0) -> Floats:
    """The float32 (rows, columns) sum of the channels, each less `black` and times its weight."""
    from fusekit.imaging.kernels import Rows, mix

    total = np.empty(image.shape[:2], np.float32)
    mix(Rows.of(image), tuple(map(np.float32, weights)), np.float32(black), total)
    return total


def stretched(image: Image, black: float, gain: float) -> Floats:
    """(value − black) · gain, in float32."""
    from fusekit.imaging.kernels import Rows, scale

    values = np.empty(image.shape, np.float32)
    scale(Rows.of(image), float(black), float(gain), values.reshape(len(values), -1))
    return values
