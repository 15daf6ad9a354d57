"""A blend of 8-bit frames in 16 bits, which keeps its fractions."""

from dataclasses import replace

import numpy as np

from fusekit.arrays import Image
from fusekit.composers import Composer, Labelling
from fusekit.frames.region import Region
from fusekit.frames.stack import Stack
from fusekit.pipeline.composition import compose
from fusekit.runtime import threads
from fusekit.runtime.jit import bare_vector_kernel

# One 8-bit level, in 16-bit ones.
STEP = 257
STRIP_ROWS = 32


def compose_wide(composer: Composer, stack: Stack, labels: Labelling) -> Image:
    """In 16 bits. `narrowed` makes of it exactly what `compose` gives."""
    return compose(composer, replace(stack, fractions=True), labels, stored=_widened)


def narrowed(wide: Image) -> Image:
    import cv2

    flat = cv2.convertScaleAbs(wide.reshape(len(wide), -1), alpha=1 / STEP)
    return flat.reshape(wide.shape)


def rounding_to(image: Image, wide: Image | None) -> Image:
    """`image` in 16 bits, as near to `wide` as its rounding allows. It may have been retouched."""
    if wide is None:
        return np.asarray(image * np.uint16(STEP))
    result = np.empty_like(wide)

    def fill(strip: Region) -> None:
        _hold(*(each[strip.slices].ravel() for each in (wide, image, result)))

    threads.parallel_map(fill, Region.whole(wide.shape).strips(STRIP_ROWS))
    return result


def _widened(values: Image) -> Image:
    wide = np.empty(values.shape, np.uint16)

    def fill(strip: Region) -> None:
        _widen(
            np.ascontiguousarray(values[strip.slices], np.float32).ravel(),
            wide[strip.slices].ravel(),
        )

    threads.parallel_map(fill, Region.whole(wide.shape).strips(STRIP_ROWS))
    return wide


@bare_vector_kernel
def _widen(values: Image, wide: Image) -> None:
    for item in range(len(values)):
        value = min(max(values[item], np.float32(0)), np.float32(255))
        level = np.rint(value)
        wide[item] = np.int32(level * np.float32(STEP) + np.rint((value - level) * np.float32(256)))


@bare_vector_kernel
def _hold(wide: Image, image: Image, result: Image) -> None:
    for item in range(len(wide)):
        middle = np.int32(image[item]) * STEP
        result[item] = min(max(np.int32(wide[item]), middle - STEP // 2), middle + STEP // 2)
