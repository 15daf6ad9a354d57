"""Local motion, from wind or parallax: what is left after the motion of the whole picture.

Two flows are proposed in turn. Dense inverse search (Kroeger et al. 2016) reaches far and keeps
outlines, but takes defocus for motion. The blocks' own shifts are smooth and blind to defocus. Each
is kept only round groups of blocks whose mismatch it clearly removes.
"""

from typing import NamedTuple

import cv2
import numpy as np

from fusekit.arrays import Floats, Mask
from fusekit.imaging.noise import SIGNIFICANT
from fusekit.registration.blocks import Blocks, compare_blocks
from fusekit.registration.features import as_bytes
from fusekit.registration.fitting import ACCURACY, FEIGNED, move
from fusekit.registration.pyramid import SIDE, SMOOTHING, at_level, blurred, warped

# The side of a cell of the flow, in pixels of the finest level.
CELL = 4
# A smaller local shift, in a level's pixels, does no visible harm.
VISIBLE = 0.2
# A block has moved if its shift leaves at most this share of its mismatch. Blur at an outline
# moves single blocks, or a row of them; an object moves this many of 3×3 the same way.
LEFT, TOGETHER = 0.45, 5.5
# The σ, in blocks, over which shifts are averaged: first widely, to carry them over plain areas.
REACHES = (2.0, 0.6)
# The prior standard deviation of one correction, in a level's pixels.
PRIOR = 0.5
# The levels on which the smooth flow is refined, in turn.
LEVELS = (1, 0, 0)
# A block is lost if what it cannot explain is as much as a shift of this many pixels would cause.
LOST = 1.0
# A flow that takes under this share of the photograph that it fills has smeared it, as over what a
# near object hid. One that takes more only skips what that object now hides.
TORN = 0.5


def moves_locally(blocks: Blocks) -> bool:
    """Whether some group of neighbouring blocks has clearly moved."""
    doubt = 4 * (blocks.variances + FEIGNED**2 * blocks.defocus[..., None]) + VISIBLE**2
    moved = (blocks.shifts**2 > doubt).any(axis=-1) & (blocks.residual < LEFT * blocks.mismatch)
    if moved.sum() < TOGETHER:
        return False
    shifts = np.einsum("rcd,rcdx->rcx", blocks.shifts * (blocks.variances < 4), blocks.directions)
    headings = shifts * moved[..., None] / (_length(shifts)[..., None] + 1e-9)
    return bool(_length(_around(headings)).max() > TOGETHER)


def is_lost(blocks: Blocks, noise: float) -> bool:
    """Whether some group of the finest blocks has changed by more than a small shift explains."""
    if not blocks.detail.size:
        return False
    # Smoothing leaves 1/(4πσ²) of each frame's white noise, and about twice that of a camera's.
    chance = noise**2 / (np.pi * SMOOTHING**2)
    lost = blocks.residual > np.maximum(LOST**2 * blocks.detail, SIGNIFICANT * chance)
    return bool(_together(lost & (blocks.residual > blocks.defocus * blocks.detail)).any())


class LocalFlow(NamedTuple):
    # By cells, the flow that precedes the homography; None if none has earned its place.
    flow: Floats | None
    # The share of the cells that have moved further than the blocks reach.
    far: float


def local_flow(
    fixed: list[Floats], moving: list[Floats], homography: Floats, noise: float
) -> LocalFlow:
    shape = fixed[0].shape

    def compared(flow: Floats, level: int = 0) -> Blocks:
        return compare_blocks(fixed[level], _flowed(moving[level], level, homography, flow))

    flow = np.zeros((-(-shape[0] // CELL), -(-shape[1] // CELL), 2), np.float32)
    seen = warped(moving[0], homography)
    before = compare_blocks(fixed[0], seen)
    if is_lost(before, noise):
        proposal = _inverse_search(fixed[0], seen, flow)
        after = compared(proposal)
        if _together(_cured(proposal, before, after)).any():
            returned = _reversible(proposal, _inverse_search(seen, fixed[0], flow))
            flow = _earned(proposal, before, after, returned)
            before = compared(flow)
        elif not moves_locally(before):
            return LocalFlow(None, 0)
    far, proposal = float((_length(flow) > 2 * LOST).mean()), flow.copy()
    for level in LEVELS[len(fixed) < 2 :]:
        after = compared(proposal, level)
        there = move(homography, 2**level * after.centres)
        shown = np.asarray(((there > 0) & (there < shape[::-1])).all(axis=-1))
        shifts = _smooth_shifts(after, shown)
        proposal += 2**level * _to_cells(shifts, after, level, flow)
    flow += _earned(proposal - flow, before, after)
    return LocalFlow(flow if flow.any() else None, far)


def untorn(flow: Floats, cell: float) -> Mask:
    """The cells that show their part of the scene in its right shape."""
    down, across = (each @ [1, 1j] for each in np.gradient(flow / cell, axis=(0, 1)))
    # The lesser singular value of the Jacobian, which is negative in a fold.
    least = np.abs(1 + (across - 1j * down) / 2) - np.abs(across + 1j * down) / 2
    return np.asarray(least >= TORN)


def _inverse_search(fixed: Floats, moving: Floats, like: Floats) -> Floats:
    search = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
    search.setFinestScale(1)
    search.setVariationalRefinementIterations(0)
    dense = blurred(search.calc(as_bytes(fixed), as_bytes(moving), None), CELL / 3)  # type: ignore[call-overload]
    return _stretched(dense, CELL, (CELL - 1) / 2, (CELL - 1) / 2, like.shape)


def _smooth_shifts(blocks: Blocks, shown: Mask) -> Floats:
    """Each block's shift, as its neighbourhood has it, by normalised convolution."""
    variances = blocks.variances + ACCURACY**2 + FEIGNED**2 * blocks.defocus[..., None]
    x, y = blocks.directions[..., 0], blocks.directions[..., 1]
    weights, smooth = shown[..., None] / variances, np.zeros_like(blocks.shifts)
    for reach in REACHES:
        errors = blocks.shifts - x * smooth[..., :1] - y * smooth[..., 1:]
        products = (x * x, x * y, y * y, x * errors, y * errors)
        xx, xy, yy, ex, ey = (blurred((weights * each).sum(axis=-1), reach) for each in products)
        xx, yy = xx + PRIOR**-2, yy + PRIOR**-2
        smooth += np.dstack([yy * ex - xy * ey, xx * ey - xy * ex]) / (xx * yy - xy**2)[..., None]
    return smooth


def _reversible(forward: Floats, backward: Floats) -> Mask:
    """The cells that the backward flow returns to their place, within a quarter of their way."""
    y, x = np.indices(forward.shape[:2], np.float32)
    back = _sampled(backward, np.dstack([x, y]) + forward / CELL)
    return np.asarray(_length(forward + back) < LOST + _length(forward) / 4)


def _cured(change: Floats, before: Blocks, after: Blocks) -> Mask:
    """The blocks whose mismatch this change of flow clearly removes."""
    # Smearing detail away also lessens a mismatch, but leaves nothing that fixes a shift.
    fixed = after.variances.sum(axis=-1) + FEIGNED**2 * after.defocus < PRIOR**2
    moved = _length(_at_blocks(change, before)) > VISIBLE
    return np.asarray(fixed & moved & (after.mismatch < LEFT * before.mismatch))


def _earned(change: Floats, before: Blocks, after: Blocks, sound: Mask | bool = True) -> Floats:
    """The change of flow round the groups of blocks that it cures, fading to none elsewhere."""
    cured = _cured(change, before, after)
    # What moves with a proven group may be too plain for proof, so its cells need only be `sound`.
    along = _at_blocks((_length(change) > LOST) & sound, before)
    count, areas = cv2.connectedComponents((cured | along).astype(np.uint8))
    proven = np.zeros(count, np.float32)
    proven[areas[_together(cured)]] = 1
    fade = blurred(np.asarray(cv2.dilate(proven[areas], np.ones((5, 5)))), 1)
    return np.asarray(change * _to_cells(fade, before, 0, change)[..., None])


def _at_blocks(cells: np.ndarray, blocks: Blocks) -> np.ndarray:
    column, row = np.moveaxis(blocks.centres // CELL, 2, 0).astype(int)
    return np.asarray(cells[row, column])


def _together(marked: Mask) -> Mask:
    return np.asarray(marked & (_around(marked.astype(np.float32)) > TOGETHER))


def _to_cells(values: Floats, blocks: Blocks, level: int, flow: Floats) -> Floats:
    step = CELL / 2**level / SIDE
    x, y = ((CELL - 1) / 2 / 2**level - blocks.centres[0, 0]) / SIDE
    return _stretched(values.astype(np.float32), step, x, y, flow.shape)


def _flowed(image: Floats, level: int, homography: Floats, flow: Floats) -> Floats:
    """A level of the moving frame, as the fixed frame would see it."""
    rows, columns = flow.shape[:2]
    places = flow + np.float32((CELL - 1) / 2)
    places[..., 0] += CELL * np.arange(columns, dtype=np.float32)
    places[..., 1] += CELL * np.arange(rows, dtype=np.float32)[:, None]
    places = move(at_level(homography, level), places / np.float32(2**level))
    first = -(CELL - 1) / 2 / CELL
    places = _stretched(places, 2**level / CELL, first, first, image.shape)
    return _sampled(image, places)


def _sampled(image: Floats, places: Floats) -> Floats:
    return np.asarray(cv2.remap(image, places, None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE))


def _stretched(values: Floats, step: float, x: float, y: float, shape: tuple[int, ...]) -> Floats:
    """`values` on a grid of this shape and step, which begins at (x, y)."""
    matrix, flags = np.array([[step, 0, x], [0, step, y]]), cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    size = shape[1::-1]
    return np.asarray(cv2.warpAffine(values, matrix, size, None, flags, cv2.BORDER_REPLICATE))


def _around(values: Floats) -> Floats:
    sums = cv2.boxFilter(values, -1, (3, 3), normalize=False, borderType=cv2.BORDER_CONSTANT)
    return np.asarray(sums)


def _length(vectors: Floats) -> Floats:
    return np.asarray(np.hypot(vectors[..., 0], vectors[..., 1]))
