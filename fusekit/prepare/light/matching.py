"""Giving each frame the light of the reference."""

import math
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from fusekit.arrays import Floats, Image, Mask
from fusekit.frames.frame import Frame
from fusekit.frames.stack import Stack
from fusekit.imaging.blurring import blur
from fusekit.prepare.light.change import NARROW
from fusekit.prepare.light.lighting import STOP, Lighting, is_far
from fusekit.prepare.light.thumbnail import CLIPPED, Thumbnail, ceiling, noise, white
from fusekit.prepare.light.tone import Tone, highlights, in_photograph


class Matched(NamedTuple):
    frame: Frame
    # The typical gain of each colour.
    gains: Floats
    # Whether its gains vary over the picture by a stop, other than in bands.
    relit: bool = False
    # The share of the picture that may supply the result.
    usable: float = 1.0


class Matching:
    """The light of every frame of a stack, against that of its median frame."""

    def __init__(self, stack: Stack, tolerance: float) -> None:
        self._stack, self._light = stack, Lighting(stack, tolerance)
        self._thumbnails, self.has_bands = self._light.thumbnails, self._light.has_bands
        # For each frame: how much too bright it is, and how much of its light darkening would lose.
        self._excess, self._lost = np.zeros((2, len(stack)))
        for position, each in enumerate(self._thumbnails):
            excess = self._light.excess(position)
            self._excess[position] = excess.mean()
            self._lost[position] = (excess * (excess > 1 - CLIPPED) * ~each.known).mean()

    def match(self, position: int) -> Matched:
        frame, own = self._stack.frames[position], self._thumbnails[position]
        change, excess = self._light.changes[position], self._light.excess(position)
        gains, usable = np.exp(-excess.mean(axis=(0, 1))), np.ones(excess.shape[:2], bool)
        if not excess.any():
            return Matched(frame, gains)
        # Only a frame that is far off gives up places. Any other may be the only sharp one there.
        if is_far(excess):
            wrong, gray = self._light.unexplained(position), excess.mean(axis=2)
            usable = ~(_widened(wrong) | self._noisy(own, gray) | self._blown(position, gray))
        tone = replace(self._tone(position), highlights=self._highlights(position))
        frame = tone.applied_to(frame if usable.all() else frame.masked(usable))
        relit = np.ptp(change.gains.mean(axis=2)) > STOP
        return Matched(frame, gains, bool(relit), float(usable.mean()))

    def _noisy(self, own: Thumbnail, excess: Floats) -> Mask:
        """The cells where brightening would raise mostly noise, which would pass for detail."""
        grain = noise(self._stack) ** 2
        detail = blur(((own.contrast * np.exp(own.level)) ** 2).mean(axis=2), 1) - grain
        return np.asarray((excess < -STOP) & ~_widened(detail > grain))

    def _blown(self, position: int, excess: Floats) -> Mask:
        """The cells that the frame clips, and of which a darker neighbour shows as much."""
        own, blown = self._thumbnails[position], np.zeros(excess.shape, bool)
        for at in self._darker(position) if self._lost[position] else ():
            blown |= (~own.known & (self._thumbnails[at].contrast >= own.contrast)).any(axis=2)
        return blown

    def _tone(self, position: int) -> Tone:
        stack, gains = self._stack, np.exp(-self._light.gains(position), dtype=np.float32)
        if gains.shape[:2] != (1, 1):
            gains = in_photograph(gains, stack.frames[position])
        return Tone(gains, self._light.changes[position].curve, white(stack), ceiling(stack))

    def _darker(self, position: int) -> list[int]:
        """The nearest frame on each side that is not darkened, and so clips no more."""
        darker = np.flatnonzero(self._excess <= 1 - CLIPPED)
        return [*darker[darker < position][-1:], *darker[darker > position][:1]]

    def _highlights(self, position: int) -> Image | None:
        stack, lost, nearest = self._stack, self._lost[position], self._darker(position)
        if not (lost and nearest and math.isfinite(ceiling(stack))):
            return None
        # All frames share the memory and time of at most one preview, each by its need.
        excess = max(self._excess[position], 1 - CLIPPED)
        reduction = max(math.sqrt(self._lost.sum() / lost), STOP / excess)
        cell = stack.shape[0] // len(self._thumbnails[position].level) // stack.preview_scale
        scale = stack.preview_scale * max(min(round(reduction), cell), 1)
        donors = [(stack.frames[at], self._tone(at)) for at in nearest]
        return highlights(stack.frames[position], donors, scale)


def _widened(cells: Mask) -> Mask:
    side = 2 * round(NARROW) + 1
    return np.asarray(cv2.dilate(cells.astype(np.uint8), np.ones((side, side))) > 0)
