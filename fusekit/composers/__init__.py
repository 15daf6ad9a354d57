"""Composers, one a module."""

import math
from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np

from fusekit.arrays import Floats, Image, Ints
from fusekit.frames.region import Region
from fusekit.frames.stack import Stack
from fusekit.imaging.resampling import enlarge
from fusekit.registry.component import Component
from fusekit.registry.contracts import checked_array


@dataclass(frozen=True, eq=False)
class Labelling:
    """The solved labels, which are positions in the stack."""

    # Of the image.
    shape: tuple[int, int]
    # The side of a cell, the label of each cell, and its (rows, columns, frames) unary costs.
    cell: int
    cells: Ints
    unary: Floats
    # The label of each pixel, if seams were refined or retouched.
    refined: Ints | None = None
    # From 0 to 1 for each cell: how surely the subject moved, so that blending would double it.
    motion: Floats | None = None

    @cached_property
    def pixels(self) -> Ints:
        """One label for each pixel: its cell's, unless it was refined or retouched."""
        if self.refined is not None:
            return self.refined
        compact = self.cells.astype(np.min_scalar_type(self.unary.shape[2] - 1))
        return enlarge(compact, self.cell, self.shape)

    def cropped(self, region: Region) -> "Labelling":
        """The labels of a region of pixels whose top left corner is that of a cell."""
        cells = region.reduced(self.cell).slices
        refined = None if self.refined is None else self.refined[region.slices]
        motion = None if self.motion is None else self.motion[cells]
        parts = self.cells[cells], self.unary[cells], refined, motion
        return Labelling(region.shape, self.cell, *parts)


class Footprint(NamedTuple):
    """What a composer needs in order to give, on a crop, what it gives on the whole."""

    # How many pixels away it looks.
    margin: int = 0
    # A crop must start on a multiple of this, which keeps a pyramid's levels in step.
    period: int = 1
    # The most memory that it uses. An image that would exceed the budget is composed in tiles.
    bytes_per_pixel: float = 0.0

    def around(self, region: Region, shape: tuple[int, int]) -> Region:
        """The part of an image of this shape on which `region` depends."""
        return region.grown(self.margin).snapped(self.period).within(shape)


class Composer(Component):
    """Makes the image from the frames and the labels."""

    kind = "composer"
    # False for a composer that makes its own choice of frames, whatever the labels.
    uses_labels: ClassVar[bool] = True
    # True if every pixel is one frame's own. Retouching then blends nothing either.
    copies: ClassVar[bool] = False
    # True if it combines the frames round each label alike, sharp or not.
    projects: ClassVar[bool] = False
    # True if it departs from the labels, and `compose_labelled` tells how.
    relabels: ClassVar[bool] = False

    @abstractmethod
    def compose(self, stack: Stack, labels: Labelling) -> Image:
        """Return (rows, columns, channels) in stored values; they are cast to the stack's type.

        Read the frames one at a time, through `stack.images()`.
        """

    def compose_labelled(self, stack: Stack, labels: Labelling) -> tuple[Image, Ints]:
        """What `compose` gives, and the label that each pixel followed."""
        return self.compose(stack, labels), labels.pixels

    def footprint(self, stack: Stack, labels: Labelling) -> Footprint | None:
        """None, the default, means that it needs the whole picture."""
        return None

    def compose_region(self, stack: Stack, labels: Labelling, region: Region) -> Image:
        """A region of what `compose` gives. By default it composes the footprint, and crops."""
        seen = Region.whole(stack.shape)
        if (footprint := self.footprint(stack, labels)) is not None:
            period = math.lcm(footprint.period, labels.cell)
            seen = footprint._replace(period=period).around(region, stack.shape)
        image = self.compose(stack.cropped(seen), labels.cropped(seen))
        checked = checked_array(self, image, (*seen.shape, stack.format.channels))
        return checked[region.relative_to(seen).slices]
