"""The sweep of focus. In one take, each place grows sharper once and then blurs again.

`maps` is (shots, cells) throughout, and holds the logarithm of each cell's detail.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise

import cv2
import numpy as np

from fusekit.arrays import Floats, Image
from fusekit.diagnosis.card.shots import Shot
from fusekit.registration.pyramid import blurred

# The side of a map, and the margin of a shot's detail that it leaves out.
CELLS, MARGIN = 8, 2
# Detail below this share of the scene's mean is the veil of something else, or noise.
FLOOR = 0.5
# Noise and shake change a map by about this much.
JITTER = 0.02
# A sweep is orderly if sharpness dips between two peaks by less than this share of its range.
# The real stacks that are in order and on a tripod reach 0.1.
ORDERLY = 0.2
# Two stretches are each a whole take if this share of the range is gone through twice. Parts of
# real stacks reach 0.5. A take on the way back from another has only half of that share.
WHOLE = 0.65
# Two series go in step if they correlate by this much.
IN_STEP = 0.8
# A shorter stretch than this share of its neighbour is some frames that were added to a stack.
COMPARABLE = 0.45
# With fewer shots, a stretch is orderly by chance.
FEWEST = 4
# One step is clearly longer than another by this factor.
LEAP = 1.5


def maps_of(shots: Sequence[Shot]) -> Floats:
    cells = (
        cv2.resize(each, (CELLS, CELLS), interpolation=cv2.INTER_AREA) for each in _steadied(shots)
    )
    detail = np.sqrt(list(cells))
    floor = FLOOR * detail.mean(axis=(0, 1, 2))
    return np.asarray(np.log(detail + floor + 1e-9).reshape(len(shots), -1))


def _steadied(shots: Sequence[Shot]) -> Iterator[Floats]:
    """Each shot's detail where the middle one has it, as the framing changes between takes."""
    middle = shots[len(shots) // 2].glimpse
    criteria = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 12, 1e-4)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    for shot in shots:
        motion: Image = np.eye(2, 3, dtype=np.float32)
        # It raises if the pictures are blank or unlike.
        with suppress(cv2.error):
            motion = cv2.findTransformECC(
                middle, shot.glimpse, motion.copy(), cv2.MOTION_AFFINE, criteria
            )[1]
        detail = cv2.warpAffine(
            shot.detail, motion, middle.shape, None, flags, cv2.BORDER_REPLICATE
        )
        # What moves in and out at the edges tells nothing, and soft cells forgive the rest.
        yield blurred(np.asarray(detail[MARGIN:-MARGIN, MARGIN:-MARGIN], np.float32), 1.0)


def steps(maps: Floats) -> Floats:
    return np.asarray(np.abs(np.diff(maps, axis=0)).mean(axis=1))


def shaken(maps: Floats) -> set[int]:
    """The shots that are blurred all over between two that are alike."""
    before, own, after = maps[:-2], maps[1:-1], maps[2:]
    lost = (np.minimum(before, after) - own).mean(axis=1)
    gained = (own - np.maximum(before, after)).clip(0).mean(axis=1)
    found = (lost > JITTER + 2 * np.abs(after - before).mean(axis=1)) & (gained < lost / 20)
    # Shake does not repeat itself, but the blurred first shot of a take does.
    return {
        at
        for at in (np.flatnonzero(found) + 1).tolist()
        if (np.abs(maps - maps[at]).mean(axis=1) < lost[at - 1] / 4).sum() == 1
    }


def sharp_twice(first: Floats, second: Floats) -> Floats:
    """For each cell, the depth of the valley between its peak in one stretch and in the next."""
    after_peak = np.arange(len(first))[:, None] >= first.argmax(axis=0)
    before_peak = np.arange(len(second))[:, None] <= second.argmax(axis=0)
    valley = np.vstack([first, second]).min(
        axis=0, where=np.vstack([after_peak, before_peak]), initial=np.inf
    )
    return np.asarray(np.minimum(first.max(axis=0), second.max(axis=0)) - valley)


def direction(first: Floats, second: Floats) -> float:
    """1 if the cells come into focus in the same order in both, and −1 in the opposite."""
    weights = np.minimum(np.ptp(first, axis=0), np.ptp(second, axis=0)) + 1e-9
    peaks = (each.argmax(axis=0) for each in (first, second))
    return _correlation(*(weights * (at - np.average(at, weights=weights)) for at in peaks))


def restarts(maps: Floats) -> list[int]:
    """Where a new take begins, going by the sweep alone."""
    cuts = [0]
    while length := _first_take(maps[cuts[-1] :]):
        cuts.append(cuts[-1] + length)
    # In a stack that is out of order, short stretches repeat by chance and leave a long rest.
    rest = maps[cuts[-1] :]
    if cuts[1:] and cuts[-1] - cuts[-2] <= (len(rest) + 1) / 2 and not _is_sweep(rest):
        return [cut for before, cut in pairwise(cuts[:-1]) if cut - before > FEWEST]
    return cuts[1:]


def _first_take(maps: Floats) -> int:
    """Its length, or 0 if no other follows."""
    replayed, swept = _replayed(maps), _swept_again(maps)
    if not (replayed and swept):
        return replayed or swept
    # A repeat that begins a step later has another length, and then the focus leaps elsewhere.
    before, other = (steps(maps[at - 1 : at + 1])[0] for at in (replayed, swept))
    return swept if other > LEAP * before else replayed


def _replayed(maps: Floats) -> int:
    """The length of a first take that the next repeats shot by shot, in whatever order; or 0."""
    fits: dict[int, float] = {}
    for length in _returns(maps):
        if fits and length > 1.5 * min(fits):
            break
        first, second = maps[:length], maps[length : 2 * length]
        fit = _correlation(first - first.mean(axis=0), second - second.mean(axis=0))
        # Shots that merely alternate, as under two lamps, drift away in the long run.
        ahead = maps[: 8 * length]
        covered = np.ptp(first, axis=0).sum() >= WHOLE**2 * np.ptp(ahead, axis=0).sum()
        if fit >= IN_STEP and covered and _share_twice(first, second) >= WHOLE**2:
            fits[length] = fit
    return max(fits, key=fits.__getitem__, default=0)


def _returns(maps: Floats) -> Iterator[int]:
    """The positions in the first half at which the focus may be back where it began."""
    previous, furthest = 0.0, 0.0
    for at in range(1, len(maps) // 2 + 1):
        away = float((maps[at] - maps[0]).std())
        if away < previous or away < furthest / 2:
            yield at
        previous, furthest = away, max(furthest, away)


def _swept_again(maps: Floats) -> int:
    """The length of a first orderly sweep, if the next covers the same; or 0.

    A focus that runs out and back is one stack, as when a hand-held camera sways.
    """
    first = maps[: _orderly_length(maps)]
    if len(first) == len(maps) or not _is_sweep(first):
        return 0
    second = maps[len(first) :][: _orderly_length(maps[len(first) :])]
    shorter, longer = sorted((len(first), len(second)))
    alike = shorter >= COMPARABLE * longer and direction(first, second) > -IN_STEP / 2
    return len(first) if alike and _is_sweep(second) and _share_twice(first, second) >= WHOLE else 0


def _is_sweep(maps: Floats) -> bool:
    return len(maps) >= FEWEST and _orderly_length(maps) == len(maps)


def _orderly_length(maps: Floats) -> int:
    """How many of the first shots make one sweep."""
    peak, valley, low = maps[0], maps[0], maps[0]
    dip = np.zeros_like(peak)
    for at in range(1, len(maps)):
        dip = np.maximum(dip, np.minimum(peak, maps[at]) - valley - JITTER)
        valley = np.where(maps[at] > peak, maps[at], np.minimum(valley, maps[at]))
        peak, low = np.maximum(peak, maps[at]), np.minimum(low, maps[at])
        if dip.sum() > ORDERLY * (peak - low + 2 * JITTER).sum():
            return _best_cut(maps[: at + 2])
    return len(maps)


def _best_cut(maps: Floats) -> int:
    """Where two sweeps meet: both sides are orderly, and the step between them is long."""
    cost = _growing_dips(maps)[:-1] + _growing_dips(maps[::-1])[-2::-1] - steps(maps) / 2
    return int(cost.argmin()) + 1


def _growing_dips(maps: Floats) -> Floats:
    """For the first one, two, three… shots, the mean of each cell's greatest rise after a fall."""
    fallen = np.maximum.accumulate(maps) - maps
    regained = np.maximum.accumulate(fallen) - fallen
    return np.asarray(np.maximum.accumulate(regained).mean(axis=1))


def _share_twice(first: Floats, second: Floats) -> float:
    whole = np.ptp(np.vstack([first, second]), axis=0)
    return float(sharp_twice(first, second).sum() / (whole.sum() + 1e-9))


def _correlation(first: Floats, second: Floats) -> float:
    return float(np.vdot(first, second) / (np.linalg.norm(first) * np.linalg.norm(second) + 1e-9))
