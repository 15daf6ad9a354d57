"""How much the labels favour a frame, at each level of a pyramid."""

import math
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

import cv2
import numpy as np

from fusekit.arrays import Floats, Mask
from fusekit.composers import Labelling
from fusekit.frames.region import Region
from fusekit.imaging.laplacian import down

# A frame whose unary cost exceeds the label's by more than TOLERATED loses a factor of e for each
# 1/SEVERITY beyond. That shuts out spilt light, at coarse levels also from the cells nearby.
TOLERATED, SEVERITY = 1.0, 5.0
# Keeps every weight within the range of float32.
MAX_REGRET = 10.0
# A frame whose favour is negligible still contends where its cost is within RIVAL of the label's,
# and at least DETAIL below that of the blurriest frame.
NEGLIGIBLE, RIVAL, DETAIL = 0.01, 0.3, 0.7


class WeightMap(NamedTuple):
    """A coarse map. Pixel (y, x) of its level lies at `(y, x) · scale + (top, left)` in it."""

    values: Floats
    scale: float
    top: float
    left: float


class Contention(NamedTuple):
    """The cells in which a frame may supply the finest detail. Elsewhere it supplies none."""

    cells: Mask
    cell: int
    # Where the blend's first pixel lies among those of these cells.
    top: int
    left: int

    def touched(self, region: Region) -> Mask:
        """Of the cells that a region of the blend touches."""
        return self.cells[region.shifted(self.top, self.left).reduced(self.cell).slices]

    def runs(self, strip: Region, margin: int, step: int) -> Iterator[tuple[Region, bool]]:
        """A whole strip in runs of `step` columns, and whether it contends within `margin`."""
        band = strip._replace(top=max(strip.top - margin, 0), bottom=strip.bottom + margin)
        columns = self.touched(band).any(axis=0).repeat(self.cell)[self.left % self.cell :]
        before, lefts = np.append(0, columns.cumsum()), np.arange(0, strip.right, step)
        first, end = (
            before.take(each, mode="clip") for each in (lefts - margin, lefts + step + margin)
        )
        left = 0
        for contends, group in groupby((end > first).tolist()):
            right = min(left + step * len(list(group)), strip.right)
            yield strip._replace(left=left, right=right), contends
            left = right


# The whole of any level lies in its one cell.
EVERYWHERE = Contention(np.ones((1, 1), bool), 2**31, 0, 0)


class Steering:
    """For the blend of one region of pixels, through `levels` levels."""

    def __init__(
        self, labels: Labelling, region: Region, levels: int, spread: float, leak: float
    ) -> None:
        # The coarsest map has one value for this many pixels each way.
        span = labels.cell * 2 ** max(math.ceil(math.log2(2**levels / labels.cell)), 0)
        seen = region.snapped(span).within(labels.shape)
        self._top, _, self._left, _ = region.relative_to(seen)
        self._labels = labels = labels.cropped(seen)
        self._levels, self._leak = levels, leak
        self._chosen_cost = np.take_along_axis(labels.unary, labels.cells[..., None], -1)[..., 0]
        # One plane for each frame, which is quicker to read.
        self._costs = np.ascontiguousarray(np.moveaxis(labels.unary, 2, 0))
        blank = self._costs.max(axis=0, where=np.isfinite(self._costs), initial=0)
        cell = labels.cell
        self._rivalry = np.minimum(self._chosen_cost + RIVAL * cell, blank - DETAIL * cell)
        self._cells = labels.cells.astype(np.int32)
        steps = np.arange(len(self._costs))
        self._favour_at = np.exp(-0.5 * (steps / spread) ** 2).astype(np.float32)
        # Where the subject surely moved, no frame but the label's has any weight.
        self._blending = None if labels.motion is None else (1 - labels.motion) ** 4

    def contention(self, position: int) -> Contention:
        near = np.abs(self._cells - position) < (self._favour_at > NEGLIGIBLE).sum()
        rival = self._costs[position] < self._rivalry
        cells = cv2.dilate((near | rival).view(np.uint8), np.ones((5, 5), np.uint8))
        return Contention(cells > 0, self._labels.cell, self._top, self._left)

    def weights(self, position: int) -> list[WeightMap]:
        """The fourth root of one frame's weight, for each level and then for what is left.

        Interpolated as a root, a cell that shuts the frame out is not overruled by the next.
        """
        cell, steps = self._labels.cell, np.abs(self._cells - position)
        favour = (self._favour_at + np.float32(self._leak)).take(steps)
        if self._blending is not None:
            favour *= np.maximum(self._blending, steps == 0)
        with np.errstate(invalid="ignore"):
            excess = (self._costs[position] - self._chosen_cost) / cell - TOLERATED
        regret = np.fmin(np.fmax(excess, 0), MAX_REGRET).astype(np.float32, copy=False)
        maps, span, values = [], cell, _root(favour, regret)
        for level in range(self._levels + 1):
            while 2**level > span * math.sqrt(2):
                favour, regret, span = down(favour)[..., 0], down(regret)[..., 0], 2 * span
                values = _root(favour, regret)
            top, left = ((start - (cell - 1) / 2) / span for start in (self._top, self._left))
            maps.append(WeightMap(values, 2**level / span, top, left))
        return maps


def _root(favour: Floats, regret: Floats) -> Floats:
    return np.asarray(np.sqrt(np.sqrt(favour)) * np.exp(-SEVERITY / 4 * regret), np.float32)
