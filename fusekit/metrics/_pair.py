"""The base of the metrics that their authors define for exactly two sources."""

from abc import abstractmethod
from typing import ClassVar

from fusekit.arrays import Floats
from fusekit.metrics import Comparison, Metric


class PairMetric(Metric):
    made_for = "pairs"
    # Images with a shorter side have no score.
    least_side: ClassVar[int] = 1

    def score(self, comparison: Comparison) -> float | None:
        if len(comparison.sources) != 2 or min(comparison.format.shape) < self.least_side:
            return None
        return self.score_pair(*map(comparison.gray, (*comparison.sources, comparison.fused)))

    @abstractmethod
    def score_pair(self, a: Floats, b: Floats, fused: Floats) -> float | None:
        """The score of three images of gray levels from 0 to 255."""


def ratio(numerator: float, denominator: float) -> float | None:
    """The quotient, or None where featureless images leave it undefined."""
    return float(numerator / denominator) if denominator else None
