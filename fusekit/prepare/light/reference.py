"""The light that a stack's frames are given."""

from collections.abc import Sequence

import numpy as np

from fusekit.prepare.light.comparison import MIXING, Comparison, Reference
from fusekit.prepare.light.thumbnail import Thumbnail
from fusekit.runtime import threads

# The share of a picture that glints and lamps may clip in a sound exposure: a convention.
BLOWN = 0.05
# The reference is made of at most this many frames. Their median has a third of the error of one.
SAMPLED = 15


def median_light(thumbnails: Sequence[Thumbnail]) -> Reference:
    """The median of the frames, each at their median exposure."""
    count = min(len(thumbnails), SAMPLED)
    # Spread over the brightnesses, since a spread over the stack may keep step with a bracket.
    ranked = sorted(thumbnails, key=lambda each: each.level.mean())
    ranked = [ranked[round(rank)] for rank in np.linspace(0, len(ranked) - 1, count)]
    darker, brighter = ranked[(count - 1) // 2], ranked[count // 2]
    rough = Reference([brighter], np.ones(1))
    exposures = np.array(threads.parallel_map(lambda x: Comparison(x, rough).overall(), ranked))
    # Of two middle frames the brighter has less noise, so it sets the level unless it is blown.
    blown = darker.known.mean() - brighter.known.mean() > BLOWN
    exposures -= np.sort(exposures, axis=0)[(count - int(blown)) // 2]
    evened = list(map(Thumbnail.darkened, ranked, exposures))
    # A camera's curve bends the tones of a frame whose exposure is off by more than defocus moves
    # them. Such a frame counts only in cells that the others do not know.
    weights = 1 - (exposures.mean(axis=1) / MIXING) ** 2
    return Reference(evened, weights.clip(np.finfo(np.float32).tiny))
