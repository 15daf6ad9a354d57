"""What the priors on pairs of neighbours share."""

import math
from abc import abstractmethod
from collections.abc import Sequence

import numpy as np
from pydantic import Field

from fusekit.arrays import Floats
from fusekit.mrf import OFFSETS, GridPairs, LabelCost, Term, label_cost
from fusekit.priors import Prior, Totals


class PairwisePrior(Prior):
    """weight · affinity(p, q) / distance(p, q) · cost(label of p, label of q)."""

    terms_only = ("weight", "cost", "truncation")

    weight: float = Field(1.0, ge=0, le=1e6)
    """The strength of the prior; higher gives fewer, shorter seams."""
    cost: LabelCost = "linear"
    """How the charge grows with the step between labels. All are the same for two frames."""
    truncation: int = Field(2, ge=1)
    """The step at which 'truncated-linear' stops growing."""

    @abstractmethod
    def affinities(self, totals: Totals) -> Floats:
        """A new float32 array (4, rows, columns), for the neighbours at `OFFSETS`."""

    def terms(self, totals: Totals) -> Sequence[Term]:
        weights = self.affinities(totals)
        for plane, offset in zip(weights, OFFSETS, strict=True):
            plane *= np.float32(self.weight / math.hypot(*offset))
        return [GridPairs(weights, label_cost(self.cost, totals.n_frames, self.truncation))]
