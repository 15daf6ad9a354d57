"""Small versions of a frame, from which stacks are ordered, aligned and evenly exposed."""

from dataclasses import dataclass

import numpy as np

from fusekit.arrays import Floats
from fusekit.frames.frame import Frame
from fusekit.frames.region import Region
from fusekit.imaging.values import weighted_sum


@dataclass(frozen=True, eq=False)
class Preview:
    """A frame that is reduced by `scale`. It holds no pixels, and so is never out of date."""

    frame: Frame
    luma: tuple[float, ...]
    scale: int

    @property
    def shape(self) -> tuple[int, int]:
        return self.frame.shape

    def luminance(self) -> Floats:
        """Luma in stored values, as a new array. Mixing before the warp saves most of the work."""
        gray = weighted_sum(self.frame.unwarped().read(), self.luma)
        return self.frame.warp.sample(gray[..., None], Region.whole(self.shape))[..., 0]

    def gray(self) -> Floats:
        """Luma with a mean of 128 and a deviation of 50, so that exposure does not matter."""
        gray, _ = self.centred(50)
        gray += 128
        return gray

    def centred(self, contrast: float = 1) -> tuple[Floats, float]:
        """Luma with a mean of 0 and this deviation; and the deviation that it had."""
        import cv2

        gray = self.luminance()
        # A saturated speck must not set the contrast, so values far beyond the rest are clipped.
        low, high = np.quantile(gray[::4, ::4], [0.01, 0.99]).tolist()
        if high > low:
            gray = gray.clip(2 * low - high, 2 * high - low)
        mean, deviation = (each.item() for each in cv2.meanStdDev(gray))
        gray -= np.float32(mean)
        gray *= np.float32(contrast / (deviation or 1))
        return gray, deviation or 1
