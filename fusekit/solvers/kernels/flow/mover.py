"""A pairwise energy laid out for `moves`, and the labelling that its moves have reached."""

from typing import NamedTuple

import numpy as np

from fusekit.arrays import Floats, Ints
from fusekit.mrf import Energy, GridPairs
from fusekit.mrf.lattice import LatticePairs
from fusekit.solvers.forms.layered_grid import GridTerm, LayeredGrid, planes_in_use, precision
from fusekit.solvers.forms.pairwise import Pairs, edge_lists, flat_unary
from fusekit.solvers.kernels.flow.edge_list import EdgeList
from fusekit.solvers.kernels.flow.graph import Graph, Nodes
from fusekit.solvers.kernels.flow.lattice import Layout, set_arcs
from fusekit.solvers.kernels.flow.moves import (
    ANY_LABEL,
    Move,
    MoveState,
    Potentials,
    Workspace,
    exchange_flow,
    find_candidates,
    make_move,
)
from fusekit.solvers.kernels.flow.pseudoflow import Buckets, Trees
from fusekit.solvers.kernels.flow.sparse import sparse_of

# `MoveState.changed` of the nodes that pad a lattice: before every turn.
NEVER = -1
# The most memory for the flows of past moves. A label whose flow does not fit starts afresh.
FLOW_BYTES = 256_000_000


class _Flow(NamedTuple):
    turn: int
    nodes: Nodes
    packed: Floats


class PairwiseMover:
    """Makes expansions, or if `swaps`, the halves of swaps that go towards one label.

    A swap is submodular, so once neither of its halves improves the energy, nor does the whole.
    """

    def __init__(self, energy: Energy, start: Ints, swaps: bool) -> None:
        self._shape, self._swaps = energy.shape, swaps
        match energy.terms:
            case (GridPairs() | LatticePairs() as term,):
                graph, potentials, self._nodes = _on_lattice(energy, term)
            case _:
                graph, potentials, self._nodes = _on_edges(energy)
        size = len(graph.excess)
        self._candidates, opened = np.empty((2, size), np.uint32)
        labels, changed = np.zeros(size, np.uint32), np.full(size, NEVER, np.int32)
        labels[self._nodes], changed[self._nodes] = start.ravel(), 0
        flow, capacity, self._zeros = np.zeros((3, len(graph.residual)), graph.residual.dtype)
        has_flow, is_open = np.zeros((2, size), np.bool_)
        state = MoveState(
            labels, np.full(size, np.inf), changed, has_flow, is_open, flow, capacity, opened
        )
        self._work = Workspace(graph, Trees.single(graph), Buckets.empty(size), potentials, state)
        self._turn = 0
        self._flows: dict[int, _Flow] = {}
        self._flow_bytes = 0

    @property
    def labels(self) -> Ints:
        return self._work.state.labels[self._nodes].astype(np.int32).reshape(self._shape)

    def offer(self, alpha: int) -> bool:
        """Make the moves that give variables the label `alpha`, and say whether any helped."""
        self._turn += 1
        since = self._recall(alpha)
        candidates = self._candidates[: find_candidates(self._work, alpha, since, self._candidates)]
        groups = [(ANY_LABEL, candidates)]
        if self._swaps:
            held = self._work.state.labels[candidates]
            order, counts = held.argsort(kind="stable"), np.bincount(held)
            groups = list(enumerate(np.split(candidates[order], counts.cumsum())))
        moves = [(Move(alpha, beta), nodes) for beta, nodes in groups if len(nodes)]
        improved = sum(make_move(self._work, move, nodes, self._turn) for move, nodes in moves)
        self._remember(alpha)
        return improved > 0

    def _recall(self, alpha: int) -> int:
        """Put back the flow of the label's last turn, and return that turn, or 0 for none."""
        if flow := self._flows.pop(alpha, None):
            exchange_flow(self._work, flow.nodes, flow.packed, True)
            self._flow_bytes -= flow.packed.nbytes
        return flow.turn if flow else 0

    def _remember(self, alpha: int) -> None:
        nodes = np.flatnonzero(self._work.state.has_flow).astype(np.uint32)
        packed = self._zeros[: exchange_flow(self._work, nodes, self._zeros, False)]
        if self._flow_bytes + packed.nbytes <= FLOW_BYTES:
            self._flow_bytes += packed.nbytes
            self._flows[alpha] = _Flow(self._turn, nodes, packed.copy())
        packed[:] = 0


def _both_ways(tables: Floats) -> Floats:
    """Tables that start at 0, and then their transposes."""
    lifted = tables - tables.min(axis=(1, 2), keepdims=True).astype(np.float64)
    return np.ascontiguousarray(np.concatenate([lifted, lifted.transpose(0, 2, 1)]))


def _on_lattice(energy: Energy, term: GridTerm) -> tuple[Graph, Potentials, Nodes]:
    dtype, (planes, offsets) = precision(energy), planes_in_use(term)
    ones = np.ones((len(offsets), 1), dtype)
    unary = energy.unary.astype(dtype, copy=False)
    layout = Layout(LayeredGrid(unary, offsets, planes.astype(dtype, copy=False), ones, ones))
    graph, nodes = layout.empty_lattice(), layout.sites(layout.whole)
    set_arcs(graph, layout.flat, nodes)
    table = np.zeros(len(graph.residual), np.uint8)
    table[1::2] = not np.array_equal(term.cost, term.cost.T)
    variable = layout.flat.variable.clip(0).view(np.uint32)
    # A move reads one label's costs, which lie together in this order.
    tables, by_label = _both_ways(term.cost[None]), np.asfortranarray(layout.flat.unary)
    return (
        graph,
        Potentials(by_label, variable, graph.residual.copy(), table, tables),
        nodes,
    )


def _on_edges(energy: Energy) -> tuple[Graph, Potentials, Nodes]:
    none = Pairs(np.empty((0, 2), np.int32), np.zeros((1, *[energy.n_labels] * 2)), np.empty(0))
    lists = edge_lists(energy) or [none]
    members, tables, weights = (np.concatenate(part) for part in zip(*lists, strict=True))
    firsts = np.cumsum([0, *(len(pairs.tables) for pairs in lists[:-1])])
    own_table = np.concatenate(
        [
            first + np.arange(len(pairs.members)) % len(pairs.tables)
            for first, pairs in zip(firsts, lists, strict=True)
        ]
    )
    zeros = np.zeros(len(members))
    graph, arcs = sparse_of(EdgeList(np.zeros(energy.n_variables), members, zeros, zeros))
    weight, table = np.empty(arcs.size), np.empty(arcs.size, np.uint32)
    weight[arcs] = weights[:, None]
    table[arcs] = own_table[:, None] + [0, len(tables)]
    nodes = np.arange(energy.n_variables, dtype=np.uint32)
    unary = flat_unary(energy).astype(np.float64, copy=False)
    return graph, Potentials(unary, nodes, weight, table, _both_ways(tables)), nodes
