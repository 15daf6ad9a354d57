"""Images of more channels than OpenCV takes, as spectral microscopes make them."""

from collections.abc import Callable
from functools import wraps
from typing import Concatenate, ParamSpec

import numpy as np

from fusekit.arrays import Image

P = ParamSpec("P")

OPENCV_CHANNELS = 128


def any_channels(
    operation: Callable[Concatenate[Image, P], Image],
) -> Callable[Concatenate[Image, P], Image]:
    """Run an operation that treats each channel alone on as many at a time as OpenCV takes."""

    @wraps(operation)
    def in_groups(image: Image, /, *args: P.args, **kwargs: P.kwargs) -> Image:
        if image.ndim < 3 or image.shape[2] <= OPENCV_CHANNELS:
            return operation(image, *args, **kwargs)
        groups = np.dsplit(image, range(OPENCV_CHANNELS, image.shape[2], OPENCV_CHANNELS))
        return np.dstack([operation(group, *args, **kwargs) for group in groups])

    return in_groups


def split(image: Image) -> list[Image]:
    """Each channel as a contiguous (rows, columns) array. OpenCV is the quicker at this."""
    import cv2

    if image.shape[2] > OPENCV_CHANNELS:
        return list(np.moveaxis(image, 2, 0).copy())
    return list(cv2.split(image))
