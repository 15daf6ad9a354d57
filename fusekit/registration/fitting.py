"""Fitting a motion of the whole picture to the shifts of its blocks."""

from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple, Self

import cv2
import numpy as np

from fusekit.arrays import Floats

if TYPE_CHECKING:
    from fusekit.registration.blocks import Blocks

_E = np.eye(9).reshape(3, 3, 3, 3)
# The matrices that span small motions. Each model uses the first few.
GENERATORS = np.array(
    [
        *(_E[0, 2], _E[1, 2]),
        *(_E[0, 0] + _E[1, 1], _E[1, 0] - _E[0, 1]),
        *(_E[0, 0] - _E[1, 1], _E[1, 0] + _E[0, 1]),
        *(_E[2, 0], _E[2, 1]),
    ]
)
PARAMETERS = {"shift": 2, "similarity": 4, "affine": 6, "perspective": 8}
# The most that one block can prove, in its level's pixels.
ACCURACY = 0.05
# A change of blur can feign a shift of this share of its own size. Real motion that is no larger
# is harmless, since it stays hidden in the blur.
FEIGNED = 0.15
# A shift that is this many standard deviations off has half its weight.
OUTLIER = 2.0
# The prior standard deviation of each parameter, in pixels at the picture's edge. It holds still
# what the blocks say nothing about.
PRIOR = np.array([10, 10, 3, 3, 1, 1, 1, 1])
# No match counts for more than the best of this rank, so that a few marks on the sensor, which
# match perfectly, cannot outweigh a noisy scene.
FIRM_RANK = 60
# Of reweighting the outliers. A fit that has not settled by then goes on at the next pass.
ITERATIONS = 4


class Matches(NamedTuple):
    """Each says that a point of one image lies at a target in the other, along one direction."""

    points: Floats
    targets: Floats
    directions: Floats
    variances: Floats
    # The part of each variance that a change of blur causes, and that averaging does not shrink.
    biases: Floats

    @classmethod
    def of(cls, blocks: "Blocks", level: int, homography: Floats, shape: tuple[int, ...]) -> Self:
        """From blocks that were compared under `homography`, which is between finest levels."""
        size = 2**level
        # Half of a block has to be left after the warp, lest it match the repeated edge.
        margin = np.abs(move(homography, size * blocks.centres) - _middle(shape)) + 8 * size
        inside = (margin < _middle(shape)).all(axis=-1)
        row, column, _ = usable = np.nonzero((blocks.variances < 4) & inside[..., None])
        points, directions = size * blocks.centres[row, column], blocks.directions[usable]
        targets = move(homography, points + size * blocks.shifts[usable][:, None] * directions)
        biases = (size * FEIGNED) ** 2 * blocks.defocus[row, column]
        variances = size**2 * (blocks.variances[usable] + ACCURACY**2) + biases
        if rank := min(FIRM_RANK >> level, len(variances) // 4):
            variances = np.maximum(variances, np.partition(variances, rank)[rank])
        return cls(points, targets, directions, variances, biases)

    def joined(self, other: Self) -> Self:
        return type(self)(*map(np.concatenate, zip(self, other, strict=True)))

    def errors(self, homography: Floats) -> Floats:
        """How far each target is from where the homography would have it, in the first image."""
        back = move(np.asarray(cv2.invert(homography)[1]), self.targets)
        return _along(back - self.points, self.directions)

    def rates(self, shape: tuple[int, ...]) -> Floats:
        """(matches, 8): how far each of `GENERATORS` moves each point along its direction."""
        (x, y), (u, v) = ((self.points - _middle(shape)) / _radius(shape)).T, self.directions.T
        outward = u * x + v * y
        linear = [outward, v * x - u * y, u * x - v * y, v * x + u * y]
        return np.array([u, v, *linear, -x * outward, -y * outward]).T

    def weights(self, errors: Floats) -> Floats:
        """Inverse variances, lowered for outliers as by a Cauchy distribution."""
        squares = errors**2 / self.variances
        usual = max(float(np.partition(squares, len(squares) // 2)[len(squares) // 2]), 0.25)
        # What clearly stays in place while the picture moves is dust, and does not count at all.
        still = _along(self.targets - self.points, self.directions) ** 2 / self.variances
        counts = (squares < 2 * OUTLIER**2 * usual) | (squares < 4 * still)
        return np.asarray(counts / (self.variances * (1 + squares / (OUTLIER**2 * usual))))


def fit(matches: Matches, start: Floats, count: int, shape: tuple[int, ...]) -> Floats:
    """`start`, after the small motion with `count` parameters that best fits the matches."""
    if not len(matches.points):
        return start
    rates, prior = matches.rates(shape)[:, :count], PRIOR[:count] ** -2.0
    homography, parameters = start, np.zeros(count)
    for _ in range(ITERATIONS):
        errors = matches.errors(homography)
        weighted = rates.T * matches.weights(errors)
        information = weighted @ rates + np.diag(prior)
        step = cv2.invert(information)[1] @ (weighted @ errors - prior * parameters)
        parameters += step
        homography = start @ motion_of(parameters, shape)
        if np.abs(step).max() < ACCURACY / 5:
            break
    return np.asarray(homography / homography[2, 2])


def motion_of(parameters: Floats, shape: tuple[int, ...]) -> Floats:
    """The homography with these amounts of the first `GENERATORS`, in pixels at the edge."""
    return np.eye(3) + (parameters @ _generators(shape)[: len(parameters)]).reshape(3, 3)


def parameters_of(homography: Floats, shape: tuple[int, ...]) -> Floats:
    """The inverse of `motion_of`."""
    outward, inward = _centring(shape)
    centred = inward @ homography @ outward
    change = _radius(shape) * (centred / centred[2, 2] - np.eye(3))
    return np.asarray((GENERATORS * change).sum(axis=(1, 2)) / (GENERATORS**2).sum(axis=(1, 2)))


@lru_cache
def _centring(shape: tuple[int, ...]) -> tuple[Floats, Floats]:
    """To pixels from a picture that reaches from −1 to 1, and back."""
    (x, y), radius = _middle(shape), _radius(shape)
    outward = np.array([[radius, 0, x], [0, radius, y], [0, 0, 1]])
    return outward, np.linalg.inv(outward)


@lru_cache
def _generators(shape: tuple[int, ...]) -> Floats:
    outward, inward = _centring(shape)
    return np.asarray(outward @ GENERATORS @ inward / _radius(shape)).reshape(-1, 9)


def _along(vectors: Floats, directions: Floats) -> Floats:
    return np.asarray(vectors[:, 0] * directions[:, 0] + vectors[:, 1] * directions[:, 1])


def _middle(shape: tuple[int, ...]) -> Floats:
    return np.array([(shape[1] - 1) / 2, (shape[0] - 1) / 2])


def _radius(shape: tuple[int, ...]) -> float:
    return max(shape) / 2


def move(homography: Floats, points: Floats) -> Floats:
    """Map (..., 2) points (x, y)."""
    if not points.size:
        return points
    moved = cv2.perspectiveTransform(points.reshape(1, -1, 2), homography)
    return np.asarray(moved.reshape(points.shape))


def corners(shape: tuple[int, ...]) -> Floats:
    bottom, right = shape[0] - 1, shape[1] - 1
    return np.array([[0, 0], [right, 0], [right, bottom], [0, bottom]], np.float64)


def displacement(homography: Floats, shape: tuple[int, ...]) -> float:
    """How far the corner that moves most does move."""
    return float(np.hypot(*(move(homography, corners(shape)) - corners(shape)).T).max())
