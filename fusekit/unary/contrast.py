"""A unary for optical sections, which finds a smooth surface through the specimen."""

import numpy as np

from fusekit.arrays import Floats
from fusekit.imaging.blurring import blur, reach
from fusekit.runtime import threads
from fusekit.unary import Evidence
from fusekit.unary.ratio import Ratio

# The σ, in cells, over which an edge vouches for its section, and the weight of each. The wide one
# carries a sharp edge's section over the blur that the edge casts in the others.
POOLS = ((0.8, 1.0), (4.0, 1.0))
# Noise alone seldom gives a cell this many times its mean activity.
CHANCE = 2.0
# The weight of activity that is no more than that. It tells an empty section from a blanked one.
FAINT = 0.05


class Contrast(Ratio):
    """Like `ratio`, for the contrast round each cell that noise does not explain."""

    name = "contrast"
    margin = reach(POOLS[-1][0])

    def costs(self, evidence: Evidence) -> Floats:
        costs, chance = np.empty_like(evidence.activity), CHANCE * evidence.noise_activity

        def fill(position: int) -> None:
            activity = evidence.activity[position]
            power = focus_power(evidence, position, chance) / np.float32(self._unit**2)
            pooled = np.sum([weight * blur(power, sigma) for sigma, weight in POOLS], axis=0)
            pooled += FAINT * blur(np.clip(activity, 0, chance) / self._unit, POOLS[-1][0])
            costs[position] = -self.weight / 2 * np.log1p(pooled)

        threads.parallel_map(fill, range(len(costs)))
        return costs


def focus_power(evidence: Evidence, position: int, chance: float) -> Floats:
    """For each cell of a frame: the square of the activity beyond `chance`."""
    return np.asarray(np.square(np.maximum(evidence.activity[position] - chance, 0)))
