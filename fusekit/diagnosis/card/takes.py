"""Dividing the shots of one scene into takes."""

from collections.abc import Sequence
from itertools import pairwise
from statistics import median_low

import numpy as np

from fusekit.arrays import Floats
from fusekit.diagnosis.card import sweeps
from fusekit.diagnosis.card.brackets import flickers
from fusekit.diagnosis.card.pauses import pauses_in
from fusekit.diagnosis.card.scenes import EXPOSURE_STEP, likeness
from fusekit.diagnosis.card.shots import Shot

# The view has changed if the likeness falls short of 1 by more than defocus alone makes it, and by
# this many times what it usually does.
CHANGED, UNUSUAL = 0.1, 8
# Across a break, a take is repeated if this share of the lesser range is gone through twice.
REPEATED = 0.35
# A shot adds to a stack if it is sharper by this much in this share of the cells.
SHARPER, SOMEWHERE = 0.1, 0.03


def takes_in(shots: Sequence[Shot], interrupted: set[int]) -> list[range]:
    """`interrupted` has the positions before which the camera took something else."""
    witnesses = _witnesses(shots)
    seen = [shots[at] for at in witnesses]
    maps = sweeps.maps_of(seen)
    breaks = pauses_in(seen) | _changes(seen)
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


def _changes(shots: Sequence[Shot]) -> set[int]:
    """The positions at which the view changes much more than it does elsewhere."""
    unlike = np.array([1 - likeness(*pair) for pair in pairwise(shots)])
    usual = np.quantile(unlike, 0.75, method="lower") if len(unlike) else 0
    return set((np.flatnonzero(unlike > max(CHANGED, UNUSUAL * usual)) + 1).tolist())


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
    timed = paused or len(first) == len(second) > 2
    if timed and np.ptp(np.vstack([first, second]), axis=0).mean() < 2 * sweeps.JITTER:
        # The depth of field is too great for the sweep to show, so only the break can tell.
        return True
    if sweeps.direction(first, second) < -sweeps.IN_STEP:
        # The second goes back over the first, so nothing blurs between them near the turn.
        return bool(np.abs(first.max(axis=0) - second.max(axis=0)).mean() < REPEATED * lesser)
    # A misfire or a knock can fall anywhere in a stack, so it proves less than a pause.
    needed = REPEATED if paused else (REPEATED + sweeps.WHOLE) / 2
    return bool(sweeps.sharp_twice(first, second).mean() > needed * lesser + sweeps.JITTER / 2)


def _adds(gain: Floats) -> bool:
    return bool((gain > SHARPER).mean() > SOMEWHERE)
