"""A frame's geometry: where each pixel of the result lies in the photograph."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from fusekit.arrays import Floats, Image
from fusekit.frames.region import Region

# A warp is evaluated on a mesh, and interpolated in between. The widest of these spacings is used
# that errs by at most so many pixels, since a narrow one takes several times as long.
SPACINGS = (256, 128, 64, 32, 16, 8)
PERSPECTIVE_ERROR, FLOW_ERROR = 0.01, 0.1
# Enough for `invert` to converge on any warp that is near to affine.
INVERSION_STEPS = 12


@dataclass(frozen=True, eq=False)
class Warp:
    """Takes a point (x, y) to `homography` · ((x, y) + flow(x, y), 1). Pixel centres are integers.

    >>> Warp.shift(3, -1)(10.0, 10.0)
    (np.float64(13.0), np.float64(9.0))
    """

    homography: Floats = field(default_factory=lambda: np.eye(3))
    # (rows, columns, 2): the displacement in x and y, in pixels, at the centre of each cell.
    flow: Floats | None = None
    # The side of those cells, in pixels.
    cell: float = 1.0
    # A warp that the point passes through before this one. `@` sets it where two cannot be merged.
    inner: "Warp | None" = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "homography", np.array(self.homography, np.float64))
        if self.homography.shape != (3, 3) or not np.isfinite(self.homography).all():
            raise ValueError("a homography is a 3×3 matrix of finite numbers")
        if self.flow is not None and not (
            self.flow.ndim == 3 and self.flow.shape[2] == 2 and np.isfinite(self.flow).all()
        ):
            raise ValueError("a flow is an array of finite numbers, of shape (rows, columns, 2)")

    @classmethod
    def shift(cls, x: float, y: float) -> Self:
        return cls(np.array([[1, 0, x], [0, 1, y], [0, 0, 1]]))

    @classmethod
    def scaling(cls, x: float, y: float | None = None) -> Self:
        """From an image to the same image at `x` times its width and `y` times its height."""
        y = x if y is None else y
        return cls(np.array([[x, 0, (x - 1) / 2], [0, y, (y - 1) / 2], [0, 0, 1]]))

    def __matmul__(self, inner: "Warp") -> "Warp":
        """The warp that applies `inner` and then this one, as with matrices."""
        if self.flow is None:
            return replace(inner, homography=self.homography @ inner.homography)
        return replace(self, inner=inner if self.inner is None else self.inner @ inner)

    def reduced(self, scale: float) -> "Warp":
        """The same warp between images that are `scale` times smaller."""
        return Warp.scaling(1 / scale) @ self @ Warp.scaling(scale)

    def __call__(self, x: Floats, y: Floats) -> tuple[Floats, Floats]:
        x, y = self._unbroadcast(x, y)
        return (x, y) if np.shape(x) == np.shape(y) else (x + 0 * y, y + 0 * x)

    def _unbroadcast(self, x: Floats, y: Floats) -> tuple[Floats, Floats]:
        """A row of x and a column of y stay so through shifts and scalings, which is quicker."""
        if self.inner is not None:
            x, y = self.inner._unbroadcast(x, y)
        if self.flow is not None:
            moved = _interpolate(
                self._planes, (x + 0.5) / self.cell - 0.5, (y + 0.5) / self.cell - 0.5
            )
            x, y = x + moved[0], y + moved[1]
        (a, b, c), (d, e, f), (g, h, i) = self.homography
        if b == d == g == h == 0:
            return (a * x + c) / i, (e * y + f) / i
        scale = g * x + (h * y + i) if g or h else i
        return (a * x + (b * y + c)) / scale, (d * x + (e * y + f)) / scale

    def invert(self, x: Floats, y: Floats) -> tuple[Floats, Floats]:
        """The points that the warp takes to these."""
        u, v = Warp(np.linalg.inv(self.homography))(x, y)
        if self.flow is not None:
            flow, targets = Warp(flow=self.flow, cell=self.cell), (u, v)
            for _ in range(INVERSION_STEPS):
                reached = flow(u, v)
                u, v = u + targets[0] - reached[0], v + targets[1] - reached[1]
        return (u, v) if self.inner is None else self.inner.invert(u, v)

    @cached_property
    def _planes(self) -> Floats:
        assert self.flow is not None
        return np.moveaxis(self.flow, 2, 0).copy()

    @cached_property
    def offset(self) -> tuple[int, int] | None:
        """Its shift in x and y if that is all it does and both are whole, and otherwise None."""
        x, y = (round(value) for value in self.homography[:2, 2])
        whole = np.abs(self.homography - [[1, 0, x], [0, 1, y], [0, 0, 1]]).max() < 1e-9
        return (x, y) if whole and self.flow is None else None

    def sample(self, image: Image, region: Region) -> Image:
        """`image` at the warped place of each pixel of `region`, with its edges repeated."""
        if self.offset is not None:
            there = region.shifted(self.offset[1], self.offset[0])
            if there.within(image.shape) == there:
                return image[there.slices]
        from fusekit.imaging.warping import resample

        # The mesh is anchored at the origin, so a pixel's value does not depend on the region.
        spacing = self._spacing
        knots = region.reduced(spacing)
        rows, columns = np.ogrid[knots.top : knots.bottom + 1, knots.left : knots.right + 1]
        x, y = spacing * columns, spacing * rows
        inside = region.relative_to(knots.enlarged(spacing))
        return resample(image, np.stack(self(x, y), axis=-1), spacing, *inside.slices)

    @cached_property
    def _spacing(self) -> int:
        # A chord of length s is s²/8 times the curvature away from its arc.
        curvature = self._curvature()
        return next((s for s in SPACINGS if s * s / 8 * curvature <= 1), SPACINGS[-1])

    def _curvature(self) -> float:
        """About the largest second derivative, in units of the error that is allowed."""
        homography = self.homography / self.homography[2, 2]
        own = 2 * math.hypot(*homography[2, :2]) / PERSPECTIVE_ERROR
        if self.flow is not None:
            bends = (np.abs(np.diff(self.flow, 2, axis)).max(initial=0) for axis in (0, 1))
            own += float(sum(bends)) / self.cell**2 / FLOW_ERROR
        own *= self._magnification()
        if self.inner is None:
            return own
        return own * self.inner._magnification() ** 2 + self.inner._curvature()

    def _magnification(self) -> float:
        return float(np.abs(self.homography[:2, :2] / self.homography[2, 2]).max())


def _interpolate(planes: Floats, x: Floats, y: Floats) -> Floats:
    """Bilinear interpolation of (2, rows, columns), with its edges repeated."""
    last_row, last_column = planes.shape[1] - 1, planes.shape[2] - 1
    x, y = np.clip(x, 0, last_column), np.clip(y, 0, last_row)
    left, top = x.astype(np.intp), y.astype(np.intp)
    right, bottom = np.minimum(left + 1, last_column), np.minimum(top + 1, last_row)
    across, down = x - left, y - top
    if x.ndim == y.ndim == 2 and len(x) == y.shape[1] == 1:
        # A grid of points, for which each axis is interpolated once.
        rows = (1 - down) * planes.take(top[:, 0], 1) + down * planes.take(bottom[:, 0], 1)
        return np.asarray((1 - across) * rows.take(left[0], 2) + across * rows.take(right[0], 2))
    flat, width = planes.reshape(2, -1), last_column + 1
    upper, lower = (
        (1 - across) * flat.take(row * width + left, 1) + across * flat.take(row * width + right, 1)
        for row in (top, bottom)
    )
    return np.asarray((1 - down) * upper + down * lower)
