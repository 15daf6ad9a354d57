"""The inner loops that mix, scale, reduce and filter pictures."""

from typing import NamedTuple, Self

import numpy as np

from fusekit.arrays import Floats, Image
from fusekit.runtime.jit import bare_vector_kernel
from fusekit.runtime.jit.lanes import (
    LANES,
    filled,
    lesser,
    load,
    load_every,
    load_part,
    store,
    store_part,
)


class Rows(NamedTuple):
    """A picture, or a crop of one, without a copy. Row y begins at item y · `stride`."""

    items: Image
    stride: int

    @classmethod
    def of(cls, image: Image) -> Self:
        """Types other than the three usual ones become float32, so few kernels are compiled."""
        if image.dtype not in (np.uint8, np.uint16, np.float32) or not image.flags.aligned:
            image = image.astype(np.float32, order="C")
        if not image.flags.c_contiguous and image[0].flags.c_contiguous and image.strides[0] > 0:
            stride = image.strides[0] // image.itemsize
            size = (len(image) - 1) * stride + image[0].size
            items = np.lib.stride_tricks.as_strided(image, (size,), (image.itemsize,))
        else:
            items, stride = image.ravel(), image[:1].size
        items.flags.writeable = False
        return cls(items, stride)


@bare_vector_kernel
def mix(source: Rows, weights: tuple[np.float32, ...], black: np.float32, out: Floats) -> None:
    """Σ weight · (value − black). The length of a tuple is known to the compiler."""
    for y in range(len(out)):
        for x in range(0, out.shape[1], LANES):
            total, first = filled(0), y * source.stride + x * len(weights)
            for channel, weight in enumerate(weights):
                total += weight * (load_every(source.items, first + channel, weights) - black)
            store_part(out[y], x, total)


@bare_vector_kernel
def scale(source: Rows, black: float, gain: float, out: Floats) -> None:
    for y in range(len(out)):
        row = source.items[y * source.stride :]
        for x in range(0, out.shape[1], LANES):
            store_part(out[y], x, (load_part(row, x) - black) * gain)


@bare_vector_kernel
def average_cells(
    source: Rows, factor: int, channels: int, rounding: float, top: float, line: Floats, out: Image
) -> None:
    """The rows of `out` hold their pixels' channels one after another. No mean exceeds `top`."""
    items = out.shape[1] * factor
    for y in range(len(out)):
        for x in range(0, items, LANES):
            total = filled(0)
            for down in range(y * factor, (y + 1) * factor):
                total += load_part(source.items, down * source.stride + x)
            store(line, x, total)
        for x in range(0, items, LANES):
            total = load(line, x)
            for across in range(1, factor):
                total += load(line, x + across * channels)
            store(line, x, lesser(total / (factor * factor) + rounding, filled(top)))
        # Each cell's mean is now at its first pixel.
        for channel in range(channels):
            means, row = line[channel:], out[y, channel:]
            for x in range(out.shape[1] // channels):
                row[np.uint64(x * channels)] = means[np.uint64(x * channels * factor)]


@bare_vector_kernel
def two_tap(source: Rows, channels: int, sign: float, out: Floats) -> None:
    """The filter (½, ±½) along both axes. It leaves the first row and the first column."""
    for y in range(1, len(out)):
        upper, lower = source.items[(y - 1) * source.stride :], source.items[y * source.stride :]
        for x in range(0, out.shape[1] - channels, LANES):
            above = load_part(upper, x) + sign * load_part(upper, x + channels)
            own = load_part(lower, x) + sign * load_part(lower, x + channels)
            store_part(out[y], x + channels, (above + sign * own) * 0.25)
