"""Recovering the far side from under the veil that a blurred near surface casts over it.

The far frame gives it, by the second equation of `lens`. The near frame is not used for that, so
rendering it again tells how far the result can be trusted.
"""

from functools import partial
from typing import NamedTuple

import cv2
import numpy as np

from fusekit.arrays import Floats
from fusekit.imaging.blurring import blur
from fusekit.scene.lens import LEAST_PASSING, NEGLIGIBLE, Lens, Model, Views, disc, raised
from fusekit.scene.windows import mean_of, ramp, resized, squared

# Veils are smooth, so they are worked out on pixels of which the disc's radius has about this many.
RESOLUTION = 5
# A place is no pair of opaque surfaces at rest if the model leaves more than this share of the
# detail in which the frames differ.
MOST_UNEXPLAINED = 0.52
# Of all that they differ by, it may leave the first of these. At the second, nothing is unveiled.
TRUSTED = (0.5, 0.85)
# An error in the far side has about this many times the energy that the near frame shows of it.
BLURRED_AWAY = 3.0
# The change is begun, and made in full, where it takes away these shares of the misfit.
GAINS = (0.1, 0.6)
# The share of the far side's pixels, at each end, that its range of values leaves out.
SPECKS = 0.002
# The far frame may lie outside what the model allows by this share of that range.
IMPOSSIBLE = 0.1
# The far side may have this many times the contrast under the veil that it has beside it.
MOST_CONTRAST = 1.2


class Unveiled(NamedTuple):
    behind: Floats
    # From 0 to 1: how much better than the old picture it accounts for the frames.
    better: Floats
    # From 0 to 1: whether any far side of this kind could give the far frame, under such a veil.
    possible: Floats


def unveil(views: Views, before: Floats, lens: Lens, noise: float) -> Unveiled | None:
    """None if the model does not hold, or too little of the far side lies clear of the veil."""
    model = Model(views, lens, max(lens.radius // RESOLUTION, 1))
    model.displace()
    predicted, clear = (
        model.defocused(model.behind),
        model.passing[..., 0] * model.beyond > 1 - NEGLIGIBLE,
    )
    unexplained, in_detail = model.unexplained(predicted)
    if clear.sum() < model.radius**2 or in_detail > MOST_UNEXPLAINED:
        return None
    full = partial(resized, shape=before.shape)
    passing, coarse, far = (
        full(np.maximum(model.passing, LEAST_PASSING)),
        full(predicted),
        lens.light(views.far),
    )
    light = _without_noise(
        (far - full(model.veil)) / passing, coarse, _grain(views.far, lens, noise) / passing
    )
    # A pixel keeps the share of its light that is in doubt, or it could be left as a black speck.
    light = np.maximum(light, np.minimum(unexplained**2 * far, coarse / 2))
    in_view = full(clear.astype(np.float32))
    new = _with_contrast_of(lens.stored(light), lens.stored(coarse), views, in_view, lens.radius)
    # The near frame has the coarse light without any veil. What differs elsewhere too is no veil.
    missing = mean_of(lens.stored(model.near) - lens.stored(predicted), model.beyond, 1.0)
    new += full(missing - mean_of(missing, clear.astype(np.float32), model.radius))
    # Nothing is darker or brighter than the far side is where it is clear, or than in a frame.
    least, most = _extremes(views.far[in_view > 0])
    new = np.maximum(new, np.minimum(np.minimum(views.near, views.far), least))
    new = np.minimum(new, np.maximum(np.maximum(views.near, views.far), most))
    better = _gain(model, predicted, views, (before, new), noise)
    better *= float(np.interp(unexplained, TRUSTED, (1, 0)))
    return Unveiled(new, better, full(_possible(model, least, most, noise)))


def _gain(
    model: Model, predicted: Floats, views: Views, pictures: tuple[Floats, Floats], noise: float
) -> Floats:
    """From 0 to 1: how much better the second picture gives the two frames than the first does."""
    (old, new), behind, seen = pictures, model.behind, model.beyond
    as_it_was = behind + (resized(model.lens.light(old), seen.shape) - behind) * seen[..., None]
    rendered = (model.defocused(as_it_was), predicted)
    errors = np.dstack([squared(model.error(each, model.near, seen)) for each in rendered])
    errors = BLURRED_AWAY * mean_of(errors, seen * (1 - model.passing[..., 0]), model.radius / 2)
    was_wrong, wrong = np.moveaxis(resized(errors, old.shape), 2, 0)
    # The new picture gives the far frame by its making, so the old one misses that by the change.
    change = mean_of(squared(new - old), views.beyond[..., 0], max(model.lens.radius / 4, 1))
    return ramp(1 - (wrong + noise**2) / (change + np.minimum(was_wrong, change) + 1e-12), *GAINS)


def _possible(model: Model, least: Floats, most: Floats, noise: float) -> Floats:
    low, high = (model.veil + model.passing * each**model.lens.power for each in (least, most))
    nearest = np.minimum(np.maximum(model.far, low), high)
    excess = np.sqrt(squared(model.error(nearest, model.far, np.ones_like(model.beyond))))
    tolerance = IMPOSSIBLE * float(np.mean(most - least)) + 2 * noise
    return ramp(
        blur(
            np.asarray(
                cv2.dilate(excess, disc(model.radius / 2).astype(bool).view(np.uint8)), np.float32
            ),
            1,
        ),
        2 * tolerance,
        tolerance,
    )


def _grain(stored: Floats, lens: Lens, noise: float) -> Floats:
    """The standard deviation of the noise in light."""
    return raised(np.maximum(stored, noise), lens.power - 1) * np.float32(lens.power * noise)


def _without_noise(light: Floats, coarse: Floats, grain: Floats) -> Floats:
    """A Wiener filter, since the veil took contrast from the far side and left the noise."""
    detail = light - coarse
    energy = blur(np.square(detail), 2.0) + np.float32(1e-14)
    return np.asarray(coarse + detail * np.maximum(1 - np.square(grain) / energy, 0))


def _with_contrast_of(
    new: Floats, coarse: Floats, views: Views, clear: Floats, radius: float
) -> Floats:
    """Held to the contrast that the far side has nearby, where it is `clear`."""
    detail = new - coarse
    energy = squared(detail)
    own, usual = mean_of(energy, views.beyond[..., 0], radius / 2), mean_of(energy, clear, radius)
    gain = np.sqrt(np.minimum(MOST_CONTRAST**2 * usual / (own + 1e-12), 1))
    return np.asarray(coarse + detail * gain[..., None])


def _extremes(pixels: Floats) -> tuple[Floats, Floats]:
    """Of each channel, but for a few specks."""
    ordered = np.sort(pixels[::2].T.copy()).clip(0)
    specks = int(SPECKS * ordered.shape[1])
    return ordered[:, specks], ordered[:, -1 - specks]
