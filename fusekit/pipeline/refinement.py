"""Moving the seams of labels that were solved on cells to the best pixels nearby."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeVar

import cv2
import numpy as np

from fusekit.arrays import Ints
from fusekit.composers import Labelling
from fusekit.frames.frame import Frame
from fusekit.frames.region import Region
from fusekit.imaging.resampling import enlarge
from fusekit.mrf import Energy, GridPairs
from fusekit.pipeline import budget
from fusekit.pipeline.energy import EnergyBuilder
from fusekit.pipeline.measurements import Measurements, gather
from fusekit.registry.contracts import checked_solve
from fusekit.runtime import progress, threads
from fusekit.runtime.allocator import release_freed_memory
from fusekit.solvers import Solver

T = TypeVar("T")

# Tiles are solved apart, each with this much of its surroundings; in pixels.
TILE, OVERLAP = 256, 8
# The most tiles whose cuts take memory from a batch of measurements.
CUTS = 3
# With more candidates than this, an exact cut of a tile costs several times a near-optimal one.
DEEP = 16


class _SeamTile(NamedTuple):
    """In cells: the part that it decides, the part that it sees, and the labels found there."""

    own: Region
    seen: Region
    candidates: range
    solver: Solver
    # The memory for its energy and its solver.
    solving_bytes: int


def refine(builder: EnergyBuilder, coarse: Energy, labels: Labelling) -> Ints:
    """A label for each pixel, solved again between the labels of the cells around it."""
    stack, cell, pixels = builder.stack, labels.cell, labels.pixels.copy()
    fine, near = replace(builder, cell=1, scale=1), np.ones((3, 3), np.uint8)
    cells = labels.cells.astype(np.uint16)
    bounds = np.array([f(cells, near) for f in (cv2.erode, cv2.dilate)], np.uint16)

    def in_pixels(region: Region) -> Region:
        return region.enlarged(cell).within(stack.shape)

    def blank(tile: _SeamTile) -> Measurements:
        region, (lowest, highest) = in_pixels(tile.seen), bounds[:, *tile.seen.slices]
        return fine.blank(region, tile.candidates, enlarge(lowest < highest, cell, region.shape))

    def measured_from(frames: Sequence[Frame], tile: _SeamTile) -> Measurements:
        measured = blank(tile)
        for position, frame in enumerate(frames):
            measured.add(position, frame)
        return measured

    def solve_tile(tile: _SeamTile, measured: Measurements) -> None:
        own, seen = in_pixels(tile.own), in_pixels(tile.seen)
        lowest, highest = (enlarge(each[tile.seen.slices], cell, seen.shape) for each in bounds)
        energy = _energy_between(fine, measured, seen, lowest, highest)
        solved = checked_solve(tile.solver, energy).labels + tile.candidates.start
        pixels[own.slices] = solved[own.relative_to(seen).slices]

    # The tiles being solved take at most half the memory that the cells' energy leaves. The rest
    # holds the frames or, if they do not fit, a batch of measurements for each pass over them.
    room = stack.spare_bytes - labels.unary.nbytes - cells.size * budget.CELL_BYTES
    solver = builder.recipe.solver
    tiles = _tiles(bounds, cell, room // 2, solver, solver.without_proof(coarse))
    largest = max((tile.solving_bytes for tile in tiles), default=1)
    margin = builder.recipe.unary.margin
    measuring = max((_measuring_bytes(tile, cell, margin) for tile in tiles), default=0)
    at_once = min(max(room // 2 // largest, 1), CUTS, threads.thread_count())
    beside_frames = (room - budget.photographs_bytes(stack)) // (largest + measuring)
    if tiles and beside_frames >= at_once:
        release_freed_memory()
        loaded = threads.stream(Frame.loaded, stack.frames, at_once)
        frames = list(progress.track(loaded, "Reading frames", len(stack)))
        _for_each(lambda tile: solve_tile(tile, measured_from(frames, tile)), tiles, beside_frames)
        return pixels
    for batch in _batches(tiles, cell, margin, room - at_once * largest):
        release_freed_memory()
        parts = list(map(blank, batch))
        gather(stack, parts, "Measuring near the seams")
        _for_each(lambda pair: solve_tile(*pair), list(zip(batch, parts, strict=True)), at_once)
        del parts
    return pixels


def _for_each(solve: Callable[[T], None], items: Sequence[T], at_once: int) -> None:
    # Where the pool is the limit, no thread need wait for an earlier tile.
    ahead = len(items) if at_once >= threads.thread_count() else at_once
    # A solver that runs alone may use the threads itself.
    solved = threads.stream(solve, items, ahead) if at_once > 1 else map(solve, items)
    list(progress.track(solved, "Refining the seams", len(items)))


def _tiles(bounds: Ints, cell: int, room: int, solver: Solver, quick: Solver) -> list[_SeamTile]:
    """The squares that a seam crosses, each cut into quarters until it can be solved in `room`."""

    def within(own: Region) -> Iterator[_SeamTile]:
        if not (bounds[0][own.slices] < bounds[1][own.slices]).any():
            return
        seen = own.grown(-(-OVERLAP // cell)).within(bounds.shape[1:])
        candidates = range(bounds[0][seen.slices].min(), int(bounds[1][seen.slices].max()) + 1)
        chosen = quick if len(candidates) > DEEP else solver
        estimate = budget.energy_bytes if chosen is solver else budget.quick_energy_bytes
        needed = estimate(math.prod(seen.shape) * cell**2, len(candidates))
        if needed <= room or max(own.shape) == 1:
            yield _SeamTile(own, seen, candidates, chosen, needed)
            return
        for quarter in own.tiles(*(-(-side // 2) for side in own.shape)):
            yield from within(quarter)

    side = max(TILE // cell, 1)
    return [
        tile for own in Region.whole(bounds.shape[1:]).tiles(side, side) for tile in within(own)
    ]


def _measuring_bytes(tile: _SeamTile, cell: int, margin: int) -> int:
    pixels = math.prod(tile.seen.enlarged(cell).grown(margin).shape)
    return budget.measurement_bytes(pixels, len(tile.candidates))


def _batches(
    tiles: Sequence[_SeamTile], cell: int, margin: int, room: int
) -> Iterator[list[_SeamTile]]:
    batch: list[_SeamTile] = []
    used = 0
    for tile in tiles:
        size = _measuring_bytes(tile, cell, margin)
        if batch and used + size > room:
            yield batch
            batch, used = [], 0
        batch.append(tile)
        used += size
    if batch:
        yield batch


def _energy_between(
    builder: EnergyBuilder, measured: Measurements, region: Region, lowest: Ints, highest: Ints
) -> Energy:
    labels = np.array(measured.candidates, lowest.dtype)[:, None, None]
    span = slice(measured.candidates.start, measured.candidates.stop)
    costs, barred = builder.costs_from(measured, region), (labels < lowest) | (labels > highest)
    # Where alignment has left none of the allowed frames, any other is better than nothing.
    barred &= ~(barred | np.isinf(costs)).all(axis=0)
    np.copyto(costs, np.inf, where=barred)
    terms = [
        GridPairs(term.weights, term.cost[span, span])
        for term in builder.terms_from(measured, region)
        if isinstance(term, GridPairs)
    ]
    return Energy(np.moveaxis(costs, 0, 2), terms)
