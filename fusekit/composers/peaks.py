"""Optical sections: a surface, and all that shines off it."""

import numpy as np
from pydantic import Field

from fusekit.arrays import Image, Ints
from fusekit.composers import Composer, Footprint, Labelling
from fusekit.frames.stack import Stack
from fusekit.runtime import threads

# Besides the frames themselves, for each channel.
WORKING_BYTES = 26


class Peaks(Composer):
    """Copy each pixel from its label's section, or from another in which something shines."""

    name = "peaks"
    copies = True
    relabels = True

    significance: float = Field(8.0, ge=0, le=1000)
    """How far above the noise a spot must stand, in standard deviations."""
    haze: float = Field(1.0, ge=0, le=100)
    """How much light round a bright thing is taken for its blur. 0 keeps it, as `max` does."""

    def footprint(self, stack: Stack, labels: Labelling) -> Footprint:
        from fusekit.composers.kernels.lifting import MARGIN, PERIOD

        held = len(stack) * (stack.format.dtype.itemsize + 0.5)
        return Footprint(MARGIN, PERIOD, stack.format.channels * (held + WORKING_BYTES))

    def compose(self, stack: Stack, labels: Labelling) -> Image:
        return self.compose_labelled(stack, labels)[0]

    def compose_labelled(self, stack: Stack, labels: Labelling) -> tuple[Image, Ints]:
        from fusekit.composers.kernels.lifting import gathered, lifted

        volume = np.empty((stack.format.channels, len(stack), *stack.shape), stack.format.dtype)
        for position, image in enumerate(stack.images("Composing")):
            volume[:, position] = np.moveaxis(image, 2, 0)
        surface, found = labels.pixels, stack.diagnosis
        guides = stack.guides

        def followed(guide: int) -> Ints:
            if guide not in found.glowing:
                return surface
            deciding = guides[guide].deciding
            planes = volume[deciding[0]]
            if deciding[1:]:
                planes = volume[deciding].mean(axis=0, dtype=np.float32)
            return lifted(planes, surface, found.glowing[guide], self.significance, self.haze)

        maps = threads.parallel_map(followed, range(len(guides)))
        own_maps = {
            c: own for guide, own in zip(guides, maps, strict=True) for c in guide.following
        }
        fused = np.empty((*stack.shape, len(volume)), volume.dtype)
        for channel, planes in enumerate(volume):
            fused[..., channel] = gathered(planes, own_maps.get(channel, surface))
        # Where channels leave the surface for different sections, the first gives the label.
        shared = maps[0]
        for own in maps[1:]:
            shared = np.where(shared == surface, own, shared)
        return fused, shared
