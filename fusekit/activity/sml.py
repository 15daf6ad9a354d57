"""Sum of modified Laplacian (Nayar and Nakagawa 1994; equations 5 to 7 of mf-CRF)."""

import numpy as np
from pydantic import Field

from fusekit.activity import Estimator
from fusekit.arrays import Floats
from fusekit.frames.patch import BandName, Patch


class Sml(Estimator):
    """Sum of modified Laplacian: the absolute second differences, added over a window."""

    name = "sml"

    band: BandName = "low"
    """The frequency band that is measured."""
    radius: int = Field(1, ge=0, le=64)
    """The window reaches this many pixels to each side."""
    step: int = Field(1, ge=1, le=64)
    """The spacing of the differences, in pixels."""
    threshold: float = Field(0.0, ge=0)
    """Smaller Laplacians count as zero."""

    @property
    def margin(self) -> int:
        return 1 + self.step + self.radius

    def measure(self, patch: Patch) -> Floats:
        import cv2

        from fusekit.activity.kernels.laplacian import modified_laplacian

        laplacian = modified_laplacian(patch.band(self.band), self.step)
        if self.threshold:
            laplacian[laplacian <= self.threshold] = 0
        window = (2 * self.radius + 1,) * 2
        return np.asarray(cv2.boxFilter(laplacian, -1, window, normalize=False), np.float32)
