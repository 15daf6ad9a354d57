"""Which end of the stack is nearest to the camera.

Blur is the same on both sides of the plane of focus, but an outline belongs to the nearer side: it
is sharp in that side's frame. So where the sharpest frame jumps, the nearer of the two frames has
more detail across the jump than along it. The picture's layout adds weaker evidence.
"""

from typing import NamedTuple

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
# A surface has texture if its detail changes with focus by this many standard deviations of the
# noise. The noise's own detail is 0.2 of one.
TEXTURE = 0.5
# And by this share of the energy of the strongest texture, since compression leaves blotches that
# the noise does not account for.
FAINT = 0.003
# Texture is in focus if its share of fine detail is this much of the picture's. The rim of blur
# beside a strong edge has less, and would pass for a second surface.
IN_FOCUS = 0.3
# In standard errors of the outlines: what a correlation of 1 in the layout is worth, by logistic
# regression on a hundred stacks and pairs; and the evidence that settles the question.
LAYOUT, SURE = 2.5, 2.0
# The least standard error of the votes, so that a few faint ones decide nothing.
CHANCE = 2.0
# Aligning the frames in the other order changes the outlines' evidence by less than this.
JITTER = 0.25


class _Detail(NamedTuple):
    """Of one frame, in units of its `contrast`, so that exposure does not matter."""

    contrast: float
    band: Floats
    # Round each 2×2 pixels: the energy of `band`, and that of the octave below it.
    fine: Floats
    coarse: Floats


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
    details = threads.parallel_map(_detail, [previews[at] for at in positions])
    # The band responds most to detail that is about two pixels wide.
    noise = 2 * stack.grain(2 * stack.preview_scale) / stack.levels.gain
    labels, texture = _sharpest(details, noise / float(np.median([d.contrast for d in details])))
    outlines = _outlines([each.band for each in details], labels, texture)
    evidence = outlines - np.clip(outlines, -JITTER, JITTER) + LAYOUT * _layout(labels, texture)
    sure = min(abs(evidence), np.sign(evidence) * outlines) >= SURE
    return "first" if evidence >= 0 else "last", "content" if sure else "guess"


def _detail(preview: Preview) -> _Detail:
    gray, contrast = preview.centred()
    gray = np.asarray(cv2.GaussianBlur(gray, (3, 3), 0), np.float32)
    fine, coarse = (each - cv2.GaussianBlur(each, (5, 5), 0) for each in (gray, cv2.pyrDown(gray)))
    energy = np.asarray(cv2.pyrDown(fine * fine), np.float32)
    return _Detail(contrast, fine, blur(energy, 1), blur(coarse * coarse, 1))


def _sharpest(details: list[_Detail], noise: float) -> tuple[Ints, Floats]:
    """For each 2×2 pixels: the sharpest frame, and the energy of its texture if it is sharp."""
    least, most, coarse = details[0].fine.copy(), details[0].fine.copy(), details[0].coarse.copy()
    labels = np.zeros(most.shape, np.uint8)
    for position, each in enumerate(details):
        sharper = each.fine > most
        np.putmask(labels, sharper, position)
        np.putmask(coarse, sharper, each.coarse)
        np.minimum(least, each.fine, out=least)
        np.maximum(most, each.fine, out=most)
    change = most - least
    strongest = float(np.quantile(change[::3, ::3], 0.99))
    textured = change > max((TEXTURE * noise) ** 2, FAINT * strongest)
    usual = np.vdot(change, textured) / (np.vdot(coarse, textured) or 1)
    textured &= blur(change, 1) > IN_FOCUS * usual * blur(coarse, 1)
    return np.asarray(cv2.medianBlur(labels, 5), np.uint8), change * textured


def _outlines(bands: list[Floats], labels: Ints, texture: Floats) -> float:
    """By how many standard errors the earlier frames own the outlines."""
    jumps = cv2.morphologyEx(labels, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    inner = np.s_[RADIUS:-RADIUS:2, RADIUS:-RADIUS:2]
    surrounded = cv2.erode((texture > 0).view(np.uint8), np.ones((RADIUS + 1,) * 2, np.uint8))
    y, x = 2 * np.array(np.nonzero(jumps[inner] * surrounded[inner])) + RADIUS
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
    votes = (shares[0] - shares[1]) * (sides[1] - sides[0]).clip(0) / (len(bands) - 1)
    # Votes along one outline are not independent, so they are first added up in blocks.
    side = 3 * RADIUS
    totals = np.bincount(y // side * labels.shape[1] + x // side, votes)
    return float(totals.sum() / np.hypot(np.linalg.norm(totals), CHANCE))


def _coherence(band: Floats, y: Ints, x: Ints) -> np.ndarray:
    """The structure tensor round some 2×2 pixels, as a complex number: its angle is twice that of
    the gradients, and its length is 1 if they are all parallel."""
    windows = np.lib.stride_tricks.sliding_window_view(band, (2 * RADIUS + 1,) * 2)
    # With the places last, each step runs along them all.
    seen = np.moveaxis(windows[2 * y - RADIUS, 2 * x - RADIUS], 0, 2).copy()
    down, across = np.gradient(seen, axis=(0, 1))
    pairs = (across, across), (down, down), (across, down)
    xx, yy, xy = (np.einsum("yxp,yxp->p", *pair) for pair in pairs)
    return np.asarray((xx - yy + 2j * xy) / (xx + yy + 1e-9))


def _layout(labels: Ints, texture: Floats) -> float:
    """How far later frames are sharp where pictures are usually farther, as the sum of two
    correlations: towards the top, and away from the middle."""
    y, x = np.meshgrid(*(np.linspace(-1, 1, side)[::4] for side in labels.shape), indexing="ij")
    weights = texture[::4, ::4].ravel() + 1e-12
    moments = np.cov(
        [each.ravel() for each in (labels[::4, ::4], -y, np.hypot(x, y))], aweights=weights
    )
    upwards, outwards = moments[0, 1:] / np.sqrt(moments[0, 0] * moments.diagonal()[1:] + 1e-12)
    return float(upwards + outwards)
