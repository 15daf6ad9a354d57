"""The default unary: sharpness, checked against what optics allows."""

from dataclasses import replace
from typing import Self

import numpy as np
from pydantic import Field, PrivateAttr

from fusekit.arrays import Floats
from fusekit.runtime import threads
from fusekit.runtime.notices import notify
from fusekit.unary import Evidence
from fusekit.unary.ratio import Ratio

# What a frame pays for a passing body or for each position that it lies from a spot, and for
# each that it lies behind an opaque part. Each outweighs the seams round the least such thing.
BARRED, HIDDEN = 20.0, 3.0
# A run mentions motion in this share of the picture or more.
NOTABLE = 0.01


class Reblur(Ratio):
    """Like `ratio`, and also charges a frame that blurring another one gives, or that is hidden."""

    name = "reblur"
    margin = 112
    period = 2

    strength: float = Field(3.0, ge=0, le=1e8)
    """The cost of each factor of e by which another frame wins the reblur test."""
    clipping: bool = True
    """Whether white may stand for more light, as in a glint, which then spreads when it blurs."""
    occlusion: bool = True
    """Whether a near, opaque part hides a far one that shows more detail."""
    movement: bool = True
    """Whether a passing body is left out, and what sways is taken from one frame."""
    spots: bool = False
    """Whether a faint spot that only one frame shows is kept, as in optical sections."""

    # The positions from which the step of focus is small enough to tell motion from defocus.
    _close: frozenset[int] = PrivateAttr(frozenset())
    # The positions of the frames that are tested for passing bodies.
    _witnessed: frozenset[int] = PrivateAttr(frozenset())

    def adapted(self, evidence: Evidence) -> Self:
        from fusekit.unary.optics.motion import close_steps, witnessed

        adapted = super().adapted(evidence)
        if self.movement:
            adapted._close = close_steps(evidence)
            adapted._witnessed = witnessed(evidence, adapted._close)
            if (share := float(adapted.motion(evidence).mean())) >= NOTABLE:
                text = f"About {share:.0%} of the picture moved, and is taken from single frames."
                notify("unblended", text, share=round(share, 3))
        return adapted

    def costs(self, evidence: Evidence) -> Floats:
        from fusekit.unary.optics.defocus import compare, doubled
        from fusekit.unary.optics.motion import passing, pooled
        from fusekit.unary.optics.occlusion import hidden
        from fusekit.unary.optics.spots import spot_positions

        comparison, motion = evidence.derived(compare, self.clipping), self.motion(evidence)
        activity = pooled(evidence.activity, motion) if motion.any() else evidence.activity
        costs, strength = (
            super().costs(replace(evidence, activity=activity)),
            self.strength * (1 - motion),
        )

        def charge(position: int) -> None:
            cost = costs[position]
            cost += strength * doubled(comparison.blur[position], cost.shape)
            tested = evidence.start + position in self._witnessed
            if tested and (body := evidence.derived(passing, position)) is not None:
                cost += doubled(body * np.float32(BARRED), cost.shape)

        threads.parallel_map(charge, range(len(costs)))
        positions = np.arange(len(costs), dtype=np.float32)[:, None]
        if self.spots:
            spots = spot_positions(evidence, comparison)
            costs[:, spots >= 0] += BARRED * np.abs(positions - spots[spots >= 0])
        if self.occlusion:
            direction = 1 if evidence.nearest == "first" else -1
            hiding, front = hidden(evidence, self._unit, comparison)
            behind, inside = direction * (positions - front) - 1, costs[:, hiding]
            least = np.take_along_axis(inside, front[None], axis=0) + HIDDEN * behind
            costs[:, hiding] = np.where(behind >= 0, np.maximum(inside, least), inside)
        return costs

    def motion(self, evidence: Evidence) -> Floats:
        from fusekit.unary.optics.motion import moving

        if not self.movement:
            return np.zeros(evidence.brightness.shape[1:], np.float32)
        return evidence.derived(moving, self._close, self.clipping)
