"""What to do about each frame's light, and doing it."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fusekit.arrays import Floats, Image, Mask
from fusekit.frames.frame import Frame
from fusekit.frames.stack import Stack
from fusekit.prepare.light.comparison import FEW_STRAYS, LightComparison, MedianFrame
from fusekit.prepare.light.relighting import above_noise, relight
from fusekit.prepare.light.thumbnail import ColourThumbnail, ceiling, white
from fusekit.prepare.light.tone import Tone, highlights, in_photograph
from fusekit.runtime import threads

# The median frame is made of at most this many, spread over the stack.
SAMPLED_FRAMES = 15
# As logs of gains of stored values: about one stop of light, and the most that noise allows.
STOP, MAX_GAIN = math.log(1.4), math.log(4)
# A frame is lit differently if this many times as much of it strays as of the frames round it.
ODDNESS = 3
# A frame of which less than this share is usable is left out.
LEAST_USABLE = 0.25
# Darkening by less than this leaves clipped values near enough to white.
VISIBLE = 0.015
# After darkening by less than this, a coarser map of the highlights does as well.
SLIGHT = 0.15


class Matched(NamedTuple):
    # None if it is left out.
    frame: Frame | None
    # The typical gain of each channel.
    gains: Floats
    # Whether the gains vary over the picture, and the share of it that may supply the result.
    relit: bool = False
    usable: float = 1.0


class Matching:
    """The light of every frame of a stack, against that of its median frame."""

    def __init__(self, stack: Stack, tolerance: float) -> None:
        self._stack = stack
        spread = np.linspace(0, len(stack) - 1, min(len(stack), SAMPLED_FRAMES)).round()
        sampled = spread.astype(int).tolist()
        made = dict(zip(sampled, threads.parallel_map(self._thumbnail, sampled), strict=True))
        self._median = MedianFrame.of(list(made.values()))
        self._found: list[LightComparison] = threads.parallel_map(
            lambda position: self._median.compare(made.get(position) or self._thumbnail(position)),
            range(len(stack)),
        )
        self._dark_ground = self._median.has_dark_ground
        self._odd = self._lit_differently()
        self._sound = np.array([each.alike for each in self._found]) & ~self._odd
        self._exposures = np.array([each.exposure * each.alike for each in self._found])
        self._exposures[np.abs(self._exposures).max(axis=1) <= tolerance] = 0
        self._bends = np.array([each.bend for each in self._found]) * self._exposures.any(axis=1)
        # How much of its light each frame loses to clipping when it is darkened.
        self._darkening = -np.expm1(-self._exposures.max(axis=1) - self._bends)
        clipped = np.array([each.clipped for each in self._found])
        self._lost = np.where(self._darkening > VISIBLE, self._darkening * clipped, 0)

    @property
    def comparable(self) -> bool:
        """Whether most frames show the same thing, as photographs do and sections do not."""
        return 2 * sum(each.alike for each in self._found) > len(self._found)

    @property
    def even(self) -> bool:
        return bool(self._sound.all() and not self._exposures.any())

    def match(self, position: int) -> Matched:
        frame, found = self._stack.frames[position], self._found[position]
        tone = self._tone(position)
        gains = tone.gains[0, 0]
        overall = float(np.median(found.exposure))
        if not found.alike or overall < -MAX_GAIN:
            # One that shows more than the others may be the specimen among blank slices.
            spoilt = found.detail < 1 and (abs(overall) > STOP or found.clipped > 1 - LEAST_USABLE)
            return Matched(None if spoilt else frame, np.ones_like(gains))
        relit, noisy = bool(self._odd[position]), overall < -STOP
        if not relit and (gains == 1).all():
            return Matched(frame, gains)
        usable = np.ones(self._median.thumbnail.level.shape[:2], bool)
        if (relit or noisy) and (nearest := self._nearest(position, self._sound)):
            neighbours, log_gains = list(map(self._evened, nearest)), -self._exposures[position]
            if relit:
                local, usable = relight(self._evened(position), neighbours)
                log_gains = log_gains + local
                field = in_photograph(self._with_alpha(np.exp(log_gains)), frame)
                tone = replace(tone, gains=field)
                usable &= log_gains.max(axis=2) <= MAX_GAIN
                if usable.mean() < LEAST_USABLE:
                    return Matched(None, np.ones_like(gains))
            noise = np.exp(log_gains) * self._stack.noise / white(self._stack)
            usable &= above_noise(neighbours, noise * (log_gains > STOP))
        frame = replace(tone, highlights=self._highlights(position)).applied_to(frame)
        frame = frame if usable.all() else frame.masked(usable)
        return Matched(frame, gains, relit, float(usable.mean()))

    def _thumbnail(self, position: int) -> ColourThumbnail:
        return ColourThumbnail.of(self._stack.frames[position], self._stack)

    def _evened(self, position: int) -> ColourThumbnail:
        straight = self._thumbnail(position).straightened(self._bends[position])
        return straight.scaled(-self._exposures[position])

    def _tone(self, position: int) -> Tone:
        stack, gains = self._stack, self._with_alpha(np.exp(-self._exposures[position]))
        bend = float(self._bends[position])
        return Tone(gains[None, None], bend, white(stack), ceiling(stack), stack.format.colours)

    def _lit_differently(self) -> Mask:
        if len(self._found) == 2:
            # Neither is the odd one.
            return np.zeros(2, bool)
        # On a dark ground, light that only one frame has may be a cell in its optical section.
        strays = [each.darker + each.brighter * (not self._dark_ground) for each in self._found]
        usual = [_median_round(strays, position) for position in range(len(strays))]
        return np.asarray(np.greater(strays, FEW_STRAYS + ODDNESS * np.array(usual)))

    def _highlights(self, position: int) -> Image | None:
        """From the nearest frames that are not darkened, and so are not clipped below white."""
        if not self._lost[position] > 0 or not math.isfinite(ceiling(self._stack)):
            return None
        stack = self._stack
        darker = np.median(self._exposures, axis=1) <= VISIBLE
        donors = [
            (stack.frames[p], self._tone(p)) for p in self._nearest(position, self._sound & darker)
        ]
        # All frames share the memory and time of about one preview, each by its need.
        share = self._lost[position] / self._lost.sum()
        reduction = round(max(share**-0.5, SLIGHT / self._darkening[position]))
        most = max(min(stack.shape) // (16 * stack.preview_scale), 1)
        scale = stack.preview_scale * min(reduction, most)
        return highlights(stack.frames[position], donors, scale) if donors else None

    def _nearest(self, position: int, eligible: Mask) -> list[int]:
        """The nearest eligible frame on each side."""
        others = np.flatnonzero(eligible)
        return [*others[others < position][-1:].tolist(), *others[others > position][:1].tolist()]

    def _with_alpha(self, gains: Floats) -> Floats:
        alpha = np.ones((*gains.shape[:-1], int(self._stack.format.alpha)))
        return np.concatenate([gains, alpha], axis=-1, dtype=np.float32)


def _median_round(values: Sequence[float], position: int) -> float:
    """The lower median of the values up to two places before and after this one."""
    others = sorted(
        [*values[max(position - 2, 0) : position], *values[position + 1 : position + 3]]
    )
    return others[(len(others) - 1) // 2]
