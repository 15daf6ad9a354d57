"""Shaken shots, in maps of detail that are made up."""

import numpy as np

from fusekit.diagnosis.card.sweeps import shaken

# A take whose first shot is blurred all over, and whose last resembles its second.
TAKE = np.array([[0, 0, 0], [1, 0.5, 0.5], [0.5, 1, 0.5], [0.5, 0.5, 1], [1, 0.5, 0.55]])


def test_the_blurred_start_of_a_second_take_is_not_shake():
    assert shaken(np.vstack([TAKE, TAKE])) == set()
    assert shaken(np.vstack([TAKE[1:], TAKE])) == {4}
