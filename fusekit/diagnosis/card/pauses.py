"""Breaks in the rhythm of shooting."""

from collections.abc import Sequence
from itertools import pairwise
from statistics import median_low

from fusekit.diagnosis.card.shots import Shot

# A pause is this many times the usual interval, and more than whole seconds could feign.
PAUSE, ROUNDING = 3, 2.0
# In seconds. A longer interval is no rhythm, even if it is the only one.
SLOWEST = 60.0


def pauses_in(shots: Sequence[Shot]) -> set[int]:
    """The positions of the shots that follow a pause."""
    intervals = {
        at: abs((later.captured - earlier.captured).total_seconds())
        for at, (earlier, later) in enumerate(pairwise(shots), 1)
        if earlier.captured and later.captured
    }
    usual = min(median_low(intervals.values() or [0]), SLOWEST)
    return {at for at, seconds in intervals.items() if seconds > PAUSE * usual + ROUNDING}
