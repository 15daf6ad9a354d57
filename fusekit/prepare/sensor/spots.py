"""Marks that the scene shows through: dust takes a share of the light, and a glow adds some."""

from typing import NamedTuple

import cv2
import numpy as np

from fusekit.arrays import Floats, Image, Mask
from fusekit.frames.region import Region
from fusekit.frames.warp import Warp
from fusekit.imaging.blurring import blur
from fusekit.imaging.noise import SIGNIFICANT
from fusekit.imaging.values import cast
from fusekit.prepare.sensor.evidence import Sighting
from fusekit.prepare.sensor.views import (
    RADIUS,
    REACH,
    WITNESSES,
    Views,
    deviation,
    finite_median,
    patches,
)


class Spot(NamedTuple):
    # On a grid: the share of each stored value that a shadow takes, or the shape of a glow.
    pattern: Floats
    # From the photograph to that grid.
    warp: Warp
    # For a glow: what it adds to each colour, and the sum of the colours that shows it best.
    glow: tuple[Floats, Floats] | None = None

    def over(self, shape: tuple[int, ...], scale: int) -> tuple[Region, Floats]:
        """Its part of a photograph that is reduced by `scale`, and its pattern there."""
        warp = self.warp @ Warp.scaling(scale)
        x, y = np.rint(warp.invert(*np.array([(0, side) for side in self.pattern.shape[::-1]])))
        box = Region(*map(int, (*y, *x))).grown(1).within(shape)
        matrix = (warp @ Warp.shift(box.left, box.top)).homography[:2]
        # A reduced pixel is the mean of several points of the grid.
        values = cv2.blur(self.pattern, (int(matrix[0, 0]) | 1,) * 2)
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return box, np.asarray(cv2.warpAffine(values, matrix, box.shape[::-1], flags=flags))

    def lift(self, colours: Image, scale: int) -> None:
        box, pattern = self.over(colours.shape, scale)
        values = colours[box.slices].astype(np.float32)
        if self.glow is None:
            values /= np.maximum(1 - pattern, 1 / SIGNIFICANT)[..., None]
        else:
            colour, mix = self.glow
            values -= (
                _strength(values @ mix, pattern * (colour @ mix)) * pattern[..., None] * colour
            )
        colours[box.slices] = cast(values, colours.dtype)

    def hides(self, pattern: Floats, least: Image, white: float) -> Mask:
        """Where too little is left to restore: a glow clips, or dividing would print the noise."""
        if self.glow is None:
            return pattern > 1 - 1 / SIGNIFICANT
        return np.asarray((pattern > 1 / 2) & (least[..., self.glow[0].argmax()] >= white))


def lifted(spots: list[Spot], colours: int, image: Image, scale: int) -> Image:
    """A copy of a reduced photograph, without the spots in its first `colours` channels."""
    image = image.copy()
    for spot in spots:
        spot.lift(image[..., :colours], scale)
    return image


def measure_spot(views: Views, sighting: Sighting) -> Spot | None:
    """None if it has no end. A sighting may be of its rim, so the search widens and follows it."""
    point = sighting.point
    for radius in range(RADIUS, 2 * REACH):
        found = _measure(views, point, radius * sighting.step, sighting.mix)
        if found is None:
            return None
        spot, whole = found
        if whole:
            return spot
        moments = cv2.moments(spot.pattern)
        middle = np.array([moments["m10"], moments["m01"]]) / moments["m00"]
        point = np.array((spot.warp @ Warp.scaling(views.scale)).invert(*middle))
    return None


def _measure(views: Views, point: Floats, radius: int, mix: Floats) -> tuple[Spot, bool] | None:
    """From each frame's differences to its nearest clean neighbours; and if it was seen whole."""
    step = 1 << (max(radius // (2 * REACH), 1).bit_length() - 1)
    images, tracks = views.images(step), views.tracks(point[None])
    clear = views.beyond(tracks, point, radius)[..., 0]
    pairs = [
        (i, j)
        for i, others in enumerate(map(np.flatnonzero, clear))
        for j in (*others[others < i][-1:], *others[others > i][:1])
    ]
    if len(pairs) < WITNESSES:
        return None
    # On a grid whose points are `step` apart.
    middle, inner = np.rint((point[None] + 0.5) / step - 0.5), radius / step
    shifts = np.array([tracks[pair][0] - point for pair in pairs]) / step
    reach = round(inner) + REACH
    y, x = np.indices((2 * reach + 1,) * 2) - reach
    rim = np.hypot(x, y) > inner + RADIUS
    here = np.concatenate([patches(images[i], middle, reach) for i, _ in pairs])
    there = np.concatenate(
        [patches(images[j], middle + shifts[k], reach) for k, (_, j) in enumerate(pairs)]
    )
    there[np.hypot(x + shifts[:, :1, None], y + shifts[:, 1:, None]) < inner] = np.nan

    def levelled(differences: Floats) -> Floats:
        # The exposures are yet to be matched.
        return differences - finite_median(differences[:, rim].swapaxes(0, 1))[:, None, None]

    added = levelled(here - there)
    shadow = finite_median(added[:, reach, reach]).sum() < 0
    lit, unlit = (np.log(np.maximum(a.mean(axis=-1), views.noise(1))) for a in (there, here))
    pattern = _agreed(levelled(lit - unlit) if shadow else added @ mix, rim)
    if not pattern.any():
        return None
    whole = bool(pattern[rim].max() < pattern.max() / SIGNIFICANT)
    pattern[rim] = 0
    warp = Warp.shift(*(reach - middle[0])) @ Warp.scaling(1 / (step * views.scale))
    if shadow:
        return Spot(1 - np.exp(-pattern), warp), whole
    pattern /= pattern.max()
    colour = np.tensordot(pattern, finite_median(added), 2) / (pattern**2).sum()
    return Spot(pattern, warp, (colour.clip(0), mix)), whole


def _agreed(estimates: Floats, rim: Mask) -> Floats:
    """The peak in the middle, as far out as it exceeds the estimates' scatter and their error."""
    typical, middle = finite_median(estimates), (len(rim) // 2,) * 2
    smooth, error = blur(typical, 1), deviation(typical[rim])
    raised = smooth > np.maximum(error, blur(deviation(estimates - typical), 1))
    areas = cv2.connectedComponents(raised.view(np.uint8), connectivity=4)[1]
    # The errors of a sharp pattern would be printed on every frame.
    kept = np.where(np.abs(typical - smooth) > 2 * error, typical, smooth)
    return np.asarray(kept.clip(0) * (raised & (areas == areas[middle])), np.float32)


def _strength(values: Floats, pattern: Floats) -> float:
    """The multiple of the pattern whose removal leaves the least total variation."""
    steps, own = (np.r_[np.diff(a, axis=0).ravel(), np.diff(a).ravel()] for a in (values, pattern))
    steps, own = steps[own != 0], own[own != 0]
    if not len(own):
        return 0
    return max(float(np.quantile(steps / own, 0.5, weights=np.abs(own), method="inverted_cdf")), 0)
