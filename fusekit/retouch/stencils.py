"""What a stroke, a pin or a change of labels asks of the canvas."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from fusekit.arrays import Mask
from fusekit.frames.frame import Frame
from fusekit.frames.region import Region
from fusekit.frames.stack import Stack
from fusekit.imaging.resampling import enlarge
from fusekit.retouch.edits import Stroke

# A seam may lie as far outside the brush as its radius, within these limits, in pixels.
MIN_REACH, MAX_REACH = 16, 128
# An edge that the solver did not place fades over this share of the radius, within these limits.
SOFTNESS, MIN_FEATHER, MAX_FEATHER = 0.25, 2, 32
# A photograph's edge is looked for in the blocks of this side whose corners it parts.
EDGE_BLOCK = 16


@dataclass(frozen=True, eq=False)
class Stencil:
    """Take `area` from `source`. Both masks cover `region`, outside which nothing changes."""

    region: Region
    area: Mask
    # Positions in the stack; None for the fusion as it was before any stencil.
    source: range | None
    # Where the stencil may spread beyond its area.
    open: Mask
    # How far beyond the area the solver may put the seam; 0 leaves it at the area's edge.
    reach: int = 0
    # Over how many pixels the source then fades out.
    feather: int = 0
    # Whether the source takes the brightness and grain of its surroundings.
    matched: bool = False


def seam_for(radius: float) -> tuple[int, int]:
    """The reach and the feather of a seam that the solver places around a brush."""
    reach = min(max(round(radius), MIN_REACH), MAX_REACH)
    return reach, MIN_FEATHER + reach // 8


def bounds(mask: Mask) -> Region:
    left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
    return Region(top, top + height, left, left + width)


def stroke_stencil(stroke: Stroke, stack: Stack, source: range | None) -> Stencil | None:
    """None if the stroke misses the picture."""
    if stroke.brush == "snap":
        reach, feather = seam_for(stroke.radius)
    else:
        reach, feather = 0, min(max(round(SOFTNESS * stroke.radius), MIN_FEATHER), MAX_FEATHER)
    points = np.rint(stroke.points).astype(np.int32)
    (left, top), (right, bottom) = points.min(axis=0).tolist(), (points.max(axis=0) + 1).tolist()
    # A second feather leaves room for the rim along which brightness is compared.
    rim = math.ceil(stroke.radius) + reach + 2 * feather
    region = Region(top, bottom, left, right).grown(rim).within(stack.shape)
    if min(region.shape) < 1:
        return None
    drawn, path = np.zeros(region.shape, np.uint8), points - (region.left, region.top)
    cv2.polylines(drawn, [np.vstack([path[:1], path])], False, [1], round(2 * stroke.radius))
    frames = [stack.frames[position] for position in source or ()]
    shown = photographed(frames, region) if frames else np.ones(region.shape, bool)
    area = drawn.view(bool) & shown
    if not area.any():
        return None
    return Stencil(region, area, source, shown, reach, feather, matched=stroke.brush == "snap")


def photographed(frames: Sequence[Frame], region: Region) -> Mask:
    """Where any of the photographs reaches. What a step masked out, the user may still ask for."""
    shown = np.zeros(region.shape, bool)
    for frame in frames:
        if not shown.all():
            shown |= _inside_edges(frame, region)
    return shown


def _inside_edges(frame: Frame, region: Region) -> Mask:
    frame, (rows, columns) = replace(frame, masks=()), region.shape
    y, x = EDGE_BLOCK * np.mgrid[: rows // EDGE_BLOCK + 2, : columns // EDGE_BLOCK + 2]
    y, x = (
        np.minimum(y, rows - 1) + float(region.top),
        np.minimum(x, columns - 1) + float(region.left),
    )
    knots = frame.covers(x, y)
    corners = np.array([knots[:-1, :-1], knots[:-1, 1:], knots[1:, :-1], knots[1:, 1:]])
    covered = enlarge(corners.sum(axis=0, dtype=np.uint8), EDGE_BLOCK, region.shape)
    inside: Mask = covered == len(corners)
    down, across = np.nonzero((covered > 0) & ~inside)
    inside[down, across] = frame.covers(across + float(region.left), down + float(region.top))
    return inside
