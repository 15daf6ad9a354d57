"""How a lens shows a near surface before a far one.

In linear light, with α the near side's cover, N its colour, B the far side, and h the disc of blur
between the two depths:

    near frame = αN + (1 − α)·(h∗B)
    far frame  = h∗(αN) + (1 − h∗α)·B
"""

import math
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from fusekit.arrays import Floats
from fusekit.imaging.blurring import blur
from fusekit.imaging.channels import any_channels
from fusekit.scene.windows import mean_of, ramp, smaller, squared

# The radii that are tried, in cells, and the finer steps about the best of them.
RADII, FINER = 1.5 * 1.5 ** np.arange(6), (1.22, 1.1, 1.04)
# The powers from stored values to light: the usual, none, and those of a flat and a steep curve.
POWERS = (2.2, 1.0, 1.6, 3.0)
# The far side cannot be seen where less than this share of its light passes.
LEAST_PASSING = 0.2
# A place is clear of the veil, or hidden by it, but for this share of the light.
NEGLIGIBLE = 0.02
# The blurred outline is expected to lie within this share of the radius of the sharp one.
PARALLAX = 0.1


class Views(NamedTuple):
    """One place, on a scale of 0 to 1."""

    near: Floats
    far: Floats
    # (rows, columns, 1), from 0 to 1: the near side's cover, and what is surely the far side.
    cover: Floats
    beyond: Floats


class Lens(NamedTuple):
    # Of the disc, in pixels.
    radius: float
    # Light is the stored value to this power.
    power: float

    def light(self, values: Floats) -> Floats:
        return raised(values, self.power)

    def stored(self, light: Floats) -> Floats:
        return raised(light, 1 / self.power)


class Model:
    """The two equations for one place and one lens, on pixels that are `factor` times larger."""

    def __init__(self, views: Views, lens: Lens, factor: float) -> None:
        self.lens, self.radius = lens, lens.radius / factor
        near, far = lens.light(views.near), lens.light(views.far)
        self.near, self.far, self.cover, beyond, front = (
            smaller(each, factor) for each in (near, far, *views[2:], views.cover * near)
        )
        self.beyond = (beyond * (self.cover < NEGLIGIBLE / 2))[..., 0]
        # h∗(αN) and 1 − h∗α.
        self.veil, self.passing = self._spread(front), 1 - self._spread(self.cover)

    @property
    def behind(self) -> Floats:
        return np.asarray((self.far - self.veil) / np.maximum(self.passing, LEAST_PASSING))

    def defocused(self, behind: Floats) -> Floats:
        """h∗B, from as much of B as the lens sees round the rim."""
        seen = np.square(ramp(self.passing, LEAST_PASSING, 0.5)) + np.float32(1e-5)
        return np.asarray(self._spread(seen * behind) / self._spread(seen))

    def error(self, light: Floats, frame: Floats, where: Floats) -> Floats:
        """The difference in stored values, without the noise, and 0 outside `where`."""
        return blur((self.lens.stored(light) - self.lens.stored(frame)) * where[..., None], 0.7)

    def unexplained(self, predicted: Floats) -> tuple[float, float]:
        """The error in rendering both frames beside the rim, over what they differ by there.

        The second figure counts only what is finer than the disc.
        """
        veiled = self.beyond * (self.passing[..., 0] < 1 - NEGLIGIBLE)
        hidden = (self.passing < NEGLIGIBLE) & (self._spread(self.passing) > NEGLIGIBLE / 4)

        def squares(light: Floats, frame: Floats, where: Floats) -> Floats:
            error = self.error(light, frame, where)
            fine = error - mean_of(error, where, self.radius / 3)
            sums = [np.vdot(squared(each), where) for each in (error, fine)]
            return np.asarray(sums / (where.sum() + 1))

        rendered = self.veil + self.passing * self.near
        errors = squares(predicted, self.near, veiled) + squares(
            rendered, self.far, hidden[..., 0].astype(np.float32)
        )
        whole, fine = np.sqrt(errors / (squares(self.far, self.near, veiled) + 1e-12))
        return float(whole), float(fine)

    def displace(self) -> None:
        """Move the veil to where the far frame has it. Frames are aligned at one depth only."""
        colour = self.veil / (1 - self.passing + np.float32(1e-3))
        slope = np.hypot(*np.gradient(self.passing[..., 0]))[..., None]
        effect = slope * (colour - self.near)
        residual = self.far - self.veil - self.passing * self.near
        # Least squares along the outline, in which the far side's texture is the noise.
        sums = np.dstack(
            [
                squared(residual),
                np.einsum("yxc,yxc->yx", effect, residual) / effect.shape[2],
                squared(effect),
            ]
        )
        texture, product, square = np.dsplit(mean_of(sums, self.beyond, 2 * self.radius), 3)
        doubt = texture / (PARALLAX**2 * self.radius**3) + np.float32(1e-12)
        more = (slope * product / (square + doubt)).clip(self.passing - 1, self.passing)
        self.veil, self.passing = self.veil + more * colour, self.passing - more

    def _spread(self, values: Floats) -> Floats:
        return _filtered(values, disc(self.radius))


def fit_lens(places: Sequence[Views], cell: int) -> Lens:
    """The blur and the tone curve with which the far frame best predicts the near one."""
    gray = [
        Views(*(smaller(each, cell).mean(axis=2, keepdims=True) for each in place))
        for place in places
    ]

    @cache
    def misfit(lens: Lens) -> float:
        models = (Model(place, lens, 1) for place in gray)
        errors = (
            each.error(each.defocused(each.behind), each.near, each.beyond) for each in models
        )
        return sum(float(np.abs(each).sum()) for each in errors)

    best = min((Lens(float(radius), POWERS[0]) for radius in RADII), key=misfit)
    for step in FINER:
        best = min((best._replace(power=power) for power in POWERS), key=misfit)
        best = min((best._replace(radius=best.radius * step**k) for k in (0, -1, 1)), key=misfit)
    return best._replace(radius=best.radius * cell)


@any_channels
def _filtered(values: Floats, kernel: Floats) -> Floats:
    filtered = cv2.filter2D(values, -1, kernel, borderType=cv2.BORDER_REFLECT)
    return np.asarray(filtered, np.float32).reshape(values.shape)


@lru_cache(64)
def disc(radius: float) -> Floats:
    steps = np.arange(-math.ceil(radius), math.ceil(radius) + 1, dtype=np.float32)
    disc = np.clip(np.float32(radius + 0.5) - np.hypot(steps[:, None], steps), 0, 1)
    return np.asarray(disc / disc.sum())


def raised(values: Floats, power: float) -> Floats:
    flat = np.maximum(values, np.float32(1e-6)).reshape(len(values), -1)
    return np.asarray(cv2.pow(flat, power), np.float32).reshape(values.shape)
