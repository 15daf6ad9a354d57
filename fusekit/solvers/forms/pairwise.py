"""Pairwise energies in the one form that the cut-based solvers work on."""

from functools import reduce
from typing import NamedTuple

import numpy as np

from fusekit.arrays import Floats, Ints
from fusekit.mrf import Cliques, Energy, GridPairs, RobustPotts, Term
from fusekit.mrf.levels import LevelCliques


class Pairs(NamedTuple):
    """Like `EdgePairs`, but every table is finite and has a row and a column for every label."""

    members: Ints
    tables: Floats
    weights: Floats


def is_pairwise(term: Term) -> bool:
    return isinstance(term, GridPairs) or (isinstance(term, Cliques) and term.size <= 2)


def _spread(costs: Floats) -> Floats:
    """A bound on the difference between the finite entries of each table."""
    flat = costs.reshape(len(costs), np.prod(costs.shape[1:]))
    finite = np.where(np.isfinite(flat), flat, 0)
    largest: Floats = np.abs(finite).max(axis=1).astype(np.float64)
    return 2 * largest


def prohibitive_cost(energy: Energy) -> float:
    """More than any two labellings of finite energy differ by."""
    total = 1 + _spread(energy.unary.reshape(-1, energy.n_labels)).sum()
    for term in energy.terms:
        if isinstance(term, GridPairs):
            total += _spread(term.cost[None])[0] * term.weights.sum(dtype=np.float64)
        elif isinstance(term, Cliques):
            total += (_spread(term.tables) * term.weights).sum()
        elif isinstance(term, LevelCliques):
            total += _spread(term.table[None])[0] * term.weights.sum() * energy.n_labels
        elif isinstance(term, RobustPotts):
            total += term.weights @ term.sizes
    return float(total)


def finite_tables(energy: Energy, term: Cliques) -> Floats:
    """The term's tables, with a prohibitive cost in place of +∞.

    That cost grows with the spread of the labels, which keeps constraints like a ≤ b submodular.
    """
    if np.isfinite(term.tables).all():
        return term.tables
    spread = np.ptp(np.indices(term.tables.shape[1:]), axis=0)
    lightest = float(term.weights.min(initial=np.inf, where=term.weights > 0))
    stand_in = prohibitive_cost(energy) / lightest * (1 + 2 * spread**2)
    return np.where(np.isinf(term.tables), stand_in, term.tables)


def pair_tables(energy: Energy, term: Term) -> Floats:
    """The `Pairs.tables` of a term on pairs. Labels that a variable lacks repeat its last one,
    which keeps a table submodular."""
    if isinstance(term, GridPairs):
        return term.cost[None]
    assert isinstance(term, Cliques)
    tables = finite_tables(energy, term)
    if len(tables) > 1 and not term.weights.all():
        tables = np.where(term.weights[:, None, None] > 0, tables, 0)
    if tables.shape[1:] == (energy.n_labels, energy.n_labels):
        return tables
    missing = [(0, energy.n_labels - length) for length in tables.shape[1:]]
    return np.pad(tables, [(0, 0), *missing], mode="edge")


def terms_on_pairs(energy: Energy) -> list[Term]:
    """The terms that `pair_tables` takes, without those that are switched off."""
    return [
        term
        for term in energy.terms
        if isinstance(term, GridPairs)
        or (isinstance(term, Cliques) and term.size == 2 and term.weights.any())
    ]


def flat_unary(energy: Energy) -> Floats:
    """(variables, labels) costs that include the cliques of one variable."""
    unary = energy.unary.reshape(-1, energy.n_labels)
    for term in energy.terms:
        if isinstance(term, Cliques) and term.size == 1:
            on = np.flatnonzero(term.weights)
            costs = term.tables[on % len(term.tables)] * term.weights[on, None].astype(np.float64)
            unary = unary.astype(np.float64)
            np.add.at(unary[:, : costs.shape[1]], term.members[on, 0], costs)
    return unary


def capped(unary: Floats, reach: Floats) -> Floats:
    """Finite unary costs, from zero, with the same minimisers.

    `reach` bounds what each variable's edges can charge. A label that costs more is never taken,
    so it need not cost so much that sums lose the other costs.
    """
    ceiling = np.where(reach > 0, 2 * reach, reach.max() or 1).astype(unary.dtype)
    return np.minimum(above_least(unary), ceiling[..., None])


def over_labels(combine: np.ufunc, values: np.ndarray) -> np.ndarray:
    """Reduce the last axis. NumPy's own way is ten times slower if that axis is short."""
    if values.shape[-1] > 16:
        return np.asarray(combine.reduce(values, axis=-1))
    return np.asarray(reduce(combine, np.moveaxis(values, -1, 0)))


def above_least(costs: Floats) -> Floats:
    """Costs less the least along their last axis, or zeros where all are infinite."""
    least = over_labels(np.minimum, costs)[..., None]
    above = np.zeros_like(costs)
    np.subtract(costs, least, above, where=least < np.inf)
    return above


def edge_lists(energy: Energy) -> list[Pairs]:
    """Every term on pairs, as a list of edges."""
    lists = []
    for term in terms_on_pairs(energy):
        edges = term.as_edges() if isinstance(term, GridPairs) else term
        assert isinstance(edges, Cliques)
        weights = edges.weights.astype(np.float64)
        lists.append(Pairs(edges.members, pair_tables(energy, term), weights))
    return lists
