"""The modified Laplacian of Nayar and Nakagawa."""

import numpy as np

from fusekit.arrays import Floats
from fusekit.runtime.jit import bare_vector_kernel


def modified_laplacian(band: Floats, step: int) -> Floats:
    """The absolute second differences along both axes, added. It is zero where they do not fit."""
    laplacian = np.zeros(band.shape, np.float32)
    _fill(np.require(band, np.float32, ["C", "W"]), step, laplacian)
    return laplacian


@bare_vector_kernel
def _fill(band: Floats, step: int, laplacian: Floats) -> None:
    for y in range(step, len(band) - step):
        west, own, east = band[y], band[y, step:], band[y, 2 * step :]
        north, south, out = band[y - step, step:], band[y + step, step:], laplacian[y, step:]
        for x in range(len(east)):
            twice = own[x] + own[x]
            out[x] = abs(twice - west[x] - east[x]) + abs(twice - north[x] - south[x])
