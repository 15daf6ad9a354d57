"""A local projection: the sections within a distance of a surface."""

from typing import Literal

import numpy as np
from pydantic import Field, field_validator

from fusekit.arrays import Image
from fusekit.composers import Composer, Footprint, Labelling
from fusekit.errors import RecipeError
from fusekit.frames.stack import Stack


class Slab(Composer):
    """Project the sections that lie near each pixel's label."""

    name = "slab"
    projects = True

    reach: int = Field(1, ge=0, le=10_000)
    """How many sections on each side count. With 0, values come from the surface itself."""
    by: Literal["max", "mean", "min"] = "max"
    """How their values are combined."""
    offsets: tuple[int, ...] = ()
    """For each channel in turn: how many sections after the surface its slab lies, as in 0,-3."""

    @field_validator("offsets", mode="before")
    @classmethod
    def _listed(cls, given: object) -> object:
        return given.strip("[]").split(",") if isinstance(given, str) else given

    def footprint(self, stack: Stack, labels: Labelling) -> Footprint:
        return Footprint(bytes_per_pixel=16 * stack.format.channels)

    def compose(self, stack: Stack, labels: Labelling) -> Image:
        channels = stack.format.channels
        if len(self.offsets) not in (0, channels):
            raise RecipeError(f"composer.offsets needs one number for each of {channels} channels.")
        offsets = np.clip(self.offsets or [0] * channels, -len(stack), len(stack)).astype(np.int16)
        middles = (labels.pixels.astype(np.int16)[..., None] + offsets).clip(0, len(stack) - 1)
        combine, start = _WAYS[self.by]
        fused = np.full(middles.shape, start)
        for position, image in enumerate(stack.images("Composing")):
            combine(fused, image, out=fused, where=np.abs(middles - position) <= self.reach)
        if self.by == "mean":
            fused /= (
                1
                + np.minimum(middles, self.reach)
                + np.minimum(len(stack) - 1 - middles, self.reach)
            )
        return fused


_WAYS: dict[str, tuple[np.ufunc, float]] = {
    "max": (np.maximum, -np.inf),
    "mean": (np.add, 0.0),
    "min": (np.minimum, np.inf),
}
