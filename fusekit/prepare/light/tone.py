"""Applying gains to a frame, and restoring the highlights that it clipped."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from fusekit.arrays import Floats, Image
from fusekit.frames.frame import Frame
from fusekit.frames.region import Region
from fusekit.frames.warp import Warp
from fusekit.imaging.channels import OPENCV_CHANNELS, any_channels
from fusekit.imaging.values import cast, full_scale
from fusekit.prepare.light.change import Curve
from fusekit.prepare.light.grids import interpolated, stretching
from fusekit.prepare.light.thumbnail import CLIPPED


@dataclass(frozen=True, eq=False)
class Tone:
    """A change of a photograph's light. Both maps are stretched over the photograph.

    A clipped value says only that the light was at least so bright. Darkened, it would be gray or
    tinted, so it is raised to what other frames show there, channel by channel.
    """

    # (rows, columns, colours), or (1, 1, colours) for one gain everywhere. Alpha is kept.
    gains: Floats
    # What follows the gains, in units of `white`.
    curve: Curve | None
    white: float
    # The value at which the photograph clips.
    ceiling: float
    # (rows, columns, colours): what the other frames show, if this one needs it.
    highlights: Image | None = None

    def applied_to(self, frame: Frame) -> Frame:
        if self.highlights is None and self._is_uniform:
            return frame.toned(self.correct)
        return frame.corrected(self.correct)

    def correct(self, image: Image, _scale: int = 1) -> Image:
        colours = self.gains.shape[2]
        fits_table = image.dtype == np.uint8 and image.shape[2] == colours <= OPENCV_CHANNELS
        tabled = self._is_uniform and fits_table
        toned = cv2.LUT(image, self._table).reshape(image.shape) if tabled else image.copy()
        if tabled and self.highlights is None:
            return toned
        for strip in Region.whole(image.shape).strips(math.isqrt(len(image))):
            part = self._clipped_part(image, strip) if tabled else strip
            if min(part.shape):
                gains = self.gains if self._is_uniform else _stretched(self.gains, image, part)
                others = self.highlights
                others = None if others is None else _stretched(others, image, part)
                where = *part.slices, slice(colours)
                toned[where] = self._toned(image[where], gains, others)
        return toned

    def _toned(self, values: Image, gains: Floats, others: Floats | None = None) -> Image:
        light = self._straightened(values * gains)
        if others is not None:
            lost = others - self._straightened(gains * np.float32(self.ceiling))
            share = (values - np.float32(self.knee)) / (CLIPPED * self.ceiling - self.knee)
            light += share.clip(0, 1) * lost.clip(0)
        return cast(np.minimum(light, np.maximum(values, np.float32(self.ceiling))), values.dtype)

    @property
    def knee(self) -> float:
        """From here to where values count as clipped, they are raised more and more."""
        return CLIPPED**2 * self.ceiling

    @property
    def _is_uniform(self) -> bool:
        return self.gains.shape[:2] == (1, 1)

    @cached_property
    def _table(self) -> Image:
        levels = np.arange(np.iinfo(np.uint8).max + 1, dtype=np.uint8)
        return self._toned(levels[:, None, None], self.gains)

    def _straightened(self, light: Floats) -> Floats:
        if self.curve is None:
            return light
        steps = (light * np.float32(full_scale(np.uint16) / self.white)).clip(
            0, full_scale(np.uint16)
        )
        return np.asarray(light * self._bends.take(steps.astype(np.uint16)))

    @cached_property
    def _bends(self) -> Floats:
        """The curve as a gain at each of 16 bits' steps, since a table is quicker."""
        assert self.curve is not None
        return np.exp(-self.curve.at(np.linspace(0, 1, np.iinfo(np.uint16).max + 1)))

    def _clipped_part(self, image: Image, strip: Region) -> Region:
        values = image[strip.slices]
        brightest = values.reshape(len(values), -1).max(axis=0)
        columns = np.flatnonzero(brightest > self.knee) // image.shape[2]
        left, right = (columns[0], columns[-1] + 1) if len(columns) else (0, 0)
        return strip._replace(left=int(left), right=int(right))


def highlights(frame: Frame, donors: Sequence[tuple[Frame, Tone]], scale: int) -> Image:
    """The brightest that the donors, each with its own tone, show in `frame`'s photograph."""
    seen = []
    for donor, tone in donors:
        image = donor.unwarped().read(scale=scale)
        values = tone.correct(image)
        # What a donor clips is white, unless it is darkened there too.
        values = np.where(values >= tone.knee, np.maximum(values, image), values)
        warp = Warp.scaling(1 / scale) @ donor.warp
        seen.append(_unwarped(values[..., : tone.gains.shape[2]], warp, frame))
    brightest = np.max(seen, axis=0)
    # Reduction has dimmed the rim of each highlight.
    return cast(_dilated(brightest) if scale > 1 else brightest, image.dtype)


def in_photograph(field: Floats, frame: Frame) -> Floats:
    """A coarse map that is stretched over the frame, as one stretched over its photograph."""
    return _unwarped(field, stretching(frame.shape, field.shape), frame)


def _unwarped(values: Image, warp: Warp, frame: Frame) -> Floats:
    """`values`, into which `warp` leads from the frame, stretched over its photograph instead."""
    to_photograph = stretching(values.shape, frame.photograph.shape)

    def move(x: Floats, y: Floats) -> tuple[Floats, Floats]:
        return warp(*frame.warp.invert(*to_photograph(x, y)))

    return interpolated(values.astype(np.float32), move, values.shape)


@any_channels
def _dilated(values: Floats) -> Floats:
    return np.atleast_3d(cv2.dilate(values, np.ones((3, 3), np.uint8)))


@any_channels
def _stretched(values: Image, image: Image, part: Region) -> Floats:
    """`part` of a map that is stretched over `image`."""
    scaling = stretching(image.shape, values.shape)
    (left, top), (_, bottom) = scaling(part.left, part.top), scaling(part.right, part.bottom)  # type: ignore[arg-type]
    first = max(int(top), 0)
    rows = values[first : int(bottom) + 2].astype(np.float32)
    matrix = scaling.homography[:2].copy()
    matrix[:, 2] = left, top - first
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    seen = cv2.warpAffine(rows, matrix, part.shape[::-1], None, flags, cv2.BORDER_REPLICATE)
    return np.atleast_3d(seen)
