"""A frame's light in a few thousand cells."""

import math
from collections.abc import Sequence
from typing import NamedTuple, Self

import cv2
import numpy as np

from fusekit.arrays import Floats, Ints, Mask
from fusekit.frames.frame import Frame
from fusekit.frames.stack import Stack
from fusekit.imaging.channels import any_channels
from fusekit.imaging.values import full_scale, weighted_sum
from fusekit.prepare.light.grids import nearest, stretching

# 60×40 for a picture of 3:2: about a millisecond of work, and cells that hold most blur discs.
CELLS = 2400
# The points along a cell's side. Their mean has a quarter of the noise of one.
SAMPLES = 4
# JPEG's ringing spreads clipped values down to this share of the ceiling: 250 of 255.
CLIPPED = 0.98
# The share of the mean light that a lens scatters over the picture. Good lenses have 1 to 2%.
FLARE = 0.02


class Points(NamedTuple):
    """A grid of points of a frame. Means of stored values would make sharp detail darker."""

    # (rows, columns, colours), in units of the stack's white.
    values: Floats
    # Like `values`: 1 where the frame does not show the point or clips there, and otherwise 0.
    unknown: Floats
    noise: float

    @classmethod
    def of(cls, frame: Frame, stack: Stack) -> Self:
        small = frame.reduced(stack.preview_scale)
        side = max(math.sqrt(math.prod(small.shape) / CELLS), SAMPLES)
        rows, columns = (max(int(length / side), 1) for length in small.shape)
        shape = rows * SAMPLES, columns * SAMPLES
        # Nearest pixels are several times quicker than a warp, and keep their noise.
        warp = small.warp @ stretching(shape, small.shape)
        samples = nearest(small.unwarped().read(), warp, shape)
        values = samples[..., : stack.format.colours].astype(np.float32) / np.float32(white(stack))
        # What lies beyond the stack's white is a glint or a cosmic ray.
        unknown = values >= min(CLIPPED * ceiling(stack) / white(stack), 1 / CLIPPED)
        if stack.format.alpha:
            unknown |= samples[..., -1:] < full_scale(samples.dtype)
        if frame.coverages:
            y, x = np.ogrid[:rows, :columns]
            hidden = ~frame.covers(*stretching((rows, columns), frame.shape)(x, y))
            unknown[hidden.repeat(SAMPLES, axis=0).repeat(SAMPLES, axis=1)] = True
        return cls(values, unknown.astype(np.float32), noise(stack))

    def gray(self) -> Self:
        shares = [1 / self.values.shape[2]] * self.values.shape[2]
        values, unknown = (weighted_sum(each, shares)[..., None] for each in self[:2])
        return self._replace(values=values, unknown=unknown)

    def thumbnail(self, rows: int = SAMPLES) -> "Thumbnail":
        """In cells that have `SAMPLES` squared points, in this many rows."""
        cell = rows, SAMPLES**2 // rows
        size = np.sqrt(_means(self.values * self.values, cell)) + np.finfo(np.float32).eps
        error = (self.noise / SAMPLES + FLARE * size.mean()) / size
        error[_means(self.unknown, cell) > 0] = np.inf
        contrast = np.sqrt((1 - (_means(self.values, cell) / size) ** 2).clip(0))
        return Thumbnail(np.log(size), contrast, error)


class Thumbnail(NamedTuple):
    """Each field is (rows, columns, colours)."""

    # The log of the root mean square, which is near to a mean in linear light for most files.
    # It is 0 at the stack's white.
    level: Floats
    # The standard deviation over the root mean square.
    contrast: Floats
    # How far noise and flare may have moved the level. It is infinite where the frame does not
    # show the cell, or clips in it.
    error: Floats

    @classmethod
    def median(cls, thumbnails: Sequence[Self], weights: Floats) -> Self:
        """Each cell from the frame whose level is the weighted median of those that know it."""
        levels = np.stack([each.level for each in thumbnails], axis=-1)
        known = np.stack([each.known for each in thumbnails], axis=-1)
        middle = median_index(levels, np.where(known, weights.astype(np.float32), 0))
        fields = (np.stack(field, axis=-1) for field in zip(*thumbnails, strict=True))
        return cls(*(np.take_along_axis(each, middle, -1)[..., 0] for each in fields))

    @property
    def known(self) -> Mask:
        return np.isfinite(self.error)

    def darkened(self, change: Floats) -> Self:
        return self._replace(level=(self.level - change).astype(np.float32))


def median_index(values: Floats, weights: Floats) -> Ints:
    """Where the weighted median lies along the last axis, which is kept."""
    order = np.argsort(values)
    totals = np.take_along_axis(weights, order, -1).cumsum(-1)
    return np.take_along_axis(order, (2 * totals >= totals[..., -1:]).argmax(-1)[..., None], -1)


def quotient(sums: Floats, weights: Floats) -> Floats:
    """0 where there is no evidence."""
    return np.asarray(sums / np.where(weights == 0, np.inf, weights))


def white(stack: Stack) -> float:
    """The unit of a thumbnail, in stored values."""
    return max(abs(stack.levels.white), abs(stack.levels.black))


def noise(stack: Stack) -> float:
    """That of one point of a preview, in the unit of a thumbnail."""
    return float(stack.grain(stack.preview_scale) / stack.levels.gain / white(stack))


def ceiling(stack: Stack) -> float:
    """The value at which the frames clip: that of their type, unless they stop at a lower one."""
    top, most = stack.levels.white, full_scale(stack.format.dtype)
    if top >= full_scale(np.uint8) and math.log2(top + 1).is_integer():
        return top
    return most if top <= most else math.inf


@any_channels
def _means(values: Floats, cell: tuple[int, int]) -> Floats:
    rows, columns = (max(n // side, 1) for n, side in zip(values.shape, cell, strict=False))
    whole = values[: rows * cell[0], : columns * cell[1]]
    return np.atleast_3d(cv2.resize(whole, (columns, rows), interpolation=cv2.INTER_AREA))
