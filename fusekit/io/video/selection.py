"""Which frames of a video are worth fusing. Most differ from their neighbours only by noise."""

import cv2
import numpy as np

from fusekit.arrays import Floats, Image

# The side of a map of detail.
CELLS = 12
# Detail below this share of the video's mean is noise.
FLOOR = 0.5
# The focus has moved on once the logarithm of the detail has changed by this much, in this share of
# the cells. Compression alone changes it by about 0.1 from a key frame to the next frames.
STEP, SHARE = 0.15, 0.03


def detail_of(gray: Image) -> Floats:
    """At the finest scale, where the depth of field is least."""
    squares = cv2.Laplacian(cv2.GaussianBlur(gray.astype(np.float32), (3, 3), 0), cv2.CV_32F) ** 2
    return np.asarray(np.sqrt(cv2.resize(squares, (CELLS, CELLS), interpolation=cv2.INTER_AREA)))


def worth_fusing(details: list[Floats]) -> list[int]:
    """The sharpest frame of each stretch in which the focus stays about the same."""
    detail = np.reshape(details, (len(details), -1))
    maps = np.log(detail + FLOOR * detail.mean() + 1e-9)
    starts = [0]
    for at in range(1, len(maps)):
        if np.quantile(np.abs(maps[at] - maps[starts[-1]]), 1 - SHARE) > STEP:
            starts.append(at)
    sharpness = np.split(maps.mean(axis=1), starts[1:])
    return [start + int(each.argmax()) for start, each in zip(starts, sharpness, strict=True)]
