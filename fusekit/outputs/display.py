"""From stored values to the 8 bits of a screen."""

import numpy as np

from fusekit.arrays import Image
from fusekit.frames.stack import Levels, Stack
from fusekit.imaging.values import cast, full_scale
from fusekit.io import profiles

# A microscope's channels are added in these colours, which start as ImageJ's composites do.
CHANNEL_COLOURS = np.array(
    [(1, 0, 0), (0, 1, 0), (0, 0, 1), (1, 1, 1), (0, 1, 1), (1, 0, 1), (1, 1, 0)], np.float32
)
# Beyond 8 bits, a picture whose white is outside these shares of the type's is stretched.
DIMMEST, BRIGHTEST = 1 / 16, 4


class Display:
    """A photograph keeps its values and its profile. Measurements are stretched to their range."""

    def __init__(self, stack: Stack) -> None:
        self.format, metadata = stack.format, stack.reference.metadata
        white, colours = full_scale(stack.format.dtype), stack.format.colours
        in_range = (
            stack.format.dtype == np.uint8 or DIMMEST < stack.levels.white / white < BRIGHTEST
        )
        self._composite = colours > 1 and (colours != 3 or bool(metadata.channel_names))
        stretched = stack.diagnosis.subject == "sections" or not in_range
        self._levels = stack.levels if stretched else Levels(0, white)
        fits = profiles.describes(metadata.icc, colours) and not self._composite
        self.profile = metadata.icc if fits else None

    def colours(self, pixels: Image) -> Image:
        """8-bit gray or RGB, without alpha."""
        values = pixels[..., : self.format.colours]
        if values.dtype != np.uint8 or self._levels != (0, 255):
            values = (values.astype(np.float32) - self._levels.black) * self._levels.gain
        if self._composite:
            values = values.clip(0, 255) @ np.resize(CHANNEL_COLOURS, (values.shape[2], 3))
        return np.ascontiguousarray(cast(values, np.uint8))

    def in_srgb(self, colours: Image) -> Image:
        """The RGB of what `colours` gave, for formats that have no profile."""
        if self.profile:
            colours = profiles.converted(colours, self.profile, profiles.srgb())
        return colours.repeat(3 // colours.shape[2], axis=2)
