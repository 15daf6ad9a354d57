"""Lifting labels off a surface, to the sections in which something shines.

The brightest section of a pixel exceeds the surface there by a gain, which has three possible
causes. Noise gives little once a few pixels are averaged. Haze is light that defocus has spread
from something nearby, so it is no more than blurring that thing would give, and it is no peak.
What is left belongs to the specimen, and the pixel takes the section that comes nearest to it.
The target changes smoothly, so a label can jump without leaving an edge in the picture.
"""

import math

import cv2
import numpy as np

from fusekit.arrays import Floats, Image, Ints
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
_SQUARE = np.ones((3, 3), np.uint8)


def gathered(planes: Image, labels: Ints) -> Image:
    """Each pixel of (planes, rows, columns) from the plane that its label names."""
    flat = labels.astype(np.intp).ravel()
    flat *= labels.size
    flat += np.arange(labels.size)
    return np.asarray(planes.reshape(-1).take(flat).reshape(labels.shape))


def lifted(planes: Image, surface: Ints, noise: float, significance: float, haze: float) -> Ints:
    """The labels of (planes, rows, columns), whose noise has this standard deviation."""
    bar = significance * SPOT_NOISE * noise
    top, brightest, coarse = _brightest(planes, surface.dtype)
    surface = _with_dim_cells(coarse, surface, bar / PERIOD)
    base = blur(gathered(planes, surface).astype(np.float32), SPOT)
    gain = np.maximum(top - base, 0)
    peak = _peakedness(top, gain, bar)
    spread = haze * _spread(base + peak * gain, base, top)
    hazy = (1 - peak) * np.minimum(spread, gain)
    values = gathered(planes, brightest).astype(np.float32)
    supported = blur(despeckled(values), SPOT)
    shines = cv2.dilate((supported - hazy - base > bar).view(np.uint8), _SQUARE).view(bool)
    labels = np.where(shines, brightest, surface)
    partly = np.flatnonzero(shines & (hazy > noise))
    targets = values.ravel()[partly] - hazy.ravel()[partly]
    labels.ravel()[partly] = _nearest(planes, partly, targets)
    return labels


def _brightest(planes: Image, label_type: np.dtype[np.integer]) -> tuple[Floats, Ints, Floats]:
    """The greatest smoothed value of each pixel, its plane, and all the planes in squares."""

    def smoothed(plane: Image) -> tuple[Floats, Floats]:
        values = plane.astype(np.float32)
        return blur(values, SPOT), blur(_in_squares(values), SPOT)

    top = np.full(planes.shape[1:], -np.inf, np.float32)
    labels, coarse = np.zeros(top.shape, label_type), []
    for position, (values, squares) in enumerate(threads.stream(smoothed, planes, ahead=2)):
        np.maximum(labels, (values > top) * labels.dtype.type(position), out=labels)
        np.maximum(top, values, out=top)
        coarse.append(squares)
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


def _spread(sharp: Floats, base: Floats, top: Floats) -> Floats:
    """The most light that defocusing the `sharp` picture adds to `base`."""
    squares = _in_squares(sharp)
    blurred = np.max([blur(squares, sigma) for sigma in DEFOCUS], axis=0)
    source = cv2.dilate(squares, np.ones((2 * int(DEFOCUS[-1]) + 1,) * 2, np.uint8))
    source = _in_pixels(blur(source, DEFOCUS[0]), base.shape)
    room = source - base - (top - base) / HAZE_SHARE
    spread = np.minimum(_in_pixels(blurred, base.shape) - base, room)
    return np.asarray(np.maximum(spread, 0))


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
