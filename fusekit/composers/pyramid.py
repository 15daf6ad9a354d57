"""A Laplacian pyramid steered by the labels."""

import math

from pydantic import Field

from fusekit.arrays import Image
from fusekit.composers import Composer, Footprint, Labelling
from fusekit.frames.region import Region
from fusekit.frames.stack import Stack
from fusekit.runtime import threads

# However deep the stack, the other frames together weigh no more than this many would.
LEAKING = 12


class Pyramid(Composer):
    """Blend the sharpest detail of the frames that the labels favour, and average away noise."""

    name = "pyramid"

    levels: int = Field(2, ge=0, le=8)
    """How many levels are coarser than a cell. More hide seams better, and risk halos."""
    spread: float = Field(0.4, ge=0.1, le=1000)
    """How far from a label, in frames, its favour reaches (the σ of a Gaussian)."""
    leak: float = Field(0.05, ge=1e-6, le=1e6)
    """The weight of the other frames, which lets a much sharper hair cross a label's area."""
    denoise: float = Field(0.8, ge=0, le=100)
    """Detail within this many noise variances of the mean of all frames is replaced by it."""

    def footprint(self, stack: Stack, labels: Labelling) -> Footprint:
        from fusekit.composers.kernels.blend import Blend

        # Each level's filters reach a few of its pixels; a crop starts on one of the coarsest.
        period = 2 ** max(self._depth(labels), 3)
        return Footprint(6 * period, period, Blend.bytes_per_pixel(stack))

    def compose(self, stack: Stack, labels: Labelling) -> Image:
        return self.compose_region(stack, labels, Region.whole(stack.shape))

    def compose_region(self, stack: Stack, labels: Labelling, region: Region) -> Image:
        from fusekit.composers.kernels.blend import Blend
        from fusekit.composers.kernels.steering import Steering

        # The labels are cropped apart from the frames, so the crop need not start on a cell.
        seen = self.footprint(stack, labels).around(region, stack.shape)
        depth, leak = self._depth(labels), self.leak * min(LEAKING / len(stack), 1)
        steering = Steering(labels, seen, depth, self.spread, leak)
        stack = stack.cropped(seen)
        blend = Blend(stack, depth)
        steered = threads.stream(
            lambda k: (steering.weights(k), steering.contention(k)), range(len(stack)), ahead=1
        )
        # `zip` would hold each frame while the next is read.
        for frame in stack.loaded_frames("Composing"):
            blend.add(frame, *next(steered))
            del frame
        return blend.finish(self.denoise, region.relative_to(seen))

    def _depth(self, labels: Labelling) -> int:
        return max(1, self.levels + round(math.log2(labels.cell)))
