"""Scale bars and lettering that were burnt into the frames, and must be shown once."""

from typing import NamedTuple, Self

import cv2
import numpy as np

from fusekit.arrays import Image, Mask
from fusekit.frames.frame import Coverage, Frame
from fusekit.frames.region import Region
from fusekit.frames.warp import Warp
from fusekit.imaging.resampling import enlarge
from fusekit.imaging.values import cast
from fusekit.prepare.sensor.views import RADIUS, REACH, grown, patches


class Overlay(NamedTuple):
    """What was burnt in, as the reference frame has it."""

    # A part of that frame's photograph, where the overlay is in it, and the warp from the stack.
    pixels: Image
    ink: Mask
    warp: Warp

    @classmethod
    def cut(cls, reference: Frame, mask: Mask, scale: int) -> list[Self]:
        """One for each area of `mask`, which lies over the photograph reduced by `scale`."""
        photograph, overlays = reference.unwarped().loaded(), []
        areas = grown(mask, REACH * RADIUS).view(np.uint8)
        for x, y, width, height, _ in cv2.connectedComponentsWithStats(areas)[2][1:].tolist():
            cells = Region(y, y + height, x, x + width)
            box = cells.enlarged(scale)
            ink = enlarge(mask[cells.slices], scale, box.shape)
            warp = Warp.shift(-box.left, -box.top) @ reference.warp
            overlays.append(cls(photograph.read(box).copy(), ink, warp))
        return overlays

    def paste(self, image: Image, scale: int, warp: Warp) -> None:
        """Into a reduced photograph, at the place that its frame's `warp` aligns with the ink."""
        warp = Warp.scaling(1 / scale) @ warp
        x, y = warp(*self.warp.invert(*np.indices(self.ink.shape)[::-1, ::REACH, ::REACH]))
        box = Region(*(int(k) for a in (y, x) for k in (a.min(), a.max()))).grown(REACH)
        box = box.within(image.shape)
        if min(box.shape) <= 0:
            return
        # The way back from the photograph is no warp, so it is tabulated as a flow.
        y, x = (np.indices(Region.whole(box.shape).reduced(REACH).shape) + 0.5) * REACH - 0.5
        u, v = self.warp(*warp.invert(x + box.left, y + box.top))
        rows, columns = np.ogrid[: box.shape[0], : box.shape[1]]
        u, v = Warp(flow=np.dstack([u - x, v - y]), cell=REACH)(columns + 0.0, rows + 0.0)
        inked = Coverage(Warp(), self.ink).holds(u, v)
        seen = patches(self.pixels, np.c_[u[inked], v[inked]], 0)[:, 0, 0]
        image[box.slices][inked] = cast(seen, image.dtype)
