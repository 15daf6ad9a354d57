"""Peak signal-to-noise ratio."""

import math

import numpy as np

from fusekit.metrics import Comparison, Metric


class Psnr(Metric):
    """Peak signal-to-noise ratio against the truth, in dB."""

    name = "psnr"
    symbol = "PSNR"
    full_reference = True

    def score(self, comparison: Comparison) -> float | None:
        if comparison.truth is None:
            return None
        errors = comparison.colours(np.subtract(comparison.fused, comparison.truth, dtype=float))
        mean_square = float(np.mean(errors**2))
        low, high = comparison.source_range
        return 10 * math.log10((high - low) ** 2 / mean_square) if mean_square else math.inf
