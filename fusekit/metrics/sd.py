"""Standard deviation."""

from fusekit.metrics import Comparison, Metric


class Sd(Metric):
    """The sample standard deviation of the fused image's gray levels."""

    name = "sd"
    symbol = "SD"
    made_for = "pairs"
    on_request = True

    def score(self, comparison: Comparison) -> float | None:
        gray = comparison.gray(comparison.fused)
        return float(gray.std(ddof=1)) if gray.size > 1 else None
