"""Whether pictures from different instruments, such as a CT and an MRI, show one scene."""

import cv2
import numpy as np

from fusekit.arrays import Floats

# The side of the square on which edges are compared.
SIDE = 96
# In standard deviations of the correlation over all shifts. Unrelated photographs reach 5.2, and
# registered infrared and medical pairs at least 6.6.
PEAK = 6.0


def share_edges(first: Floats, second: Floats) -> bool:
    """Whether the directions of their edges agree at some shift, even if contrasts are opposed."""
    correlation = np.fft.ifft2(_edge_spectrum(first) * _edge_spectrum(second).conj()).real
    return bool(correlation.max() >= PEAK * (correlation.std() or np.inf))


def _edge_spectrum(gray: Floats) -> np.ndarray:
    """Of the normalised gradient field of Haber and Modersitzki (2006). Squaring the gradient as a
    complex number removes its sign."""
    small = cv2.resize(gray, (SIDE + 2,) * 2, interpolation=cv2.INTER_AREA)
    gx, gy = (cv2.Sobel(small, -1, *axis)[1:-1, 1:-1] for axis in ((1, 0), (0, 1)))
    squares = gx**2 + gy**2
    field = (gx + 1j * gy) ** 2 / (squares + np.median(squares) + 1)
    spectrum = np.fft.fft2(field - field.mean())
    # Half whitened, so that a few long edges do not make a peak by themselves.
    whitened: np.ndarray = spectrum / np.sqrt(np.abs(spectrum) + 1e-9)
    return whitened
