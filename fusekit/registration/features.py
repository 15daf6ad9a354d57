"""A first guess at a large motion, from matched keypoints."""

import cv2
import numpy as np

from fusekit.arrays import Floats, Image

# The strongest that are kept. Matching costs their square, and a motion needs only a twentieth.
KEYPOINTS = 800
# Lowe's test: the best match must be this much nearer than the second.
RATIO = 0.8
# Parallax moves true matches by up to this share of the longer side from any one motion.
TOLERANCE = 0.02
# Unrelated pictures, or a CT and an MRI of one head, have fewer matches that agree.
MIN_INLIERS = 40


def match_keypoints(fixed: Floats, moving: Floats) -> Floats | None:
    """The similarity from one image to the other, if enough keypoints agree on one."""
    sift = cv2.SIFT.create(KEYPOINTS, contrastThreshold=0.02)
    (here, a), (there, b) = (
        sift.detectAndCompute(as_bytes(each), None) for each in (fixed, moving)
    )
    if min(len(here), len(there)) < MIN_INLIERS:
        return None
    nearest = cv2.BFMatcher().knnMatch(a, b, k=2)
    # One match for each target, or a motion that shrinks everything to it would win.
    pairs = {
        there[best.trainIdx].pt: here[best.queryIdx].pt
        for best, second in nearest
        if best.distance < RATIO * second.distance
    }
    if len(pairs) < MIN_INLIERS:
        return None
    found, inliers = cv2.estimateAffinePartial2D(
        np.array(list(pairs.values())),
        np.array(list(pairs)),
        ransacReprojThreshold=TOLERANCE * max(fixed.shape),
    )
    return np.vstack([found, [0, 0, 1]]) if inliers.sum() >= MIN_INLIERS else None


def as_bytes(image: Floats) -> Image:
    """Stretched over 0..255, but for the brightest and darkest hundredth."""
    sample = np.sort(image[::4, ::4], axis=None)
    low, high = sample[len(sample) // 100], sample[-1 - len(sample) // 100]
    return np.asarray(((image - low) * (255 / (high - low + 1e-9))).clip(0, 255), np.uint8)
