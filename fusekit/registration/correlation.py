"""Whether two frames show the same thing, judged at a scale at which blur hardly matters."""

from typing import NamedTuple, Self

import cv2
import numpy as np

from fusekit.arrays import Floats
from fusekit.imaging.noise import band_noise
from fusekit.registration.pyramid import at_level, blurred, warped

# Neighbours in focus correlate by 0.94 or more, and infrared or medical pairs by at most 0.76.
ALIKE = 0.85
# Neighbouring optical sections correlate by about this much, and unrelated pictures by less.
RELATED = 0.5
# The side of the square in which they are compared. Its pixels span at least SPAN of the image's.
SIDE, SPAN = 24, 8
# The σ of the two Gaussians whose difference is the coarse detail, in pixels of that square.
BAND = (0.7, 1.5)
# This share of the pixels at each end is clipped, so that no saturated speck decides.
CLIPPED = 0.01
# The share of the square that something in one frame alone may cover, such as a cosmic ray.
SPECKS = 0.03
# Coarse detail that is within this factor of the noise's variance tells nothing.
NOISE_MARGIN = 8


class Thumbnail(NamedTuple):
    """A frame's coarsest level, with what is needed to compare it."""

    image: Floats
    level: int
    # The variance that noise gives to its band of coarse detail.
    noise: float
    # The darkest, median and brightest values.
    tones: Floats

    @classmethod
    def of(cls, levels: list[Floats], noise: float) -> Self:
        tones = np.sort(levels[-1], axis=None)
        tones = tones[(np.array([CLIPPED, 0.5, 1 - CLIPPED]) * len(tones)).astype(int)]
        variance = (band_noise(*BAND) * noise * _side(levels[0].shape)) ** 2 / levels[0].size
        return cls(levels[-1].clip(tones[0], tones[2]), len(levels) - 1, variance, tones)

    def shrunk(self, image: Floats) -> Floats:
        side = _side(tuple(length << self.level for length in image.shape))
        return np.asarray(cv2.resize(image, (side, side), interpolation=cv2.INTER_AREA), np.float32)

    @property
    def contrast(self) -> float:
        """The standard deviation of its coarse detail."""
        return float(_band(self.shrunk(self.image)).std())

    @property
    def is_blank(self) -> bool:
        return self.contrast**2 <= NOISE_MARGIN * self.noise

    def has_ground(self, blank: Self) -> bool:
        """Whether it is mostly of the tone that a blank frame has."""
        darkest, median, brightest = self.tones
        return bool(abs(blank.tones[1] - median) <= (brightest - darkest) / 4)


def _side(shape: tuple[int, ...]) -> int:
    return min(SIDE, max(min(shape) // SPAN, 6))


def _band(image: Floats) -> Floats:
    return blurred(image, BAND[0]) - blurred(image, BAND[1])


def _without_specks(a: Floats, b: Floats) -> tuple[Floats, Floats]:
    """The largest few differences are cut down to the next, in the image that stands out there."""
    a, b = a - a.mean(), b - b.mean()
    sizes = np.sort(np.abs(b - a), axis=None)
    most = sizes[-1 - int(SPECKS * len(sizes))]
    excess, in_b = b - a - (b - a).clip(-most, most), np.abs(b) > np.abs(a)
    return a + excess * ~in_b, b - excess * in_b


def correlation(fixed: Thumbnail, moving: Thumbnail, homography: Floats | None = None) -> float:
    """Of the coarse detail in the overlap. It is also near 1 if both show nothing but noise."""
    seen = moving.image
    if homography is not None:
        seen = warped(seen, at_level(homography, moving.level))
    a, b = map(_band, _without_specks(fixed.shrunk(fixed.image), moving.shrunk(seen)))
    if homography is not None:
        shown = warped(np.ones_like(moving.image), at_level(homography, moving.level), outside=0)
        overlap = blurred(fixed.shrunk(shown), 0.7) > 0.9
        if not overlap.any():
            return 0.0
        a, b = a[overlap], b[overlap]
    floor = NOISE_MARGIN * min(fixed.noise, moving.noise)
    aa, bb, ab = (float(np.vdot(x, y)) / a.size + floor for x, y in ((a, a), (b, b), (a, b)))
    return float(ab / (aa * bb) ** 0.5)
