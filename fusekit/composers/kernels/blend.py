"""A weighted mean of Laplacian pyramids, accumulated one frame at a time.

A frame's weight at a point of a level is the labels' favour times the fourth power of its local
energy. Each level's energy includes that of the finer ones, so that the soft rim of a blurred
edge, which has no fine detail, loses to the frame in which that edge is sharp.
"""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from fusekit.arrays import Image
from fusekit.composers.kernels.collapse import Picture, Rings, Stage, collapse_tile, halve_tile
from fusekit.composers.kernels.rows import Planes
from fusekit.composers.kernels.shrinkage import RING, Noise
from fusekit.composers.kernels.steering import EVERYWHERE, Contention, WeightMap
from fusekit.composers.kernels.weighting import ENERGY_UNIT, Level, Scratch, add_tile, note_values
from fusekit.frames.frame import Frame
from fusekit.frames.region import Region
from fusekit.frames.stack import Stack
from fusekit.imaging.laplacian import WHITE_NOISE
from fusekit.imaging.noise import LEAST_NOISE
from fusekit.imaging.values import full_scale
from fusekit.runtime import threads
from fusekit.runtime.jit.lanes import padded

# The most rows in a strip, and the margin that serves the filters of one level.
STRIP_ROWS, MARGIN = 400, 8
# Fewer pixels than this are not worth sharing among threads, nor a gap of fewer columns skipping.
LEAST_SHARED, LEAST_GAP = 20_000, 64
NO_PLANES = np.empty((0, 0, 0), np.float32)


def _strips(shape: tuple[int, ...]) -> list[Region]:
    """An even number of like strips, which two threads share equally, or one if that is enough."""
    count = 2 * math.ceil(shape[0] / (2 * STRIP_ROWS)) if math.prod(shape[:2]) > LEAST_SHARED else 1
    return Region.whole(shape).strips(2 * math.ceil(shape[0] / (2 * count)))


def _for_strips(
    shape: tuple[int, ...], work: Callable[[Region, Region], None], part: Region | None = None
) -> None:
    """Call `work(strip, strip with its margin)` all over an image, or over a `part` of it."""
    area = (part or Region.whole(shape)).snapped(2).within(shape)
    strips = [strip.shifted(area.top, area.left) for strip in _strips(area.shape)]
    threads.parallel_map(lambda strip: work(strip, strip.grown(MARGIN).within(shape)), strips)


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
            _for_strips(level.sums.shape[1:], partial(self._add_tile, level, steer=steer))
        self._added += 1

    def _add_finest(
        self, frame: Frame, steer: WeightMap, contention: Contention, strip: Region
    ) -> None:
        """The finest detail, most of the work, is skipped where the frame does not contend."""
        band = strip.grown(MARGIN).within(frame.shape)
        image = np.ascontiguousarray(frame.read(band), self._dtype)
        level = self._level(0, image.reshape(len(image), -1), band.top)
        own = level.source.pixels[strip.top - band.top : strip.bottom - band.top].ravel()
        kept = (each[strip.slices].ravel() for each in (self._lowest, self._highest, self._total))
        note_values(own, not self._added, *kept)
        for run, contends in contention.runs(strip, MARGIN, LEAST_GAP):
            seen = run.grown(MARGIN).within(frame.shape)
            self._add_tile(level, run, seen, steer, contention, contends)

    def _level(self, number: int, pixels: Image, top: int = 0) -> Level:
        # One compiled version then serves both writable and read-only frames.
        pixels.flags.writeable = False
        planes, coarser = [NO_PLANES, *self._coarser, NO_PLANES][number : number + 2]
        return Level(Planes(pixels, top, planes), coarser, self._sums[number])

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
            _for_strips(self._sums[level].shape[1:], partial(self._reduce_total, level))
        # Each strip reads only its own part of the lowest values, so they can take the result.
        image = np.empty_like(self._lowest, np.float32) if self._fractions else self._lowest
        pixels, lowest, highest = (
            each.reshape(len(image), -1) for each in (image, self._lowest, self._highest)
        )
        picture, coarser = Picture(pixels, lowest, highest, image.dtype.kind != "f"), NO_PLANES
        for level in reversed(range(len(self._sums))):
            sums, noisy = self._sums.pop(), level < len(noise)
            stage = Stage(
                sums,
                self._total_at(level),
                self._coarser[level] if noisy else NO_PLANES,
                1 / self._added,
                Noise.of(noise[level] if noisy else np.zeros(0), self._colours),
                coarser,
                np.empty_like(sums[:-1]) if level else NO_PLANES,
            )
            collapse = partial(self._collapse, stage, picture)
            _for_strips(sums.shape[1:], collapse, None if level else region)
            coarser = stage.planes
            del self._coarser[level:], stage, collapse
        return image[region.slices]

    def _total_at(self, level: int) -> Planes:
        planes = self._coarser[level - 1] if level else NO_PLANES
        return Planes(self._total.reshape(len(self._total), -1), 0, planes)

    def _reduce_total(self, level: int, strip: Region, seen: Region) -> None:
        source, channels = self._total_at(level), self._channel_weights
        ring, (line, half) = padded(len(channels), RING, seen.shape[1]), padded(2, seen.shape[1])
        halve_tile(source, strip, seen, channels, ring, line, half, self._coarser[level])

    def _collapse(self, stage: Stage, picture: Picture, strip: Region, seen: Region) -> None:
        scratch = Rings.of(stage, picture, seen.shape[1])
        collapse_tile(stage, picture, strip, seen, self._channel_weights, scratch)
