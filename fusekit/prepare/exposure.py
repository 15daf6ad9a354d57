"""Evening out flicker, brackets, a lamp's bands, and frames that were lit differently."""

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
    """A frame whose light is typically this close to the median's is left untouched."""

    def begin(self, stack: Stack) -> Stack:
        from fusekit.prepare.light.steadying import steadied

        return steadied(stack)

    def apply(self, stack: Stack) -> Stack:
        from fusekit.prepare.light.matching import Matching
        from fusekit.prepare.light.steadying import as_lit

        stack = stack.with_frames(list(map(as_lit, stack.frames)))
        # A stray that is still here is to stay as it is.
        strays = found.strays if (found := stack.diagnosis.membership) else {}
        members = [frame for frame in stack.frames if frame.number not in strays]
        if len(members) < 2:
            return stack
        matching = Matching(stack.with_frames(members), self.tolerance)
        results = threads.parallel_map(matching.match, range(len(members)))
        _report(results, matching.has_bands)
        matched = {old: new.frame for old, new in zip(members, results, strict=True)}
        return stack.with_frames([matched.get(frame, frame) for frame in stack.frames])


def _report(results: Sequence["Matched"], bands: bool) -> None:
    values = np.array([each.gains for each in results])
    if (values != 1).any():
        gains = {each.frame.name: each.gains.tolist() for each in results}
        text = f"Matched the exposures, by gains of {values.min():.3f} to {values.max():.3f}."
        notify("exposure", text, gains=gains)
    if bands:
        notify("light", "Evened out bands of light, such as a flickering lamp makes.")
    for frame, _, relit, usable in results:
        if relit:
            text = f"{frame.name} is lit differently, and was matched place by place; "
            text += f"{usable:.0%} of it is usable."
            notify("light", text, warning=True, frame=frame.name, usable=usable)
