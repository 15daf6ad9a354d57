"""A unary that does not depend on the scale of the activity."""

from typing import Self

import numpy as np
from pydantic import Field, PrivateAttr

from fusekit.arrays import Floats
from fusekit.unary import Evidence, UnaryBuilder

# Frames without noise, or with blank ones among them, get a floor of this share of their detail.
LEAST_FLOOR = 0.01
# A saturated speck or column may take this share of the cells without changing the floor.
OUTLIERS = 0.02


class Ratio(UnaryBuilder):
    """The negative log of each frame's share of the activity, whatever its scale."""

    name = "ratio"
    margin = 0

    weight: float = Field(1.0, ge=0, le=1e6)
    """Multiplies the costs; higher trusts the prior less."""
    floor: float = Field(1.0, ge=0, le=1e6)
    """Added to every activity, in units of what noise gives, to silence flat areas."""

    # The activity that counts as 1.
    _unit: float = PrivateAttr(1.0)

    def adapted(self, evidence: Evidence) -> Self:
        detail = _typical(evidence.activity.max(axis=0))
        adapted = self.model_copy()
        adapted._unit = max(self.floor * evidence.noise_activity, LEAST_FLOOR * detail) or 1.0
        return adapted

    def costs(self, evidence: Evidence) -> Floats:
        costs: Floats = np.maximum(evidence.activity, 0)
        costs /= self._unit
        # The sum over the frames, which completes the share, is the same for every frame.
        costs += 1
        np.log(costs, out=costs)
        costs *= -self.weight
        return costs


def _typical(activity: Floats) -> float:
    """The mean, with the largest values lowered to the next."""
    values = np.maximum(activity, 0).ravel()
    rank = int((1 - OUTLIERS) * (len(values) - 1))
    # If nearly all of the picture is plain, the few others are the subject.
    ceiling = np.partition(values, rank)[rank] or np.inf
    return float(np.minimum(values, ceiling).mean(dtype=np.float64))
