"""Conversion between the types in which pixels are stored."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from fusekit.arrays import Floats, Image
from fusekit.imaging.channels import OPENCV_CHANNELS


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


def weighted_sum(image: Image, weights: Sequence[float]) -> Floats:
    """The float32 (rows, columns) sum of the channels, each times its weight."""
    import cv2

    mix = cv2.transform if len(weights) <= OPENCV_CHANNELS else np.inner
    row, total = np.array([weights], np.float32), np.empty(image.shape[:2], np.float32)
    # A few rows at a time, so that the float copy stays in the processor's cache.
    for top in range(0, len(image), 32):
        part = total[top : top + 32]
        part[:] = mix(image[top : top + 32].astype(np.float32), row).reshape(part.shape)
    return total
