"""A unary that recognises the disc of a blurred glint, whose sharp rim fools any activity."""

import numpy as np
from pydantic import Field

from fusekit.arrays import Floats
from fusekit.imaging.blurring import blur, reach
from fusekit.unary import CLIPPED, Evidence
from fusekit.unary.softmax import Softmax

# The usual exponent from stored values to light.
GAMMA = 2.2
# Linear light is totalled over a Gaussian window of this σ, in cells.
WINDOW = 8
# A glint lies in a window that holds less than this share of white.
DARK = 0.3
# Blur conserves light, so a frame with this many times the total shows what clipping had hidden.
SURPLUS = 1.5
# Differences in gray below this are noise.
TOLERANCE = 12
# A disc's rim raises the activity beside it too, so the charge is blurred by this σ.
RIM = 3


class Glints(Softmax):
    """Like `softmax`, and charges a frame for the light of a clipped glint that it has spread."""

    charge: float = Field(0.3, ge=0, le=1e6)
    """The cost of each gray level by which such a frame outshines the darkest."""
    reach: int = Field(20, ge=1, le=256)
    """How far from the glint the charge applies, in cells."""

    @property
    def margin(self) -> int:  # type: ignore[override]
        return reach(WINDOW) + self.reach + reach(RIM)

    def costs(self, evidence: Evidence) -> Floats:
        import cv2

        # Blur conserves linear light in a camera, and stored values in software or linear data.
        totals = [
            np.array([blur(unit ** np.float32(GAMMA), WINDOW), blur(unit, WINDOW)])
            for unit in (gray.clip(0, 255) / 255 for gray in evidence.brightness)
        ]
        # At each glint, the totals in the frame that holds it tightest.
        tightest = np.full_like(totals[0], np.inf)
        for gray, total in zip(evidence.brightness, totals, strict=True):
            np.minimum(tightest, total, out=tightest, where=(gray > CLIPPED) & (total[0] < DARK))
        tightest *= np.array([SURPLUS, SURPLUS ** (1 / GAMMA)], np.float32)[:, None, None]
        costs, allowed = super().costs(evidence), evidence.brightness.min(axis=0) + TOLERANCE
        around = np.ones((2 * self.reach + 1,) * 2, np.uint8)
        for cost, gray, total in zip(costs, evidence.brightness, totals, strict=True):
            spread = cv2.dilate(np.array((total > tightest).all(axis=0), np.uint8), around)
            cost += self.charge * blur(np.maximum(gray - allowed, 0) * spread, RIM)
        return costs
