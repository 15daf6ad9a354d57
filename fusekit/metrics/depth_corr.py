"""Spearman's rank correlation with the true depth."""

from fusekit.arrays import Floats
from fusekit.metrics._depth import DepthMetric, correlation


class DepthCorr(DepthMetric):
    """The rank correlation of the depth or decision map with the true depth, from 0 to 1."""

    name = "depth-corr"
    symbol = "Depth corr."

    def score_depth(self, found: Floats, true: Floats) -> float:
        from scipy.stats import rankdata

        return correlation(rankdata(found), rankdata(true))
