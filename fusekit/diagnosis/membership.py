"""Which frames belong together: those that a chain of like pictures joins."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np

from fusekit.frames.diagnosis import UNLIKE, Membership
from fusekit.frames.stack import Stack
from fusekit.registration.correlation import ALIKE, RELATED, Thumbnail, correlation
from fusekit.registration.forest import Forest
from fusekit.registration.pyramid import Pyramids
from fusekit.runtime import threads

# A frame is a misfire if the median frame is this many times as bright: over four stops.
MISFIRE = 4


def membership_of(stack: Stack, pyramids: Pyramids, *, any_instrument: bool = False) -> Membership:
    """With `any_instrument`, pictures of one scene are alike whatever their contrasts."""
    numbers = [frame.number for frame in stack.frames]
    # Optical sections of one specimen need have nothing in common, and may be blank.
    if stack.diagnosis.subject == "sections" or not pyramids.usable:
        return Membership((tuple(numbers),))
    thumbnails = threads.parallel_map(
        lambda at: Thumbnail.of(pyramids[at], pyramids.noise), range(len(stack))
    )
    strays = {} if any_instrument else _spoilt(stack, thumbnails)

    def likeness(first: int, second: int) -> float:
        if (in_place := correlation(thumbnails[first], thumbnails[second])) >= ALIKE:
            return in_place
        from fusekit.diagnosis.instruments import share_edges
        from fusekit.registration.link import link

        a, b = pyramids[first], pyramids[second]
        if any_instrument and share_edges(a[0], b[0]):
            return 1.0
        return max(in_place, link(a, b, [], pyramids.noise).correlation)

    sound = [at for at in range(len(stack)) if at not in strays]
    blanks = [at for at in sound if thumbnails[at].is_blank]

    def is_bare(at: int) -> bool:
        """Whether it is like the nearest blank frame, but for specks."""
        blank = min(blanks, key=lambda other: abs(other - at), default=None)
        return blank is not None and correlation(thumbnails[at], thumbnails[blank]) >= ALIKE

    # The pages of one file are one stack, however much they differ.
    shown = [] if len(stack.paths) == 1 else [at for at in sound if not is_bare(at)]
    groups = _groups(shown, likeness) or [[]]
    # A frame that shows nothing but the ground is beyond the subject, or blurs it away.
    groups[0] += sorted(set(sound) - set(shown))
    lone = [group[0] for group in groups if len(group) == 1]
    strays |= dict.fromkeys(lone, UNLIKE)
    scenes = (tuple(numbers[at] for at in sorted(group)) for group in groups if len(group) > 1)
    return Membership(tuple(scenes), {numbers[at]: strays[at] for at in sorted(strays)})


def _spoilt(stack: Stack, thumbnails: Sequence[Thumbnail]) -> dict[int, str]:
    """The frames that have lost the scene to darkness or glare, with the reason for each."""
    offset = stack.levels.black * stack.levels.gain
    lights = np.array([each.image.mean() for each in thumbnails]) + offset
    # Of two middle frames the brighter sets the level, since flashes fail by being too dark.
    order = np.argsort(lights).tolist()
    showing = [at for at in order if not thumbnails[at].is_blank] or order
    usual = showing[len(showing) // 2]
    spoilt = {}
    for at, each in enumerate(thumbnails):
        if 0 <= MISFIRE * lights[at] < lights[usual]:
            # Of two frames, a dark one that shows something else may be another instrument's.
            if len(stack) > 2 or each.is_blank or correlation(each, thumbnails[usual]) >= ALIKE:
                spoilt[at] = "is too dark"
        elif each.is_blank and not thumbnails[usual].has_ground(each):
            spoilt[at] = "is blank"
    return spoilt


def _groups(positions: Sequence[int], likeness: Callable[[int, int], float]) -> list[list[int]]:
    scores = list(threads.stream(lambda pair: likeness(*pair), list(pairwise(positions)), 4))
    # Where all neighbours differ, as after large steps of focus, that is no sign of a stray.
    usual = float(np.median(scores)) if scores else 1.0
    enough = min(ALIKE, max(usual**3, RELATED))
    forest = Forest(positions)
    for pair, score in zip(pairwise(positions), scores, strict=True):
        if score >= enough:
            forest.join(*pair)
    forest.bridge(lambda first, second: likeness(first, second) >= enough)
    return forest.groups
