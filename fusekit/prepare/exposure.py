"""Evening out flicker in brightness and colour, and frames that were lit differently."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from pydantic import Field

from fusekit.frames.stack import Stack
from fusekit.prepare import Step
from fusekit.runtime import threads
from fusekit.runtime.notices import notify

if TYPE_CHECKING:
    from fusekit.prepare.light.matching import Matched


class MatchExposure(Step):
    """Give each frame the stack's median brightness and colour."""

    name = "exposure"

    tolerance: float = Field(0.005, ge=0, le=1)
    """A frame whose gains are all this close to 1 is left untouched."""

    def apply(self, stack: Stack) -> Stack:
        if len(stack) < 2:
            return stack
        from fusekit.prepare.light.matching import Matching

        matching = Matching(stack, self.tolerance)
        if matching.even or not matching.comparable:
            return stack
        results = threads.parallel_map(matching.match, range(len(stack)))
        _report(stack, results)
        return stack.with_frames([each.frame for each in results if each.frame])


def _report(stack: Stack, results: Sequence["Matched"]) -> None:
    pairs = list(zip((frame.name for frame in stack.frames), results, strict=True))
    gains = {name: each.gains.tolist() for name, each in pairs if each.frame}
    values = np.array(list(gains.values()))
    if (values != 1).any():
        text = f"Matched the exposures, by gains of {values.min():.3f} to {values.max():.3f}."
        notify("exposure", text, gains=gains)
    for name, each in pairs:
        if not each.frame:
            text = f"{name} is too dark, too bright or too differently lit, and is left out."
            notify("left-out", text, warning=True, frame=name)
        elif each.relit or each.usable < 1:
            fault = "is lit differently, and was matched place by place"
            text = f"{name} {fault if each.relit else 'is dark and noisy'}; "
            text += f"{each.usable:.0%} of it is usable."
            notify("light", text, warning=True, frame=name, usable=each.usable)
