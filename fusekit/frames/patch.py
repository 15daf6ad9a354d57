"""The view of a frame that estimators and priors get."""

from typing import Literal, TypeAlias

import numpy as np

from fusekit.arrays import Floats, Image, Mask
from fusekit.frames.stack import Levels
from fusekit.imaging.values import stretched, weighted_sum

BandName: TypeAlias = Literal["gray", "low", "high", "residual"]


def low_pass(values: Floats) -> Floats:
    """The two-tap filter (½, ½) along both image axes: each pixel's mean with the one before."""
    return _two_tap(values, 1.0)


def _two_tap(values: Floats, sign: float) -> Floats:
    from fusekit.imaging.kernels import Rows, two_tap

    filtered = np.empty(values.shape, np.float32)
    filtered[0], filtered[:, 0] = 0, 0
    two_tap(Rows.of(values), values[0, 0].size, sign, filtered.reshape(len(values), -1))
    return filtered


class Patch:
    """A rectangle of one frame, in float32, scaled so that the stack spans about 0..255.

    It includes the margin that the component asked for, so results near its edges do not matter.
    """

    def __init__(self, stored: Image, luma: tuple[float, ...], levels: Levels, noise: float = 0.0):
        self._stored, self._luma, self._levels = stored, luma, levels
        self._pixels: Floats | None = None
        self._gray: Floats | None = None
        # The standard deviation of the noise on this scale; 0 for frames taken as clean.
        self.noise = noise * levels.gain
        # The pixels at which a `selective` estimator must measure; None means all.
        self.wanted: Mask | None = None

    @property
    def shape(self) -> tuple[int, int]:
        return self._stored.shape[0], self._stored.shape[1]

    @property
    def pixels(self) -> Floats:
        """(rows, columns, channels), without alpha."""
        if self._pixels is None:
            kept = [channel for channel, weight in enumerate(self._luma) if weight]
            guide = self._stored if all(self._luma) else self._stored[..., kept]
            self._pixels = stretched(guide, self._levels.black, self._levels.gain)
        return self._pixels

    @property
    def gray(self) -> Floats:
        """(rows, columns) of luma."""
        if self._gray is None:
            weights = [weight * self._levels.gain for weight in self._luma]
            self._gray = weighted_sum(self._stored, weights, self._levels.black)
        return self._gray

    def band(self, name: BandName) -> Floats:
        """Gray, or one of its frequency bands, which reach one pixel further than it does.

        `low` and `high` are the paper's first-order filters, run along rows and then columns.
        `residual` is gray minus `low`, which unlike `high` keeps upright and level edges.
        """
        if name == "gray":
            return self.gray
        if name == "high":
            return _two_tap(self.gray, -1.0)
        low = low_pass(self.gray)
        return low if name == "low" else self.gray - low
