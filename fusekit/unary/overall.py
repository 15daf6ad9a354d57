"""A unary that gives the whole picture to one frame."""

from typing import Self

import numpy as np
from pydantic import PrivateAttr

from fusekit.arrays import Floats
from fusekit.unary import Evidence, UnaryBuilder
from fusekit.unary.contrast import focus_power


class Overall(UnaryBuilder):
    """Every cell prefers the frame that has the most contrast in the whole picture."""

    name = "overall"
    margin = 0
    local = False

    # Of each frame: the share by which it falls short of the best.
    _shortfalls: tuple[float, ...] = PrivateAttr(())

    def adapted(self, evidence: Evidence) -> Self:
        positions = range(len(evidence.activity))
        totals = np.array([focus_power(evidence, at, 0).sum(dtype=float) for at in positions])
        adapted = self.model_copy()
        adapted._shortfalls = tuple((1 - totals / (totals.max() or 1)).tolist())
        return adapted

    def costs(self, evidence: Evidence) -> Floats:
        own = np.array(self._shortfalls[evidence.start :][: len(evidence.activity)], np.float32)
        return np.broadcast_to(own[:, None, None], evidence.activity.shape).copy()
