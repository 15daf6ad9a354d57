"""The light that a stack's frames are given, and how each differs from it."""

from collections.abc import Sequence

import numpy as np

from fusekit.arrays import Floats
from fusekit.prepare.light.change import ROUNDS, Change, Comparison, Reference
from fusekit.prepare.light.thumbnail import STOP, ColourThumbnail
from fusekit.runtime import threads

# The share of a picture that glints and lamps may clip in a sound exposure: a convention.
BLOWN = 0.05


def changes(thumbnails: Sequence[ColourThumbnail], tolerance: float) -> list[Change]:
    """How each frame's light differs from the median light, without the bands that that has."""

    def against(reference: Reference) -> list[Change]:
        return threads.parallel_map(
            lambda each: Comparison(each, reference).change(tolerance), thumbnails
        )

    reference = _at_median_exposure(thumbnails)
    found = against(reference)
    # Uneven light has spoilt the reference, which is made again from the evened frames. That shows
    # the bands of frames that were like it, and those even it once more.
    for _ in range(2 if any(each.field is not None for each in found) else 0):
        bands = _own_bands(reference, found) if any(each.has_bands for each in found) else 0
        pairs = zip(thumbnails, found, strict=True)
        evened = [each.darkened(change.of(each) + bands) for each, change in pairs]
        reference = Reference(evened, np.ones(len(evened)))
        found = against(reference)
    return found


def _at_median_exposure(thumbnails: Sequence[ColourThumbnail]) -> Reference:
    count, ranked = len(thumbnails), sorted(thumbnails, key=lambda each: each.level.mean())
    darker, brighter = ranked[(count - 1) // 2], ranked[count // 2]
    rough = Reference([brighter], np.ones(1))
    exposures = np.array(threads.parallel_map(lambda x: Comparison(x, rough).overall(), thumbnails))
    # Of two middle frames the brighter has less noise, so it sets the level unless it is blown.
    blown = darker.known.mean() - brighter.known.mean() > BLOWN
    exposures -= np.sort(exposures, axis=0)[(count - int(blown)) // 2]
    evened = list(map(ColourThumbnail.darkened, thumbnails, exposures))
    # A camera's curve bends the tones of frames that are more than a quarter stop from that level.
    return Reference(evened, np.exp(-((exposures.mean(axis=1) / (STOP / 4)) ** 2)))


def _own_bands(reference: Reference, found: Sequence[Change]) -> Floats:
    """The uneven light in the reference itself.

    Light is independent of the scene. So of all mixtures of the frames' lights, the most even is
    that under which the picture varies least from cell to cell.
    """
    from scipy.optimize import nnls

    def across(join: np.ufunc, values: Floats) -> Floats:
        gray = values.mean(axis=2)
        return np.concatenate([join(each[1:], each[:-1]).ravel() for each in (gray, gray.T)])

    level = reference.median.level
    lights = np.array([0 * level if each.field is None else each.field for each in found])
    steps = np.array([across(np.subtract, level + each) for each in lights]).T
    errors = across(np.hypot, Comparison(reference.median, reference).error)
    shares = np.full(len(lights), 1 / len(lights))
    for _ in range(ROUNDS):
        weighted = steps / np.hypot(errors, steps @ shares)[:, None]
        # The last row asks for a sum of 1. Missing it scales all the shares alike.
        rows = np.vstack([weighted, np.ones(len(lights))])
        shares = nnls(rows, np.r_[np.zeros(len(weighted)), 1])[0]
        shares /= shares.sum()
    return -np.tensordot(shares, lights, 1)
