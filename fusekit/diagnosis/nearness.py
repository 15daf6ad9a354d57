"""Which end of the stack is nearest to the camera.

Blur is the same on both sides of the plane of focus, but an outline belongs to the nearer side: it
is sharp in that side's frame. So where the sharpest frame jumps, the nearer of the two frames has
more detail across the jump than along it. Where outlines are few, the picture's layout decides.
"""

import cv2
import numpy as np

from fusekit.arrays import Floats, Ints
from fusekit.frames.diagnosis import End
from fusekit.frames.preview import Preview
from fusekit.frames.stack import Stack
from fusekit.imaging.blurring import blur
from fusekit.runtime import threads

# So many frames, spread over the stack, are examined. A jump is then about an eighth of it or more.
FRAMES = 7
# In pixels of a preview, the radius of the window in which a jump is judged.
RADIUS = 6
# A surface has texture if its detail changes with focus by this much, where the picture's own
# standard deviation is 50. Weaker rims of blur beside an edge pass for a second surface.
TEXTURE = 1.0
# In standard errors: the evidence of outlines that settles the question.
SURE = 2.0


def nearest_end(stack: Stack) -> tuple[End, str]:
    """The verdict and its ground, for a stack that is in order and aligned."""
    first, last = (stack.frames[at].metadata.distance for at in (0, -1))
    if first and last and first != last:
        return "first" if first < last else "last", "metadata"
    if stack.diagnosis.subject == "sections" or min(stack.shape) < 8 * RADIUS * stack.preview_scale:
        return "first", "guess"
    previews = stack.previews()
    # Counted from both ends, so that the reversed stack gives the same frames.
    half = np.linspace(0, len(stack) - 1, FRAMES)[: (FRAMES + 1) // 2].round().astype(int)
    positions = sorted({*half.tolist(), *(len(stack) - 1 - half).tolist()})
    bands, energies = zip(
        *threads.parallel_map(_detail, [previews[at] for at in positions]), strict=True
    )
    labels, textured = _sharpest(energies)
    evidence = _outlines(bands, labels, textured)
    ground = "content" if abs(evidence) >= SURE else "guess"
    if ground == "guess":
        evidence += SURE * _layout(labels, textured)
    return "first" if evidence >= 0 else "last", ground


def _detail(preview: Preview) -> tuple[Floats, Floats]:
    """The fine detail, and its energy round each 2×2 pixels."""
    gray = cv2.GaussianBlur(preview.gray(), (3, 3), 0)
    band = gray - cv2.GaussianBlur(gray, (5, 5), 0)
    return band, blur(np.asarray(cv2.pyrDown(band * band), np.float32), 1)


def _sharpest(energies: tuple[Floats, ...]) -> tuple[Ints, Floats]:
    """For each 2×2 pixels: the sharpest frame, and the least texture in the window round it."""
    least, most, labels = (
        energies[0].copy(),
        energies[0].copy(),
        np.zeros(energies[0].shape, np.uint8),
    )
    for position, energy in enumerate(energies):
        labels[energy > most] = position
        np.minimum(least, energy, out=least)
        np.maximum(most, energy, out=most)
    window = np.ones((RADIUS + 1,) * 2, np.uint8)
    return np.asarray(cv2.medianBlur(labels, 5), np.uint8), np.asarray(
        cv2.erode(most - least, window), np.float32
    )


def _outlines(bands: tuple[Floats, ...], labels: Ints, textured: Floats) -> float:
    """By how many standard errors the earlier frames own the outlines."""
    jumps = cv2.morphologyEx(labels, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    inner = np.s_[RADIUS:-RADIUS:2, RADIUS:-RADIUS:2]
    y, x = 2 * np.array(np.nonzero((jumps[inner] > 0) & (textured[inner] > TEXTURE**2))) + RADIUS
    down, across = (each[y, x] for each in np.gradient(blur(labels.astype(np.float32), RADIUS / 4)))
    normals = np.exp(1j * np.arctan2(down, across))
    shares, sides = np.zeros((2, len(y))), np.zeros((2, len(y)), int)
    for side, sign in enumerate((-1, 1)):
        dy, dx = (
            np.rint(sign * RADIUS / 2 * each).astype(int) for each in (normals.imag, normals.real)
        )
        sides[side] = labels[y + dy, x + dx]
        for position, band in enumerate(bands):
            own = np.flatnonzero(sides[side] == position)
            shares[side, own] = (_coherence(band, y[own], x[own]) / normals[own] ** 2).real
    votes = (shares[0] - shares[1]) * (sides[1] - sides[0]).clip(0)
    # Votes along one outline are not independent, so they are first added up in blocks.
    side = 3 * RADIUS
    totals = np.bincount(y // side * labels.shape[1] + x // side, votes)
    return float(totals.sum() / (np.linalg.norm(totals) + 1e-9))


def _coherence(band: Floats, y: Ints, x: Ints) -> np.ndarray:
    """The structure tensor round some 2×2 pixels, as a complex number: its angle is twice that of
    the gradients, and its length is 1 if they are all parallel."""
    steps = np.arange(-RADIUS, RADIUS + 1)
    down, across = np.gradient(
        band[2 * y[:, None, None] + steps[:, None], 2 * x[:, None, None] + steps], axis=(1, 2)
    )
    squares = np.square(across + 1j * down)
    return np.asarray(squares.sum(axis=(1, 2)) / (np.abs(squares).sum(axis=(1, 2)) + 1e-9))


def _layout(labels: Ints, textured: Floats) -> float:
    """How far later frames are sharp where pictures are usually farther, as the sum of two
    correlations: towards the top, and away from the middle."""
    y, x = np.meshgrid(*(np.linspace(-1, 1, side)[::4] for side in labels.shape), indexing="ij")
    weights = np.tanh(textured[::4, ::4] / TEXTURE**2).ravel() + 1e-9
    moments = np.cov(
        [each.ravel() for each in (labels[::4, ::4], -y, x * x + y * y)], aweights=weights
    )
    upwards, outwards = moments[0, 1:] / np.sqrt(moments[0, 0] * moments.diagonal()[1:] + 1e-12)
    return float(upwards + outwards)
