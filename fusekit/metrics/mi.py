"""Mutual information (Qu, Zhang and Yan 2002)."""

from fusekit.metrics import Comparison, Metric
from fusekit.metrics._information import mutual_information


class Mi(Metric):
    """The bits that the fused image shares with each source, added over the sources."""

    name = "mi"
    symbol = "MI"
    made_for = "pairs"

    def score(self, comparison: Comparison) -> float:
        fused = comparison.gray(comparison.fused)
        return sum(mutual_information(comparison.gray(x), fused) for x in comparison.sources)
