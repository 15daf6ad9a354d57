"""Fusion metrics, one a module."""

from abc import abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import ClassVar, Literal, TypeAlias

import numpy as np

from fusekit.arrays import Floats, Image
from fusekit.frames.format import PixelFormat
from fusekit.registry.component import Component

Direction: TypeAlias = Literal["higher", "lower", "nearer zero"]

# What a bench ranks by unless the user names metrics: the four of the mf-CRF paper's tables, the
# two that a truth adds, and the one for stacks. The list is fixed so that installing a plugin
# cannot change a ranking.
STANDARD_METRICS = ("mi", "qg", "qy", "qcb", "psnr", "ssim", "refocus")


class Comparison:
    """Sources, their fusion and perhaps the truth: (rows, columns, channels), all of one format.

    `depth` is the method's depth or decision map. It and `true_depth` are (rows, columns), each in
    its own units, and not finite where they are unknown.
    """

    def __init__(
        self,
        sources: Sequence[Image],
        fused: Image,
        truth: Image | None = None,
        depth: Image | None = None,
        true_depth: Image | None = None,
    ) -> None:
        self.sources, self.fused, self.truth = sources, fused, truth
        self.depth, self.true_depth = depth, true_depth
        self.format = PixelFormat.of(fused.shape[:2], fused.shape[2], fused.dtype)

    @cached_property
    def value_range(self) -> tuple[float, float]:
        """0..255 for 8-bit images, and otherwise the one range that all the images use."""
        return self._range([*self.sources, self.fused])

    @cached_property
    def source_range(self) -> tuple[float, float]:
        """The same of the sources alone. As a peak, it gives a result's outliers no advantage."""
        return self._range(self.sources)

    def _range(self, images: Sequence[Image]) -> tuple[float, float]:
        if self.fused.dtype == np.uint8:
            return 0.0, 255.0
        colours = list(map(self.colours, images))
        low = min(float(image.min()) for image in colours)
        high = max(float(image.max()) for image in colours)
        return low, high if high > low else low + 255

    def colours(self, image: Image) -> Image:
        """The image without its alpha."""
        return image[..., : self.format.channels - self.format.alpha]

    def gray(self, image: Image) -> Floats:
        """Luma rounded to the levels 0..255, in float64, as the literature scores it."""
        low, high = self.value_range
        luma = np.einsum("yxc,c->yx", image, self.format.luma, dtype=np.float64, casting="unsafe")
        levels: Floats = np.floor((luma - low) * (255 / (high - low)) + 0.5)
        return levels


class Metric(Component):
    """Scores a fused image."""

    kind = "metric"

    # Which of two scores is the better.
    better: ClassVar[Direction] = "higher"
    # Whether it measures closeness to the truth. Such a metric decides a bench's ranking.
    full_reference: ClassVar[bool] = False
    # The cases that it can rank: those of two frames, those of more, or any.
    made_for: ClassVar[Literal["pairs", "stacks", "any"]] = "any"
    # Whether it scores the depth or decision map, and not the image.
    judges_depth: ClassVar[bool] = False
    # Whether it is computed only for those who ask for it.
    on_request: ClassVar[bool] = False
    # Its heading in a LaTeX table, if not its name. What follows an underscore is a subscript.
    symbol: ClassVar[str] = ""

    @abstractmethod
    def score(self, comparison: Comparison) -> float | None:
        """The score, or None where the metric is not defined for this comparison."""


def merit(score: float, better: Direction) -> float:
    """The score on a scale where higher is always better."""
    return {"higher": score, "lower": -score, "nearer zero": -abs(score)}[better]


def divide(numerator: Floats, denominator: Floats, otherwise: float) -> Floats:
    """The quotient, with `otherwise` wherever the denominator is zero."""
    quotient: Floats = np.full(denominator.shape, otherwise, np.float64)
    np.divide(numerator, denominator, out=quotient, where=denominator != 0)
    return quotient
