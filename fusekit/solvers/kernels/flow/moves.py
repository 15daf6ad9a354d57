"""Moves of a pairwise energy, at a cost in proportion to the variables that could switch.

In a move, each variable p keeps its label x_p or switches to α, which is the source side of the
cut. In Kolmogorov and Zabih's letters (PAMI 26(2), 2004), an edge (p, q) then has the table

                  q keeps            q switches
    p keeps       A = V(x_p, x_q)    B = V(x_p, α)
    p switches    C = V(α, x_q)      D = V(α, α)

It is submodular if A + D ≤ B + C. Choose any u from D − B to C − A, and charge

    u            to p for switching         C − A − u      to the arc p → q
    D − A − u    to q for switching         u − (D − B)    to the arc q → p

That adds up to the table less A, and neither arc is negative. The u nearest to (D − A) / 2 is
taken. The rule is the same seen from q, so each node can work out its own capacities alone.

A *seed* is a node with an excess. Only seeds are *opened* at first, which means that their
capacities are worked out. Any other node is opened when the flow reaches it, and most never are.

The flow of α's last move is the start of its next (Alahari, Kohli and Torr, CVPR 2008). It left no
excess, so the only new seeds are where a label has changed since.
"""

from typing import NamedTuple

import numpy as np

from fusekit.arrays import Floats, Ints, Mask
from fusekit.runtime.jit import bare_kernel, bare_step
from fusekit.solvers.kernels.flow.graph import Graph, Node, Nodes, arc, degree, neighbour, reverse
from fusekit.solvers.kernels.flow.pseudoflow import (
    LIFTED,
    NONE,
    Buckets,
    Trees,
    enqueue,
    find_merger,
    merge,
    plant,
    rise,
)

# A move must gain this fraction of the costs that it changes, so that rounding cannot make a cycle.
LEAST_GAIN = 1e-12
# The `Move.beta` of an expansion.
ANY_LABEL = -1


class Potentials(NamedTuple):
    """Node p costs unary[variable[p]]. The arc a from p to q stands for an edge whose V(x_p, x_q)
    is weight[a] · tables[table[a], x_p, x_q], and is never negative."""

    unary: Floats
    variable: Nodes
    weight: Floats
    table: Ints
    tables: Floats


class MoveState(NamedTuple):
    # By node.
    labels: Nodes
    # Its unary and edge costs at the current labels, or +∞ if those are not known. Without flow,
    # a label whose unary cost alone is as high cannot make it a seed.
    local_energy: Floats
    # The last turn in which it or a neighbour switched.
    changed: Ints
    # False only if none of its arcs has flow.
    has_flow: Mask
    is_open: Mask
    # By arc.
    flow: Floats
    capacity: Floats
    # The nodes that this move has opened.
    opened: Nodes


class Workspace(NamedTuple):
    """All that lasts from move to move."""

    graph: Graph
    trees: Trees
    buckets: Buckets
    potentials: Potentials
    state: MoveState


class Move(NamedTuple):
    """The nodes that have the label `beta` may switch to `alpha`."""

    alpha: int
    beta: int


@bare_step
def _set_capacities(work: Workspace, move: Move, p: Node) -> None:
    """Write p's excess and the arcs that leave it, less as much old flow as they still admit."""
    graph, _, _, potentials, state = work
    alpha, x_p, variable = np.uint32(move.alpha), state.labels[p], potentials.variable[p]
    local_energy = np.float64(potentials.unary[variable, x_p])
    # What p gains by switching.
    excess = local_energy - potentials.unary[variable, alpha]
    for slot in range(degree(graph, p)):
        out, x_q = arc(graph, p, slot), state.labels[neighbour(graph, p, slot)]
        weight, table = potentials.weight[out], potentials.table[out]
        A, C = potentials.tables[table, x_p, x_q], potentials.tables[table, alpha, x_q]
        B, D = potentials.tables[table, x_p, alpha], potentials.tables[table, alpha, alpha]
        # If q cannot switch, only the table's first column applies. Labels are too irregular for
        # a branch to be predicted, so this one is a choice between values.
        free = (x_q != alpha) & ((move.beta == ANY_LABEL) | (x_q == move.beta))
        highest = C - A
        lowest = D - B if free else highest
        # If the bounds of u cross, both become their middle. That raises B and C equally, until
        # A + D = B + C.
        middle = (lowest + highest) / 2
        lowest, highest = min(lowest, middle), max(highest, middle)
        u = min(max((D - A) / 2, lowest), highest)
        capacity, reverse_capacity = weight * (highest - u), weight * (u - lowest)
        flow = min(max(state.flow[out], -reverse_capacity), capacity)
        excess -= weight * u + flow
        local_energy += weight * A
        graph.residual[out], state.capacity[out] = capacity - flow, capacity
    graph.excess[p], state.local_energy[p] = excess, local_energy


@bare_step
def _cut(work: Workspace, move: Move, candidates: Nodes) -> int:
    """Find the move's minimum cut, whose source side ends LIFTED. Count the opened nodes."""
    graph, trees, buckets, _, state = work
    count = 0
    for p in candidates:
        _set_capacities(work, move, p)
        if graph.excess[p] > 0:
            state.is_open[p], state.opened[count] = True, p
            count += 1
            rise(trees, buckets, p)
            enqueue(trees, buckets, p)
    top = 1
    while True:
        root, p, top = find_merger(graph, trees, buckets, top)
        if root == NONE:
            return count
        q = neighbour(graph, p, np.int64(trees.slot[p]))
        if not state.is_open[q]:
            _set_capacities(work, move, q)
            # An excess here is rounding error, or else new in this turn and left for the next.
            graph.excess[q] = min(graph.excess[q], 0)
            state.is_open[q], state.opened[count] = True, q
            count += 1
        merge(graph, trees, buckets, root, p)


@bare_step
def _improves(work: Workspace, move: Move, opened: Nodes) -> bool:
    """Whether switching the source side lowers the true energy, in float64."""
    graph, trees, _, potentials, state = work
    alpha, gain, magnitude = np.uint32(move.alpha), 0.0, 0.0
    for p in opened:
        if trees.height[p] != LIFTED:
            continue
        x_p, variable = state.labels[p], potentials.variable[p]
        saving = np.float64(potentials.unary[variable, x_p]) - potentials.unary[variable, alpha]
        gain, magnitude = gain + saving, magnitude + abs(saving)
        for slot in range(degree(graph, p)):
            out, q = arc(graph, p, slot), neighbour(graph, p, slot)
            table, x_q = potentials.table[out], state.labels[q]
            # An edge with both ends on the source side is met twice.
            part, new_x_q = (0.5, alpha) if trees.height[q] == LIFTED else (1.0, x_q)
            change = potentials.tables[table, x_p, x_q] - potentials.tables[table, alpha, new_x_q]
            saving = part * potentials.weight[out] * change
            gain, magnitude = gain + saving, magnitude + abs(saving)
    return gain > LEAST_GAIN * magnitude


@bare_step
def _keep_flow(work: Workspace, p: Node, accepted: bool) -> None:
    """Record the flow on p's edges for α's next move. An edge with a switched end has none."""
    graph, trees, _, _, state = work
    for slot in range(degree(graph, p)):
        out, q = arc(graph, p, slot), neighbour(graph, p, slot)
        switched = accepted and (trees.height[p] == LIFTED or trees.height[q] == LIFTED)
        flow = 0 if switched else state.capacity[out] - graph.residual[out]
        state.flow[out] = flow
        state.flow[arc(graph, q, reverse(graph, p, slot))] = -flow
        if flow != 0:
            state.has_flow[p] = state.has_flow[q] = True


@bare_step
def _switch(work: Workspace, p: Node, alpha: int, turn: int) -> None:
    graph, _, _, potentials, state = work
    state.labels[p], state.changed[p], state.local_energy[p] = alpha, turn, np.inf
    for slot in range(degree(graph, p)):
        if potentials.weight[arc(graph, p, slot)] > 0:
            q = neighbour(graph, p, slot)
            state.changed[q], state.local_energy[q] = turn, np.inf


@bare_kernel
def make_move(work: Workspace, move: Move, candidates: Nodes, turn: int) -> bool:
    """Make the best move, and say whether it changed a label. All nodes begin and end closed."""
    _, trees, buckets, _, state = work
    opened = state.opened[: _cut(work, move, candidates)]
    accepted = _improves(work, move, opened)
    for p in opened:
        _keep_flow(work, p, accepted)
        if accepted and trees.height[p] == LIFTED:
            _switch(work, p, move.alpha, turn)
    for p in opened:
        state.is_open[p] = False
        if trees.height[p] != LIFTED:
            buckets.nodes[trees.height[p]] = 0
        plant(trees, p)
    return accepted


@bare_kernel
def find_candidates(work: Workspace, alpha: int, since: int, found: Nodes) -> int:
    """List the nodes that changed in turn `since` or later and may be seeds, and count them."""
    _, _, _, potentials, state = work
    count = 0
    for index in range(len(state.labels)):
        p = np.uint32(index)
        if state.changed[p] >= since:
            unary = potentials.unary[potentials.variable[p], np.uint32(alpha)]
            found[np.uint32(count)] = p
            hopeful = state.has_flow[p] | (unary < state.local_energy[p])
            count += hopeful & (state.labels[p] != alpha)
    return count


@bare_kernel
def exchange_flow(work: Workspace, nodes: Nodes, packed: Floats, has_flow: bool) -> int:
    """Exchange the flow that leaves `nodes` with the start of `packed`, and count those arcs."""
    graph, state, count = work.graph, work.state, 0
    for p in nodes:
        state.has_flow[p] = has_flow
        for slot in range(degree(graph, p)):
            out = arc(graph, p, slot)
            packed[count], state.flow[out] = state.flow[out], packed[count]
            count += 1
    return count
