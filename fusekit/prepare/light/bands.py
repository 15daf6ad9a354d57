"""The bands that a flickering lamp and a rolling shutter lay over every frame.

They are one wave along the rows or the columns, of the same strength in every frame but in another
phase. So the frames differ by a sine and a cosine. Defocus weakens the scene's own stripes and
never moves them, so it makes only one of the two.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fusekit.arrays import Floats, Mask
from fusekit.frames.stack import Stack
from fusekit.imaging.noise import SIGNIFICANT
from fusekit.imaging.resampling import reduce
from fusekit.prepare.light.comparison import MIXING, ROUNDS
from fusekit.prepare.light.grids import stretching
from fusekit.prepare.light.thumbnail import FLARE, SAMPLES, Points, Thumbnail, median_index


class Bands(NamedTuple):
    """The log of the light in each line of a frame's `Points`."""

    rows: Floats
    columns: Floats

    @property
    def at_points(self) -> Floats:
        return np.asarray(np.add.outer(self.rows, self.columns)[..., None])

    @property
    def in_cells(self) -> Floats:
        return reduce(self.at_points, SAMPLES)


def lines_of(points: Points) -> tuple[Thumbnail, Thumbnail]:
    """In cells that are one point high, and in cells that are one point wide."""
    gray = points.gray()
    return gray.thumbnail(1), gray.thumbnail(SAMPLES**2)


def bands_of(stack: Stack, lines: Sequence[tuple[Thumbnail, Thumbnail]]) -> list[Bands]:
    """Those of each frame, from its `lines_of`. The list is empty under a steady lamp."""
    rows, columns = (
        _along(each, _places(stack, each[0], axis), axis)
        for axis, each in enumerate(zip(*lines, strict=True))
    )
    return list(map(Bands, rows, columns)) if rows.any() or columns.any() else []


def _places(stack: Stack, lines: Thumbnail, axis: int) -> Floats:
    """(frames, lines): where each line lay on the sensor, from 0 to 1."""
    grid = lines.level.shape[:2]
    along = np.arange(grid[axis], dtype=float)
    across = np.full_like(along, grid[1 - axis] / 2)
    points = stretching(grid, stack.shape)(*((along, across) if axis else (across, along)))
    return np.array([f.warp(*points)[1 - axis] / f.photograph.shape[axis] for f in stack.frames])


def _along(thumbnails: Sequence[Thumbnail], places: Floats, axis: int) -> Floats:
    """(frames, lines): the bands that vary along this axis, or 0."""
    lines = _lines(thumbnails, axis)
    cycles = np.fft.rfftfreq(lines.shape[1] * SAMPLES**2, 1 / lines.shape[1])
    # A shadow or a pool of light has fewer than two crests.
    found, first = _wave(lines, places, cycles, cycles >= 2)
    # A lamp that is switched on and off has overtones, each of which is such a wave.
    for multiple in range(1, ROUNDS + 1) if first else ():
        near = np.rint(cycles - first - multiple * first) == 0
        found += _wave(lines - found, places, cycles, near)[0]
    return found


def _wave(lines: Floats, places: Floats, cycles: Floats, among: Mask) -> tuple[Floats, float]:
    """The wave that moves most from frame to frame, and its cycles a picture.

    Both are 0 unless it stands out from all else within an octave.
    """
    power, moving = _spectrum(lines, places)
    moving *= among
    # Flare hides weaker bands.
    strength = math.sqrt(power[moving.argmax()])
    if min(strength, SIGNIFICANT * moving.max()) <= FLARE:
        return np.zeros_like(lines), 0
    # With few cycles, the peak of a spectrum is not quite the frequency that fits best.
    near = cycles[among & (np.rint(cycles - cycles[moving.argmax()]) == 0)]
    best = min(near, key=lambda each: _differences(lines - _fit(lines, places, each)).std())
    wave = _fit(lines, places, best)
    octave = (cycles < 2 * best) & (best < 2 * cycles)
    left, chance = (each[octave].mean() for each in _spectrum(lines - wave, places))
    # The nearer the phasors lie to a line, the purer must the wave be to fix their circle.
    is_pure = (power[octave].mean() - left) * moving.max() > left * strength
    if is_pure and moving.max() > SIGNIFICANT * chance:
        return wave, best
    return np.zeros_like(lines), 0


def _fit(lines: Floats, places: Floats, cycles: float) -> Floats:
    """Each frame's wave of this frequency, with the part that all frames share."""
    turns = math.tau * cycles * places
    waves = np.stack([np.cos(turns), np.sin(turns)], axis=1)
    centred = waves - waves.mean(axis=-1, keepdims=True)
    inverse = np.linalg.pinv(centred @ centred.mT) @ centred
    phasors = np.zeros(waves.shape[:2])
    # The mean frame has a share of every frame's wave, each at its own scale if the lens breathes.
    for _ in range(ROUNDS):
        rest = _differences(lines - np.einsum("fk,fkl->fl", phasors, waves))
        phasors += np.einsum("fkl,fl->fk", inverse, rest)
    # Waves of one strength lie on a circle, whose centre is the light without bands.
    design = np.c_[2 * phasors, np.ones(len(phasors))]
    centre = np.linalg.lstsq(design, (phasors**2).sum(axis=1))[0][:-1]
    return np.asarray(np.einsum("fk,fkl->fl", phasors - centre, waves), np.float32)


def _spectrum(lines: Floats, places: Floats) -> tuple[Floats, Floats]:
    """At each frequency: the variance of the frames' phasors, and their typical distance from one
    straight line, which is the part that moves."""
    count, pairs = lines.shape[1], zip(places, _differences(lines), strict=True)
    sensor = np.array([np.interp(np.arange(count) / count, *pair, 0, 0) for pair in pairs])
    phasors = np.fft.rfft(sensor, count * SAMPLES**2) * 2 / count
    phasors -= phasors.mean(axis=0)
    power = (np.abs(phasors) ** 2).mean(axis=0)
    lesser_eigenvalue = (power - np.abs((phasors**2).mean(axis=0))) / 2
    return power, np.sqrt(lesser_eigenvalue.clip(0))


def _differences(lines: Floats) -> Floats:
    """Without what all frames have, which is the scene, or all lines, which is the exposure."""
    lines = lines - lines.mean(axis=0)
    return np.asarray(lines - lines.mean(axis=1, keepdims=True))


def _lines(thumbnails: Sequence[Thumbnail], axis: int) -> Floats:
    """For each frame and line, the weighted median of its cells' log ratios to the mean frame."""
    level, contrast, error = (
        np.moveaxis(np.array(field)[..., 0], 1 + axis, 1) for field in zip(*thumbnails, strict=True)
    )
    # Cells that clip count only in a line that has no others.
    weights = 1 / (error.max(axis=0) ** 2 + (MIXING * contrast.max(axis=0)) ** 2).clip(max=1)
    ratios = level - level.mean(axis=0)
    middle = median_index(ratios, np.broadcast_to(weights, ratios.shape))
    return np.take_along_axis(ratios, middle, -1)[..., 0]
