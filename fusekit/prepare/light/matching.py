"""Giving each frame the light of the reference."""

import math
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np

from fusekit.arrays import Floats, Image, Mask
from fusekit.frames.frame import Frame
from fusekit.frames.stack import Stack
from fusekit.prepare.light.change import WIDE
from fusekit.prepare.light.reference import changes
from fusekit.prepare.light.thumbnail import CLIPPED, STOP, ColourThumbnail, ceiling, white
from fusekit.prepare.light.tone import Tone, highlights, in_photograph
from fusekit.runtime import threads


class Matched(NamedTuple):
    frame: Frame
    # The typical gain of each colour.
    gains: Floats
    # Whether the gains vary over the picture by over a stop.
    relit: bool = False
    # The share of the picture that may supply the result.
    usable: float = 1.0


class Matching:
    """The light of every frame of a stack, against that of its median frame."""

    def __init__(self, stack: Stack, tolerance: float) -> None:
        self._stack, measure = stack, partial(ColourThumbnail.of, stack=stack)
        self._thumbnails = threads.parallel_map(measure, stack.frames)
        self._changes = changes(self._thumbnails, tolerance)
        self.has_bands = any(each.has_bands for each in self._changes)
        # For each frame: how much too bright it is, and how much of its light darkening would lose.
        self._excess, self._lost = np.zeros((2, len(stack)))
        for position, each in enumerate(self._thumbnails):
            excess = self._changes[position].of(each)
            self._excess[position] = excess.mean()
            self._lost[position] = (excess * (excess > 1 - CLIPPED) * ~each.known).mean()

    def match(self, position: int) -> Matched:
        frame, change = self._stack.frames[position], self._changes[position]
        excess = change.of(self._thumbnails[position])
        gains = np.exp(-excess.mean(axis=(0, 1)))
        if not excess.any():
            return Matched(frame, gains)
        tone = replace(self._tone(position), highlights=self._highlights(position))
        frame, usable = tone.applied_to(frame), self._usable(position, excess.mean(axis=2))
        frame = frame if usable.all() else frame.masked(usable)
        relit = change.field is not None and np.ptp(change.field.mean(axis=2)) > STOP
        return Matched(frame, gains, bool(relit), float(usable.mean()))

    def _usable(self, position: int, excess: Floats) -> Mask:
        own, field = self._thumbnails[position], self._changes[position].field
        around = np.ones((round(WIDE),) * 2, np.uint8)
        # Brightened noise would pass for detail, where the frame has little else.
        deviation = (own.contrast * np.exp(own.level)).max(axis=2) * white(self._stack)
        unusable = (excess < -STOP) & (cv2.dilate(deviation, around) < 2 * self._stack.noise)
        # What the frame clips is left to a darker neighbour, if that shows as much there.
        for at in self._darker(position) if self._lost[position] else ():
            yields = ~own.known & (self._thumbnails[at].contrast >= own.contrast)
            unusable |= (excess > STOP / 2) & yields.any(axis=2)
        # Cells cannot follow the edge of a shadow. Among banded frames, none does better there.
        if field is not None and not self.has_bands:
            unusable |= cv2.morphologyEx(field.mean(axis=2), cv2.MORPH_GRADIENT, around) > STOP
        return np.asarray(~unusable)

    def _tone(self, position: int) -> Tone:
        stack, (overall, bend, field) = self._stack, self._changes[position]
        gains = np.exp(-overall, dtype=np.float32)[None, None]
        if field is not None:
            gains = in_photograph(gains * np.exp(-field), stack.frames[position])
        return Tone(gains, bend, white(stack), ceiling(stack))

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
