"""Depth maps: where between the frames each pixel is sharpest, and how sure that is.

labels → layers, filled in where nothing is sharp → a smooth surface → pixels
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import cv2
import numpy as np
from numpy.typing import DTypeLike

from fusekit.arrays import Floats, Image, Ints, Mask
from fusekit.frames.cells import interpolated
from fusekit.frames.patch import Patch
from fusekit.frames.region import Region
from fusekit.frames.stack import Stack
from fusekit.imaging.values import cast
from fusekit.runtime import progress, threads
from fusekit.scene import sharpness
from fusekit.scene.focus import Focus
from fusekit.scene.grid import colour_links
from fusekit.scene.jumps import Outline
from fusekit.scene.kernels import snap
from fusekit.scene.layers import find_layers
from fusekit.scene.surface import fit_specimen, fit_surface, step_size

WHITE = np.iinfo(np.uint16).max
# The least confidence of a measured pixel.
MEASURED = 128
STRIP_ROWS = 64
# In choosing a pixel's side of a jump, a cell's distance counts as this difference in colour.
SNAP_COLOUR = 12.0


@dataclass(frozen=True, eq=False)
class DepthMap:
    """Depths are in frames: 0 is the first in `stack`."""

    stack: Stack
    # The fused picture, (rows, columns, channels).
    image: Image
    # The side of a cell in pixels. The arrays have a value for each cell.
    cell: int
    depths: Floats
    confidences: Floats
    # What no frame shows sharp; and of that, the plain surroundings that lie at the far end.
    never_sharp: Mask
    backdrop: Mask
    colours: Floats
    # Whether the first frame seems to be the nearest to the camera, and not the farthest.
    first_nearest: bool
    outlines: tuple[Outline, ...] = ()
    # If the picture was retouched: each pixel's label before, and now.
    relabelled: tuple[Ints, Ints] | None = None

    def facing(self, first_nearest: bool) -> Self:
        """With this end of the stack nearest to the camera, and the backdrop at the other."""
        farthest = np.float32(len(self.stack) - 1 if first_nearest else 0)
        depths = np.where(self.backdrop, farthest, self.depths)
        return replace(self, depths=depths, first_nearest=first_nearest)

    def retouched(self, before: Ints, after: Ints) -> Self:
        """Pixels that were given to another frame are at that frame's depth."""
        old, new = (labels[:: self.cell, :: self.cell] for labels in (before, after))
        depths = np.where(old != new, new, self.depths).astype(np.float32)
        return replace(
            self,
            depths=depths,
            never_sharp=self.never_sharp & (old == new),
            backdrop=self.backdrop & (old == new),
            relabelled=(before, after),
        )

    def sixteen_bit(self) -> Image:
        """For each pixel: 0 at the first frame, and 65535 at the last."""
        gain = WHITE / (len(self.stack) - 1)
        return self._whole(lambda strip: self.rows(strip) * gain, np.uint16)

    def heights(self, planes: Floats) -> Floats:
        """For each pixel, in the units of `planes`, which has each frame's place along the axis.

        Optical sections have no surface to continue, so what is not measured there is NaN.
        """
        frames = np.arange(len(planes))
        heights = self._whole(lambda strip: np.interp(self.rows(strip), frames, planes), np.float32)
        if self.stack.diagnosis.subject == "sections":
            heights[self.confidence() < MEASURED] = np.nan
        return heights

    def confidence(self) -> Image:
        """For each pixel: from 0 where depth is filled in to 255 where it is surely measured."""
        return self._whole(
            lambda strip: 255 * interpolated(self.confidences, self.cell, strip), np.uint8
        )

    def rows(self, strip: Region) -> Floats:
        """The depth of each pixel in whole rows of the picture."""
        values = np.array(interpolated(self.depths, self.cell, strip), np.float32)
        if self.cell > 1:
            patch = Patch(self.image[strip.slices], self.stack.format.luma, self.stack.levels)
            cells = self.cell, self.depths, self.colours
            snap(values, self._near_jump, patch.pixels, strip.top, *cells, SNAP_COLOUR)
        for outline in self.outlines:
            outline.correct(values, strip)
        if self.relabelled:
            old, new = (labels[strip.slices] for labels in self.relabelled)
            np.copyto(values, new, where=old != new)
        return values

    @cached_property
    def _near_jump(self) -> Mask:
        span = cv2.morphologyEx(self.depths, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
        return np.asarray(span > step_size(len(self.stack)))

    def _whole(self, values: Callable[[Region], Floats], dtype: DTypeLike) -> Image:
        whole = np.empty(self.stack.shape, dtype)

        def fill(strip: Region) -> None:
            whole[strip.slices] = cast(values(strip), dtype)

        threads.parallel_map(fill, Region.whole(whole.shape).strips(STRIP_ROWS))
        return whole


def measure_depth(
    stack: Stack, image: Image, focus: Focus, outlines: tuple[Outline, ...] = ()
) -> DepthMap:
    """`image` is the fused picture of the prepared `stack`."""
    image, cell = np.atleast_3d(image), focus.activity.cell
    first_nearest = stack.diagnosis.nearest == "first"
    farthest = len(stack) - 1 if first_nearest else 0
    with progress.step("Fitting the surface"):
        colours = sharpness.cell_colours(stack, image, cell)
        if stack.diagnosis.subject == "sections":
            depths, confidences = fit_specimen(focus)
            unsharp, backdrop = confidences < 0.5, np.zeros(depths.shape, bool)
        else:
            links = colour_links(colours)
            weights = focus.certainty * sharpness.ownership(colours, stack.grain(cell))
            unsharp = sharpness.never_sharp(focus, colours, links)
            around = sharpness.surroundings(unsharp, focus, weights)
            weights *= ~unsharp | (focus.certainty == 1)
            layers = find_layers(focus, weights, links, unsharp, around, farthest)
            depths, confidences = fit_surface(focus, weights, layers)
            backdrop = around & (layers == farthest)
            confidences[backdrop] = 0
    cells = depths, confidences, unsharp, backdrop, colours
    return DepthMap(stack, image, cell, *cells, first_nearest, outlines).facing(first_nearest)


def depth_preview(depth: Image) -> Image:
    """8-bit RGB for 16-bit depth: from dark blue for the first frame to dark red for the last."""
    return cv2.applyColorMap((depth >> 8).astype(np.uint8), cv2.COLORMAP_TURBO)[..., ::-1]
