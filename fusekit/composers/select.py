"""Hard selection (equation 1 of mf-CRF)."""

from functools import partial

import numpy as np

from fusekit.arrays import Image
from fusekit.composers import Composer, Footprint, Labelling
from fusekit.frames.frame import Frame
from fusekit.frames.region import Region
from fusekit.frames.stack import Stack
from fusekit.runtime import threads

STRIP_ROWS = 256


class Select(Composer):
    """Copy each pixel, unchanged, from the frame that its label names."""

    name = "select"
    copies = True

    def footprint(self, stack: Stack, labels: Labelling) -> Footprint:
        return Footprint()

    def compose(self, stack: Stack, labels: Labelling) -> Image:
        fused = np.empty((*stack.shape, stack.format.channels), stack.format.dtype)
        # One item a pixel copies several times faster than a mask broadcast over the channels.
        pixel = np.dtype((np.void, fused[0, 0].nbytes))
        strips, chosen = Region.whole(stack.shape).strips(STRIP_ROWS), labels.pixels

        def copy(position: int, frame: Frame, strip: Region) -> None:
            own = chosen[strip.slices] == position
            if len(columns := np.flatnonzero(own.any(axis=0))):
                part = strip._replace(left=int(columns[0]), right=int(columns[-1]) + 1)
                source = np.ascontiguousarray(frame.read(part)).view(pixel)
                np.copyto(
                    fused[part.slices].view(pixel), source, where=own[:, part.slices[1], None]
                )

        for position, frame in enumerate(stack.loaded_frames("Composing")):
            threads.parallel_map(partial(copy, position, frame), strips)
        return fused
