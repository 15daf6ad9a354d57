"""The range over the frames of each hue: a colour times the number of colours, less their total."""

import numpy as np

from fusekit.arrays import Image
from fusekit.frames.region import Region
from fusekit.imaging.kernels import Rows
from fusekit.runtime import threads
from fusekit.runtime.jit import bare_vector_kernel
from fusekit.runtime.jit.lanes import (
    LANES,
    filled,
    greater,
    lesser,
    load_every,
    load_part,
    store_part,
)

# The range of so many rows stays in the processor's cache while the frames pass.
STRIP_ROWS = 192


def extreme_hues(images: list[Image]) -> Image:
    """Planes of the least of each hue and of the total; then those of the greatest."""
    *shape, colours = images[0].shape
    # Sums of 8-bit values fit in 16 bits, which are much the quicker to filter.
    bounds = np.empty((2, colours + 1, *shape), np.int16 if images[0].itemsize == 1 else np.float32)

    def fill(strip: Region) -> None:
        for number, image in enumerate(images):
            _widen(Rows.of(image[strip.slices]), (0,) * colours, strip, number == 0, bounds)

    threads.parallel_map(fill, Region.whole(images[0].shape).strips(STRIP_ROWS))
    return bounds.reshape(-1, *shape)


@bare_vector_kernel
def _widen(
    source: Rows, colours: tuple[int, ...], strip: Region, first: bool, bounds: Image
) -> None:
    for y in range(strip.top, strip.bottom):
        for x in range(0, strip.right, LANES):
            at, total = (y - strip.top) * source.stride + x * len(colours), filled(0)
            for colour in range(len(colours)):
                total += load_every(source.items, at + colour, colours)
            for plane in range(len(colours) + 1):
                value = total
                if plane < len(colours):
                    value = len(colours) * load_every(source.items, at + plane, colours) - total
                least, most = bounds[0, plane, y], bounds[1, plane, y]
                store_part(least, x, value if first else lesser(load_part(least, x), value))
                store_part(most, x, value if first else greater(load_part(most, x), value))
