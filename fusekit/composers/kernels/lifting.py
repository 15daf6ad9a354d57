"""Lifting labels off a surface, to the sections in which something shines.

The brightest section of a pixel exceeds the surface there by a gain, which has three possible
causes. Noise gives little once a few pixels are averaged. Haze is light that defocus has spread
from something nearby, so it is no more than blurring that thing would give, and it is no peak.
What is left belongs to the specimen, and the pixel takes the section that comes nearest to it.
The target changes smoothly, so a label can jump without leaving an edge in the picture.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from fusekit.arrays import Floats, Image, Ints
from fusekit.frames.region import Region
from fusekit.imaging.blurring import blur
from fusekit.imaging.speckles import despeckled
from fusekit.runtime import threads

# The σ that matches the smallest spot that a microscope resolves, in pixels,
SPOT = 0.8
# and the share of white noise's deviation that it lets through.
SPOT_NOISE = 1 / (2 * math.sqrt(math.pi) * SPOT)
# Dim cells and haze are judged on squares of this side.
PERIOD = 4
# The σ of the surroundings above which a peak must stand, in pixels or squares.
SURROUNDINGS = 4.0
# Light counts as wholly a peak if it stands above its surroundings by this share of the gain.
PROMINENT = 0.3
# The σ of the blurs that stand for ever more defocus, in squares.
DEFOCUS = (1.0, 3.0, 9.0)
# Blur is half as bright as its source at the very edge, and less than this share beyond it.
HAZE_SHARE = 0.35
# In pixels: the reach of all the filters together.
MARGIN = 192
# Strips of so many rows keep the work in the processor's cache. They are whole squares.
_STRIP_ROWS = 160
_SQUARE = np.ones((3, 3), np.uint8)


def gathered(planes: Image, labels: Ints) -> Image:
    """Each pixel of (planes, rows, columns) from the plane that its label names."""
    strips = _strips(len(labels), 0)
    return np.concatenate([_gathered(planes, labels, strip.own) for strip in strips])


def _gathered(planes: Image, labels: Ints, rows: slice) -> Image:
    # Several times as fast as an index for each axis.
    places = labels[rows] * np.intp(labels.size)
    places += np.arange(rows.start * labels.shape[1], rows.stop * labels.shape[1]).reshape(
        places.shape
    )
    return np.asarray(planes.reshape(-1).take(places))


def lifted(planes: Image, surface: Ints, noise: float, significance: float, haze: float) -> Ints:
    """The labels of (planes, rows, columns), whose noise has this standard deviation."""
    bar = significance * SPOT_NOISE * noise
    top, base, peak, values = np.empty((4, *surface.shape), np.float32)
    brightest, labels = np.empty((2, *surface.shape), surface.dtype)
    squares = Region.whole(surface.shape).reduced(PERIOD).shape
    coarse, sharp = np.empty((len(planes), *squares), np.float32), np.empty(squares, np.float32)

    def find_brightest(strip: _Strip) -> None:
        found = _brightest(planes[:, strip.seen], surface.dtype)
        top[strip.own], brightest[strip.own] = found[0][strip.inner], found[1][strip.inner]
        coarse[:, _squares_of(strip.own)] = found[2][:, _squares_of(strip.inner)]
        values[strip.own] = _gathered(planes, brightest, strip.own)

    def find_peaks(strip: _Strip) -> None:
        below = blur(_gathered(planes, surface, strip.seen).astype(np.float32), SPOT)
        gain = np.maximum(top[strip.seen] - below, 0)
        share = _peakedness(top[strip.seen], gain, bar)
        base[strip.own], peak[strip.own] = below[strip.inner], share[strip.inner]
        sharp[_squares_of(strip.own)] = _in_squares((below + share * gain)[strip.inner])

    def choose(strip: _Strip) -> None:
        seen, own = strip.seen, strip.own
        blurred, source = (_in_pixels(each[_squares_of(seen)], base[seen].shape) for each in spread)
        gain = np.maximum(top[seen] - base[seen], 0)
        hazy = np.minimum(blurred, source - gain / HAZE_SHARE) - base[seen]
        hazy = (1 - peak[seen]) * np.minimum(haze * np.maximum(hazy, 0), gain)
        light = blur(despeckled(values[seen]), SPOT) - hazy - base[seen]
        shines = cv2.dilate((light > bar).view(np.uint8), _SQUARE).view(bool)[strip.inner]
        labels[own], hazy = np.where(shines, brightest[own], surface[own]), hazy[strip.inner]
        partly = np.flatnonzero(shines & (hazy > noise))
        targets = values[own].ravel()[partly] - hazy.ravel()[partly]
        labels[own].ravel()[partly] = _nearest(planes[:, own], partly, targets)

    threads.parallel_map(find_brightest, _strips(len(surface), PERIOD))
    coarse = np.array([blur(plane, SPOT) for plane in coarse])
    surface = _with_dim_cells(coarse, surface, bar / PERIOD)
    threads.parallel_map(find_peaks, _strips(len(surface), 6 * PERIOD))
    spread = _spread(sharp)
    threads.parallel_map(choose, _strips(len(surface), 2 * PERIOD))
    return np.asarray(labels)


class _Strip(NamedTuple):
    """Rows of the picture: its own, those that it looks at, and its own among those."""

    own: slice
    seen: slice
    inner: slice


def _strips(rows: int, margin: int) -> Iterator[_Strip]:
    for top in range(0, rows, _STRIP_ROWS):
        bottom, start = min(top + _STRIP_ROWS, rows), max(top - margin, 0)
        seen = slice(start, min(bottom + margin, rows))
        yield _Strip(slice(top, bottom), seen, slice(top - start, bottom - start))


def _squares_of(rows: slice) -> slice:
    return slice(rows.start // PERIOD, math.ceil(rows.stop / PERIOD))


def _brightest(planes: Image, label_type: np.dtype[np.integer]) -> tuple[Floats, Ints, Floats]:
    """The greatest smoothed value of each pixel, its plane, and all the planes in squares."""
    top = np.full(planes.shape[1:], -np.inf, np.float32)
    labels, coarse = np.zeros(top.shape, label_type), []
    for position, plane in enumerate(planes):
        values = plane.astype(np.float32)
        coarse.append(_in_squares(values))
        values = blur(values, SPOT)
        np.maximum(labels, (values > top) * labels.dtype.type(position), out=labels)
        np.maximum(top, values, out=top)
    return top, labels, np.array(coarse)


def _with_dim_cells(coarse: Floats, surface: Ints, bar: float) -> Ints:
    """The surface, moved to what shows above the noise only in whole squares."""
    top, brightest = coarse.max(axis=0), coarse.argmax(axis=0).astype(surface.dtype)
    gain = top - gathered(coarse, surface[::PERIOD, ::PERIOD])
    prominence = top - blur(top, SURROUNDINGS)
    found = (gain > bar) & (prominence > np.maximum(bar / 2, PROMINENT * gain))
    # What is brighter than this is found pixel by pixel, with its true outline.
    found &= cv2.dilate(gain, np.ones((5, 5), np.uint8)) < 2 * PERIOD * bar
    if not found.any():
        return surface
    # Its rim is too faint to pass by itself.
    rim = cv2.dilate(found.view(np.uint8), _SQUARE).view(bool) & (gain > bar / 4)
    moved, labels = (
        each.repeat(PERIOD, 0).repeat(PERIOD, 1)[: surface.shape[0], : surface.shape[1]]
        for each in (rim, brightest)
    )
    return np.where(moved, labels, surface)


def _peakedness(top: Floats, gain: Floats, bar: float) -> Floats:
    """From 0 to 1: whether the brightest light is a peak, or lies on the flank of one."""
    prominence = top - _in_pixels(blur(_in_squares(top), SURROUNDINGS / PERIOD), top.shape)
    # A small spot may lie on the flank of something larger.
    prominence = np.maximum(prominence, SURROUNDINGS * (top - blur(top, SPOT)))
    share = (prominence - bar / 2) / (PROMINENT * gain + bar / 8)
    peak = np.clip(2 * share - 1, 0, 1)
    return np.asarray(np.maximum(peak, blur(cv2.dilate(peak, _SQUARE), 2 * SPOT)), np.float32)


def _spread(sharp: Floats) -> tuple[Floats, Floats]:
    """For each square: the most light that defocus brings it, and the brightest source nearby."""
    source = cv2.dilate(sharp, np.ones((2 * int(DEFOCUS[-1]) + 1,) * 2, np.uint8))
    blurred = np.max([blur(sharp, sigma) for sigma in DEFOCUS], axis=0)
    return blurred, blur(np.asarray(source, np.float32), DEFOCUS[0])


def _nearest(planes: Image, pixels: Ints, targets: Floats) -> Ints:
    """For each of these pixels, the plane whose value is nearest to its target."""
    least = np.full(len(pixels), np.inf, np.float32)
    labels = np.zeros(len(pixels), np.uint16)
    for position, plane in enumerate(planes):
        distance = np.abs(plane.ravel().take(pixels) - targets)
        np.maximum(labels, (distance < least) * np.uint16(position), out=labels)
        np.minimum(least, distance, out=least)
    return labels


def _in_squares(values: Floats) -> Floats:
    lacking = [-side % PERIOD for side in values.shape]
    if any(lacking):
        values = np.pad(values, [(0, each) for each in lacking], "edge")
    size = values.shape[1] // PERIOD, values.shape[0] // PERIOD
    return np.asarray(cv2.resize(values, size, interpolation=cv2.INTER_AREA), np.float32)


def _in_pixels(squares: Image, shape: tuple[int, ...]) -> Floats:
    pixels = cv2.resize(squares, None, fx=PERIOD, fy=PERIOD, interpolation=cv2.INTER_LINEAR)
    return np.asarray(pixels[: shape[0], : shape[1]], np.float32)
