"""Where the points of one file's picture lie in another file of the same shot."""

import math
from contextlib import suppress

import cv2
import numpy as np

from fusekit.arrays import Floats
from fusekit.frames.frame import Frame
from fusekit.frames.warp import Warp

# The two are compared with their longer sides at most this long.
SIDE = 1024
_UNTIL = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 100, 1e-6)


def twin_warp(source: Frame, target: Frame) -> Warp:
    """A camera's JPEG is cut from about the middle of its RAW, and may be smaller.

    From that guess, enhanced correlation finds an affine map (Evangelidis and Psarakis 2008).
    """
    (rows, columns), (target_rows, target_columns) = source.shape, target.shape
    ratios = target_rows / rows, target_columns / columns
    zoom = min(ratios) if rows * columns <= target_rows * target_columns else max(ratios)
    margins = (target_columns - zoom * columns) / 2, (target_rows - zoom * rows) / 2
    guess = Warp.shift(*margins) @ Warp.scaling(zoom)
    scale, target_scale = (math.ceil(max(each.shape) / SIDE) for each in (source, target))
    small = Warp.scaling(1 / target_scale) @ guess @ Warp.scaling(scale)
    affine = small.homography[:2].astype(np.float32)
    images = _ranks(source, scale), _ranks(target, target_scale)
    # A blank picture gives the search no hold, and the guess stands.
    with suppress(cv2.error):
        _, found = cv2.findTransformECC(*images, affine, cv2.MOTION_AFFINE, _UNTIL)
        small = Warp(np.vstack([found, [0, 0, 1]]))
    return Warp.scaling(target_scale) @ small @ Warp.scaling(1 / scale)


def _ranks(frame: Frame, scale: int) -> Floats:
    """The share of the pixels that are darker than each, which no tone curve changes."""
    gray = frame.read(scale=scale).mean(axis=2)
    return np.asarray(np.searchsorted(np.sort(gray, axis=None), gray) / gray.size, np.float32)
