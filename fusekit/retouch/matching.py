"""Giving a source the brightness and the grain of the picture that it is painted into."""

import cv2
import numpy as np

from fusekit.arrays import Floats, Image, Mask
from fusekit.diagnosis.noise import estimate_noise, tile_variances
from fusekit.frames.region import Region
from fusekit.frames.stack import Stack
from fusekit.imaging.channels import any_channels
from fusekit.imaging.laplacian import WHITE_NOISE, collapse, decompose
from fusekit.imaging.values import full_scale
from fusekit.retouch.seam import distance_to, in_cells
from fusekit.retouch.stencils import Stencil

# The largest log ratio that is taken for a change of light, and by how much it may vary along a
# seam. More than that is a halo or a ghost, which the stroke is meant to remove.
MAX_GAIN, MAX_VARIATION = 0.25, 0.04
# Added to both sides of a ratio, on a scale of 0..255, so that black has none.
PEDESTAL = 8
# Gains are known on cells of the reach divided by this.
GAIN_CELLS = 4
# The slope with which darkened values return to white, so that a clipped highlight stays white.
SHOULDER = 8
# Detail is noise where its energy, in a Gaussian window of this σ, is below this many variances.
WINDOW, NOISE_ENERGY = 1.5, 1.6
# How far `Grain.matched` looks, in pixels.
GRAIN_MARGIN = 32


class Brightness:
    """The ratio of picture to source along a seam, spread smoothly over what the seam encloses."""

    def __init__(self, stencil: Stencil, taken: Mask, picture: Image, source: Image, stack: Stack):
        self._cell = cell = max(stencil.reach // GAIN_CELLS, 1)
        self._white = None if picture.dtype.kind == "f" else full_scale(picture.dtype)
        inside = in_cells(taken, cell) > 0.5
        rim = ~inside & (distance_to(inside) < 2.5) & (in_cells(~stencil.open, cell) == 0)
        pedestal = PEDESTAL / stack.levels.gain
        ours, theirs = (
            np.maximum(np.atleast_3d(in_cells(each, cell)), 0) + pedestal
            for each in (picture, source)
        )
        ratios = np.log(ours / theirs)
        ratios[..., stack.format.colours :] = 0
        usual = np.median(ratios[rim], axis=0) if rim.any() else np.zeros(ratios.shape[2])
        weights = rim[..., None].astype(np.float32)
        deviations = weights * (ratios - usual).clip(-MAX_VARIATION, MAX_VARIATION)
        # Far from the seam the weights vanish, and the usual ratio is left.
        local = _blurred(deviations, GAIN_CELLS) / (_blurred(weights, GAIN_CELLS) + 0.02)
        self._gains = np.exp((usual + local).clip(-MAX_GAIN, MAX_GAIN)).astype(np.float32)

    def matched(self, source: Floats, place: Region) -> Floats:
        """For the part of the source that lies at `place` in the stencil's region."""
        cells = place.reduced(self._cell).grown(1).within(self._gains.shape)
        gains = cv2.resize(self._gains[cells.slices], None, fx=self._cell, fy=self._cell)
        scaled = source * np.atleast_3d(gains)[place.relative_to(cells.enlarged(self._cell)).slices]
        if self._white is not None:
            np.maximum(scaled, self._white - (self._white - source) * SHOULDER, out=scaled)
        return np.asarray(scaled, np.float32)


class Grain:
    """A fusion that averages frames has less noise than any one of them.

    So at each fine level of a pyramid, the fusion's detail stays wherever the source's differs from
    it by no more than noise. Elsewhere, what is only noise in the source is scaled to the fusion's.
    """

    def __init__(self, stack: Stack, fused: Image) -> None:
        white = np.outer(WHITE_NOISE, np.sign(stack.format.luma) * stack.noise**2)
        variances = white if stack.noise_variances is None else stack.noise_variances
        self._variances = variances.astype(np.float32)
        left = estimate_noise([tile_variances(fused, stack.format.luma)])[:, :-1]
        share = np.divide(left, variances, out=np.ones_like(variances), where=variances > 0)
        self._shares = np.sqrt(np.where(left > 0, share, 1).clip(0, 1)).astype(np.float32)

    def matched(self, source: Floats, fused: Floats) -> Floats:
        if not self._variances.any():
            return source
        bands, others = (decompose(each, len(self._variances)) for each in (source, fused))
        for level, variance in enumerate(self._variances):
            own, other, share = bands[level], others[level], self._shares[level]
            quieter = own * (share + (1 - share) * _signal(own, variance))
            bands[level] = other + _signal(own - other, variance) * (quieter - other)
        return collapse(bands)


def _signal(band: Floats, variance: Floats) -> Floats:
    """From 0 where the band holds only noise of this variance, to 1 where it holds much more."""
    noise = np.maximum(NOISE_ENERGY * variance, np.float32(1e-30))
    share = noise / np.maximum(_blurred(band * band, WINDOW), noise)
    return np.asarray(1 - share * share, np.float32)


@any_channels
def _blurred(values: Floats, sigma: float) -> Floats:
    return np.atleast_3d(cv2.GaussianBlur(np.asarray(values, np.float32), (0, 0), sigma))
