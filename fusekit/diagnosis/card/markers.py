"""Shots that mark where a stack begins or ends: of nothing, or with a finger in the picture."""

from collections.abc import Sequence
from itertools import pairwise
from statistics import median_high

import cv2
import numpy as np

from fusekit.arrays import Floats, Image
from fusekit.diagnosis.card.scenes import EXPOSURE_STEP
from fusekit.diagnosis.card.shots import GAMMA, Shot
from fusekit.diagnosis.membership import MISFIRE

# A picture shows nothing if its finest detail is nowhere above this share of the contrast of the
# whole. The sharpest frame of each real stack has over 0.08.
SOFT = 0.025
# Nor does a photograph whose brightest part is below this share of white.
BLACK = 0.04
# A finger changes the tones by this share of their range, in this share of the picture. Blur and
# breathing do so in up to 0.011 of it.
CONTRAST, COVER = 0.1, 0.015
# Of all that a finger changes, at least this share goes one way.
ONE_SIDED = 0.4
# No more fingers than this follow each other unchanged.
MOST = 2
# A shot adds to a stack if it has this many times the detail in this share of the picture.
SHARPER, SOMEWHERE = 1.3, 0.02
_AROUND = np.ones((3, 3), np.uint8)


def shows_nothing(shot: Shot) -> bool:
    if shot.white < BLACK and not shot.instrumental:
        return True
    contrast = shot.glimpse.std() / max(shot.glimpse.mean(), 1)
    return bool(shot.detail[..., 0].max() ** 0.5 <= SOFT * contrast or contrast < SOFT / 2)


def too_dark(shots: Sequence[Shot]) -> set[int]:
    """Positions among the shots of one scene."""
    least = median_high(shot.light for shot in shots) - GAMMA * np.log2(MISFIRE)
    return {at for at, shot in enumerate(shots) if shot.light < least}


def fingers_in(shots: Sequence[Shot]) -> set[int]:
    """The positions of the shots that are a neighbouring stack's view with a part covered."""
    changes = [at for at, pair in enumerate(pairwise(shots), 1) if _differ(*pair)]
    stretches = [range(*ends) for ends in pairwise([0, *changes, len(shots)])]
    found = set()
    for place, stretch in enumerate(stretches):
        if len(stretch) > MOST:
            continue
        # The marker of the next stack may lie between.
        before = [(each, each[-1]) for each in stretches[max(place - 2, 0) : place]]
        after = [(each, each[0]) for each in stretches[place + 1 : place + 3]]
        hosts = [(each, end) for each, end in before + after if len(each) > len(stretch)]
        for at in stretch:
            if any(
                _covers(shots[at], shots[end], shots[each.start : each.stop]) for each, end in hosts
            ):
                found.add(at)
    return found


def _compared(shot: Shot, other: Shot) -> tuple[Floats, Floats] | None:
    """Their tones in units of `CONTRAST`, unless they differ in exposure."""
    unit = CONTRAST * np.ptp(other.glimpse) * other.white + 1e-9
    a, b = (each.glimpse * np.float32(each.white / unit) for each in (shot, other))
    ratio = np.median((b + 1) / (a + 1))
    return (a * ratio, b) if GAMMA * abs(np.log2(ratio)) < EXPOSURE_STEP else None


def _foreign(a: Floats, b: Floats) -> Image:
    """Where `a` has a tone beyond those around in `b`, as neither blur nor a small motion gives."""
    return np.asarray(np.maximum(a - cv2.dilate(b, _AROUND), cv2.erode(b, _AROUND) - a) > 1)


def _differ(first: Shot, second: Shot) -> bool:
    tones = _compared(first, second) if first.size == second.size else None
    return tones is None or (_foreign(*tones) | _foreign(*tones[::-1])).mean() > 2 * COVER


def _covers(shot: Shot, beside: Shot, stack: Sequence[Shot]) -> bool:
    if shot.size != beside.size or (tones := _compared(shot, beside)) is None:
        return False
    a, b = tones
    foreign, changed = _foreign(a, b), np.abs(a - b) > 1 / 2
    # A finger reaches in from outside, whereas another specimen on the same ground does not.
    from_outside = changed.sum() > changed[1:-1, 1:-1].sum()
    if foreign.mean() < COVER or not from_outside or changed.mean() > 1 / 2:
        return False
    # Defocus only moves light, so it brightens as much as it darkens.
    if abs((a - b).sum()) < ONE_SIDED * np.abs(a - b).sum():
        return False
    # A frame into which someone has walked is still needed if it has a focus of its own.
    clear = cv2.dilate(changed.view(np.uint8), _AROUND) == 0
    own = shot.detail[..., 0] * (a.mean() / b.mean()) ** 2
    best = cv2.dilate(np.max([each.detail[..., 0] for each in stack], axis=0), _AROUND)
    # A finger is out of focus, but its outline has more detail than a plain ground.
    floor = np.where(clear, 1 / 4, 2) * best.mean()
    return bool((own > SHARPER**2 * best + floor).mean() < SOMEWHERE)
