"""A weighted mean of Laplacian pyramids, accumulated one frame at a time.

A frame's weight at a point of a level is the labels' favour times the fourth power of its local
energy. Each level's energy includes that of the finer ones, so that the soft rim of a blurred
edge, which has no fine detail, loses to the frame in which that edge is sharp.
"""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from fusekit.arrays import Floats, Image
from fusekit.composers.kernels.planes import doubled, halved, planes_of
from fusekit.composers.kernels.shrinkage import shrink_noise
from fusekit.composers.kernels.steering import EVERYWHERE, Contention, WeightMap
from fusekit.composers.kernels.weighting import ENERGY_UNIT, Level, Scratch, add_tile, note_values
from fusekit.frames.frame import Frame
from fusekit.frames.region import Region
from fusekit.frames.stack import Stack
from fusekit.imaging.channels import merge
from fusekit.imaging.laplacian import WHITE_NOISE
from fusekit.imaging.noise import LEAST_NOISE
from fusekit.imaging.values import cast, full_scale
from fusekit.runtime import threads

# Frames are added in strips of this height, and the result is made in tiles of this shape, which
# stay in the processor's cache. The margin serves the filters of one level.
TILE, MARGIN = (224, 512), 8
# Fewer pixels than this are not worth sharing among threads, nor a gap of fewer columns skipping.
LEAST_SHARED, LEAST_GAP = 20_000, 64
NO_PLANES = np.empty((0, 0, 0), np.float32)


def _strips(shape: tuple[int, ...]) -> list[Region]:
    """An even number of like strips, which two threads share equally, or one if that is enough."""
    count = 2 * math.ceil(shape[0] / (2 * TILE[0])) if math.prod(shape[:2]) > LEAST_SHARED else 1
    return Region.whole(shape).strips(2 * math.ceil(shape[0] / (2 * count)))


def _for_tiles(
    shape: tuple[int, ...], work: Callable[[Region, Region], None], part: Region | None = None
) -> None:
    """Call `work(tile, tile with its margin)` all over an image, or over a `part` of it."""
    area = (part or Region.whole(shape)).snapped(2).within(shape)

    def work_along(strip: Region) -> None:
        for tile in strip.shifted(area.top, area.left).tiles(strip.shape[0], TILE[1]):
            work(tile, tile.grown(MARGIN).within(shape))

    threads.parallel_map(work_along, _strips(area.shape))


def _sum_type(stack: Stack) -> np.dtype[np.generic]:
    small = stack.format.dtype == np.uint8 and len(stack) * full_scale(np.uint8) < 2**16
    return np.dtype(np.uint16 if small else np.float32)


class Blend:
    """The blend of a stack, or of a crop of it."""

    @staticmethod
    def bytes_per_pixel(stack: Stack) -> float:
        channels = stack.format.channels
        # The coarser levels add a third to the sums, and one frame's pyramid as much again.
        pyramids = 4 * (channels + 1) * 5 / 3
        return pyramids + channels * (2 * stack.format.dtype.itemsize + _sum_type(stack).itemsize)

    def __init__(self, stack: Stack, levels: int) -> None:
        self._added, self._fractions = 0, stack.fractions
        channels, luma = stack.format.channels, stack.format.luma
        shapes = [tuple(-(-side >> level) for side in stack.shape) for level in range(levels + 1)]
        # For each level, a plane for each channel's weighted sum, and a last one for the weights.
        self._sums = [np.zeros((channels + 1, *shape), np.float32) for shape in shapes]
        # The levels of the frame being added, above the first; at the end, those of the mean.
        self._coarser = [np.empty_like(sums) for sums in self._sums[1:]]
        self._total = np.zeros((*stack.shape, channels), _sum_type(stack))
        # Numba has no half floats.
        self._dtype = np.float32 if stack.format.dtype == np.float16 else stack.format.dtype
        self._lowest = np.empty_like(self._total, self._dtype)
        self._highest = np.empty_like(self._lowest)
        # Red, green and blue show one pattern. A microscope's channels need not.
        rgb = stack.format.colours == 3 and not stack.reference.metadata.channel_names
        self._colours = 3 if rgb else 1
        white = np.outer(WHITE_NOISE, np.sign(luma) * stack.noise**2)
        self._variances = white if stack.noise_variances is None else stack.noise_variances
        noise = max(self._variances[0] @ luma, (LEAST_NOISE / stack.levels.gain) ** 2)
        self._channel_weights = tuple(np.float32(weight / (ENERGY_UNIT * noise)) for weight in luma)

    def add(self, frame: Frame, weights: list[WeightMap], contention: Contention) -> None:
        """Add a frame that is in memory."""
        add_strip = partial(self._add_finest, frame, weights[0], contention)
        threads.parallel_map(add_strip, _strips(frame.shape))
        for number, steer in enumerate(weights[1:], start=1):
            level = self._level(number, np.empty((0, 0), self._dtype))
            add_strip = partial(self._add_level, level, steer)
            threads.parallel_map(add_strip, _strips(level.sums.shape[1:]))
        self._added += 1

    def _add_finest(
        self, frame: Frame, steer: WeightMap, contention: Contention, strip: Region
    ) -> None:
        """The finest detail, most of the work, is skipped where the frame does not contend."""
        band = strip.grown(MARGIN).within(frame.shape)
        image = np.ascontiguousarray(frame.read(band), self._dtype)
        level = self._level(0, image.reshape(len(image), -1), band.top)
        own = level.pixels[strip.top - band.top : strip.bottom - band.top].ravel()
        kept = (each[strip.slices].ravel() for each in (self._lowest, self._highest, self._total))
        note_values(own, not self._added, *kept)
        for run, contends in contention.runs(strip, MARGIN, LEAST_GAP):
            seen = run.grown(MARGIN).within(frame.shape)
            self._add_tile(level, run, seen, steer, contention, contends)

    def _add_level(self, level: Level, steer: WeightMap, strip: Region) -> None:
        self._add_tile(level, strip, strip.grown(MARGIN).within(level.sums.shape[1:]), steer)

    def _level(self, number: int, pixels: Image, top: int = 0) -> Level:
        # One compiled version then serves both writable and read-only frames.
        pixels.flags.writeable = False
        planes, coarser = [NO_PLANES, *self._coarser, NO_PLANES][number : number + 2]
        return Level(pixels, top, planes, coarser, self._sums[number])

    def _add_tile(
        self,
        level: Level,
        tile: Region,
        seen: Region,
        steer: WeightMap,
        contention: Contention = EVERYWHERE,
        contends: bool = True,
    ) -> None:
        scratch = Scratch.of(len(self._channel_weights), seen.shape[1])
        add_tile(level, tile, seen, self._channel_weights, steer, contention, contends, scratch)

    def finish(self, denoise: float, region: Region) -> Image:
        """Collapse the pyramid over a region. Where noise is known, the finest levels lose it."""
        denoised = len(self._coarser) if denoise and self._variances.any() else 0
        noise = denoise * self._variances[:denoised]
        for level in range(len(noise)):
            _for_tiles(self._sums[level].shape[1:], partial(self._reduce_mean, level))
        image: Floats | None = None
        for level in reversed(range(len(self._sums))):
            finer = np.empty_like(self._coarser[level - 1][:-1]) if level else self._result()
            variances = noise[level] if level < len(noise) else None
            collapse = partial(self._collapse, level, variances, image, finer)
            _for_tiles(self._sums[level].shape[1:], collapse, None if level else region)
            image = finer
            del self._sums[level], self._coarser[level:]
        return finer[region.slices]

    def _result(self) -> Image:
        # Each tile reads only its own part of the lowest values, so they can take the result.
        return np.empty_like(self._lowest, np.float32) if self._fractions else self._lowest

    def _mean(self, level: int, region: Region) -> Floats:
        if level:
            return self._coarser[level - 1][:-1, *region.slices]
        mean = planes_of(self._total[region.slices])
        mean *= np.float32(1 / self._added)
        return mean

    def _reduce_mean(self, level: int, tile: Region, seen: Region) -> None:
        smaller, inner = halved(self._mean(level, seen)), tile.relative_to(seen)
        self._coarser[level][:-1, *tile.reduced(2).slices] = smaller[:, *inner.reduced(2).slices]

    def _collapse(
        self,
        level: int,
        noise: Floats | None,
        coarser: Floats | None,
        out: Image,
        tile: Region,
        seen: Region,
    ) -> None:
        sums = self._sums[level][:, *seen.slices]
        values = sums[:-1] / sums[-1]
        if noise is not None:
            mean = doubled(self._mean(level + 1, seen.reduced(2)), seen.shape)
            np.subtract(self._mean(level, seen), mean, out=mean)
            values -= mean
            shrink_noise(values, noise, self._colours)
            values += mean
        if coarser is not None:
            values += doubled(coarser[:, *seen.reduced(2).slices], seen.shape)
        values = values[:, *tile.relative_to(seen).slices]
        if level:
            out[:, *tile.slices] = values
            return
        pixels = np.maximum(cast(merge(list(values)), out.dtype), self._lowest[tile.slices])
        np.minimum(pixels, self._highest[tile.slices], out=out[tile.slices])
