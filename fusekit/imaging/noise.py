"""What noise does to filters, and how much of it counts as chance."""

import math

# In standard deviations: Gaussian noise passes this about once in two million values.
SIGNIFICANT = 5.0
# Rounding to 8 bits and compression leave errors of this standard deviation, on a scale of 0..255,
# even where they wipe out the noise. No frame is taken to be cleaner.
LEAST_NOISE = 0.5


def band_noise(narrow: float, wide: float) -> float:
    """The standard deviation of unit white noise after a difference of Gaussians with these σ."""
    return math.sqrt((narrow**-2 + wide**-2 - 4 / (narrow**2 + wide**2)) / (4 * math.pi))
