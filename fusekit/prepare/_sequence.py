"""The order of focus, from the content: each place grows sharper once, and then blurs again."""

from collections.abc import Sequence

import cv2
import numpy as np

from fusekit.arrays import Floats, Ints
from fusekit.frames.stack import Stack
from fusekit.registration.correlation import RELATED, Thumbnail, correlation
from fusekit.registration.pyramid import GLANCE, Pyramids
from fusekit.runtime import threads

# The side of a sharpness map, coarse enough to ignore misalignment; and its number of scales,
# since the finest shows only noise in very blurred frames.
MAP_SIDE, SCALES = 8, 3
# Noise and shake change the logarithm of sharpness by up to this much.
JITTER = 0.05
# The given order is in doubt if sharpness dips by this share of its range between two peaks.
DOUBTFUL = 0.05
# Another is clearly better if it leaves this share of those dips, or fewer and this share of the
# path's length.
CURED, SHORTER = 0.4, 0.7
# The given order must hold a step this many times the better one's longest. A blown frame is far
# from its neighbours in any order.
JUMP = 1.4
# The focus may have run out and back, or the subject may look the same on both sides of its focus.
# Such a fold goes through the better order by two places a step. So the given order stays unless
# one step leaps over this share of the stack, or the mean step is this long.
LEAP, STRIDE = 0.6, 2.5
# Detail below this share of the stack's mean is the veil of something else, or noise.
FLOOR = 0.5


def better_order(stack: Stack) -> list[int] | None:
    """Positions in a clearly better order than the given one, if there is any."""
    pyramids = Pyramids(stack, GLANCE)

    def describe(position: int) -> tuple[Floats, Thumbnail]:
        thumbnail = Thumbnail.of(pyramids[position], pyramids.noise)
        offset = stack.levels.black * stack.levels.gain
        return _sharpness(pyramids[position], thumbnail, offset), thumbnail

    described = threads.parallel_map(describe, range(len(stack)))
    detail, thumbnails = np.array([each[0] for each in described]), [each[1] for each in described]
    floor = FLOOR * detail.mean(axis=(0, 2))[:, None]
    maps = np.log(detail + floor + 1e-9).reshape(len(stack), -1)
    if _dips(maps) < DOUBTFUL:
        return None
    strays = found.strays if (found := stack.diagnosis.membership) else {}
    movable = _related(thumbnails, [frame.number not in strays for frame in stack.frames])
    # A shaken frame makes a dip wherever it stands. Only frames that are best somewhere testify.
    witnesses = movable[sorted(set(maps[movable].argmax(axis=0)))] if len(movable) else movable
    if len(witnesses) < 3 or _dips(maps[witnesses]) < DOUBTFUL:
        return None
    path = _short_path(maps[movable])
    if not _is_clearly_better(maps[movable], path):
        return None
    # The content cannot tell near from far, so keep the direction that the names suggest.
    given, positions = np.arange(len(path)), np.arange(len(stack))
    positions[movable] = movable[path if path @ given >= path[::-1] @ given else path[::-1]]
    return [int(position) for position in positions]


def _is_clearly_better(maps: Floats, path: Ints) -> bool:
    before, after = _dips(maps), _dips(maps[path])
    old, new, strides = _steps(maps), _steps(maps[path]), np.abs(np.diff(np.argsort(path)))
    smoother = after <= CURED * before or (after < before and new.sum() <= SHORTER * old.sum())
    unfolded = strides.max() >= LEAP * len(strides) or strides.mean() > STRIDE
    return bool(smoother and unfolded and old.max() >= JUMP * new.max())


def _sharpness(levels: list[Floats], thumbnail: Thumbnail, offset: float) -> Floats:
    """(scales, cells): the detail, as a share of the frame's brightness."""
    # No speck counts for more than the whole range of the rest of the picture.
    most = float(np.ptp(thumbnail.tones)) + 1e-3
    details = (np.minimum(np.abs(cv2.Laplacian(level, -1)), most) for level in levels[:SCALES])
    maps = [cv2.resize(each, (MAP_SIDE,) * 2, interpolation=cv2.INTER_AREA) for each in details]
    brightness = float(np.abs(thumbnail.image + offset).mean())
    return np.reshape(maps, (len(maps), -1)) / np.float32(brightness + 1e-9)


def _related(thumbnails: Sequence[Thumbnail], belonging: Sequence[bool]) -> Ints:
    """The positions of the frames that belong, and are neither blank nor unlike both neighbours."""
    shown = np.flatnonzero(np.array([not each.is_blank for each in thumbnails]) & belonging)
    pairs = zip(shown.tolist(), np.roll(shown, -1).tolist(), strict=True)
    alike = np.array([correlation(thumbnails[a], thumbnails[b]) for a, b in pairs]) >= RELATED
    return shown[alike | np.roll(alike, 1)]


def _dips(maps: Floats) -> float:
    """How far the cells' sharpness departs from rising once and then falling, for its range."""
    rising, falling = np.maximum.accumulate(maps), np.maximum.accumulate(maps[::-1])[::-1]
    depths = (np.minimum(rising, falling) - maps).max(axis=0) - JITTER
    return float(depths.clip(0).sum() / (np.ptp(maps, axis=0) + JITTER).sum())


def _steps(maps: Floats) -> Floats:
    return np.asarray(np.linalg.norm(np.diff(maps, axis=0), axis=1))


def _short_path(maps: Floats) -> Ints:
    """Nearest neighbour first, from the most unusual map; then 2-opt. No matrix is stored."""
    maps = maps - maps.mean(axis=0)
    squares = np.einsum("ij,ij->i", maps, maps)

    def distances(position: int) -> Floats:
        return np.asarray(
            (squares + squares[position] - 2 * (maps @ maps[position])).clip(0) ** 0.5
        )

    path = np.full(len(maps), squares.argmax())
    for count in range(1, len(maps)):
        remaining = distances(path[count - 1])
        remaining[path[:count]] = np.inf
        path[count] = remaining.argmin()
    before = path[:0]
    while not np.array_equal(path, before):
        before = path.copy()
        # The step after each stop. A path's ends cost nothing.
        steps = np.r_[_steps(maps[path]), 0]
        for first in range(len(path) - 1):
            # Reversing path[first : last + 1] replaces the steps into and out of that stretch.
            into = distances(path[first - 1])[path[first:]] if first else np.zeros(len(path))
            out = np.r_[distances(path[first])[path[first + 1 :]], 0]
            savings = steps[first - 1] + steps[first:] - into - out
            if savings[more := int(savings.argmax())] > 1e-3:
                last = first + more
                path[first : last + 1] = path[first : last + 1][::-1].copy()
                steps[first:last] = steps[first:last][::-1].copy()
                steps[first - 1], steps[last] = into[more], out[more]
    return path
