"""The error in depth, whatever its scale and offset."""

import math

from fusekit.arrays import Floats
from fusekit.metrics._depth import DepthMetric, correlation


class DepthRmse(DepthMetric):
    """The RMS error of the depth or decision map at its best scale and offset, in true units."""

    name = "depth-rmse"
    symbol = "Depth RMSE"
    better = "lower"

    def score_depth(self, found: Floats, true: Floats) -> float:
        # What the line of least squares leaves.
        return float(true.std()) * math.sqrt(1 - correlation(found, true) ** 2)
