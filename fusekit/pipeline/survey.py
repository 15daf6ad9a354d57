"""The first pass over a stack, which finds unreadable frames before the long work."""

import math
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from fusekit.arrays import Floats, Image
from fusekit.errors import InputError
from fusekit.frames.format import PixelFormat
from fusekit.frames.frame import Frame
from fusekit.frames.stack import Levels, Stack
from fusekit.imaging.ranges import used_range
from fusekit.io.limits import MAX_VALUE, MIN_RANGE
from fusekit.pipeline import budget
from fusekit.runtime import progress, threads

# The noise is measured in this many frames, spread over the stack. Each place is blurred in some.
NOISE_FRAMES = 4
# Squares of this side are kept at full size, so many across and as many down.
SAMPLE_SIDE, SAMPLES = 64, 3


def survey(stack: Stack, keep: Collection[int] = (), measure_noise: bool = False) -> Stack:
    """Read each frame once, and set the levels to the range that the whole stack really uses.

    The photographs stay in memory at the scales in `keep`, which spares later passes the decoding.
    """
    if measure_noise:
        from fusekit.diagnosis.noise import estimate_noise, tile_variances, with_noise
    spaced = np.linspace(0, len(stack) - 1, NOISE_FRAMES if measure_noise else 0)
    sampled = {stack.frames[round(position)] for position in spaced}

    def inspect(frame: Frame) -> tuple[Frame, tuple[Levels, Levels], Floats | None, Image]:
        stored = replace(frame.photograph, corrections=())
        image = stored.read()
        check_values(frame.name, image)
        kept = {1: image}
        for scale in sorted(keep):
            kept[scale] = replace(stored, kept=kept).read(scale)
        photograph = replace(
            frame.photograph,
            kept={**stored.kept, **{scale: kept[scale] for scale in keep}},
            opaque=not stack.format.alpha or bool(image[..., -1].min() > 0),
        )
        tiles = tile_variances(image, stack.format.luma) if frame in sampled else None
        ranges = _ranges(image, stack.format)
        return replace(frame, photograph=photograph), ranges, tiles, _sample(image)

    one_by_one = budget.is_slide(stack)
    inspected = (
        map(inspect, stack.frames) if one_by_one else threads.stream(inspect, stack.frames, 3)
    )
    seen = progress.track(inspected, "Reading frames", len(stack))
    frames, ranges, tiles, samples = zip(*seen, strict=True)
    stack = replace(stack, frames=frames, levels=_levels(ranges), samples=samples)
    if measure_noise:
        stack = with_noise(stack, estimate_noise([each for each in tiles if each is not None]))
    return stack


def keeping_only(stack: Stack, scales: Collection[int]) -> Stack:
    """The stack without the photographs that it kept in memory at any other scale."""

    def lighter(frame: Frame) -> Frame:
        kept = {scale: image for scale, image in frame.photograph.kept.items() if scale in scales}
        return replace(frame, photograph=replace(frame.photograph, kept=kept))

    frames = tuple(map(lighter, stack.frames))
    return replace(stack, frames=frames, reference=lighter(stack.reference), samples=())


def _sample(image: Image) -> Image:
    """(squares, rows, columns, channels), from places spread over the picture."""
    tops, lefts = (
        [(2 * n + 1) * max(side - SAMPLE_SIDE, 0) // (2 * SAMPLES) for n in range(SAMPLES)]
        for side in image.shape[:2]
    )
    return np.array([image[y : y + SAMPLE_SIDE, x : x + SAMPLE_SIDE] for y in tops for x in lefts])


def check_values(name: str, image: Image) -> None:
    if image.dtype.kind != "f" and image.itemsize <= 4:
        return
    largest = max(-float(image.min()), float(image.max()))
    if not math.isfinite(largest):
        raise InputError(f"{name}: some pixels are NaN or infinite.")
    if largest > MAX_VALUE:
        raise InputError(
            f"{name} has values as large as {largest:.3g}; the limit is ±{MAX_VALUE:g}. "
            "Scale the frames down."
        )


def _ranges(image: Image, pixels: PixelFormat) -> tuple[Levels, Levels]:
    """The range that the frame uses; and again, but with its outliers if it has nothing else."""
    guide = pixels.guide_channels
    used = Levels(*used_range(image, guide))
    if used.white - used.black >= MIN_RANGE:
        return used, used
    return used, Levels(float(image[..., guide].min()), float(image[..., guide].max()))


def _levels(ranges: Sequence[tuple[Levels, Levels]]) -> Levels:
    used, whole = np.array(ranges).swapaxes(0, 1)
    # A tiny subject on a plain ground is all outliers. So is a cosmic ray in a blank slice.
    chosen = used if np.ptp(used, axis=1).max() >= MIN_RANGE else whole
    black, white = float(chosen.min()), float(chosen.max())
    if 0 < white - black < MIN_RANGE:
        raise InputError(
            f"The frames' values span only {white - black:.3g}; the limit is {MIN_RANGE:g}. "
            "Scale them up."
        )
    return Levels(black, white if white > black else black + 255)
