"""The base of the metrics that compare a depth or decision map with the true depth."""

from abc import abstractmethod

import numpy as np

from fusekit.arrays import Floats
from fusekit.metrics import Comparison, Metric


class DepthMetric(Metric):
    """Data sets give depth in metres, disparities or frames, so neither units nor sign count."""

    full_reference = True
    judges_depth = True

    def score(self, comparison: Comparison) -> float | None:
        if comparison.depth is None or comparison.true_depth is None:
            return None
        known = np.isfinite(comparison.depth) & np.isfinite(comparison.true_depth)
        found, true = (x[known].astype(float) for x in (comparison.depth, comparison.true_depth))
        return self.score_depth(found, true) if true.size and np.ptp(true) else None

    @abstractmethod
    def score_depth(self, found: Floats, true: Floats) -> float:
        """The score of the known pixels, whose true depths are not all the same."""


def correlation(a: Floats, b: Floats) -> float:
    """The size of Pearson's r. What is constant correlates with nothing."""
    return abs(float(np.corrcoef(a, b)[0, 1])) if np.ptp(a) and np.ptp(b) else 0.0
