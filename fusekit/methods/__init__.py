"""End-to-end methods, which map frames to an image without an energy."""

from abc import abstractmethod
from typing import ClassVar

from fusekit.arrays import Image
from fusekit.registry.component import Component


class Method(Component):
    """Takes the place of everything in a recipe that follows preparation."""

    kind = "method"

    # The most frames that it takes, if there is a limit. Most networks take two.
    max_frames: ClassVar[int | None] = None
    # True if each pixel depends only on the frames' values there. `fuse` then gets an iterator in
    # place of a list, and parts of the picture in turn. It must not change the frames.
    pointwise: ClassVar[bool] = False

    @abstractmethod
    def fuse(self, frames: list[Image]) -> Image | tuple[Image, Image]:
        """Return the fused image, or the image and a decision map.

        Each frame is (rows, columns, channels) in stored values, and so is the image, which is
        cast to the frames' type. The map gives each pixel's position in `frames`, and is rounded.
        """
