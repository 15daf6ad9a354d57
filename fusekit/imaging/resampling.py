"""Between pixels and cells of k×k pixels."""

import math
from typing import Any

import numpy as np

from fusekit.arrays import Floats, Image
from fusekit.imaging.values import cast, full_scale

# The most channels that OpenCV's filters take at once.
_CHANNELS = 4


def reduce(image: Image, factor: int) -> Floats:
    """The float32 mean of each cell. Cells that the image does not fill are dropped."""
    if factor == 1:
        return image.astype(np.float32, copy=False)
    return _cell_means(image, factor, np.dtype(np.float32))


def _cell_means(image: Image, factor: int, dtype: np.dtype[Any]) -> Image:
    from fusekit.imaging.kernels import Rows, average_cells
    from fusekit.runtime.jit.lanes import padded

    rows, columns, channels = (
        len(image) // factor,
        image.shape[1] // factor,
        math.prod(image.shape[2:]),
    )
    means, line = (
        np.empty((rows, columns * channels), dtype),
        padded((columns + 1) * factor * channels),
    )
    rounding, top = (0.0, math.inf) if dtype.kind == "f" else (0.5, full_scale(dtype))
    average_cells(Rows.of(image), int(factor), channels, rounding, top, line, means)
    return means.reshape(rows, columns, *image.shape[2:])


def means_around(image: Image, side: int, x: Floats, y: Floats) -> Image:
    """The mean of a square of `side`×`side` pixels centred on each point (x, y)."""
    if image.ndim == 3 and image.shape[2] > _CHANNELS:
        return np.dstack([means_around(plane, side, x, y) for plane in np.moveaxis(image, 2, 0)])
    import cv2

    values = image if image.dtype in (np.uint8, np.uint16) else image.astype(np.float32, copy=False)
    left, top = ((each - (side - 1) / 2).astype(np.float32) for each in (x, y))
    means = cv2.remap(cv2.blur(values, (side, side), anchor=(0, 0)), left, top, cv2.INTER_LINEAR)
    return means.reshape(*x.shape, *image.shape[2:])


def enlarge(cells: Image, factor: int, shape: tuple[int, ...]) -> Image:
    """Repeat each cell's value over its pixels, and cut the result to `shape`."""
    if factor == 1:
        return cells
    return cells.repeat(factor, axis=1)[:, : shape[1]].repeat(factor, axis=0)[: shape[0]]


def shrink(image: Image, factor: int) -> Image:
    """Like `reduce`, but in the image's own type, which is many times quicker."""
    if factor == 1:
        return image
    if min(image.shape[:2]) < factor:
        lacking = [(0, max(factor - side, 0)) for side in image.shape[:2]]
        image = np.pad(image, (*lacking, (0, 0)), "edge")
    if image.dtype not in (np.uint8, np.uint16):
        return cast(reduce(image, factor), image.dtype)
    if factor % 2 or image.shape[2] > _CHANNELS:
        return _cell_means(image, factor, image.dtype)
    import cv2

    # OpenCV halves very quickly.
    rows, columns = image.shape[0] // 2, image.shape[1] // 2
    smaller = cv2.resize(
        image[: 2 * rows, : 2 * columns], (columns, rows), interpolation=cv2.INTER_AREA
    )
    return shrink(np.atleast_3d(smaller), factor // 2)
