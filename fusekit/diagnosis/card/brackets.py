"""Shots of one scene that differ in exposure."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import cv2
import numpy as np

from fusekit.arrays import Floats
from fusekit.diagnosis.card.pauses import pauses_in
from fusekit.diagnosis.card.scenes import EXPOSURE_STEP
from fusekit.diagnosis.card.shots import GLANCE, Shot, detail_of, gray_of, toned_like
from fusekit.diagnosis.card.sweeps import CELLS
from fusekit.io.reading import read_single

# The focus has changed if the detail of this share of the cells changed by this much, in its
# logarithm. The other cells may be empty, or hold what moved.
SHARE, REFOCUSED = 0.05, 0.11
# Cells with less than this many times the mean detail count for little, since brightening a dark
# frame brings up its noise.
FLOOR = 2


def flickers(shots: Sequence[Shot]) -> Iterator[range]:
    """The longest stretches in which the exposure changes at every shot."""
    changes = np.abs(np.diff([shot.light for shot in shots])) > EXPOSURE_STEP
    edges = np.flatnonzero(np.diff(np.r_[False, changes, False]))
    return (range(start, stop + 1) for start, stop in edges.reshape(-1, 2))


def brackets_in(shots: Sequence[Shot]) -> set[int]:
    """The positions of the exposure brackets in which the focus stays the same."""
    pauses = pauses_in(shots)
    found: list[list[int]] = []
    for stretch in flickers(shots):
        own = list(stretch)
        # The shot at each end may be a neighbouring stack's. Then the bracket has its like.
        for end, outer, inner in ((own[0], 0, 1), (own[-1], 1, 0)):
            beside_stack = 0 < end + outer < len(shots) and end + outer not in pauses
            others = (shots[at] for at in stretch if at != end)
            repeated = any(abs(each.light - shots[end].light) < EXPOSURE_STEP for each in others)
            if beside_stack and (repeated or end + inner in pauses):
                own.remove(end)
        lights = sorted(shots[at].light for at in own)
        exposures = 1 + sum(b - a > EXPOSURE_STEP / 2 for a, b in pairwise(lights))
        # Among frames of a stack, two exposures are a flash that was not ready.
        if (exposures > 2 or len(own) == len(shots)) and _keep_focus([shots[at] for at in own]):
            found.append(own)
    bracketed = [at for bracket in found for at in bracket]
    # Brackets at one focus after another are a stack.
    many = len(found) > 1 and 2 * len(bracketed) > len(shots)
    return set() if many and not _keep_focus([shots[at] for at in bracketed]) else set(bracketed)


def _keep_focus(shots: Sequence[Shot]) -> bool:
    if len({shot.distance for shot in shots}) > 1:
        return False
    middle = sorted(shots, key=lambda shot: shot.light)[(len(shots) - 1) // 2]
    model = _closer_look(middle)
    # From both ends, where a stack differs most.
    others = sorted(set(range(len(shots))), key=lambda at: min(at, len(shots) - 1 - at))
    return all(
        _refocusing(model, _closer_look(shots[at])) < REFOCUSED
        for at in others
        if shots[at] is not middle
    )


def _closer_look(shot: Shot) -> Floats:
    frame = read_single(shot.path)
    return gray_of(frame, frame.sketched(GLANCE), GLANCE)


def _refocusing(first: Floats, second: Floats) -> float:
    """How much the fine detail differs, once the darker has the tones of the brighter."""
    second = np.asarray(cv2.resize(second, first.shape[::-1]))
    dark, bright = sorted((first, second), key=np.mean)
    squares = np.array(
        [detail_of(each, CELLS)[..., 0] for each in (toned_like(dark, bright), bright)]
    )
    logs = np.log(squares + (FLOOR * np.sqrt(squares).mean()) ** 2 + 1e-12) / 2
    return float(np.quantile(np.abs(logs[0] - logs[1]), 1 - SHARE))
