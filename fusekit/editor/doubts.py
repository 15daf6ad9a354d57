"""What the costs say about places: the sharpest frame, and where the fusion is least sure."""

from typing import NamedTuple

import cv2
import numpy as np

from fusekit.arrays import Floats
from fusekit.frames.region import Region, crop
from fusekit.imaging.resampling import shrink
from fusekit.imaging.values import weighted_sum
from fusekit.mrf import OFFSETS, GridPairs
from fusekit.mrf.grid import neighbour_slices
from fusekit.pipeline.fusion import Fusion

# A place is this share of the picture's longer side across.
PLACE = 1 / 16
# The most places, and the least share of the worst one's cost that makes a place worth a look.
MAX_PLACES, LEAST_COST = 12, 0.2
# The contrast, on a scale of 0..255, at which a cost counts half.
HALF_VISIBLE = 32


class Doubt(NamedTuple):
    """A square, by its centre and side in pixels."""

    x: int
    y: int
    side: int
    # The numbers of the frame that most of it comes from, and of the one that competes with that.
    frame: int
    rival: int
    # Whether it lies in a gap in focus between those two, where neither is sharp.
    gap: bool = False


def sharpest_frame(fusion: Fusion, x: int, y: int, radius: int) -> int:
    """The number of the frame with the least cost within `radius` of a pixel, or one cell."""
    labelling = fusion.labelling
    rows, columns = labelling.shape
    y, x = min(max(y, 0), rows - 1), min(max(x, 0), columns - 1)
    near = Region(y, y + 1, x, x + 1).grown(max(radius, labelling.cell))
    costs = _finite(labelling.unary[near.within(labelling.shape).reduced(labelling.cell).slices])
    return fusion.stack.frames[int(costs.sum(axis=(0, 1)).argmin())].number


def doubts(fusion: Fusion) -> list[Doubt]:
    """The gaps in focus, and then the places where the solution pays most energy, worst first.

    There a seam cuts through frames that disagree, or a sharper frame was passed over to spare
    such a seam. Where the picture is blank, no choice of frame would show, so that counts less.
    """
    labelling, numbers = fusion.labelling, [frame.number for frame in fusion.stack.frames]
    cells, cell = labelling.cells, labelling.cell
    reach = max(round(PLACE * max(cells.shape) / 2), 1)
    paid = cv2.GaussianBlur(
        _paid(fusion) * _visibility(fusion), (0, 0), reach / 2, borderType=cv2.BORDER_CONSTANT
    )
    found = [
        Doubt(
            gap.x, gap.y, 2 * reach * cell, numbers[gap.position], numbers[gap.position + 1], True
        )
        for gap in fusion.gaps[:MAX_PLACES]
    ]
    least = LEAST_COST * paid.max()
    while len(found) < MAX_PLACES and paid.max() > least:
        row, column = map(int, np.unravel_index(paid.argmax(), paid.shape))
        centre = Region(row, row + 1, column, column + 1)
        place = centre.grown(reach).within(cells.shape).slices
        frame = int(np.bincount(cells[place].ravel()).argmax())
        costs = _finite(labelling.unary[place])
        gains = np.maximum(costs[..., [frame]] - costs, 0).sum(axis=(0, 1))
        gains[frame] = -1
        rival = int(gains.argmax())
        found.append(
            Doubt(column * cell, row * cell, 2 * reach * cell, numbers[frame], numbers[rival])
        )
        paid[centre.grown(3 * reach).within(cells.shape).slices] = 0
    return found


def _paid(fusion: Fusion) -> Floats:
    cells, unary = fusion.labelling.cells, fusion.energy.unary
    paid = _finite(np.take_along_axis(unary, cells[..., None], -1))[..., 0]
    for term in (term for term in fusion.energy.terms if isinstance(term, GridPairs)):
        for weights, offset in zip(term.weights, OFFSETS, strict=True):
            p, q = neighbour_slices(offset)
            paid[p] += weights[p] * term.cost[cells[p], cells[q]]
    return paid


def _visibility(fusion: Fusion) -> Floats:
    """From 0 for a cell in blank surroundings, towards 1 for one near a strong contrast."""
    stack, cell = fusion.stack, fusion.labelling.cell
    gray = weighted_sum(shrink(np.atleast_3d(fusion.image), cell), stack.format.luma)
    gray = crop(gray, Region.whole(fusion.labelling.cells.shape)) * stack.levels.gain
    contrast = cv2.morphologyEx(gray, cv2.MORPH_GRADIENT, np.ones((5, 5), np.uint8))
    return np.asarray(contrast / (contrast + HALF_VISIBLE), np.float32)


def _finite(costs: Floats) -> Floats:
    """With the highest other cost in place of +∞."""
    return np.asarray(np.minimum(costs, costs.max(where=np.isfinite(costs), initial=0)))
