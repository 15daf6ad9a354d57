"""Where the fused picture is sharp, and where no frame made it so."""

import cv2
import numpy as np

from fusekit.arrays import Floats, Image, Mask
from fusekit.frames.patch import Patch
from fusekit.frames.region import Region, crop
from fusekit.frames.stack import Stack
from fusekit.imaging.blurring import blur
from fusekit.imaging.resampling import shrink
from fusekit.scene.focus import Focus
from fusekit.scene.grid import Links, cut

# An edge lends its activity to the cells within a window of this side.
WINDOW = 5
# Contrasts within this many standard deviations of the noise count as equal.
NOISE_MARGIN = 8
# An area is never sharp if its mean rise is under this share of the subject's.
PLAIN = 0.04
# In those units: the most that one cell counts, and what the area's outline costs for each cell.
MOST_RISE, OUTLINE_COST = 6.0, 25.0
# Across a sharp edge, the band finer than a cell has half the amplitude of that from 1 to 3 cells.
# Under this share, the edge is blurred over more than a cell.
BLURRED = 0.25
# Surroundings line at least this share of the picture's border.
BORDER_SHARE = 0.25
# They continue a subject that has this share of its depths close to one plane.
COPLANAR = 0.75


def cell_colours(stack: Stack, image: Image, cell: int) -> Floats:
    """On a scale of 0..255."""
    cells = crop(shrink(image, cell), Region.whole(stack.shape).reduced(cell))
    return Patch(cells, stack.format.luma, stack.levels).pixels


def ownership(colours: Floats, noise: float) -> Floats:
    """From 0 to 1: how far the detail at a cell is its own, and not a stronger edge's nearby."""
    contrast = colours - blur(colours, WINDOW / 2)
    edges = np.einsum("yxc,yxc->yx", contrast, contrast) + np.float32((NOISE_MARGIN * noise) ** 2)
    strongest = cv2.dilate(edges, np.ones((WINDOW, WINDOW), np.uint8))
    return np.asarray(edges / strongest, np.float32)


def never_sharp(focus: Focus, colours: Floats, links: Links) -> Mask:
    """The areas that are plain, or beyond the stack's ends. Their outlines keep to edges."""
    gray = np.einsum("yxc->yx", colours)
    soft = blur(gray, 1)
    fine, coarse = (blur(np.abs(band), 3) for band in (gray - soft, soft - blur(gray, 3)))
    beyond = (fine < BLURRED * coarse) & (focus.peaks % max(focus.count - 1, 1) == 0)
    rise = np.where(beyond, 0, (focus.rise / (PLAIN * focus.usual_rise)).clip(-1, MOST_RISE))
    return np.asarray(cut(np.dstack([np.ones_like(rise), rise]), links, OUTLINE_COST) > 0)


def surroundings(unsharp: Mask, focus: Focus, weights: Floats) -> Mask:
    """The areas of `unsharp` that lie round the subject, and are not more of its own plane."""
    areas = np.asarray(cv2.connectedComponents(unsharp.view(np.uint8), connectivity=4)[1], np.int32)
    # Sensors, encoders and alignment leave lines along the very edge.
    rim = min(WINDOW, min(areas.shape) // 4)
    border = np.concatenate([areas[rim], areas[-1 - rim], areas[:, rim], areas[:, -1 - rim]])
    if np.mean(border > 0) < BORDER_SHARE:
        return np.zeros_like(unsharp)
    around = np.isin(areas, border[border > 0])
    beside = cv2.dilate(around.view(np.uint8), np.ones((9, 9), np.uint8)) > around
    flat = _coplanar(focus.vertices / min((focus.count - 1) / 6, 1), weights * beside)
    return np.zeros_like(unsharp) if flat else around


def _coplanar(frames: Floats, evidence: Floats) -> bool:
    if not (where := evidence > 0).any():
        return True
    points, depths = np.column_stack([*np.nonzero(where), np.ones(where.sum())]), frames[where]
    weights = given = evidence[where]
    # Least squares, reweighted for a Cauchy loss.
    for _ in range(8):
        plane = np.linalg.lstsq(points.T * weights @ points, points.T @ (weights * depths))[0]
        errors = points @ plane - depths
        weights = given / (1 + errors**2)
    return bool(np.average(np.abs(errors) < 1, weights=given) > COPLANAR)
