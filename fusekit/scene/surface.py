"""From whole frames to depths between them: a surface that is smooth except at jumps."""

import math

import cv2
import numpy as np

from fusekit.arrays import Floats, Ints
from fusekit.imaging.blurring import blur, reach
from fusekit.scene.focus import CERTAIN, Focus, certainty_of
from fusekit.scene.grid import Links, differences
from fusekit.scene.kernels import spread
from fusekit.scene.sharpness import WINDOW

# Planes are fitted over about this many cells. What they leave is then averaged over each of the
# shorter distances, where the weights there sum to more than about DAMPING.
PLANE_REACH, DETAIL_REACHES, DAMPING = 40.0, (10.0, 2.5), 8.0
# A seam is a step if the cells along it, over a Gaussian of this σ, are sharper by this much in
# their own frame than in the next best, and by this share of their lead over the other neighbour.
SEAM_REACH, STEP_LEAD, STEP_SHARE = 8.0, 0.25, 0.5
# A cell without a measurement keeps this weight for its layer.
LEAST_WEIGHT = 1e-6
# A cell weighs as the square of its rise, less the first of these, up to the second.
FAINT, STRONG = 0.8, 3.0
# Confidence is a half where this share of the nearby cells, within about this many, are reliable
# and agree with the surface.
SUPPORT, SUPPORT_REACH = 0.08, 3.0
# Measurements agree with the surface to within this share of a jump. Those that do not count
# against it over a Gaussian of this σ.
TOLERANCE, DISSENT_REACH = 0.7, 1.5
# Confidence halves where the surface departs by this share of a jump from its mean over this σ.
BEND, BEND_REACH = 0.12, 3.0
# In optical sections, measurements are pooled over a Gaussian of this σ. Holes of up to this
# radius belong to the specimen.
SPECIMEN_REACH, SPECIMEN_HOLE = 1.5, 3


def step_size(frames: int) -> float:
    """In frames: neighbouring cells of a fitted surface that differ by more are not on a slope."""
    return _jump_size(frames) / 2


def _jump_size(frames: int) -> float:
    """The same for layers, which differ by a whole frame even on the gentlest slope."""
    return max(min(1.5, (frames - 1) / 2), frames / 16)


def fit_surface(focus: Focus, reliability: Floats, layers: Ints) -> tuple[Floats, Floats]:
    """Each cell's depth in frames, and the confidence in it from 0 to 1."""
    count, measured = focus.count, focus.vertices
    weights = reliability * (focus.rise - FAINT).clip(0, STRONG) ** 2
    misses = np.abs(focus.peaks - layers)
    links = _unbroken(focus, reliability, layers)
    # Beside a jump, a peak in another layer is that of the surface on its other side.
    beside = cv2.erode(np.minimum(*links), np.ones((WINDOW, WINDOW), np.uint8)) == 0
    weights *= misses <= _jump_size(count) - beside * min(_jump_size(count), 1)
    depths = _planes(np.where(weights > 0, measured, layers), weights + LEAST_WEIGHT, links)
    for distance in DETAIL_REACHES:
        # Sums along rows and columns leave streaks, which a mean of errors would not take out.
        area, smooth = _sums([np.ones_like(depths), depths], links, DETAIL_REACHES[-1])
        depths = smooth / area
        total, error = _sums([weights, weights * (measured - depths)], links, distance)
        depths += error / (total + DAMPING)
    depths = depths.clip(0, count - 1).astype(np.float32)
    return depths, _confidence(focus, reliability, depths, links)


def fit_specimen(focus: Focus) -> tuple[Floats, Floats]:
    """The same for optical sections, whose parts lie over and beside each other in no surface."""
    weights = np.square(focus.certainty) + np.float32(LEAST_WEIGHT)
    nearby = blur(weights * focus.vertices, SPECIMEN_REACH) / blur(weights, SPECIMEN_REACH)
    own = (focus.certainty == 1) & (np.abs(focus.vertices - nearby) > 1)
    # Held to a limit first, or a bright part would lend its certainty to the ground round it.
    sure = certainty_of(blur(np.minimum(focus.rise, 2 * CERTAIN), SPECIMEN_REACH))
    rim = SPECIMEN_HOLE
    window = np.ones((2 * rim + 1,) * 2, np.uint8)
    closed = cv2.morphologyEx(np.pad(sure, rim), cv2.MORPH_CLOSE, window)[rim:-rim, rim:-rim]
    return np.where(own, focus.vertices, nearby), np.array(closed, np.float32)


def _unbroken(focus: Focus, reliability: Floats, layers: Ints) -> Links:
    """1 between cells of one surface, and 0 across a jump.

    Layers jump where they change by much within a few cells. Where they change by one frame, the
    curves tell: on a slope both frames are equally sharp there, but not at a step.
    """
    last = focus.count - 1
    level = [step == 0 for step in differences(layers)]
    own = focus.level(layers)
    drops = [own - focus.level(last - np.abs(last - np.abs(layers + step))) for step in (-1, 1)]
    lead = np.minimum(*drops).clip(0) - np.maximum(STEP_SHARE * np.maximum(*drops), STEP_LEAD)
    seams = (~(level[0] & level[1])).astype(np.uint8)
    weights = reliability * cv2.dilate(seams, np.ones((WINDOW, WINDOW), np.uint8))
    smooth = blur(weights * lead, SEAM_REACH) <= 1e-3
    for radius in (1, 2):
        window = np.ones((2 * radius + 1,) * 2, np.uint8)
        span = cv2.morphologyEx(layers.astype(np.float32), cv2.MORPH_GRADIENT, window)
        smooth &= span <= (1 + radius) / 2 * _jump_size(last + 1)
    return Links(*((same | smooth).astype(np.float32) for same in level))


def _sums(planes: list[Floats], links: Links, distance: float) -> Floats:
    """Each plane's sum over the surface around each cell, with weights that fall with distance."""
    values = np.dstack(planes)
    # Going by rows first and by columns first leaves fewer streaks than either.
    turned = values.transpose(1, 0, 2).copy()
    spread(values, links.across, links.down, math.exp(-1 / distance))
    spread(turned, links.down.T.copy(), links.across.T.copy(), math.exp(-1 / distance))
    values += turned.transpose(1, 0, 2)
    values /= 2
    return np.moveaxis(values, 2, 0)


def _planes(z: Floats, weights: Floats, links: Links) -> Floats:
    """Local linear regression, which carries a slope on through plain areas and to the borders."""
    y, x = np.arange(z.shape[0], dtype=float)[:, None], np.arange(z.shape[1], dtype=float)

    def mean(values: Floats) -> Floats:
        return np.asarray(_sums([weights * values], links, PLANE_REACH)[0] / total)

    total = _sums([weights.astype(np.float64)], links, PLANE_REACH)[0]
    mx, my, mz = mean(x), mean(y), mean(z.astype(np.float64))
    # Points within a few cells of a line tell nothing of the slope across it.
    xx, yy, xy = mean(x * x) - mx * mx + 25, mean(y * y) - my * my + 25, mean(x * y) - mx * my
    zx, zy = mean(z * x) - mz * mx, mean(z * y) - mz * my
    rise = (yy * zx - xy * zy) * (x - mx) + (xx * zy - xy * zx) * (y - my)
    return np.asarray(mz + rise / (xx * yy - xy * xy), np.float32)


def _confidence(focus: Focus, reliability: Floats, depths: Floats, links: Links) -> Floats:
    """High where cells nearby were measured, agree with the surface, and no jump is near."""
    count, measured = focus.count, focus.vertices
    agreement = np.exp(-np.square((measured - depths) / np.float32(TOLERANCE * _jump_size(count))))
    agreeing = reliability * agreement
    area, support = _sums([np.ones_like(agreeing), agreeing], links, SUPPORT_REACH)
    supported = 1 - np.exp2(-support / (SUPPORT * area))
    votes = blur(reliability, DISSENT_REACH)
    unanimous = ((blur(agreeing, DISSENT_REACH) + 0.1) / (votes + 0.1)) ** 3
    # A slope, however steep, equals its own mean. A step or a ridge does not, and may be misplaced.
    bends = np.minimum(
        np.abs(depths - _local_mean(depths)) / np.float32(BEND * _jump_size(count)), 2
    )
    even = np.exp2(-blur(np.square(bends), BEND_REACH))
    return np.asarray(supported * unanimous * even * focus.bracketed, np.float32)


def _local_mean(depths: Floats) -> Floats:
    """Beyond the borders, slopes are continued."""
    rim = reach(BEND_REACH)
    return blur(np.pad(depths, rim, "reflect", reflect_type="odd"), BEND_REACH)[rim:-rim, rim:-rim]
