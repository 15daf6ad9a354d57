"""Acting on the diagnosis of which frames belong, without moving any pixel."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Literal

from fusekit.errors import InputError
from fusekit.frames.diagnosis import UNLIKE
from fusekit.frames.stack import Stack
from fusekit.prepare import Step
from fusekit.runtime.notices import notify


class Screen(Step):
    """Leave out stray frames, and refuse several stacks. `align` does this too."""

    name = "screen"
    screens = True

    misfits: Literal["drop", "keep"] = "drop"
    """Leave out a frame that does not belong, or keep it."""

    @property
    def leaves_out(self) -> bool:
        return self.misfits == "drop"

    def apply(self, stack: Stack) -> Stack:
        if (found := stack.diagnosis.membership) is None:
            return stack
        if len(found.scenes) > 1:
            raise _several_stacks(stack, found.scenes)
        if self.misfits == "keep":
            return stack
        # Without a majority, frames that are merely unlike are of different kinds, as infrared and
        # visible ones are.
        strays = {
            number: why
            for number, why in found.strays.items()
            if found.has_majority or why != UNLIKE
        }
        if len(stack) - len(strays) < 2:
            raise too_few(stack, strays)
        for frame in stack.frames:
            if reason := strays.get(frame.number):
                text = f"{frame.name} {reason}, and is left out."
                notify("left-out", text, warning=True, frame=frame.name)
        kept = stack.with_frames([each for each in stack.frames if each.number not in strays])
        stray = stack.reference.number in strays
        return replace(kept, reference=kept.frames[0]) if stray else kept


def too_few(stack: Stack, strays: Mapping[int, str], advice: str = "") -> InputError:
    causes = (
        f"{each.name} {strays[each.number]}" for each in stack.frames if each.number in strays
    )
    return InputError(
        f"Too few frames look alike to be fused: {'; '.join(causes)}. {advice}"
        "For infrared or medical pairs, pass --recipe mfcrf."
    )


def _several_stacks(stack: Stack, scenes: tuple[tuple[int, ...], ...]) -> InputError:
    named = (
        [each.name for each in stack.frames if each.number in scene] for scene in sorted(scenes)
    )
    spans = "; ".join(f"{names[0]} to {names[-1]} ({len(names)} frames)" for names in named)
    return InputError(
        f"These frames are of {len(scenes)} different stacks: {spans}. Give each its own folder, "
        "or let `fusekit batch` divide them."
    )
