"""Whether the frames are photographs of a surface, or optical sections through a specimen.

A lit surface has as much dark detail as bright. A specimen that glows has only bright detail, on an
empty ground. Stars and glints look like that too, but both come in natural colours, and glints are
so bright that they stay white when they blur.
"""

import math

import cv2
import numpy as np

from fusekit.arrays import Floats, Image
from fusekit.frames.diagnosis import Subject
from fusekit.frames.stack import Stack
from fusekit.imaging.blurring import blur
from fusekit.imaging.noise import SIGNIFICANT, band_noise
from fusekit.registration.pyramid import SMOOTHING, Pyramids
from fusekit.runtime import threads

# The skew of the detail, which is 1 if all of it is bright. Real sections have 0.44 or more, and
# nine in ten real photographs less than this.
GLOWING = 0.4
# As a share of the range: how far the median lies above the darkest parts if the ground is empty.
# Real sections reach 0.05, or 0.08 if overexposed, and photographs of like skew start at 0.13.
EMPTY = 0.09
# A glint lies on a surface, which shows by at least this much.
LIT = 0.01
# Over this share of a glint's area is white, and even in its sharpest frame over this share of
# the most that is white in any. An overexposed specimen falls short in one or the other.
GLINT = 0.37
# Dyes in false colour mix at most two hues, so a third varies by no more than rounding: this share.
THIRD_HUE = 0.005


def subject_of(stack: Stack, pyramids: Pyramids) -> tuple[Subject, str]:
    """The verdict and its ground."""
    metadata = stack.reference.metadata
    if metadata.is_measured or stack.format.colours > 3:
        return "sections", "metadata"
    if metadata.is_from_camera:
        return "surface", "metadata"
    # Two planes are no volume.
    if len(stack) < 3:
        return "surface", "content"
    cubes, lights = zip(
        *threads.parallel_map(lambda at: _describe(pyramids, at), range(len(stack))), strict=True
    )
    darkest, ground = np.quantile(lights, [0.01, 0.5])
    signed, unsigned = np.sum(cubes, axis=0)
    # Misfires leave a dark ground too, but the other frames then have clearly dark detail.
    if ground - darkest > 255 * EMPTY or signed < GLOWING / 2 * unsigned:
        return "surface", "content"
    # Defocus only spreads light, whereas thin sections leave the bright places empty. One empty
    # frame may be a misfire.
    dim, bright = np.maximum(np.sort(lights, axis=0)[[1, -1]] - ground, 0)
    vanishes = np.vdot(dim, bright) < EMPTY * np.vdot(bright, bright)
    if vanishes and bright.max() > 255 * EMPTY:
        # A glint's clipped light also comes from nowhere, but is white in a colour picture.
        pixels = _preview(stack, int(np.argmax(np.sum(lights, axis=(1, 2)))))
        white = (pixels.min(axis=2) >= stack.levels.white).any()
        return "surface" if white and not is_dyed(pixels) else "sections", "content"
    if signed <= GLOWING * unsigned:
        return "surface", "content"
    pixels = _preview(stack, int(np.argmax(cubes, axis=0)[0]))
    glints = ground - darkest > 255 * LIT and _has_glints(stack, pixels, ground)
    return "sections" if is_dyed(pixels) and not glints else "surface", "content"


def _preview(stack: Stack, position: int) -> Image:
    return stack.frames[position].read(scale=stack.preview_scale)[..., : stack.format.colours]


def _has_glints(stack: Stack, liveliest: Image, ground: float) -> bool:
    def area(pixels: Image, level: float) -> int:
        return int(np.count_nonzero(pixels > stack.levels.black + level / stack.levels.gain))

    white, bright = 0.9 * 255, ground + (255 - ground) / 4
    if area(liveliest, white) <= GLINT * area(liveliest, bright):
        return False
    areas = [area(_preview(stack, at), white) for at in range(len(stack))]
    return min(areas) > GLINT * max(areas)


def _describe(pyramids: Pyramids, position: int) -> tuple[Floats, Floats]:
    """The sums of the cubes of the detail that exceeds noise, with its sign and without; and the
    frame's light in a few hundred cells."""
    gray, wide = pyramids[position][0], 2 * SMOOTHING
    detail = gray - blur(gray, wide)
    noise = pyramids.noise * band_noise(SMOOTHING, math.hypot(SMOOTHING, wide))
    detail *= np.abs(detail) > SIGNIFICANT * noise
    # What is far beyond the stack's range is a cosmic ray or a stuck patch.
    if (wild := gray > 1.5 * 255).any():
        detail *= blur(wild.astype(np.float32), 2 * wide) == 0
    cubes = detail * detail * detail
    light = cv2.resize(pyramids[position][-1], (16, 16), interpolation=cv2.INTER_AREA)
    return np.array([cubes.sum(dtype=float), np.abs(cubes).sum(dtype=float)]), np.asarray(light)


def is_dyed(pixels: Image) -> bool:
    """Whether the picture is gray, or in false colour."""
    if pixels.shape[2] < 3:
        return True
    variances = np.linalg.eigvalsh(np.cov(pixels[::2, ::2].reshape(-1, 3).T))
    return bool(variances[0] <= THIRD_HUE**2 * variances[2])
