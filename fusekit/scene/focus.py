"""How the detail of each cell changes with focus, as the fusion measured it."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from fusekit.arrays import Floats, Ints, Mask
from fusekit.composers import Labelling
from fusekit.frames.region import Region, crop
from fusekit.imaging.blurring import blur
from fusekit.imaging.resampling import reduce
from fusekit.runtime import threads
from fusekit.unary import Evidence

# Smaller cells than these give would hold too little detail to add much.
MAX_CELLS = 300_000
# The σ, in cells, over which activity is pooled, which fills the zero on an edge itself.
POOLING = 0.7
# Frames without noise are taken to have this share of their activity from it.
LEAST_NOISE = 1e-3
# A rise of the first of these may be chance, and the second is sure.
CHANCE, CERTAIN = 0.4, 1.6
# So many frames, spread over the stack, give a cell's usual activity.
SAMPLED = 16


def certainty_of(rise: Floats) -> Floats:
    return np.asarray(np.clip((rise - CHANCE) / (CERTAIN - CHANCE), 0, 1))


@dataclass(frozen=True, eq=False)
class Activity:
    """The recipe's measure of sharpness, on cells of `cell`×`cell` pixels."""

    # (frames, rows, columns) in half floats, in units of what noise alone gives.
    values: Floats
    cell: int

    @classmethod
    def of(cls, evidence: Evidence, cell: int) -> Self:
        """All that a fusion keeps of its evidence."""
        whole = Region.whole(evidence.activity.shape[1:])
        factor = math.ceil(math.sqrt(math.prod(whole.shape) / MAX_CELLS))
        least = LEAST_NOISE * float(evidence.activity[:, ::4, ::4].mean())
        unit = np.float32(max(evidence.noise_activity, least, 0) or 1)
        values = np.empty((len(evidence.activity), *whole.reduced(factor).shape), np.float16)

        def keep(position: int) -> None:
            plane = reduce(crop(evidence.activity[position], whole.snapped(factor)), factor)
            values[position] = blur((plane / unit).clip(0, np.finfo(np.float16).max / 2), POOLING)

        threads.parallel_map(keep, range(len(values)))
        return cls(values, cell * factor)

    def cells_of(self, labelling: Labelling, region: Region) -> tuple[Ints, ...]:
        """An index of the labelling's cells, at the middle of each of this region's."""
        rows, columns = (
            np.minimum(self.cell * np.arange(span.start, span.stop) + self.cell // 2, side - 1)
            for span, side in zip(region.slices, labelling.shape, strict=True)
        )
        return np.ix_(rows // labelling.cell, columns // labelling.cell)


@dataclass(frozen=True, eq=False)
class Focus:
    """Each cell's curve of activity along the stack, about the frame that it was given to."""

    activity: Activity
    labels: Ints
    # Where the frames on both sides of the label show the cell. Elsewhere the peak may lie beyond.
    bracketed: Mask

    @classmethod
    def of(cls, activity: Activity, labelling: Labelling) -> Self:
        cells = activity.cells_of(labelling, Region.whole(activity.values.shape[1:]))
        labels, last = labelling.cells[cells].astype(np.int32), len(activity.values) - 1
        before, after = (labelling.unary[*cells, (labels + step).clip(0, last)] for step in (-1, 1))
        return cls(activity, labels, np.isfinite(before + after))

    @property
    def count(self) -> int:
        return len(self.activity.values)

    def at(self, positions: Ints | int) -> Floats:
        """Each cell's activity in one frame, or in its own of several, held within the stack."""
        values = self.activity.values
        if isinstance(positions, int):
            return np.asarray(values[positions], np.float32)
        places = positions.clip(0, self.count - 1) * self.labels.size + self._index
        return np.asarray(values.take(places), np.float32)

    def level(self, positions: Ints | int) -> Floats:
        """The same as a logarithm, in which a peak is nearly a parabola."""
        return np.asarray(np.log(self.at(positions) + np.float32(0.5)))

    @cached_property
    def own(self) -> Floats:
        """Each cell's activity in the frame of its label."""
        return self.at(self.labels)

    @cached_property
    def peaks(self) -> Ints:
        """The top of the slope that each label stands on."""
        peaks = self.labels
        for _ in range(min(1 + self.count // 12, 8)):
            before, own, after = (self.at(peaks + step) for step in (-1, 0, 1))
            peaks = peaks + (np.maximum(before, after) > own) * np.where(after > before, 1, -1)
        return peaks

    @cached_property
    def vertices(self) -> Floats:
        """Where between the frames each peak lies, by a parabola through three of them."""
        peaks, last = self.peaks, self.count - 1
        if last == 1:
            return peaks.astype(np.float32)
        middle = peaks.clip(1, last - 1)
        before, own, after = (self.level(middle + step) for step in (-1, 0, 1))
        # A curve that falls from an end frame may be convex. Then the vertex is on that frame.
        offset = (after - before) / np.maximum(2 * (2 * own - before - after), 1e-3)
        return np.asarray(
            np.clip(middle + offset, peaks - 0.5, peaks + 0.5).clip(0, last), np.float32
        )

    @cached_property
    def rise(self) -> Floats:
        """How far the label's activity is above the mean of the other frames'."""
        sample = self.activity.values[:: math.ceil(self.count / SAMPLED)]
        above = self.own - sample.mean(axis=0, dtype=np.float32)
        return np.asarray(above * np.float32(len(sample) / max(len(sample) - 1, 1)))

    @cached_property
    def usual_rise(self) -> float:
        """That of the subject: the median, with each cell weighed by its own rise. At least 1."""
        rises = np.sort(self.rise[::2, ::2], axis=None).clip(0)
        totals = rises.cumsum(dtype=float)
        return max(float(rises[np.searchsorted(totals, totals[-1] / 2)]), 1)

    @cached_property
    def certainty(self) -> Floats:
        """From 0 to 1: how surely a cell comes into focus at its label."""
        return certainty_of(self.rise * self.bracketed)

    @cached_property
    def _index(self) -> Ints:
        return np.arange(self.labels.size).reshape(self.labels.shape)
