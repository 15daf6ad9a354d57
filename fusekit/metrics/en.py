"""Entropy (Shannon 1948)."""

from fusekit.metrics import Comparison, Metric
from fusekit.metrics._information import entropy


class En(Metric):
    """The entropy of the fused image's gray levels, in bits."""

    name = "en"
    symbol = "EN"
    made_for = "pairs"
    on_request = True

    def score(self, comparison: Comparison) -> float:
        return entropy(comparison.gray(comparison.fused))
