"""The projections along Z that labs use."""

from collections.abc import Iterable
from typing import Literal

import numpy as np

from fusekit.arrays import Image
from fusekit.methods import Method


class Projection(Method):
    """Each pixel's greatest, mean or least value in all the frames."""

    name = "projection"
    pointwise = True

    by: Literal["max", "mean", "min"] = "max"
    """Which of the three."""

    def fuse(self, frames: Iterable[Image]) -> Image:
        combine = {"max": np.maximum, "mean": np.add, "min": np.minimum}[self.by]
        images, count = iter(frames), 1
        fused = np.array(next(images), np.float64 if self.by == "mean" else None)
        for image in images:
            combine(fused, image, out=fused)
            count += 1
        if self.by == "mean":
            fused /= count
        return fused
