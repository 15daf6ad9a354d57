"""Motion that alignment did not undo: parts that sway, and bodies that pass through the picture.

Blur and a change of light weaken a pattern, but leave it in place: neighbouring frames stay
correlated. What sways has contrast in both and no correlation. A passing body leaves no trace in
the neighbours, even at the coarse scale at which defocus changes little.
"""

from collections.abc import Callable
from itertools import pairwise

import cv2
import numpy as np

from fusekit.arrays import Floats
from fusekit.imaging.blurring import blur
from fusekit.runtime import threads
from fusekit.unary import Evidence
from fusekit.unary.optics.defocus import compare, doubled

# The side of the blur that detail is measured against, in cells, and of the window, in 2×2 cells.
DETAIL, WINDOW = 5, 7
# How much a loss in the reblur test counts against a frame's log energy, and the loss that noise
# alone gives.
DISTRUST, LEAST_LOSS = 6.0, 0.02
# Motion is absent, and certain, where these shares of the detail's energy are in both frames but
# uncorrelated. NOISE, in squared gray levels, is added to the energy.
STILL, MOVING, NOISE = 0.3, 0.55, 9.0
# The side, in cells, of the area over which the costs of a moving part are averaged.
POOL = 61
# The σ of the two Gaussians whose difference is the coarse band, in 2×2 cells.
NARROW, WIDE = 1.0, 3.0
# A body differs from both neighbours by this many times what the frames around differ by, with
# TOLERANCE gray levels added for noise.
OUTLIER, TOLERANCE = 3.0, 0.5
# The test needs this share of the coarse band's energy to carry over between neighbouring frames.
# With less, the steps of focus are so large, or the sections so thin, that still things vanish too.
PERSISTENCE = 0.85
# In that share, detail counts as no stronger than this many gray levels.
FAINT = 3.0


def moving(evidence: Evidence, clipping: bool) -> Floats:
    """From 0 to 1 for each cell: how surely it moved between its sharpest frame and the next.

    The growing discs of a blurred glint are uncorrelated too, but there one frame wins the reblur
    test. Under motion each loses it where it shows an edge.
    """
    brightness, comparison = evidence.brightness, evidence.derived(compare, clipping)
    shares, sharpness = [], []
    before = None
    for gray, blurred in zip(brightness, comparison.blur, strict=True):
        (detail, energy), loss = _detail(gray), _mean(blurred, WINDOW) + LEAST_LOSS
        sharpness.append(np.log(energy + NOISE) - DISTRUST * loss)
        if before is not None:
            last_detail, last_energy, last_loss = before
            uncorrelated = np.sqrt(last_energy * energy) - _around(last_detail * detail)
            mutual = np.minimum(2 * np.minimum(loss, last_loss) / np.maximum(loss, last_loss), 1)
            shares.append(mutual * uncorrelated / (np.maximum(last_energy, energy) + NOISE))
        before = detail, energy, loss
    if not shares:
        return np.zeros(brightness.shape[1:], brightness.dtype)
    sharpest = np.argmax(sharpness, axis=0)
    pairs = np.clip([sharpest - 1, sharpest], 0, len(shares) - 1)
    share = np.take_along_axis(np.array(shares), pairs, axis=0).max(axis=0)
    sure = np.clip((share - STILL) / (MOVING - STILL), 0, 1)
    # A jump in depth looks the same, but only in a band as wide as the window.
    broad = np.clip(4 * _mean(sure, 2 * WINDOW + 1) - 2, 0, 1)
    sure *= cv2.dilate(broad, np.ones((2 * WINDOW + 1,) * 2, np.uint8))
    return doubled(sure, brightness.shape[1:])


def pooling(motion: Floats) -> Callable[[Floats], None]:
    """A function that averages one frame's costs, in place, over each area that moved.

    Otherwise each frame would win where it shows an edge, and the result would show them all.
    """
    if not motion.any():
        return lambda costs: None
    extent = _mean(motion, POOL) + np.float32(1e-3)

    def pool(costs: Floats) -> None:
        costs += motion * (_mean(costs * motion, POOL) / extent - costs)

    return pool


def coarse_bands(evidence: Evidence) -> Floats:
    return np.array(threads.parallel_map(_coarse_band, evidence.brightness))


def _coarse_band(gray: Floats) -> Floats:
    """One value for 2×2 cells."""
    half = np.asarray(cv2.pyrDown(gray.clip(0, 255)), np.float32)
    return blur(half, NARROW) - blur(half, WIDE)


def persistent(coarse: Floats) -> frozenset[int]:
    """The positions of the frames whose coarse band carries over to their neighbours."""
    # Clipped, so that the bodies themselves count for no more than their area.
    coarse = coarse.clip(-FAINT, FAINT)
    shared = [float(np.vdot(a, b)) for a, b in pairwise(coarse)]
    return frozenset(
        position
        for position, band in enumerate(coarse)
        if min(shared[max(position - 1, 0) : position + 1], default=0)
        >= PERSISTENCE * np.vdot(band, band)
    )


def passing(coarse: Floats, position: int) -> Floats:
    """From 0 to 1: how surely this frame alone shows something at each place."""
    around = [each for each in range(position - 2, position + 3) if 0 <= each < len(coarse)]
    if len(around) < 3:
        return np.zeros(coarse.shape[1:], coarse.dtype)
    around.remove(position)
    own = coarse[position]
    apart = np.min([_size(own, coarse[each]) for each in around if abs(each - position) == 1], 0)
    if apart.max() <= OUTLIER * TOLERANCE:
        return np.zeros(own.shape, own.dtype)
    usual = np.max([_size(coarse[a], coarse[b]) for a, b in pairwise(around)], axis=0)
    # What appears must also be most of what the frame shows there, unlike an edge that moved.
    bar = np.maximum(OUTLIER * (usual + TOLERANCE), blur(np.abs(own), 1) / 2)
    sure = cv2.dilate(np.clip(2 * (apart / bar - 1), 0, 1), np.ones((5, 5), np.uint8))
    return np.asarray(sure, np.float32)


def _detail(gray: Floats) -> tuple[Floats, Floats]:
    """Fine detail, and its energy around each 2×2 cells."""
    gray = gray.clip(0, 255)
    detail = gray - _mean(gray, DETAIL)
    return detail, np.abs(_around(detail * detail))


def _around(values: Floats) -> Floats:
    return _mean(np.asarray(cv2.pyrDown(values), np.float32), WINDOW)


def _mean(values: Floats, side: int) -> Floats:
    return np.asarray(cv2.blur(values, (side, side)), np.float32)


def _size(a: Floats, b: Floats) -> Floats:
    return blur(np.abs(a - b), 1)
