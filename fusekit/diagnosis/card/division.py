"""From the shots of a card, in order, to its stacks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from fusekit.diagnosis.card.brackets import brackets_in
from fusekit.diagnosis.card.markers import fingers_in, shows_nothing, too_dark
from fusekit.diagnosis.card.scenes import SAME_SCENE, likeness, scenes_of
from fusekit.diagnosis.card.shots import Shot
from fusekit.diagnosis.card.takes import takes_in
from fusekit.runtime import threads

# Why a shot is in no stack. Each completes a sentence that begins with the file's name.
SINGLE = "is a single shot"
MARKER = "is a marker, or shows nothing"
BRACKET = "is part of an exposure bracket with no change of focus"


@dataclass(frozen=True)
class Division:
    stacks: list[list[Shot]]
    left_out: dict[Shot, str]


def divide(shots: Sequence[Shot]) -> Division:
    """The shots come in the order of their names. Each ends in one stack, or is left out."""
    uniform = len({shot.size for shot in shots}) == 1 and not any(s.is_from_camera for s in shots)
    # Optical sections need have nothing in common, and may be blank or come into focus twice.
    if uniform and all(shot.instrumental for shot in shots):
        return Division([list(shots)], {})
    ordered = _in_order(shots)
    stacks: list[list[int]] = []
    reasons = dict.fromkeys(fingers_in(ordered), MARKER)
    rest = [at for at in range(len(ordered)) if at not in reasons]
    scenes = ([rest[at] for at in scene] for scene in scenes_of([ordered[at] for at in rest]))
    for takes, left_out in threads.stream(lambda scene: _sort_out(ordered, scene), scenes, 4):
        stacks += takes
        reasons |= left_out
    if uniform and not stacks:
        # They may be one scene as different instruments see it, which is for the recipe to say.
        return Division([list(shots)], {})
    stacks = list(_with_strays(ordered, sorted(stacks), reasons))
    return Division(
        [[ordered[at] for at in stack] for stack in stacks],
        {ordered[at]: reasons[at] for at in sorted(reasons)},
    )


def _in_order(shots: Sequence[Shot]) -> Sequence[Shot]:
    """By time if that brings more like shots together. Editors and clocks make times unreliable."""
    times = [shot.captured for shot in shots if shot.captured]
    if len(times) < len(shots) or times == sorted(times):
        return shots
    by_time = [shots[at] for at in sorted(range(len(shots)), key=times.__getitem__)]

    def changes(order: Sequence[Shot]) -> int:
        return sum(likeness(a, b) < SAME_SCENE for a, b in pairwise(order))

    return min(shots, by_time, key=changes)


def _sort_out(shots: Sequence[Shot], scene: list[int]) -> tuple[list[list[int]], dict[int, str]]:
    """The takes of one scene, and why its other shots are left out."""
    if all(shows_nothing(shots[at]) for at in scene):
        return [], dict.fromkeys(scene, MARKER)
    reasons: dict[int, str] = {}
    for reason, find in ((BRACKET, brackets_in), (MARKER, too_dark)):
        if len(scene) > 1:
            reasons |= {scene[at]: reason for at in find([shots[at] for at in scene])}
            scene = [at for at in scene if at not in reasons]
    if len(scene) < 2:
        return [], reasons | dict.fromkeys(scene, SINGLE)
    interrupted = {at for at in range(1, len(scene)) if scene[at] > scene[at - 1] + 1}
    takes = [
        [scene[at] for at in take] for take in takes_in([shots[at] for at in scene], interrupted)
    ]
    reasons |= {take[0]: SINGLE for take in takes if len(take) == 1}
    return [take for take in takes if len(take) > 1], reasons


def _with_strays(
    shots: Sequence[Shot], stacks: list[list[int]], reasons: dict[int, str]
) -> Iterator[list[int]]:
    """A stray in the midst of a stack stays in it, as the run that sees every pixel judges best."""
    for stack in stacks:
        inside = range(stack[0], stack[-1])
        strays = [at for at in inside if at in reasons and shots[at].size == shots[stack[0]].size]
        for at in strays:
            del reasons[at]
        yield sorted(stack + strays)
