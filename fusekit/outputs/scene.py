"""The depth map as a thing to show: what stands out towards the camera, and by how much."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fusekit.arrays import Floats
from fusekit.outputs.display import Display
from fusekit.scene.depth import DepthMap
from fusekit.scene.surface import step_size

# The share of the measured cells at each end that the subject's range of depth leaves out.
OUTLIERS = 0.005
# A flatter subject is shown as flat as it is, and not with its noise magnified. In steps.
LEAST_RANGE = 2.0


@dataclass(frozen=True, eq=False)
class DepthScene:
    depth: DepthMap
    # Each frame's place in steps, growing towards the camera.
    planes: Floats

    def nearness(self, depths: Floats) -> Floats:
        """From depths in frames to steps towards the camera."""
        return np.interp(depths, np.arange(len(self.planes)), self.planes).astype(np.float32)

    @cached_property
    def _quantiles(self) -> Floats:
        nearness, weights = self.nearness(self.depth.depths), self.depth.confidences + 1e-6
        shares = [OUTLIERS, 0.5, 1 - OUTLIERS]
        return np.quantile(nearness, shares, weights=weights.astype(float), method="inverted_cdf")

    @property
    def middle(self) -> float:
        """The nearness of the subject's median."""
        return float(self._quantiles[1])

    @property
    def extent(self) -> float:
        """From the back of the subject to its front, in steps."""
        least = min(LEAST_RANGE, float(np.ptp(self.planes)))
        return max(float(self._quantiles[2] - self._quantiles[0]), least)

    @property
    def jump(self) -> float:
        """In frames: neighbours that differ by more are on different surfaces."""
        return step_size(len(self.planes))

    @cached_property
    def display(self) -> Display:
        return Display(self.depth.stack)
