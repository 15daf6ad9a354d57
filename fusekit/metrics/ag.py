"""Average gradient."""

import numpy as np

from fusekit.metrics import Comparison, Metric


class Ag(Metric):
    """The mean size of the fused image's gradient."""

    name = "ag"
    symbol = "AG"
    made_for = "pairs"
    on_request = True

    def score(self, comparison: Comparison) -> float | None:
        rows, columns = comparison.format.shape
        if min(rows, columns) < 2:
            return None
        gy, gx = np.gradient(comparison.gray(comparison.fused))
        # The toolbox adds up every pixel, but divides by one row and one column fewer.
        return float(np.sqrt((gx**2 + gy**2) / 2).sum()) / ((rows - 1) * (columns - 1))
