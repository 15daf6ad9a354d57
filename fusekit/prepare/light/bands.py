"""The bands that a flickering lamp and a rolling shutter lay over every frame.

They are one wave along the rows or the columns, of the same strength in every frame but in another
phase. So the frames differ by a sine and a cosine. Defocus weakens the scene's own stripes and
never moves them, so it makes only one of the two.
"""

import math
from collections.abc import Sequence

import numpy as np

from fusekit.arrays import Floats, Mask
from fusekit.imaging.noise import SIGNIFICANT
from fusekit.prepare.light.comparison import MIXING, ROUNDS
from fusekit.prepare.light.thumbnail import FLARE, SAMPLES, Thumbnail, median_index


def bands(thumbnails: Sequence[Thumbnail], places: Floats, axis: int, tolerance: float) -> Floats:
    """The log of the light in each line of gray cells along `axis`, or 0 if there are no bands.

    Like `places`, which says where each line lay on the sensor, it is (frames, lines).
    """
    lines = _lines(thumbnails, axis)
    cycles = np.fft.rfftfreq(lines.shape[1] * SAMPLES**2, 1 / lines.shape[1])
    # A shadow or a pool of light has fewer than two crests.
    found, first = _wave(lines, places, cycles, cycles >= 2, tolerance)
    # A lamp that is switched on and off has overtones, each of which is such a wave.
    for multiple in range(1, ROUNDS + 1) if first else ():
        near = np.rint(cycles - first - multiple * first) == 0
        found += _wave(lines - found, places, cycles, near, tolerance)[0]
    return found


def _wave(
    lines: Floats, places: Floats, cycles: Floats, among: Mask, tolerance: float
) -> tuple[Floats, float]:
    """The wave that moves most from frame to frame, and its cycles a picture.

    Both are 0 unless it stands out from all else within an octave.
    """
    power, moving = _spectrum(lines, places)
    moving *= among
    if moving.max() <= tolerance or power[moving.argmax()] <= FLARE**2:
        return np.zeros_like(lines), 0
    # With few cycles, the peak of a spectrum is not quite the frequency that fits best.
    near = cycles[among & (np.rint(cycles - cycles[moving.argmax()]) == 0)]
    best = min(near, key=lambda each: _differences(lines - _fit(lines, places, each)).std())
    wave = _fit(lines, places, best)
    octave = (cycles < 2 * best) & (best < 2 * cycles)
    left, chance = (each[octave].mean() for each in _spectrum(lines - wave, places))
    if power[octave].mean() - left > left and moving.max() > SIGNIFICANT * chance:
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
