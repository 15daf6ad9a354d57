"""Spots that are faint in each pixel, yet certain once a few cells are added up."""

import cv2
import numpy as np

from fusekit.arrays import Ints
from fusekit.imaging.blurring import blur
from fusekit.imaging.noise import band_noise
from fusekit.unary import Evidence
from fusekit.unary.optics.defocus import CLEAR, BlurComparison, doubled

# The σ of the two Gaussians whose difference matches a spot, in cells.
NARROW, WIDE = 1.1, 3.0
# The side, in cells, of what a spot claims.
EXTENT = 5
# In deviations of the noise. A camera's noise has longer tails than a Gaussian.
SIGNIFICANCE = 6.5


def spot_positions(evidence: Evidence, comparison: BlurComparison) -> Ints:
    """For each cell, the frame that shows a spot there and outshines all others, or −1."""
    brightness, bar = evidence.brightness, SIGNIFICANCE * band_noise(NARROW, WIDE) * evidence.noise
    strongest = np.zeros(brightness.shape[1:], np.float32)
    positions, extent = np.full(strongest.shape, -1, np.int32), np.ones((EXTENT, EXTENT), np.uint8)
    for position, gray in enumerate(brightness):
        response = np.abs(blur(gray, NARROW) - blur(gray, WIDE))
        found = response > bar
        claim = cv2.dilate(response, extent)
        stronger = claim > strongest
        positions[stronger] = -1
        if found.any():
            # What loses the reblur test is only the blur of something else.
            found &= doubled(comparison.blur[position], gray.shape) < CLEAR
            positions[stronger & (cv2.dilate(found.view(np.uint8), extent) > 0)] = position
        np.maximum(strongest, claim, out=strongest)
    return positions
