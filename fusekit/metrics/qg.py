"""Edge preservation, Q^AB/F (Xydeas and Petrović 2000)."""

import numpy as np

from fusekit.arrays import Floats
from fusekit.metrics import Comparison, Metric, divide
from fusekit.metrics._filters import sobel

# (height, steepness, midpoint) of the two sigmoids, as their authors fitted them to observers.
STRENGTH_SIGMOID = (0.9994, 15, 0.5)
ANGLE_SIGMOID = (0.9879, 22, 0.8)


class Qg(Metric):
    """How well the sources' edges keep their strength and direction; a copy scores 0.9748."""

    name = "qg"
    symbol = "Q_G"
    made_for = "pairs"

    def score(self, comparison: Comparison) -> float:
        fused_strength, fused_angle = _edges(comparison.gray(comparison.fused))
        kept = total = 0.0
        for source in comparison.sources:
            strength, angle = _edges(comparison.gray(source))
            weaker = np.minimum(strength, fused_strength)
            ratio = divide(weaker, np.maximum(strength, fused_strength), otherwise=0)
            alignment = 1 - np.abs(angle - fused_angle) / (np.pi / 2)
            quality = _sigmoid(ratio, *STRENGTH_SIGMOID) * _sigmoid(alignment, *ANGLE_SIGMOID)
            kept += float((quality * strength).sum())
            total += float(strength.sum())
        return kept / total if total else 0.0


def _edges(gray: Floats) -> tuple[Floats, Floats]:
    gx, gy = sobel(gray)
    # gx over gy, unwrapped, is the variant that the published tables use.
    return np.hypot(gx, gy), np.arctan(gx / np.where(gy == 0, 1e-5, gy))


def _sigmoid(x: Floats, height: float, steepness: float, midpoint: float) -> Floats:
    sigmoid: Floats = height / (1 + np.exp(-steepness * (x - midpoint)))
    return sigmoid
