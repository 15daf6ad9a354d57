"""Grids that are stretched over a picture, and reading a picture on one."""

import math
from collections.abc import Callable, Sequence
from typing import TypeAlias

import cv2
import numpy as np

from fusekit.arrays import Floats, Image
from fusekit.frames.warp import Warp
from fusekit.imaging.channels import any_channels

Move: TypeAlias = Callable[[Floats, Floats], tuple[Floats, Floats]]


def stretching(grid: Sequence[int], shape: Sequence[int]) -> Warp:
    """From a grid to an image of this shape, over which it is stretched."""
    return Warp.scaling(shape[1] / grid[1], shape[0] / grid[0])


def nearest(image: Image, move: Move, grid: Sequence[int]) -> Image:
    """The pixel of `image` that is nearest to where `move` takes each point of a grid."""
    (x, y), (rows, columns, channels) = _moved(move, grid), image.shape
    x, y = np.rint(x).clip(0, columns - 1), np.rint(y).clip(0, rows - 1)
    places = y.astype(np.intp) * columns + x.astype(np.intp)
    return np.asarray(image.reshape(-1, channels).take(places, axis=0))


@any_channels
def interpolated(image: Floats, move: Move, grid: Sequence[int]) -> Floats:
    """Like `nearest`, but between the pixels."""
    x, y = _moved(move, grid)
    return np.atleast_3d(cv2.remap(image, x, y, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE))


def _moved(move: Move, grid: Sequence[int]) -> tuple[Floats, Floats]:
    # Moves are smooth, so they are worked out on a mesh with a rim, and interpolated.
    rows, columns = grid[:2]
    step = math.isqrt(min(rows, columns))
    y, x = np.ogrid[-1 : math.ceil(rows / step) + 1, -1 : math.ceil(columns / step) + 1]
    x, y = (
        cv2.resize(each.astype(np.float32), None, fx=step, fy=step)[step:, step:][:rows, :columns]
        for each in move(*Warp.scaling(step)(x, y))
    )
    return np.asarray(x, np.float32), np.asarray(y, np.float32)
