"""The test for a mark: what is fixed to the sensor neither moves with the scene nor blurs.

From a patch of each frame, take away the same part of the scene as the nearest frame shows it on
other pixels. A speck on the subject cancels. A lamp that the alignment did not follow remains, but
changes its shape with the focus. A mark remains with one shape, whatever its strength.

Marks of any size meet this same test, on frames that are reduced until the mark is a few pixels.
"""

from functools import partial
from typing import NamedTuple, Self

import numpy as np

from fusekit.arrays import Floats, Image, Ints, Mask
from fusekit.frames.region import Region
from fusekit.imaging.noise import SIGNIFICANT
from fusekit.prepare.sensor.peaks import Peaks, find_peaks
from fusekit.prepare.sensor.views import (
    RADIUS,
    REACH,
    WITNESSES,
    Views,
    deviation,
    finite_median,
    patches,
)
from fusekit.runtime import threads

# Peaks are tested so many at a time, the clearest first, until a batch holds no mark. On real
# stacks with added marks, one batch of this size found nearly all that five did.
BATCH = 400


class Sighting(NamedTuple):
    """A peak that passed the test."""

    # Its x and y in the views, and the step by which they were reduced.
    point: Floats
    step: int
    mix: Floats
    height: float

    def around(self, reach: int, shape: tuple[int, ...]) -> Region:
        x, y = np.rint(self.point).astype(int).tolist()
        return Region(y, y + 1, x, x + 1).grown(reach).within(shape)


def sightings(views: Views) -> list[Sighting]:
    """The highest first. A mark is seen at several steps, and is highest at its own."""
    if len(views.stack) < WITNESSES:
        return []
    steps = [1]
    # What the scene does not cross shows only once, and no frame tells what lies behind it.
    while RADIUS * steps[-1] < views.travel and 2 * REACH * steps[-1] < min(views.shape):
        steps.append(2 * steps[-1])
    # The peaks of one step are tested while those of the next are found.
    testing = [
        threads.started(partial(_tested, views, s, *find_peaks(views, s))) for s in steps[:-1]
    ]
    found = [each for result in testing for each in result()]
    return sorted(found, key=lambda each: -each.height)


def _tested(views: Views, step: int, peaks: Peaks, excess: Image) -> list[Sighting]:
    found: list[Sighting] = []
    for start in range(0, len(peaks.points), BATCH):
        marks = _fixed(views, step, peaks.take(slice(start, start + BATCH)), excess)
        if not len(marks.points):
            break
        points = (marks.points + 0.5) * step - 0.5
        found += map(Sighting, points, [step] * len(points), marks.mixes, marks.heights)
    return found


def _fixed(views: Views, step: int, peaks: Peaks, excess: Image) -> Peaks:
    """Those that pass the test. Each half in it is midway between a mark and no mark."""
    pairs = _Pairs.of(views, step, peaks, excess)
    # Most peaks plainly go with the scene, which their middles alone show.
    here, there = pairs.patches(step, 0)[..., 0, 0]
    pairs = pairs.take(_enough(here - there > peaks.heights / 2, pairs.donors >= 0))
    if len(pairs.peaks.points):
        fit = _fit(pairs, step)
        clear = (fit.height > SIGNIFICANT * fit.clutter) & (fit.misfit < fit.size / 2)
        # Where all round the peak stays put too, it may be the alignment that is wrong.
        clear &= fit.clutter**2 < 2 * fit.unmoved**2
        witnesses = (fit.height > fit.own / 2) & (clear | fit.identical)
        moves = (fit.height + fit.clutter < pairs.peaks.heights / 2).any(axis=0)
        pairs = pairs.take(_enough(witnesses, pairs.donors >= 0) & ~moves)
    if len(pairs.peaks.points):
        # Reducing a lamp hides its blur, so that is sought on finer pixels.
        fit = _fit(pairs, max(step // REACH, 1))
        allowed = np.maximum.reduce([fit.size / SIGNIFICANT, 2 * fit.clutter, fit.detail])
        pairs = pairs.take(np.logical_and.reduce((fit.misfit < allowed) | fit.identical))
    return pairs.peaks


def _enough(witnesses: Mask, asked: Mask) -> Mask:
    return np.asarray(witnesses.sum(axis=0) >= np.maximum(WITNESSES, asked.sum(axis=0) / 2))


class _Pairs(NamedTuple):
    """For each frame and peak, a donor: the nearest frame that has that scene on other pixels."""

    views: Views
    step: int
    peaks: Peaks
    # (frames, peaks): its position, or -1; and how far the scene has moved in it, in the views.
    donors: Ints
    shifts: Floats

    @classmethod
    def of(cls, views: Views, step: int, peaks: Peaks, excess: Image) -> Self:
        points = (peaks.points + 0.5) * step - 0.5
        tracks = views.tracks(points)
        clear = views.beyond(tracks, points, (RADIUS + 0.5) * step)
        # A line that the scene slides along hides it still.
        x, y = np.moveaxis(((tracks + 0.5) // step).astype(np.intp), -1, 0)
        flat = np.ravel_multi_index((peaks.planes, y, x), excess.shape, mode="clip")
        clear &= excess.take(flat) < excess[peaks.planes, *peaks.points.T[::-1]] / 2
        order = np.arange(len(tracks))
        donors = np.where(clear, np.abs(order - order[:, None])[..., None], np.inf).argmin(axis=1)
        shifts = np.take_along_axis(tracks, donors[:, None, :, None], axis=1)[:, 0] - points
        return cls(views, step, peaks, np.where(clear.any(axis=1), donors, -1), shifts)

    def take(self, rows: Mask) -> Self:
        donors, shifts = self.donors[:, rows], self.shifts[:, rows]
        return self._replace(peaks=self.peaks.take(rows), donors=donors, shifts=shifts)

    def patches(self, step: int, reach: int) -> Floats:
        """(2, frames, peaks, rows, columns), at `step`: each frame's, and its donor's or NaN."""
        points, mixes = (self.peaks.points + 0.5) * (self.step / step) - 0.5, self.peaks.mixes
        both = np.full((2, *self.donors.shape, 2 * reach + 1, 2 * reach + 1), np.nan, np.float32)
        # Whole pixels, since interpolating would blur them.
        points = np.floor(points)
        for j, image in enumerate(self.views.images(step)):
            i, k = np.nonzero(self.donors == j)
            colours = patches(
                image, np.vstack([points, points[k] + self.shifts[i, k] / step]), reach
            )
            seen = np.einsum("pyxc,pc->pyx", colours, np.vstack([mixes, mixes[k]]))
            both[0, j], both[1, i, k] = seen[: len(points)], seen[len(points) :]
        return both


class _Fit(NamedTuple):
    """Each is (frames, peaks), in stored values."""

    # The peak's height, and what is left of it without the scene, or NaN if there is no donor.
    own: Floats
    height: Floats
    # Deviations: of what is left round the peak; and within it, of the part that has the shape
    # which the frames share, and of the rest.
    clutter: Floats
    size: Floats
    misfit: Floats
    # The clutter if the scene is taken to have stood still.
    unmoved: Floats
    # The deviation of the scene behind the peak, any of which a change of focus may leave.
    detail: Floats
    # Whether the peak is the same in every frame, as lettering is on a plain ground.
    identical: Mask


def _fit(pairs: _Pairs, step: int) -> _Fit:
    radius, reach = (k * pairs.step // step for k in (RADIUS, REACH))
    here, there = pairs.patches(step, reach).transpose(0, 3, 4, 1, 2)
    y, x = np.indices(here.shape[:2]) - reach
    core, noise = np.maximum(np.abs(x), np.abs(y)) <= radius, pairs.views.noise(step)
    alone, (across, down) = pairs.donors < 0, np.moveaxis(pairs.shifts / step, -1, 0)
    # The donor has the mark too, at the same pixel, and so tells nothing of the scene there.
    there[np.hypot(np.add.outer(x, across), np.add.outer(y, down)) <= radius] = np.nan
    # The exposures are yet to be matched, so each patch is measured from its own rim.
    own, left = (a - finite_median(a[~core]) for a in (here, np.where(alone, here, here - there)))
    shape = finite_median(left[core].swapaxes(0, 1))[:, None] * np.isfinite(left[core])
    strength = np.nansum(left[core] * shape, axis=0) / np.maximum((shape**2).sum(axis=0), noise**2)
    fitted = strength.clip(0) * shape
    size, misfit = _rms(fitted + 0 * left[core]), _rms(left[core] - fitted)
    height, clutter = np.where(alone, np.nan, left[reach, reach]), deviation(left[~core])
    unmoved = deviation(own[~core] - np.take_along_axis(own[~core], pairs.donors[None], axis=1))
    clutter, unmoved = np.maximum(clutter, noise), np.maximum(unmoved, noise)
    scene = np.where(alone, here, there)
    detail = np.where(
        alone, scene[~core].std(axis=0), _rms(scene[core] - finite_median(scene[core]))
    )
    change = np.maximum(_rms((own - own.mean(axis=2, keepdims=True))[core]).max(axis=0), noise)
    identical = own[reach, reach] > SIGNIFICANT**2 * change
    return _Fit(own[reach, reach], height, clutter, size, misfit, unmoved, detail, identical)


def _rms(values: Floats) -> Floats:
    """Along the first axis, of those that are not NaN."""
    return np.asarray(
        np.sqrt(np.nansum(values**2, axis=0) / np.isfinite(values).sum(axis=0).clip(1))
    )
