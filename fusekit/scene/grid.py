"""Links between neighbouring cells, and the cuts that they steer."""

from typing import NamedTuple

import numpy as np

from fusekit.arrays import Floats, Ints
from fusekit.mrf import OFFSETS, Energy, GridPairs, label_cost
from fusekit.solvers.cuts.grid import Grid
from fusekit.solvers.moves.multiscale import Multiscale

# A link halves at this difference in colour, out of 255, and then falls with this power, so that
# the strongest edge nearby is the cheapest to cut.
EDGE, FALLOFF = 5.0, 1.5


class Links(NamedTuple):
    """A weight between each cell and the next one across, and the next one down."""

    across: Floats
    down: Floats


def differences(values: Floats | Ints) -> tuple[Floats, Floats]:
    """To the next cell across, and to the next one down. They are 0 at the far edges."""
    across, down = np.zeros((2, *values.shape), values.dtype)
    np.subtract(values[:, 1:], values[:, :-1], out=across[:, :-1])
    np.subtract(values[1:], values[:-1], out=down[:-1])
    return across, down


def colour_links(colours: Floats) -> Links:
    """About 1 between cells of one colour, and nearly 0 across an edge."""
    squares = (np.einsum("yxc,yxc->yx", each, each) for each in differences(colours))
    return Links(*(1 / (1 + (each / EDGE**2) ** (FALLOFF / 2)) for each in squares))


def cut(costs: Floats, links: Links, weight: float) -> Ints:
    """Labels for (rows, columns, labels) costs. A link costs `weight` for the longest step."""
    weights = np.zeros((len(OFFSETS), *costs.shape[:2]), np.float32)
    weights[:2] = links
    weights *= weight
    pairs = GridPairs(weights, label_cost("linear", costs.shape[2]))
    solver = Grid() if costs.shape[2] == 2 else Multiscale()
    return solver.solve(Energy(costs.astype(np.float32, copy=False), [pairs])).labels
