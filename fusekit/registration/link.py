"""The motion between two frames, and the evidence for it."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from fusekit.arrays import Floats
from fusekit.registration.blocks import Blocks, compare_blocks
from fusekit.registration.correlation import ALIKE, RELATED, Thumbnail, correlation
from fusekit.registration.features import match_keypoints
from fusekit.registration.fitting import (
    PARAMETERS,
    Matches,
    corners,
    displacement,
    fit,
    motion_of,
    move,
    parameters_of,
)
from fusekit.registration.flow import LEVELS, is_lost, moves_locally
from fusekit.registration.pyramid import at_level, warped

# Between frames of one stack, no corner plausibly moves further than this share of the diagonal,
MAX_TRAVEL = 0.3
# and no side changes its length by more than this factor.
MAX_STRETCH = 1.3
# A level is compared again while the fit moves a corner by more than this many of its pixels.
SETTLED, MAX_PASSES = 0.5, 6
# A match is firm below this variance, in squared pixels.
FIRM = 0.1
# A motion of more than LINEAR pixels that lacks PLENTY of firm matches needs these WITNESSES.
LINEAR, PLENTY, WITNESSES = 2, 60, 8
# With fewer matches, the way down the pyramid is led by a similarity.
MATCHES_FOR_PERSPECTIVE = 100


class Improvement(NamedTuple):
    """What a model adds to the next simpler one."""

    # In the parameters of `fitting.GENERATORS`.
    change: Floats
    information: Floats
    # The strength that a change of blur could feign, and that of the errors which the model leaves.
    bias: float
    scatter: float

    @property
    def strength(self) -> float:
        """The squared motion of the blocks, each in units of its own uncertainty."""
        return float(self.change @ self.information @ self.change)


NO_EVIDENCE = Improvement(np.zeros(8), np.zeros((8, 8)), 0, 0)


class Link(NamedTuple):
    """From the finest level of one frame to that of another."""

    # The best fit of each model, from the simplest, and the evidence for each.
    homographies: tuple[Floats, ...]
    evidence: tuple[Improvement, ...]
    # The frames' correlation after the motion, which is 0 if that is implausible and 1 if
    # keypoints prove it; and their correlation with no motion.
    correlation: float
    in_place: float
    # Whether some part moves otherwise than the whole.
    local: bool


def link(fixed: list[Floats], moving: list[Floats], models: Sequence[str], noise: float) -> Link:
    """Register two pyramids, which have this noise, by each of `models`, which grow richer."""
    thumbnails = Thumbnail.of(fixed, noise), Thumbnail.of(moving, noise)
    shape, counts = fixed[0].shape, [PARAMETERS[model] for model in models]
    in_place = correlation(*thumbnails)
    start = np.eye(3) if in_place >= ALIKE else _best_shift(*thumbnails)
    found, matches, local = _descend(fixed, moving, start, noise)
    after = correlation(*thumbnails, found) if _plausible(found, shape) else 0.0
    still = in_place >= RELATED and displacement(found, shape) < SETTLED * 2 ** (len(fixed) - 1)
    if after < ALIKE and not still and (guess := match_keypoints(fixed[0], moving[0])) is not None:
        # Strong parallax lowers the correlation, but keypoints prove the scene to be the same.
        found, matches, local = _descend(fixed, moving, guess, noise)
        after = float(_plausible(found, shape))
    doubtful = displacement(found, shape) > LINEAR and (matches.variances < FIRM).sum() < PLENTY
    if doubtful and not _is_confirmed(fixed, moving, found):
        return no_motion(models)._replace(in_place=in_place, local=local)
    homographies, evidence = [], []
    simpler: Floats = np.eye(3)
    for count in counts:
        richer = fit(matches, _restricted(found, count, shape), count, shape)
        homographies.append(richer)
        evidence.append(_evidence(matches, simpler, richer, shape))
        simpler = richer
    return Link(tuple(homographies), tuple(evidence), after, in_place, local)


def no_motion(models: Sequence[str]) -> Link:
    """The link between frames that say nothing of their motion."""
    return Link((np.eye(3),) * len(models), (NO_EVIDENCE,) * len(models), 0, 0, False)


def _descend(
    fixed: list[Floats], moving: list[Floats], start: Floats, noise: float
) -> tuple[Floats, Matches, bool]:
    """Refine `start` from the coarsest level to the finest. Very blurred parts have their matches
    at coarse levels only, so those of all levels count."""
    shape, found, local = fixed[0].shape, start, False
    coarser: Matches | None = None
    for level in reversed(range(len(fixed))):
        for _ in range(MAX_PASSES if coarser is None else 2):
            blocks = compare_blocks(fixed[level], warped(moving[level], at_level(found, level)))
            matches = Matches.of(blocks, level, found, shape)
            matches = matches if coarser is None else matches.joined(coarser)
            model = "perspective" if len(matches.points) > MATCHES_FOR_PERSPECTIVE else "similarity"
            before, found = found, fit(matches, found, PARAMETERS[model], shape)
            if not _plausible(found, shape):
                return found, matches, False
            if displacement(np.linalg.solve(before, found), shape) < SETTLED * 2**level:
                break
        coarser, local = matches, local or (level in LEVELS and moves_locally(blocks))
    return found, matches, local or is_lost(blocks, noise)


def _is_confirmed(fixed: list[Floats], moving: list[Floats], homography: Floats) -> bool:
    """Whether enough blocks match much better than with no motion, and fewer match much worse.
    A fit can go astray between nearly empty frames, and lay one spot on another."""
    better = worse = total = 0
    for level in reversed(range(len(fixed))):
        before = compare_blocks(fixed[level], moving[level])
        after = compare_blocks(fixed[level], warped(moving[level], at_level(homography, level)))
        better += _count_better(after, before)
        worse += _count_better(before, after)
        total += before.detail.size
        if better > 2 * worse + WITNESSES:
            return True
    return better > worse + min(WITNESSES, total // 4)


def _count_better(these: Blocks, those: Blocks) -> int:
    firm = these.variances.min(axis=-1, initial=np.inf) < FIRM
    return int((firm & (these.mismatch < those.mismatch / 2)).sum())


def _restricted(homography: Floats, count: int, shape: tuple[int, ...]) -> Floats:
    return motion_of(parameters_of(homography, shape)[:count], shape)


def _evidence(
    matches: Matches, simpler: Floats, richer: Floats, shape: tuple[int, ...]
) -> Improvement:
    change = parameters_of(richer, shape) - parameters_of(simpler, shape)
    if not len(matches.points):
        return NO_EVIDENCE
    errors, rates = matches.errors(richer), matches.rates(shape)
    weights = matches.weights(errors)
    sums = (float(weights @ each) for each in (matches.biases, errors**2))
    return Improvement(change, (rates.T * weights) @ rates, *sums)


def _best_shift(fixed: Thumbnail, moving: Thumbnail) -> Floats:
    """The shift by whole pixels, up to a quarter of each side, that is clearly better than none."""
    rows, columns = fixed.image.shape[0] // 4, fixed.image.shape[1] // 4
    middle = fixed.image[rows:-rows, columns:-columns]
    mismatch = 1 - cv2.matchTemplate(moving.image, middle, cv2.TM_CCOEFF_NORMED)
    y, x = np.unravel_index(mismatch.argmin(), mismatch.shape)
    shift = np.eye(3)
    if mismatch[y, x] < mismatch[rows, columns] / 2 - 0.01:
        shift[:2, 2] = x - columns, y - rows
    return at_level(shift, -fixed.level)


def _plausible(homography: Floats, shape: tuple[int, ...]) -> bool:
    outlines = corners(shape), move(homography, corners(shape))
    before, after = (np.hypot(*(ring - ring[[1, 2, 3, 0]]).T) for ring in outlines)
    stretched = (after > MAX_STRETCH * before) | (before > MAX_STRETCH * after)
    near = displacement(homography, shape) <= MAX_TRAVEL * math.hypot(*shape)
    return near and not stretched.any()
