"""The cheapest activity that is robust to noise."""

import math

import numpy as np
from pydantic import Field

from fusekit.activity import Estimator
from fusekit.arrays import Floats
from fusekit.frames.patch import Patch
from fusekit.imaging.blurring import blur
from fusekit.imaging.speckles import despeckled


class Dog(Estimator):
    """The absolute difference of two Gaussian blurs, the second twice as wide as the first."""

    name = "dog"

    sigma: float = Field(0.7, ge=0.3, le=32)
    """The narrower blur, in pixels. Raise it for soft or very noisy frames."""

    @property
    def margin(self) -> int:
        return math.ceil(5 * self.sigma)

    def measure(self, patch: Patch) -> Floats:
        return self._difference(patch.gray)

    def _difference(self, gray: Floats) -> Floats:
        import cv2

        narrow, wide = blur(gray, self.sigma), blur(gray, 2 * self.sigma)
        return np.asarray(cv2.absdiff(narrow, wide, wide), np.float32)


class DespeckledDog(Dog):
    """Like `dog`, but blind to a single bright pixel, which a scientific camera often gives."""

    name = "despeckled-dog"

    @property
    def margin(self) -> int:
        return super().margin + 1

    def measure(self, patch: Patch) -> Floats:
        return self._difference(despeckled(patch.gray))
