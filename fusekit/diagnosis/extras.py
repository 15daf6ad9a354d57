"""Shots of the same scene that are no frames of the stack: markers, and the camera's own composite.

Both are taken just before or after the stack. Either is named only if the other frames have all
the sharp detail that it has, so that leaving it out loses nothing.
"""

import math
from functools import cached_property

import cv2
import numpy as np

from fusekit.arrays import Floats, Mask
from fusekit.frames.preview import Preview
from fusekit.frames.stack import Stack
from fusekit.imaging.blurring import blur
from fusekit.imaging.noise import band_noise
from fusekit.registration.correlation import BAND
from fusekit.runtime import threads

# The picture is judged in a square of so many cells to a side. A finger is several cells wide.
CELLS = 48
# A marker changes the tones by this share of their range. Flicker and defocus leave half of that.
CHANGE = 0.12
# A frame is blurred where another has this many times its energy of fine detail.
BLURRED = 4
# So small a share of the cells proves nothing: outlines and the border can account for it.
FEW = 0.025


def extras_of(stack: Stack) -> dict[int, str]:
    """By number, with the reason for each. The stack is aligned, if it is to be."""
    if len(stack) < 3 or min(stack.shape) < 2 * CELLS * stack.preview_scale:
        return {}
    shots = [_Shot(each, stack) for each in sorted(stack.previews(), key=lambda p: p.frame.number)]
    threads.parallel_map(_Shot.detail, (shots[0], shots[-1]))
    reasons = threads.parallel_map(_reason, (shots, shots[::-1]))
    ends = shots[0].number, shots[-1].number
    found = {number: reason for number, reason in zip(ends, reasons, strict=True) if reason}
    return found if len(stack) - len(found) >= 2 else {}


def _reason(shots: list["_Shot"]) -> str | None:
    """Why the first shot is no frame of the stack."""
    end, *others = shots
    if _is_marker(end, others):
        return "is a marker: something hides part of the scene"
    if _is_composite(end, others):
        return "is sharp at every depth, like a camera's own composite"
    return None


class _Shot:
    """A frame in cells. Most frames are never looked at."""

    def __init__(self, preview: Preview, stack: Stack) -> None:
        self._preview, self._colours = preview, stack.format.colours
        self.number = preview.frame.number
        self.magnification = abs(np.linalg.det(preview.frame.warp.homography[:2, :2]))
        self._noise = stack.grain(stack.preview_scale) / stack.levels.gain
        self._detail: Floats | None = None

    @cached_property
    def tones(self) -> Floats:
        # A few pixels to a cell are enough for their mean.
        scale = 2 ** int(math.log2(max(min(self._preview.shape) / (2 * CELLS), 1)))
        colours = self._preview.frame.read(scale=scale)[..., : self._colours]
        return _in_cells(colours.astype(np.float32)).reshape(CELLS, CELLS, -1)

    @cached_property
    def shown(self) -> Mask:
        rows, columns = self._preview.shape
        y, x = np.linspace(0, rows - 1, CELLS), np.linspace(0, columns - 1, CELLS)
        return self._preview.frame.covers(x[None], y[:, None])

    def detail(self) -> Floats:
        """The energy of the fine detail, above a floor that noise does not reach."""
        # `cached_property` would let only one thread work at a time.
        if self._detail is None:
            gray = self._preview.luminance()
            band = blur(gray, BAND[0])[::2, ::2] - blur(gray, BAND[1])[::2, ::2]
            floor = np.float32((band_noise(*BAND) * self._noise) ** 2 * BLURRED)
            self._detail = blur(_in_cells(np.square(band, out=band)), 1) + floor
        return self._detail


def _in_cells(values: Floats) -> Floats:
    return np.asarray(cv2.resize(values, (CELLS, CELLS), interpolation=cv2.INTER_AREA), np.float32)


def _is_marker(shot: _Shot, others: list[_Shot]) -> bool:
    """Whether something reaches in from the border that the next two frames both lack."""
    hidden = _unexplained(shot, others[0])
    if hidden.mean() < FEW:
        return False
    hidden &= _unexplained(shot, others[1])
    if (hidden & ~_unexplained(*others[:2])).mean() < FEW:
        return False
    near = cv2.dilate(hidden.view(np.uint8), np.ones((CELLS // 6,) * 2, np.uint8)) > 0
    if not np.any(near & ~np.pad(np.ones((CELLS - 2,) * 2, bool), 1)):
        return False
    best = _details(others).max(axis=0)
    return not np.any((shot.detail() > 2 * best) & shot.shown & ~near)


def _unexplained(shot: _Shot, other: _Shot) -> Mask:
    """The broad areas in which no change of exposure, and no blur of either, gives the other."""
    own, seen = shot.tones, _toned(other.tones, shot.tones)
    pairs = [(own, seen)]
    for sigma in (1, 2):
        pairs += [(_blurred(own, sigma), seen), (own, _blurred(seen, sigma))]
    error = np.min([blur(np.abs(a - b).max(axis=2), 1) for a, b in pairs], axis=0)
    changed = (error > CHANGE * np.ptp(own)) & shot.shown & other.shown
    broad = cv2.morphologyEx(changed.view(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
    return np.asarray(broad > 0)


def _blurred(tones: Floats, sigma: float) -> Floats:
    return np.dstack([blur(plane, sigma) for plane in np.moveaxis(tones, 2, 0).copy()])


def _toned(tones: Floats, like: Floats) -> Floats:
    """After the curve that takes each channel to what most of its cells show in `like`."""
    toned = []
    for own, wanted in zip(*(each.reshape(CELLS**2, -1).T for each in (tones, like)), strict=True):
        ranks = np.argsort(own).reshape(CELLS // 6, -1)
        steps = np.median(own[ranks], axis=1), np.median(wanted[ranks] - own[ranks], axis=1)
        toned.append((own + np.interp(own, *steps)).reshape(CELLS, CELLS))
    return np.dstack(toned).astype(np.float32)


def _is_composite(shot: _Shot, others: list[_Shot]) -> bool:
    """Whether it is as sharp as the others together, and no one of them is."""
    # Nearly always one of these shows that it is not, which spares looking at the rest.
    for other in (others[-1], others[len(others) // 2]):
        if np.mean(other.detail() > BLURRED * shot.detail()) > FEW:
            return False
    details = _details(others)
    best = details.max(axis=0)
    detailed = (best > BLURRED * details.min(axis=0)) & shot.shown
    if not detailed.any():
        return False
    own, each = shot.detail()[detailed] / best[detailed], details[:, detailed] / best[detailed]
    # Sharpening and enlarging change its detail by one factor everywhere.
    factor = np.median(own)
    unlike = np.mean((own > 2 * factor) | (2 * own < factor))
    lacking = np.mean(2 * each < 1, axis=1).min()
    # The sharpest frame of a shallow subject looks sharpened too, but is not cropped.
    cropped = shot.magnification > (1 + FEW) * max(each.magnification for each in others)
    most = BLURRED if cropped else np.sqrt(2)
    return bool(1 / 2 < factor < most and unlike < FEW and lacking > 2 * FEW)


def _details(shots: list[_Shot]) -> Floats:
    return np.array(threads.parallel_map(_Shot.detail, shots))
