"""From values on cells to values on pixels."""

import numpy as np

from fusekit.arrays import Floats
from fusekit.frames.region import Region, crop


def interpolated(cells: Floats, cell: int, region: Region) -> Floats:
    """For a region of pixels, linear between the middles of cells of this side."""
    import cv2

    seen = region.reduced(cell).grown(1)
    large = cv2.resize(crop(cells, seen), None, fx=cell, fy=cell)
    return np.asarray(large[region.relative_to(seen.enlarged(cell)).slices])
