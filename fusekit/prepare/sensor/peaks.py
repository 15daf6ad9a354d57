"""Places worth testing: peaks that last through the frames, found cheaply and with many false."""

import itertools
from typing import Any, NamedTuple

import cv2
import numpy as np

from fusekit.arrays import Floats, Image, Ints, Mask
from fusekit.imaging.channels import OPENCV_CHANNELS
from fusekit.imaging.noise import SIGNIFICANT
from fusekit.imaging.resampling import enlarge, reduce, shrink
from fusekit.imaging.values import cast
from fusekit.prepare.sensor.views import RADIUS, REACH, Views, extremes


class Peaks(NamedTuple):
    """One a row."""

    # In the reduced views.
    points: Ints
    # The weights of the colours in whose sum it is a peak. They are negative for a dark one.
    mixes: Floats
    # The number of that sum.
    planes: Ints
    heights: Floats
    # Its height over the clutter round it.
    clarity: Floats

    def take(self, rows: Ints | Mask | slice) -> "Peaks":
        columns: list[Any] = [column[rows] for column in self]
        return Peaks(*columns)


def find_peaks(views: Views, step: int) -> tuple[Peaks, Image]:
    """In the views reduced by `step`, the clearest first; and how far each sum stands out there."""
    images, noise, found = views.images(step), views.noise(step), []
    colours = images[0].shape[2]
    if step == 1 or colours == 1:
        mixes = np.eye(colours)
        bounds = [_filterable(each) for each in extremes(images)]
        planes = np.empty((2 * colours, *images[0].shape[:2]), bounds[0].dtype)
        for part in np.split(planes, 2):
            _split(bounds.pop(0), part)
    else:
        # A smeared photosite is faint, but has one colour, while a scene's detail is nearly gray.
        mixes = np.r_[colours * np.eye(colours) - 1, np.ones((1, colours))]
        planes = np.concatenate(extremes(map(_hues_and_total, images)))
    for number, (sign, mix) in enumerate(itertools.product((1, -1), mixes)):
        # So that a mark's height is in stored values, whichever sum shows it.
        unit = 1 / mix.clip(0).sum()
        points, heights, clarity = _peaks(planes[number], sign, noise / unit)
        weights = np.broadcast_to(np.float32(sign * unit * mix), (len(points), colours))
        found.append(Peaks(points, weights, np.full(len(points), number), unit * heights, clarity))
    peaks = Peaks(*map(np.concatenate, zip(*found, strict=True)))
    return peaks.take(np.argsort(-peaks.clarity, kind="stable")), planes


def _peaks(plane: Image, sign: int, noise: float) -> tuple[Ints, Floats, Floats]:
    """Their points, heights and clarity. The plane becomes its excess over the local median."""
    median = cv2.medianBlur(plane, 2 * RADIUS + 1)
    # The mean size of that excess, on cells as wide as a patch.
    cell = 2 * REACH
    sizes = cv2.absdiff(plane, median).view(plane.dtype.str.replace("i", "u"))
    clutter = reduce(shrink(sizes[..., None], cell // 2)[..., 0], 2)
    clutter = np.pad(clutter, (0, 1), "edge") + np.float32(noise)
    higher, lower = (plane, median)[::sign]
    cv2.subtract(higher, lower, plane)
    # The test may find half of the clutter to be the scene's, and take that away.
    least = cast(SIGNIFICANT * np.maximum(clutter / 2, noise), plane.dtype)
    flat = np.flatnonzero(plane > enlarge(least, cell, plane.shape))
    around = np.add.outer(np.array([-1, 0, 1]) * plane.shape[1], [-1, 0, 1]).reshape(-1, 1)
    tops = plane.take(flat) == plane.take(flat + around, mode="clip").max(axis=0)
    y, x = np.divmod(flat[tops], plane.shape[1])
    heights = plane[y, x].astype(np.float32)
    return np.column_stack([x, y]), heights, heights / clutter[y // cell, x // cell]


def _hues_and_total(image: Image) -> Image:
    # Sums of 8-bit values fit in 16 bits, which are much the quicker.
    kind = np.int16 if image.itemsize == 1 else np.float32
    planes = np.empty((image.shape[2] + 1, *image.shape[:2]), kind)
    hues, total = planes[:-1], planes[-1]
    _split(image.astype(kind, copy=False), hues)
    hues.sum(axis=0, out=total)
    np.multiply(hues, len(hues), out=hues)
    np.subtract(hues, total, out=hues)
    return planes


def _split(image: Image, planes: Image) -> None:
    """Into memory that is at hand, which is several times quicker than into new."""
    for first in range(0, len(planes), OPENCV_CHANNELS):
        some = slice(first, first + OPENCV_CHANNELS)
        cv2.split(image[..., some], list(planes[some]))


def _filterable(image: Image) -> Image:
    return image if image.dtype in (np.uint8, np.uint16) else image.astype(np.float32, copy=False)
