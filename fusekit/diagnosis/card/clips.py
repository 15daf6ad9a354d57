"""Whether a video on a card is a sweep of focus. Most are not."""

from itertools import pairwise
from pathlib import Path

import numpy as np

from fusekit.diagnosis.card.scenes import SAME_SCENE, likeness, match_once_moved
from fusekit.diagnosis.card.shots import described
from fusekit.diagnosis.card.sweeps import maps_of
from fusekit.io.reading import read_sample

NO_SWEEP = "is a video, and no sweep of focus"
SAMPLES = 8
# In a sweep, the logarithm of the detail changes by this much in this share of the cells.
CHANGE, SHARE = 0.2, 0.15


def is_sweep(path: Path) -> bool:
    """Whether the view stays from start to end, and the detail changes."""
    shots = [described(path, frame) for frame in read_sample(path, SAMPLES)]
    if len(shots) < 2:
        return False
    pairs = [(shots[0], shots[-1]), *pairwise(shots)]
    steady = all(likeness(*pair) >= SAME_SCENE or match_once_moved(*pair) for pair in pairs)
    return steady and bool(np.quantile(np.ptp(maps_of(shots), axis=0), 1 - SHARE) > CHANGE)
