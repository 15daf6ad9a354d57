"""The coarse pattern of each frame, which a small step of focus hardly changes.

All is measured on 2×2 cells together.
"""

import math

import cv2
import numpy as np

from fusekit.arrays import Floats
from fusekit.imaging.blurring import blur
from fusekit.imaging.noise import LEAST_NOISE, band_noise
from fusekit.runtime import threads
from fusekit.unary import Evidence

# The pattern is what lies between Gaussians of σ = 1 and this: the size of a small body.
WIDE = 3
# The side of the window in which two patterns are compared. It holds several features of each.
WINDOW = 5 * WIDE
# A frame still shows a thing if it keeps this share of its pattern. Two still layers that each keep
# a share a leave (1 − a)² / (1 + a²) of their energy unshared, which is then under a tenth.
KEPT = 0.65


def halved(evidence: Evidence) -> list[Floats]:
    return threads.parallel_map(
        lambda gray: np.asarray(cv2.pyrDown(gray.clip(0, 255)), np.float32), evidence.brightness
    )


def patterns(evidence: Evidence) -> Floats:
    grays = evidence.derived(halved)
    return np.array(threads.parallel_map(lambda gray: blur(gray, 1) - blur(gray, WIDE), grays))


def faint(evidence: Evidence) -> float:
    """Twice the pattern that noise and compression give."""
    return 2 * math.hypot(band_noise(2, 2 * WIDE) * evidence.noise, LEAST_NOISE)
