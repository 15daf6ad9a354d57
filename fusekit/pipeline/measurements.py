"""The pass over the frames that gathers all that an energy is built from."""

import math
from collections.abc import Sequence
from functools import cached_property, partial
from operator import methodcaller

import numpy as np

from fusekit.activity import Estimator
from fusekit.arrays import Floats, Image, Ints, Mask
from fusekit.frames.frame import Frame
from fusekit.frames.patch import Patch
from fusekit.frames.region import Region, crop
from fusekit.frames.stack import Levels, Stack
from fusekit.imaging.resampling import means_around, reduce
from fusekit.pipeline import sampling
from fusekit.priors import Prior, Totals
from fusekit.registry.contracts import checked_array, checked_margin, checked_statistics
from fusekit.runtime import threads
from fusekit.unary import Evidence

# Strips of about this many pixels keep a component's temporary arrays in the processor's cache.
# With cells, it is that many times their side, since each call then does less for a pixel.
STRIP_PIXELS = 2**16
# A strip is at least this many margins high, so that little is computed twice.
STRIP_MARGINS = 12
# A turned photograph is measured in tiles up to this shape, since a strip would cross many rows.
TILE = (512, 2048)
# The side of the patch of noise on which estimators are tried. Its mean is good to about 2%.
NOISE_SIDE = 64


class Measurements:
    """What is known of a `region` of cells of `cell`×`cell` pixels. `gather` fills it in.

    Activity is kept only for the `candidates`, a range of positions; priors see every frame.
    If cells are pixels, it and `covered` may be wrong outside `wanted`, a mask of the region.
    """

    def __init__(
        self,
        stack: Stack,
        estimators: Sequence[Estimator],
        priors: Sequence[Prior] = (),
        region: Region | None = None,
        cell: int = 1,
        candidates: range | None = None,
        wanted: Mask | None = None,
    ) -> None:
        self.stack, self.estimators, self.priors = stack, estimators, priors
        self.region, self.cell = region or Region.whole(stack.shape).reduced(cell), cell
        self.candidates = candidates or range(len(stack))
        self._sampled = cell >= sampling.SPACING and any(one.selective for one in estimators)
        self._margin = max(map(checked_margin, estimators), default=0)
        self._margin += self._sampled * (sampling.SPACING // 2)
        self._wanted = wanted
        self._prior_margin = max(map(checked_margin, priors), default=0)
        if cell == 1:
            self._margin = self._prior_margin = max(self._margin, self._prior_margin)
        reach = max(self._margin, self._prior_margin * cell)
        # The pixels that are read of each frame.
        self._extent = self.region.enlarged(cell).grown(reach).mirrored_from(stack.shape)
        shape = self.region.shape
        activity, brightness = np.zeros((2, len(self.candidates), *shape), np.float32)
        self._activity_of, self._brightness_of = activity, brightness
        blank = np.zeros((2 * self._prior_margin + 1,) * 2 + (stack.format.channels,), np.float32)
        counts = [len(checked_statistics(prior, self._patch(blank, 0))) for prior in priors]
        self.totals = [Totals(np.zeros((count, *shape)), len(stack)) for count in counts]

    @cached_property
    def evidence(self) -> Evidence:
        found = self.stack.diagnosis
        return Evidence(
            self._activity_of,
            self._brightness_of,
            scientific=found.subject == "sections",
            start=self.candidates.start,
            noise=self.stack.grain(self.cell),
            noise_activity=self._noise_activity(),
            nearest=found.nearest,
        )

    def _noise_activity(self) -> float:
        """What the estimators make of a plain gray patch that has the frames' noise."""
        # Estimators respond most to detail that is about two pixels wide.
        sigma, side = 2 * self.stack.grain(2), 2 * self._margin + NOISE_SIDE
        gray = np.random.default_rng(0).normal(128, sigma, (side, side, 1))
        luma = self.stack.format.luma
        patch = Patch(gray.repeat(len(luma), axis=2), luma, Levels())
        patch.noise = self.stack.noise * self.stack.levels.gain
        each = (checked_array(one, one.measure(patch), patch.shape) for one in self.estimators)
        return sum(float(_inner(values, self._margin).mean()) for values in each)

    def add(self, position: int, frame: Frame) -> None:
        """Measure a frame that is in memory."""
        rows, columns = self.region.shape
        if self.cell > 1 and frame.warp.offset is None:
            # An even number of like rows of tiles, which two threads share equally.
            count = 2 * math.ceil(rows * self.cell / (2 * TILE[0]))
            tiles = self.region.tiles(math.ceil(rows / count), math.ceil(TILE[1] / self.cell))
            threads.parallel_map(partial(self._add_unwarped, position, frame), tiles)
            return
        pixels = max(STRIP_PIXELS / columns, STRIP_MARGINS * self._margin)
        height = max(pixels / self.cell, 8 * self._prior_margin, 1)
        strips = self.region.strips(math.ceil(rows / max(1, round(rows / height))))
        threads.parallel_map(partial(self._add_strip, position, frame.read(self._extent)), strips)

    def _add_strip(self, position: int, pixels: Image, strip: Region) -> None:
        patch = self._patch(self._cut(pixels, strip, self._margin), self.stack.noise)
        if position in self.candidates:
            if self._wanted is not None:
                patch.wanted = np.zeros(patch.shape, bool)
                wanted = self._wanted[strip.relative_to(self.region).slices]
                _inner(patch.wanted, self._margin)[:] = wanted
            activity = self._activity(patch, strip.enlarged(self.cell).grown(self._margin))
            activity, gray = (_inner(x, self._margin) for x in (activity, patch.gray))
            self._note(position, strip, reduce(activity, self.cell), reduce(gray, self.cell))
        if self.cell > 1 and self.priors:
            # Averaging over a cell has already removed the noise.
            cells = reduce(self._cut(pixels, strip, self._prior_margin * self.cell), self.cell)
            patch = self._patch(cells, noise=0)
        self._add_statistics(patch, strip)

    def _add_unwarped(self, position: int, frame: Frame, tile: Region) -> None:
        """Measure the photograph itself, where the cells fall in it.

        Resampling changes noise and fine detail, so measuring after it would favour the one frame
        that needs none. This is also quicker.
        """
        rows, columns = (
            self.cell * _mirrored(span, math.ceil(side / self.cell)) + (self.cell - 1) / 2
            for span, side in zip(
                tile.grown(self._prior_margin).slices, self.stack.shape, strict=True
            )
        )
        x, y = frame.warp(columns[None], rows[:, None])
        height, width = frame.photograph.shape
        x, y = x.clip(0, width - 1), y.clip(0, height - 1)
        centres = Region(int(y.min()), int(y.max()) + 1, int(x.min()), int(x.max()) + 1)
        seen = centres.grown(self._margin + self.cell // 2 + 2)
        pixels, x, y = frame.unwarped().read(seen), x - seen.left, y - seen.top
        cells = self._patch(means_around(pixels, self.cell, x, y), noise=0)
        if position in self.candidates:
            activity = self._activity(self._patch(pixels, self.stack.noise), seen)
            # Whole pixels, since interpolation would smooth it.
            x, y = (np.rint(each - (self.cell - 1) / 2) + (self.cell - 1) / 2 for each in (x, y))
            measured = means_around(activity, self.cell, x, y), cells.gray
            self._note(position, tile, *(_inner(each, self._prior_margin) for each in measured))
        self._add_statistics(cells, tile)

    def _activity(self, patch: Patch, place: Region) -> Floats:
        def measured(estimator: Estimator) -> Floats:
            values = checked_array(estimator, estimator.measure(patch), patch.shape)
            return sampling.filled(values) if self._sampled and estimator.selective else values

        if self._sampled:
            patch.wanted = sampling.samples(place)
        each = list(map(measured, self.estimators))
        first, *others = each or [np.zeros(patch.shape)]
        return np.asarray(sum(others, first), np.float32)

    def _note(self, position: int, part: Region, activity: Floats, gray: Floats) -> None:
        where = position - self.candidates.start, *part.relative_to(self.region).slices
        self._activity_of[where], self._brightness_of[where] = activity, gray

    def _add_statistics(self, patch: Patch, part: Region) -> None:
        import cv2

        for prior, totals in zip(self.priors, self.totals, strict=True):
            statistics = checked_statistics(prior, patch, len(totals.sums))
            for total, values in zip(totals.sums, statistics, strict=True):
                # OpenCV misreads some broadcast arrays.
                floats = np.require(
                    values, np.float32 if values.dtype == np.float32 else float, ["C", "A"]
                )
                own = total[part.relative_to(self.region).slices]
                cv2.accumulate(_inner(floats, self._prior_margin), own)

    def covered(self, position: int) -> Mask:
        """The cells that lie wholly inside what this frame's photograph shows."""
        (top, bottom, left, right), (rows, columns) = self.region, self.stack.shape
        y = np.minimum(self.cell * np.arange(top, bottom + 1.0), rows - 1)[:, None]
        x = np.minimum(self.cell * np.arange(left, right + 1.0), columns - 1)
        frame = self.stack.frames[position]
        rim = (x[None], y[[0, -1]]), (x[None, [0, -1]], y)
        if not frame.masks and all(frame.covers(*side).all() for side in rim):
            # A photograph that shows the rim of the region shows all of it.
            return np.ones(self.region.shape, bool)
        if self._wanted is None:
            corners = frame.covers(x[None], y)
        else:
            row, column = self._wanted_corners
            corners = np.ones((len(y), len(x)), bool)
            corners[row, column] = frame.covers(x[column], y[row, 0])
        return corners[:-1, :-1] & corners[:-1, 1:] & corners[1:, :-1] & corners[1:, 1:]

    @cached_property
    def _wanted_corners(self) -> tuple[Ints, ...]:
        assert self._wanted is not None
        around = np.pad(self._wanted, 1)
        return np.nonzero(around[:-1, :-1] | around[:-1, 1:] | around[1:, :-1] | around[1:, 1:])

    def _cut(self, pixels: Image, strip: Region, margin: int) -> Image:
        return crop(pixels, strip.enlarged(self.cell).grown(margin).relative_to(self._extent))

    def _patch(self, stored: Image, noise: float) -> Patch:
        return Patch(stored, self.stack.format.luma, self.stack.levels, noise)


def gather(stack: Stack, parts: Sequence[Measurements], task: str = "Measuring sharpness") -> None:
    """Fill in `parts` in one pass. Frames come in order, so threads cannot change a sum."""
    for position, frame in enumerate(stack.loaded_frames(task)):
        threads.parallel_map(methodcaller("add", position, frame), parts)


def _mirrored(span: slice, count: int) -> Ints:
    """The indices in `span`, reflected into 0..count."""
    indices = np.arange(span.start, span.stop) % (2 * count)
    return np.asarray(np.minimum(indices, 2 * count - 1 - indices))


def _inner(values: Image, margin: int) -> Image:
    return values[Region.whole(values.shape).grown(-margin).slices]
