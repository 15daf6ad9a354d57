"""How well a result, put out of focus again, explains each frame."""

import math

from fusekit.metrics import Comparison, Metric

# The mean square error of rounding to 8 bits, with 1 as white. It caps the score at 58.9 dB.
ROUNDING = 1 / (12 * 255**2)


class Refocus(Metric):
    """How closely the fused image, blurred place by place, gives back every frame, in dB."""

    name = "refocus"
    symbol = "Refocus"
    made_for = "stacks"

    def score(self, comparison: Comparison) -> float | None:
        from fusekit.metrics._refocusing import BLOCK, unexplained

        if min(comparison.format.shape) < BLOCK:
            return None
        return -10 * math.log10(max(unexplained(comparison), ROUNDING))
