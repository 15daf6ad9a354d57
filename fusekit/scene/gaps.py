"""Gaps in focus: bands of the subject that lie between two frames, and are sharp in neither.

At x depths of field from its plane of focus, a texture keeps about 1/√(1 + x²) of its fine detail.
So the cells that are in focus in one frame tell, by what they lose in the next, how long the step
between the two is. A long step is a gap only if some of the subject lies in the middle of it.
"""

import math
import statistics
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fusekit.arrays import Floats, Mask
from fusekit.frames.stack import Stack
from fusekit.imaging.blurring import blur
from fusekit.runtime.notices import notify
from fusekit.scene.focus import CERTAIN, Focus

# In depths of field: steps that leave no band that shows, and those that always do. Real stacks
# that look seamless have steps of up to 6. Between the two, a band shows if its step is this many
# times as long as the next, since the eye then has something sharper to compare it with.
SHORT, LONG, UNEVEN = 2.3, 9.0, 2.5
# A step is measured on at least so many cells, whose rise is at least this share of the usual.
LEAST_CELLS, STRONG = 50, 0.25
# Of those, the ones that lose more than this share of the others do are taken to be in focus.
IN_FOCUS = 0.9
# The least share of the picture that makes a band.
LEAST_AREA = 0.003
# The σ, in cells, over which a band must be dense. The cells along an outline are not.
BAND_REACH = 2.0


class Gap(NamedTuple):
    # The position in the stack of the frame before it.
    position: int
    # How many steps should take the place of this one.
    steps: int
    # The share of the picture that it takes, and the pixel where it is broadest.
    share: float
    x: int
    y: int


def find_gaps(focus: Focus) -> list[Gap]:
    """The largest first."""
    if focus.count < 3:
        return []
    peaks, own = focus.peaks, focus.level(focus.peaks)
    strong = focus.bracketed & (focus.rise > max(STRONG * focus.usual_rise, CERTAIN))
    # What each frame's sharp cells lose in the frame before it, and in the one after.
    back, forth = (_losses(focus, strong, own - focus.level(peaks + step)) for step in (-1, 1))
    back[0] = forth[-1] = np.nan
    gaps = []
    for position in range(focus.count - 1):
        # Each of the two frames measures this step, and the one on its other side.
        sides = [(forth[position], back[position]), (back[position + 1], forth[position + 1])]
        losses = [own for own, _ in sides if own > 0]
        loss = statistics.geometric_mean(losses) if losses else 0.0
        step = _length(loss)
        ratio = max((_length(a) / _length(b) for a, b in sides if a > 0 and b > 0), default=1.0)
        lengths = [_length(each) for each in losses]
        # A surface inside the gap makes the nearer frame's measure too short.
        long = max(lengths, default=0) > LONG and min(lengths) > SHORT
        if long or (len(lengths) == 2 and step > SHORT and ratio > UNEVEN):
            band = _band(focus, position, loss)
            if band.mean() >= LEAST_AREA:
                steps = round(min(max(ratio, 2 * max(lengths) / LONG), 2 * step / SHORT + 1))
                gaps.append(Gap(position, steps, float(band.mean()), *_broadest(band, focus)))
    return sorted(gaps, key=lambda gap: -gap.share)


def report_gaps(gaps: Sequence[Gap], stack: Stack) -> None:
    for gap in gaps:
        frames = stack.frames[gap.position : gap.position + 2]
        notify(
            "gap",
            f"There is a gap in focus between {frames[0].name} and {frames[1].name}: "
            f"{gap.share:.1%} of the picture, as at ({gap.x}, {gap.y}), is sharp in no frame. "
            f"Make that step {gap.steps} times finer.",
            warning=True,
            frames=[frame.number for frame in frames],
            steps=gap.steps,
            share=round(gap.share, 4),
            x=gap.x,
            y=gap.y,
        )


def _losses(focus: Focus, strong: Mask, lost: Floats) -> Floats:
    """For each frame, or NaN if too little is sharp in it."""
    peaks, values = focus.peaks[strong].astype(np.uint16), lost[strong]
    ends = np.bincount(peaks, minlength=focus.count).cumsum()
    groups = np.split(values[np.argsort(peaks, kind="stable")], ends[:-1])
    return np.array(
        [
            max(np.quantile(each, IN_FOCUS), 0) if len(each) >= LEAST_CELLS else np.nan
            for each in groups
        ]
    )


def _length(loss: float) -> float:
    """Of a step over which the logarithm of the detail falls by `loss`, in depths of field."""
    return math.sqrt(math.expm1(2 * loss))


def _band(focus: Focus, position: int, loss: float) -> Mask:
    """The cells in the middle third of a step. What peaks at an end may lie beyond the stack."""
    between = np.abs(focus.level(position) - focus.level(position + 1)) < loss / 3
    between &= (focus.peaks >= max(position, 1)) & (
        focus.peaks <= min(position + 1, focus.count - 2)
    )
    between &= focus.certainty > 0.5
    return np.asarray(between & (blur(between.astype(np.float32), BAND_REACH) > 0.5))


def _broadest(band: Mask, focus: Focus) -> tuple[int, int]:
    density = band * blur(band.astype(np.float32), 4 * BAND_REACH)
    row, column = np.unravel_index(density.argmax(), band.shape)
    return int(column) * focus.activity.cell, int(row) * focus.activity.cell
