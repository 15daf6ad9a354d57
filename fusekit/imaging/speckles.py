"""Single bright pixels. A lens spreads each point over its neighbours, so the sensor made them."""

import numpy as np

from fusekit.arrays import Floats

_NEIGHBOURS = np.array([[1, 1, 1], [1, 0, 1], [1, 1, 1]], np.uint8)


def despeckled(gray: Floats) -> Floats:
    """With no pixel brighter than all of its neighbours. A thin line stays as it is."""
    import cv2

    return np.asarray(cv2.min(gray, cv2.dilate(gray, _NEIGHBOURS)), np.float32)
