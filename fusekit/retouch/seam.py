"""Where the seam around a painted area runs: one graph cut, as in Agarwala et al. 2004.

Each cell near the area keeps the picture or takes the source. A pixel of seam costs LENGTH plus the
difference between the two there, so it runs where they agree. A pixel that is taken costs the
detail that it loses, divided by the reach. So a ghost that the brush cuts is taken whole if it ends
within reach, and what is sharp only in the picture stays if the brush does not touch it.
"""

import math

import cv2
import numpy as np

from fusekit.arrays import Floats, Image, Mask
from fusekit.frames.region import Region, crop
from fusekit.frames.stack import Stack
from fusekit.imaging import blurring
from fusekit.imaging.resampling import reduce
from fusekit.imaging.values import weighted_sum
from fusekit.mrf import OFFSETS, Energy, GridPairs
from fusekit.mrf.grid import neighbour_slices
from fusekit.retouch.stencils import Stencil
from fusekit.solvers.cuts.grid import Grid

# In gray levels of 0..255.
LENGTH = 1.0
# The cut has about this many cells across the reach, and never more than MAX_CELLS in all.
CELLS_ACROSS, MAX_CELLS = 24, 1_000_000
# Detail is what a blur of this σ removes, beyond this many standard deviations of the noise.
DETAIL_SIGMA, NOISE_SIGMAS = 1.5, 2
STRIP_ROWS = 256


def cell_for(stencil: Stencil) -> int:
    return math.ceil(max(stencil.reach / CELLS_ACROSS, math.sqrt(stencil.area.size / MAX_CELLS), 1))


def in_cells(values: Image, cell: int) -> Floats:
    """The mean of each cell, with those that the edge cuts."""
    return reduce(crop(values, Region.whole(values.shape).snapped(cell)), cell)


def distance_to(mask: Mask) -> Floats:
    return np.asarray(cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, 5), np.float32)


def taken_area(stencil: Stencil, picture: Image, source: Image, stack: Stack) -> Mask:
    """The stencil's area, and what else should come from the source. All cover its region."""
    cell, (rows, columns) = cell_for(stencil), stencil.region.shape
    painted = in_cells(stencil.area, cell) > 0
    kept = (distance_to(painted) * cell > stencil.reach) | (in_cells(~stencil.open, cell) > 0)
    difference, loss = _compared(picture, source, stack, cell)
    unary = np.zeros((*painted.shape, 2), np.float32)
    unary[..., 1] = loss * (cell / stencil.reach)
    unary[painted, 0] = unary[kept & ~painted, 1] = np.inf
    weights = np.zeros((len(OFFSETS), *painted.shape), np.float32)
    for plane, offset in zip(weights, OFFSETS, strict=True):
        p, q = neighbour_slices(offset)
        # A seam along a row cuts one upright edge and two diagonal ones at each cell.
        share = 1 / (math.hypot(*offset) * (1 + math.sqrt(2)))
        plane[p] = share * (LENGTH + (difference[p] + difference[q]) / 2)
    cells = Grid().solve(Energy(unary, [GridPairs(weights, 1 - np.eye(2))])).labels
    # An island would be a change that the user did not point at.
    _, parts = cv2.connectedComponents(cells.astype(np.uint8))
    joined = np.isin(parts, parts[painted]).astype(np.uint8) * np.uint8(255)
    smooth = cv2.resize(joined, None, fx=cell, fy=cell, interpolation=cv2.INTER_LINEAR)
    return np.asarray(stencil.area | ((smooth[:rows, :columns] > 127) & stencil.open))


def _compared(picture: Image, source: Image, stack: Stack, cell: int) -> Floats:
    """For each cell: how much the two differ, and how much more detail the picture has."""
    luma, gain = stack.format.luma, np.float32(stack.levels.gain)

    def detail(pixels: Image) -> Floats:
        gray = weighted_sum(pixels, luma)
        fine = np.abs(gray - blurring.blur(gray, DETAIL_SIGMA))
        return np.asarray(np.maximum(fine - np.float32(NOISE_SIGMAS * stack.noise), 0))

    parts = []
    for strip in Region.whole(picture.shape).strips(cell * math.ceil(STRIP_ROWS / cell)):
        seen = strip.grown(blurring.reach(DETAIL_SIGMA)).within(picture.shape)
        ours, theirs, inner = picture[seen.slices], source[seen.slices], strip.relative_to(seen)
        difference = weighted_sum(np.abs(np.subtract(ours, theirs, dtype=np.float32)), luma)
        maps = difference, detail(ours) - detail(theirs)
        parts.append([gain * in_cells(each[inner.slices], cell) for each in maps])
    return np.concatenate(parts, axis=1)
