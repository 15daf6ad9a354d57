"""Places worth testing: peaks that last through the frames, found cheaply and with many false."""

from typing import Any, NamedTuple

import cv2
import numpy as np

from fusekit.arrays import Floats, Image, Ints, Mask
from fusekit.frames.region import Region
from fusekit.imaging.channels import split
from fusekit.imaging.noise import SIGNIFICANT
from fusekit.imaging.resampling import enlarge, reduce, shrink
from fusekit.imaging.values import cast
from fusekit.prepare.sensor.hues import STRIP_ROWS, extreme_hues
from fusekit.prepare.sensor.views import RADIUS, REACH, Views, extremes
from fusekit.runtime import threads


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
    images, noise = views.images(step), views.noise(step)
    colours = images[0].shape[2]
    # A smeared photosite is faint, but has one colour, while a scene's detail is nearly gray.
    by_hue = step > 1 and colours > 1
    mixes = (
        np.r_[colours * np.eye(colours) - 1, np.ones((1, colours))] if by_hue else np.eye(colours)
    )
    planes = _extreme_planes(images, by_hue)

    def peaks_in(number: int) -> Peaks:
        sign, mix = 1 if number < len(mixes) else -1, mixes[number % len(mixes)]
        # So that a mark's height is in stored values, whichever sum shows it.
        unit = 1 / mix.clip(0).sum()
        points, heights, clarity = _peaks(planes[number], sign, noise / unit)
        weights = np.broadcast_to(np.float32(sign * unit * mix), (len(points), colours))
        return Peaks(points, weights, np.full(len(points), number), unit * heights, clarity)

    found = threads.parallel_map(peaks_in, range(len(planes)))
    peaks = Peaks(*map(np.concatenate, zip(*found, strict=True)))
    return peaks.take(np.argsort(-peaks.clarity, kind="stable")), planes


def _extreme_planes(images: list[Image], by_hue: bool) -> Image:
    """The least of each colour over the frames, or of each hue and the total; then the greatest."""

    if by_hue:
        return extreme_hues(images)
    planes = np.empty(
        (2 * images[0].shape[2], *images[0].shape[:2]), _filterable(images[0][:1]).dtype
    )

    def fill(strip: Region) -> None:
        bounds = extremes(image[strip.slices] for image in images)
        colours = [plane for each in bounds for plane in split(_filterable(each))]
        np.stack(colours, out=planes[:, *strip.slices])

    threads.parallel_map(fill, Region.whole(images[0].shape).strips(STRIP_ROWS))
    return planes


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


def _filterable(image: Image) -> Image:
    return image if image.dtype in (np.uint8, np.uint16) else image.astype(np.float32, copy=False)
