"""Local means and distances, for the pictures round a jump. Those are (rows, columns, channels)."""

import cv2
import numpy as np

from fusekit.arrays import Floats, Mask
from fusekit.imaging.blurring import blur
from fusekit.imaging.channels import any_channels

# A Gaussian of this σ or more is taken on a smaller copy.
WIDE = 3.0


@any_channels
def resized(values: Floats, shape: tuple[int, ...]) -> Floats:
    if values.shape[:2] == shape[:2]:
        return values
    how = cv2.INTER_AREA if shape[0] < len(values) else cv2.INTER_LINEAR
    found = cv2.resize(values, (shape[1], shape[0]), interpolation=how)
    return np.asarray(found, np.float32).reshape(*shape[:2], *values.shape[2:])


def smaller(values: Floats, factor: float) -> Floats:
    return resized(values, tuple(max(round(side / factor), 1) for side in values.shape[:2]))


def mean_of(values: Floats, weights: Floats, sigma: float) -> Floats:
    """The weighted mean round each pixel, over a Gaussian. Without any weight, the plain mean."""
    weights = weights + np.float32(1e-5)
    factor, spread = (
        max(int(2 * sigma / WIDE), 1),
        weights[..., None] if values.ndim == 3 else weights,
    )
    total, weight = (
        blur(smaller(each, factor), sigma / factor) for each in (values * spread, spread)
    )
    return resized(total / weight, values.shape)


def squared(values: Floats) -> Floats:
    """The mean square of each pixel's channels."""
    return np.asarray(np.square(values) @ np.full(values.shape[2], 1 / values.shape[2], np.float32))


def distance_to(mask: Mask) -> Floats:
    found = cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, 3)
    return np.asarray(np.minimum(found, sum(mask.shape)), np.float32)


def ramp(values: Floats, low: float, high: float) -> Floats:
    """0 at `low`, and 1 from `high` on."""
    return np.asarray(np.clip((values - low) / (high - low), 0, 1), np.float32)
