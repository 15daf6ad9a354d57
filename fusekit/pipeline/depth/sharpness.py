"""How sharp each cell is in each frame, measured more finely than the labels need."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import cv2
import numpy as np

from fusekit.arrays import Floats, Image, Ints, Mask
from fusekit.frames.patch import Patch
from fusekit.frames.region import Region, crop
from fusekit.frames.stack import Stack
from fusekit.imaging.blurring import blur, reach
from fusekit.imaging.noise import band_noise
from fusekit.imaging.resampling import reduce, shrink
from fusekit.runtime import threads

# The σ of the two Gaussians whose difference is the detail, and that over which it is pooled.
FINE, COARSE, POOLING = 0.7, 1.6, 0.7
# Cells of this size or more are measured on frames of half the size.
HALVE_FROM = 4
STRIP_ROWS = 128
# In pixels.
BORDER = 4
# A frame with this multiple of the fused picture's detail probably shows a neighbour's blur. Of
# the excess, in logarithms, this share counts at first, and beyond 1 it counts against the frame.
SPILL_RATIO, SPILL_SHARE = 1.5, 0.2
# Noise alone raises the best frame's log energy up to the first of these above the mean. At the
# second, the peak is certain.
CHANCE, CERTAIN = 0.4, 1.0
# Where curves are rougher, chance is this multiple of their second peak, up to the most given.
REBOUND, MOST_CHANCE = 1.5, 1.3
# An edge lends its detail to the cells within a window of this side. Those with under this share
# of the window's steepest slope, squared, count for less.
WINDOW, OWN_SHARE = 7, 0.5


@dataclass(frozen=True, eq=False)
class Sharpness:
    # (frames, rows, columns): the logarithm of the detail's energy, which is 0 for noise.
    curves: Floats
    # From 0 to 1: how far the detail at a cell is its own, and not a stronger edge's nearby.
    ownership: Floats
    # This many cells along each border are not measured, and own nothing.
    rim: int

    @cached_property
    def peaks(self) -> Ints:
        return np.asarray(self.curves.argmax(axis=0))

    @cached_property
    def prominence(self) -> Floats:
        """How far the best frame stands above the mean frame, the noise and chance."""
        floor = np.maximum(self.curves.mean(axis=0), 0)
        chance = np.clip(REBOUND * self.roughness, CHANCE, MOST_CHANCE)
        return np.asarray(np.maximum(self.curves.max(axis=0) - floor - chance, 0))

    @cached_property
    def roughness(self) -> Floats:
        """How much the curves nearby rise again on the way from their peaks. Focus has one peak."""
        most, frames = np.zeros_like(self.ownership), range(len(self.curves))
        for order in (frames, frames[::-1]):
            least = np.full_like(most, np.inf)
            for frame in order:
                value = np.maximum(self.curves[frame], 0)
                past = (frame - self.peaks) * order.step > 0
                np.minimum(least, value, out=least, where=past)
                np.maximum(most, value - least, out=most)
        return blur(most, 2.0)

    @cached_property
    def reliability(self) -> Floats:
        """From 0 to 1: how far a cell's own curve can be trusted."""
        return np.asarray(np.minimum(self.prominence / (CERTAIN - CHANCE), 1) * self.ownership)

    def at(self, frames: Ints) -> Floats:
        """Each cell's value in its own one of `frames`."""
        return np.asarray(np.take_along_axis(self.curves, frames[None], 0)[0])


def measure_sharpness(stack: Stack, image: Image, cell: int) -> Sharpness:
    """`image` is the fused picture. `cell` is even if it is `HALVE_FROM` or more."""
    scale = 2 if cell >= HALVE_FROM and min(stack.shape) > 1 else 1
    grid = Region.whole(stack.shape).reduced(cell)
    pooled, picture = partial(_pooled, stack, grid, cell // scale), shrink(image, scale)
    fused = pooled(_detail_energy, picture)
    energies = np.empty((len(stack), *grid.shape), np.float32)
    for position, pixels in enumerate(stack.reduced(scale).images("Measuring depth")):
        energies[position] = pooled(_detail_energy, pixels)
    # The detail is about two pixels wide.
    noise = np.float32((band_noise(FINE, COARSE) * 2 * stack.grain(2 * scale)) ** 2)
    curves = _without_spill(energies, fused, noise)
    edges = pooled(_slope_energy, picture) + noise
    strongest = cv2.dilate(edges, np.ones((WINDOW, WINDOW), np.uint8))
    ownership = np.minimum(edges / (OWN_SHARE * strongest), 1)
    # Sensors and encoders leave lines along the borders.
    rim = -(-BORDER // cell)
    ownership[:rim] = ownership[-rim:] = ownership[:, :rim] = ownership[:, -rim:] = 0
    if any(frame.coverages for frame in stack.frames):
        _discount_uncovered(curves, ownership, _covered(stack, grid, cell))
    return Sharpness(curves, ownership, rim)


def _without_spill(energies: Floats, fused: Floats, noise: np.float32) -> Floats:
    """Turn the energies into curves, in place."""
    # A composer that softens everything must not make every sharp frame look like spill.
    softening = max(float(np.median((energies.max(axis=0) + noise) / (fused + 2 * noise))), 1)
    ceiling = np.log((SPILL_RATIO * softening * fused + 3 * noise) / (2 * noise))
    for curve in energies:
        np.log((curve + noise) / (2 * noise), out=curve)
        excess = curve - ceiling
        kept = np.maximum(ceiling + np.minimum(SPILL_SHARE * excess, 1 + SPILL_SHARE - excess), 0)
        np.copyto(curve, kept, where=excess > 0)
    return energies


def _detail_energy(gray: Floats) -> Floats:
    return blur(np.square(blur(gray, FINE) - blur(gray, COARSE)), POOLING)


def _slope_energy(gray: Floats) -> Floats:
    """Unlike the detail, which has a lobe on each side of an edge, this peaks on the edge."""
    down, across = np.gradient(blur(gray, 0.5))
    # The factor brings noise to about the detail's scale.
    return np.asarray(0.2 * (down * down + across * across))


def _pooled(
    stack: Stack, grid: Region, cell: int, energy: Callable[[Floats], Floats], pixels: Image
) -> Floats:
    margin = reach(COARSE) + reach(POOLING)

    def of_strip(strip: Region) -> Floats:
        seen = crop(pixels, strip.enlarged(cell).grown(margin))
        gray = Patch(seen, stack.format.luma, stack.levels).gray
        return reduce(energy(gray)[margin:-margin, margin:-margin], cell)

    return np.vstack(threads.parallel_map(of_strip, grid.strips(max(STRIP_ROWS // cell, 1))))


def _covered(stack: Stack, grid: Region, cell: int) -> Mask:
    """For each frame, the cells whose detail comes from what its photograph shows."""
    y, x = (
        np.minimum(cell * (np.arange(count) + 0.5) - 0.5, side - 1)
        for count, side in zip(grid.shape, stack.shape, strict=True)
    )
    shown = (frame.covers(x, y[:, None]).astype(np.uint8) for frame in stack.frames)
    return np.array([cv2.erode(each, np.ones((3, 3), np.uint8)) > 0 for each in shown])


def _discount_uncovered(curves: Floats, ownership: Floats, covered: Mask) -> None:
    """A curve that rises towards a missing frame may peak anywhere beyond, so it tells nothing."""
    partly = ~covered.all(axis=0)
    values, shown = curves[:, partly], covered[:, partly]
    mean = (values * shown).sum(axis=0) / np.maximum(shown.sum(axis=0), 1)
    curves[:, partly] = values = np.where(shown, values, mean)
    beside = (values.argmax(axis=0) + np.arange(-1, 2)[:, None]).clip(0, len(curves) - 1)
    ownership[partly] *= np.take_along_axis(shown, beside, 0).all(axis=0) * shown.mean(axis=0)
