"""Motion that alignment did not undo: parts that sway or drift, and bodies that pass.

Defocus moves light only a little way, and loses none. So two frames of a still scene share their
coarse pattern, and hold the same light round any place. That says nothing if the step of focus
between them is too large, which shows on what is sharp in one of the two.
"""

from itertools import pairwise

import cv2
import numpy as np

from fusekit.arrays import Floats, Mask
from fusekit.imaging.blurring import blur
from fusekit.imaging.noise import SIGNIFICANT
from fusekit.runtime import threads
from fusekit.unary import Evidence
from fusekit.unary.optics.defocus import compare, doubled
from fusekit.unary.optics.patterns import KEPT, WIDE, WINDOW, faint, halved, patterns

# Something has moved if defocus cannot account for this share of its pattern, or of its light.
MOVING = 0.35


def close_steps(evidence: Evidence) -> frozenset[int]:
    """The positions from which the step of focus to the next frame is close."""
    activity, pattern = evidence.activity[:, ::2, ::2], evidence.derived(patterns)
    best, floor = activity.max(axis=0), faint(evidence)

    def keeps(own: int, other: int) -> bool:
        sharp = (activity[own] >= KEPT * best) & (np.abs(pattern[own]) > floor)
        shown, seen = pattern[own][sharp], pattern[other][sharp]
        return bool(2 * np.sum(shown * seen > KEPT * shown**2) > len(shown))

    steps = range(len(pattern) - 1)
    return frozenset(at for at in steps if keeps(at, at + 1) or keeps(at + 1, at))


def moving(evidence: Evidence, close: frozenset[int], clipping: bool) -> Floats:
    """From 0 to 1 for each cell: how surely it moved between its sharpest frame and the next."""
    pattern, floor = evidence.derived(patterns), faint(evidence)
    losses = evidence.derived(compare, clipping).blur
    sharpest = np.argmax([_mean(each[::2, ::2]) for each in evidence.activity], axis=0)
    share, still = np.zeros(sharpest.shape, np.float32), np.zeros(sharpest.shape, bool)

    def judge(at: int) -> tuple[Floats, Mask]:
        a, b = pattern[at : at + 2]
        judged, products = (sharpest == at) | (sharpest == at + 1), (a * a, b * b, a * b)
        # Of a still scene, the frames share all that the more blurred one shows.
        first, second, shared = map(_mean, products)
        unshared = (np.minimum(first, second) - shared) / (np.sqrt(abs(first * second)) + floor**2)
        # The growing discs of a glint differ too, but there only one frame loses the reblur test.
        before, after = map(_mean, losses[at : at + 2])
        less, more = np.minimum(before, after), np.maximum(before, after)
        unshared *= np.divide(2 * less, more, out=np.ones_like(less), where=more > 2 * abs(less))
        first, second, shared = (blur(each, WIDE / 2) for each in products)
        return unshared * judged, judged & (shared > KEPT * np.sqrt(first * second) + floor**2)

    steps = [at for at in range(len(pattern) - 1) if evidence.start + at in close]
    for unshared, unmoved in threads.stream(judge, steps, 4):
        np.maximum(share, unshared, out=share)
        still |= unmoved
    # The window dilutes the rim of a part that moved, so it reaches as far as what is surely still.
    moved = _grown(_mean(share) > MOVING, WINDOW) & ~still
    return doubled(moved.astype(np.float32), evidence.brightness.shape[1:])


def pooled(activity: Floats, motion: Floats) -> Floats:
    """Each frame's activity, with its root mean square over each area that moved.

    Otherwise each frame would win where it shows an edge, and the result would show them all.
    """
    side = 4 * WINDOW + 1
    extent = np.maximum(_mean(motion, side), 1 / side**2)

    def pool(own: Floats) -> Floats:
        energy = cv2.blur(np.square(own, dtype=np.float64) * motion, (side, side)) / extent
        return np.asarray(own + motion * (np.sqrt(np.abs(energy)) - own), np.float32)

    return np.array(threads.parallel_map(pool, activity))


def witnessed(evidence: Evidence, close: frozenset[int]) -> frozenset[int]:
    """The positions of the frames in which a passing body can be told from a still thing.

    The first and the last step of focus are often the largest, as for a landscape's foreground. So
    what an end frame alone shows is kept, unless something passes through the next frame too.
    """
    last = len(evidence.activity) - 1
    inner = {at for at in range(1, last) if close & {at - 1, at}}
    ends = {0: 1, last: last - 1}.items()
    bodies = {end: evidence.derived(passing, at) for end, at in ends if at in inner}
    return frozenset(
        inner | {end for end, body in bodies.items() if body is not None and body.any()}
    )


def passing(evidence: Evidence, position: int) -> Mask | None:
    """Where this frame alone shows something, if anywhere. Its two nearest frames bear witness."""
    gray, pattern = evidence.derived(halved), evidence.derived(patterns)
    around = [at for at in range(len(gray)) if 0 < abs(at - position) <= 2]
    witnesses = sorted(around, key=lambda at: abs(at - position))[:2]
    if len(witnesses) < 2:
        return None

    def difference(a: int, b: int) -> Floats:
        return blur(np.abs(pattern[a] - pattern[b]), 1)

    apart = np.minimum(*(difference(position, at) for at in witnesses))
    unexplained = apart / SIGNIFICANT * (apart > 2 * faint(evidence))
    if unexplained.max() <= 0:
        return None
    # Focus changes the same place in the other frames too, and the places beside it in this one.
    unexplained -= np.max([difference(a, b) for a, b in pairwise(around)], axis=0)
    if unexplained.max() <= 0:
        return None
    beside = cv2.medianBlur(cv2.convertScaleAbs(apart, alpha=WINDOW), 2 * WINDOW - 1) / WINDOW
    found = unexplained > 2 * beside
    for at in witnesses:
        # The light that blur takes from a still thing lies round it, so the surplus cancels.
        surplus = gray[position] ** 2 - gray[at] ** 2
        surplus -= _mean(surplus, 2 * WINDOW - 1)
        found &= np.abs(blur(surplus, WIDE)) > MOVING * blur(np.abs(surplus), WIDE)
    # A thing is left out whole or not at all.
    _, things = cv2.connectedComponents(_grown(unexplained > 0, 2 * WIDE + 1).view(np.uint8))
    votes = np.bincount(things.ravel(), (np.where(found, 1, -1) * unexplained.clip(0) ** 2).ravel())
    return np.asarray(votes.take(things.astype(int)) > 0)


def _grown(mask: Mask, side: int) -> Mask:
    return np.asarray(cv2.dilate(mask.view(np.uint8), np.ones((side, side), np.uint8)) > 0)


def _mean(values: Floats, side: int = WINDOW) -> Floats:
    return np.asarray(cv2.blur(values, (side, side)), np.float32)
