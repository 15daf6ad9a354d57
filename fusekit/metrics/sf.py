"""Spatial frequency (Eskicioglu and Fisher 1995)."""

import math

from fusekit.metrics import Comparison, Metric
from fusekit.metrics._filters import neighbour_differences


class Sf(Metric):
    """The root mean square step between the fused image's neighbouring pixels."""

    name = "sf"
    symbol = "SF"
    made_for = "pairs"
    on_request = True

    def score(self, comparison: Comparison) -> float:
        gray = comparison.gray(comparison.fused)
        across, down, _, _ = neighbour_differences(gray)
        return math.sqrt(((across**2).sum() + (down**2).sum()) / gray.size)
