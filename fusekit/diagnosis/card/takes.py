"""Dividing the shots of one scene into takes."""

from collections.abc import Sequence
from itertools import pairwise
from statistics import median_low

import cv2
import numpy as np

from fusekit.arrays import Floats
from fusekit.diagnosis.card import sweeps
from fusekit.diagnosis.card.brackets import flickers
from fusekit.diagnosis.card.scenes import EXPOSURE_STEP, likeness
from fusekit.diagnosis.card.shots import Shot
from fusekit.diagnosis.card.sweeps import CELLS

# A pause is this many times the usual interval, and more than whole seconds could feign.
PAUSE, ROUNDING = 3, 2.0
# In seconds. A longer interval is no rhythm, even if it is the only one.
SLOWEST = 60.0
# The view has changed if the likeness falls short of 1 by this much, and by this many times what
# it usually does.
CHANGED, UNUSUAL = 0.02, 8
# Defocus alone leaves more likeness than this between any two frames of a stack.
REFRAMED = 0.9
# Across a break, a take is repeated if this share of the lesser range is gone through twice.
REPEATED = 0.35
# A shot adds to a stack if it is sharper by this much in this share of the cells.
SHARPER, SOMEWHERE = 0.1, 0.03
# A marker changes the tones by this share of their range, in this share of the picture.
CONTRAST, COVER = 0.1, 0.015


def pauses_in(shots: Sequence[Shot]) -> set[int]:
    """The positions of the shots that follow a pause."""
    intervals = {
        at: abs((later.captured - earlier.captured).total_seconds())
        for at, (earlier, later) in enumerate(pairwise(shots), 1)
        if earlier.captured and later.captured
    }
    usual = min(median_low(intervals.values() or [0]), SLOWEST)
    return {at for at, seconds in intervals.items() if seconds > PAUSE * usual + ROUNDING}


def markers_in(shots: Sequence[Shot]) -> set[int]:
    """The positions of the shots in which something, such as a finger, hides part of the scene."""
    stretches = [
        range(*ends) for ends in pairwise([0, *sorted(_changes(shots, CHANGED)), len(shots)])
    ]
    long = [each for each in stretches if len(each) > 1]
    maps, found = sweeps.maps_of(shots), set()
    for stretch in (each for each in stretches if len(each) <= 2):
        hosts = [each for each in long if len(each) > len(stretch)]
        before = [(each, each[-1]) for each in hosts if each.start < stretch.start][-1:]
        after = [(each, each[0]) for each in hosts if each.start > stretch.start][:1]
        for at in stretch:
            if any(
                _hides(shots[at], shots[beside], maps[at] - maps[host].max(axis=0))
                for host, beside in before + after
            ):
                found.add(at)
    return found


def takes_in(shots: Sequence[Shot], interrupted: set[int]) -> list[range]:
    """`interrupted` has the positions before which the camera took something else."""
    witnesses = _witnesses(shots)
    seen = [shots[at] for at in witnesses]
    maps = sweeps.maps_of(seen)
    breaks = pauses_in(seen) | _changes(seen, 1 - REFRAMED)
    for at, (earlier, later) in enumerate(pairwise(witnesses), 1):
        between = range(earlier + 1, later + 1)
        if shots[earlier].settings != shots[later].settings or interrupted.intersection(between):
            breaks.add(at)
    cuts = [0]
    for start, stop in pairwise([*_confirmed(maps, breaks, pauses_in(seen)), len(seen)]):
        cuts += [*(start + at for at in sweeps.restarts(maps[start:stop])), stop]
    # A take begins with as many other shots before its first witness as the first take does.
    marked = interrupted | pauses_in(shots)
    starts = [
        max(
            marked.intersection(range(witnesses[cut - 1] + 1, witnesses[cut] + 1)),
            default=max(witnesses[cut] - witnesses[0], witnesses[cut - 1] + 1),
        )
        for cut in cuts[1:-1]
    ]
    return [range(*ends) for ends in pairwise([0, *starts, len(shots)])]


def _witnesses(shots: Sequence[Shot]) -> list[int]:
    """The shots whose sharpness tells their focus: one exposure of each bracket, if not shaken."""
    kept = set(range(len(shots)))
    for stretch in (each for each in flickers(shots) if len(each) > 2):
        usual = median_low(shots[at].light for at in stretch)
        kept -= {at for at in stretch if abs(shots[at].light - usual) > EXPOSURE_STEP}
    steady = sorted(kept)
    shaken = sweeps.shaken(sweeps.maps_of([shots[at] for at in steady]))
    return [at for place, at in enumerate(steady) if place not in shaken]


def _changes(shots: Sequence[Shot], least: float) -> set[int]:
    """The positions at which the view changes much more than it does elsewhere."""
    unlike = np.array([1 - likeness(*pair) for pair in pairwise(shots)])
    usual = np.quantile(unlike, 0.25, method="lower") if len(unlike) else 0
    return set((np.flatnonzero(unlike > max(least, UNUSUAL * usual)) + 1).tolist())


def _confirmed(maps: Floats, breaks: set[int], pauses: set[int]) -> list[int]:
    """0, and the breaks at which the sweep does not just go on."""
    steps = sweeps.steps(maps)
    cuts = [0]
    for at, stop in pairwise([*sorted(breaks), len(maps)]):
        first, second = maps[cuts[-1] : at], maps[at:stop]
        if min(len(first), len(second)) > 1:
            apart = _is_repeated(first, second, at in pauses)
        else:
            lone, others = sorted((first, second), key=len)
            usual = np.delete(steps[cuts[-1] : stop - 1], at - 1 - cuts[-1]).max(initial=0)
            apart = (
                at in pauses and steps[at - 1] > 2 * usual and not _adds(lone[0] - others.max(0))
            )
        if apart:
            cuts.append(at)
    return cuts


def _is_repeated(first: Floats, second: Floats, paused: bool) -> bool:
    lesser = np.minimum(np.ptp(first, axis=0), np.ptp(second, axis=0)).mean()
    if paused and np.ptp(np.vstack([first, second]), axis=0).mean() < 2 * sweeps.JITTER:
        # The depth of field is too great for the sweep to show, so only time can tell.
        return True
    if sweeps.direction(first, second) < -sweeps.IN_STEP:
        # The second goes back over the first, so nothing blurs between them near the turn.
        return bool(np.abs(first.max(axis=0) - second.max(axis=0)).mean() < REPEATED * lesser)
    return bool(sweeps.sharp_twice(first, second).mean() > REPEATED * lesser + sweeps.JITTER / 2)


def _adds(gain: Floats) -> bool:
    return bool((gain > SHARPER).mean() > SOMEWHERE)


def _hides(shot: Shot, beside: Shot, gain: Floats) -> bool:
    """Whether it is its neighbour with one part covered, and adds nothing in the other parts."""
    a, b = (each.glimpse * np.float32(each.white) for each in (shot, beside))
    least, around = CONTRAST * np.ptp(b), np.ones((3, 3), np.uint8)
    a = a * np.median((b + least) / (a + least))
    # Neither blur nor a small motion takes a tone beyond those around it.
    beyond = np.maximum(a - cv2.dilate(b, around), cv2.erode(b, around) - a)
    if (beyond > least).mean() < COVER or np.median(np.abs(a - b)) > least / 4:
        return False
    covered = cv2.dilate((np.abs(a - b) > least).view(np.uint8), around)
    clear = ~covered.reshape(CELLS, -1, CELLS, len(a) // CELLS).any(axis=(1, 3)).ravel()
    # The cover changes the mean brightness, of which detail is a share.
    dimming = min(float(np.log((a.mean() + least) / (b.mean() + least))), 0)
    return not (clear.any() and _adds(gain.reshape(CELLS**2, -1)[clear] + dimming))
