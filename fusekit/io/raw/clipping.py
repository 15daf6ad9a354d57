"""Where a sensor clips, which can be well below the white level of its file.

White balance lifts red and blue above a green that has clipped, so a highlight is neutral only if
all colours are cut off at that level. Levels here are shares of the range from black to white.
"""

from typing import Any

import numpy as np

from fusekit.arrays import Floats, Image
from fusekit.io.raw.libraw import colours_of

# A sensor uses more than half of its range, or its values would have one bit fewer.
_LOWEST = 0.5
# So many of the highest values may be hot pixels.
_OUTLIERS = 16
# Clipped values pile up within this share of the range. Photon noise spreads others more widely.
_PILE_WIDTH = 0.002
# A pile has more values than this many bands of its width below it have together.
_BANDS = 4
# A highlight whose colours differ by less than this factor looks neutral.
_TINT = 1.01


def range_of(raw: Any) -> tuple[int, int]:
    """The black level, and the number of steps from there to the file's white."""
    black = max(raw.black_level_per_channel)
    return black, raw.white_level - black


def stated_level(raw: Any) -> float | None:
    """What the camera's maker notes say."""
    black, steps = range_of(raw)
    level = (min((raw.camera_white_level_per_channel or [0])[:3]) - black) / steps
    return level if _LOWEST < level < 1 else None


def shown_level(raw: Any, gains: Floats) -> float | None:
    """The level at which this frame's values pile up, if these gains would tint that highlight."""
    black, steps = range_of(raw)
    top, left = raw.sizes.top_margin, raw.sizes.left_margin
    values = raw.raw_image_visible
    colours = colours_of(raw)[top : top + len(values), left : left + values.shape[1]]
    # The colour that needs the most gain can tint a highlight from this far below it.
    bright = values > black + _LOWEST * steps * gains.min() / gains.max()
    values, colours = values[bright], colours[bright]
    by_colour = values[colours == 0], values[colours % 2 == 1], values[colours == 2]
    peaks, width = (np.array(list(map(_peak, by_colour))) - black) / steps, _PILE_WIDTH * steps
    levels = []
    for own, peak, gain in zip(by_colour, peaks, gains, strict=True):
        foot = black + peak * steps - width
        pile = own[own >= foot]
        below = int(np.count_nonzero(own >= foot - _BANDS * width)) - len(pile)
        tinted = (peaks * gains).max() > _TINT * peak * gain
        if peak > _LOWEST and len(pile) > max(below, 2 * _OUTLIERS) and tinted:
            levels.append(min((float(np.median(pile)) - black) / steps, 1.0))
    return min(levels, default=None)


def _peak(values: Image) -> float:
    return float(np.partition(values, -_OUTLIERS)[-_OUTLIERS]) if len(values) >= _OUTLIERS else 0.0
