"""How a frame's light differs from that of the stack's median frame.

Defocus moves light and exposure multiplies it. So a difference counts as one of exposure only if
the frames show the same thing, and most of the plain cells, where defocus changes least, agree.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple, Self

import cv2
import numpy as np

from fusekit.arrays import Floats, Mask
from fusekit.imaging.channels import any_channels
from fusekit.prepare.light.thumbnail import ColourThumbnail

# What a cell's level may be off by: flare, as a share of white, and this share of the range of
# the levels round it, which defocus mixes in.
FLARE, MIXING = 0.01, 0.1
# Fewer cells than this prove nothing.
MIN_CELLS = 16
# Blur mixes colours, so a channel gets its own gain only if that differs by this much.
TINT = 0.01
# Two frames show the same thing if their coarse detail correlates this well. If most of the
# picture is black, no ground shows the exposure, and a few fading cells must not pass for flicker.
# A picture of one hue is the likeliest to be fluorescence.
ALIKE, SAME, SAME_IN_ONE_HUE = 0.7, 0.9, 0.98
# As shares of white: what counts as black, and the most that a dark ground has.
BLACK_GROUND, DARK_GROUND = 0.05, 0.4
# A tone curve is fitted if it leaves at most this share of the misfit. It bends by at most this.
EXPLAINED, MAX_BEND = 0.7, 0.9
# A cell is lit differently if its level is this far outside the range that is expected.
STRAY = 0.08
# In cells, the deviation of a Gaussian that is wider than any blur.
WIDE = 3.0
# Defocus and small motions make up to this share of the cells stray.
FEW_STRAYS = 0.03


class LightComparison(NamedTuple):
    # For each colour, the log of how much brighter the frame is; 0 without firm evidence.
    exposure: Floats
    # A camera's tone curve compresses highlights. `exposure` holds at black, and this is added to
    # it at white.
    bend: float
    # Whether it shows the same thing as the median frame, however it is lit.
    alike: bool
    # The amount of its coarse detail, over that of the median frame.
    detail: float
    # The shares of the picture that are too dark and too bright once the exposure is undone.
    darker: float
    brighter: float
    # The share of its samples that are clipped.
    clipped: float
    # For each colour, its mean above its own ground.
    signal: Floats


class MedianFrame:
    """The median of each cell over some of the frames, at their median exposure."""

    def __init__(self, thumbnail: ColourThumbnail) -> None:
        self.thumbnail = thumbnail
        self._near, self._wide = envelope([thumbnail.level]), envelope([_widened(thumbnail.level)])
        self._variance = (MIXING * (self._near[1] - self._near[0])) ** 2
        darkest, third, most = np.quantile(thumbnail.gray, [0.02, 1 / 3, 2 / 3])
        self._is_sparse = most < BLACK_GROUND
        # Whether a third of the picture is nearly as dark as any part, and far from white.
        self.has_dark_ground = bool(third < DARK_GROUND and third - darkest < BLACK_GROUND)

    @classmethod
    def of(cls, thumbnails: Sequence[ColourThumbnail]) -> Self:
        rough = cls(_median(thumbnails))
        exposures = np.array([rough.exposure(each) for each in thumbnails])
        # Of two middle frames the brighter sets the level, since flashes fail by being too dark.
        middle = np.sort(exposures, axis=0)[len(exposures) // 2]
        pairs = zip(thumbnails, exposures, strict=True)
        return cls(_median([each.scaled(middle - exposure) for each, exposure in pairs]))

    @cached_property
    def has_one_hue(self) -> bool:
        values = np.exp(self.thumbnail.level)
        strengths = np.linalg.svd(values.reshape(-1, values.shape[2]), compute_uv=False)
        return bool(strengths[1:].sum() < TINT * strengths[0])

    def compare(self, frame: ColourThumbnail) -> LightComparison:
        median, bend = self.thumbnail, self._bend(frame)
        cells = np.exp(frame.level).reshape(-1, frame.level.shape[2])
        frame = frame.straightened(bend)
        exposure, valid = self.exposure(frame), frame.valid & median.valid
        level = frame.scaled(-exposure).level
        # A clipped cell is at least as bright as it looks.
        known = valid | (median.valid & (frame.clipped > 0.5) & (level > median.level))
        level = np.where(known, level, median.level)
        # Defocus only moves light about, so its differences vanish over a wider area.
        near, wide = straying(level, *self._near), straying(_widened(level), *self._wide)
        stray = near * (near * wide > 0)
        own, usual = _detail(level, valid), _detail(median.level, valid)
        norms = float(np.linalg.norm(own)), float(np.linalg.norm(usual)) + 1e-6
        likeness = float(np.vdot(own, usual)) / (norms[0] * norms[1] + 1e-12)
        darker, brighter = (float(each.any(axis=2).mean()) for each in (stray < 0, stray > 0))
        if self._is_sparse:
            alike = likeness >= (SAME_IN_ONE_HUE if self.has_one_hue else SAME)
        else:
            alike = likeness >= ALIKE or darker + brighter < FEW_STRAYS
        return LightComparison(
            exposure,
            bend,
            alike=alike,
            detail=norms[0] / norms[1] * float(np.exp(exposure.mean())),
            darker=darker,
            brighter=brighter,
            clipped=float(frame.clipped.mean()),
            signal=cells.mean(axis=0) - np.partition(cells, len(cells) // 10, 0)[len(cells) // 10],
        )

    def exposure(self, frame: ColourThumbnail) -> Floats:
        ratios, weights = self._ratios(frame)
        colours = range(ratios.shape[2])
        quartiles = np.array([_quartiles(ratios[..., c], weights[..., c]) for c in colours])
        known = np.isfinite(quartiles[:, 1])
        if not known.any():
            return np.zeros(len(colours))
        low, overall, high = np.median(quartiles[known], axis=0)
        overall = overall if _is_firm(low, overall, high) else 0.0
        # Defocus changes a cell's colours together, so their differences tell the tint best.
        guide = int(np.nanargmin(np.abs(quartiles[:, 1] - overall)))
        exposure = np.full(len(colours), overall)
        for c in set(colours) - {guide}:
            both = np.minimum(weights[..., c], weights[..., guide])
            tint = _quartiles(ratios[..., c] - ratios[..., guide], both)
            if abs(tint[1]) > TINT and _is_firm(*tint):
                exposure[c] = quartiles[guide, 1] + tint[1]
        return exposure

    def _ratios(self, frame: ColourThumbnail) -> tuple[Floats, Floats]:
        """Each cell's log ratio to the median frame, and the inverse of its variance."""
        median = self.thumbnail
        flare = FLARE * np.exp(-np.minimum(frame.level, median.level))
        # The mean and the root mean square differ by half the square of the contrast.
        texture = np.maximum(frame.contrast, median.contrast) ** 2 / 2
        variances = self._variance + flare**2 + texture**2
        return frame.level - median.level, (frame.valid & median.valid) / variances

    def _bend(self, frame: ColourThumbnail) -> float:
        """The slope of the log ratios against the frame's values, if it explains much of them."""
        ratios, weights = self._ratios(frame)
        overall = float((weights * ratios).sum() / (weights.sum() + 1e-9))
        if abs(overall) < STRAY / 2 or np.count_nonzero(weights) < MIN_CELLS * ratios.shape[2]:
            return 0.0
        # No few cells may decide, however plain they are.
        weights = np.minimum(weights, (STRAY / 2) ** -2)
        fields = np.array([ratios, frame.values, self.thumbnail.values])
        totals = weights.sum(axis=(0, 1)) + 1e-9
        y, x, usual = fields - (weights * fields).sum(axis=(1, 2), keepdims=True) / totals
        # Uneven light changes x and y together, so the median frame's values are the instrument.
        bend = float((weights * usual * y).sum() / ((weights * usual * x).sum() + 1e-9))
        before, after = ((weights * np.abs(y - slope * x)).sum() for slope in (0, bend))
        if bend * overall > 0 or after > EXPLAINED * before:
            return 0.0
        # The curve must keep rising, and must not make a brighter frame's white the darker one.
        mean_value = float((weights * frame.values).sum() / weights.sum())
        most = min(abs(overall) / max(1 - mean_value, 0.1), MAX_BEND)
        return float(np.clip(bend, -most, most))


def envelope(levels: Sequence[Floats]) -> tuple[Floats, Floats]:
    """The least and the greatest level in and next to each cell, in any of these frames."""
    return -dilated(-np.min(levels, axis=0)), dilated(np.max(levels, axis=0))


@any_channels
def dilated(values: Floats) -> Floats:
    return np.atleast_3d(np.asarray(cv2.dilate(values, np.ones((3, 3), np.uint8)), np.float32))


def straying(level: Floats, low: Floats, high: Floats) -> Floats:
    """How far each level lies beyond what flare and `STRAY` allow outside low..high."""
    margin = STRAY + 2 * FLARE * np.exp(-np.maximum(level, low))
    return np.asarray(level - np.clip(level, low - margin, high + margin))


def smoothed(values: Floats, valid: Mask, sigma: float) -> Floats:
    """A Gaussian mean of the valid values; 0 where none is near."""
    weights = valid.astype(np.float32)
    sums, counts = (blurred(x, sigma) for x in (values * weights, weights))
    return np.asarray(sums / (counts + 1e-6))


@any_channels
def blurred(values: Floats, sigma: float) -> Floats:
    return np.atleast_3d(np.asarray(cv2.GaussianBlur(values, (0, 0), sigma), np.float32))


def _median(thumbnails: Sequence[ColourThumbnail]) -> ColourThumbnail:
    level, contrast, clipped, valid = (np.array(field) for field in zip(*thumbnails, strict=True))
    # Invalid cells sort last, and the median is that of the others.
    ranked, count = np.sort(np.where(valid, level, np.inf), axis=0), valid.sum(axis=0)
    middle = np.take_along_axis(ranked, count[None] // 2, axis=0)[0]
    level = np.where(count > 0, middle, level.max(axis=0))
    return ColourThumbnail(
        level, contrast.mean(axis=0), clipped.mean(axis=0), 2 * count > len(valid)
    )


def _widened(level: Floats) -> Floats:
    return np.asarray(np.log(blurred(np.exp(2 * level), WIDE)) / 2)


def _detail(level: Floats, valid: Mask) -> Floats:
    values = np.exp(level)
    return np.asarray((smoothed(values, valid, 1) - smoothed(values, valid, 2.5)) * valid)


def _quartiles(values: Floats, weights: Floats) -> Floats:
    if np.count_nonzero(weights) < MIN_CELLS:
        return np.full(3, np.nan)
    order = np.argsort(values, axis=None)
    totals = np.cumsum(weights.ravel()[order])
    ranks = np.searchsorted(totals, totals[-1] * np.array([0.25, 0.5, 0.75]))
    return np.asarray(values.ravel()[order[ranks]])


def _is_firm(low: float, middle: float, high: float) -> bool:
    """Whether the median is further from 0 than the quartiles are from each other, by half."""
    return bool(low * high > 0 and abs(middle) > (high - low) / 2)
