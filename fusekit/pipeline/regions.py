"""Fusing a large picture region by region, in cells as fine as those of a small one.

Each region is solved with a rim of its surroundings. Cells of the rim that earlier regions have
settled are held to their labels, so the surface runs on from one region to the next.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby

import numpy as np

from fusekit.arrays import Image, Ints
from fusekit.composers import Labelling
from fusekit.frames.frame import Frame
from fusekit.frames.photograph import Photograph
from fusekit.frames.region import Region
from fusekit.frames.stack import Stack
from fusekit.mrf import Energy, Solution
from fusekit.pipeline import budget
from fusekit.pipeline.composition import compose_labelled
from fusekit.pipeline.energy import build_energy
from fusekit.pipeline.parking import parked
from fusekit.pipeline.scratch import Scratch
from fusekit.recipes.recipe import Recipe
from fusekit.registry.contracts import checked_solve
from fusekit.runtime import progress, threads
from fusekit.runtime.allocator import release_freed_memory
from fusekit.runtime.notices import notify

# In pixels: a few times the reach of the filters that decide a label.
RIM = 96
# Stands for a cell that no region has settled yet.
UNSETTLED = -1
# What a settled cell pays for each section that it moves: more than any prior asks.
HOLD = 1e4


def fuse_by_regions(stack: Stack, recipe: Recipe) -> tuple[Image, Labelling, Solution]:
    """The solution's energy and time are sums over the regions."""
    cell, stack = budget.region_cell(recipe), parked(stack)
    tiles = _tiles(stack.shape, budget.region_side(stack, cell) - 2 * RIM, cell)
    text = f"The picture is fused in {len(tiles)} regions, in cells of {cell}×{cell} pixels."
    notify("regions", text, regions=len(tiles), cell=cell)
    image = np.empty((*stack.shape, stack.format.channels), stack.format.dtype)
    cells = np.full(Region.whole(stack.shape).reduced(cell).shape, UNSETTLED, np.int16)
    scratch, label_type = Scratch(), np.min_scalar_type(len(stack) - 1)
    solutions: list[Solution] = []
    with progress.step("Fusing regions", len(tiles)) as advance:
        for _, row in groupby(tiles, lambda tile: tile.top):
            band = []
            for tile in row:
                with progress.shown_on(None):
                    image[tile.slices], labels, solution = _fuse(stack, recipe, tile, cell, cells)
                band.append(labels.astype(label_type))
                solutions.append(replace(solution, labels=cells))
                release_freed_memory()
                advance()
            scratch.append(np.hstack(band))
    no_costs = np.broadcast_to(np.float32(0), (*cells.shape, len(stack)))
    pixels = scratch.array(0, stack.shape, label_type)
    energy, seconds = np.sum([(each.energy, each.seconds) for each in solutions], axis=0).tolist()
    total = Solution(cells, energy, solver=solutions[0].solver, seconds=seconds)
    return image, Labelling(stack.shape, cell, cells, no_costs, pixels), total


def in_strips(stack: Stack) -> Iterator[tuple[Region, Stack]]:
    """The stack in parts of the size of a region, for what looks at no other pixel."""
    stack = parked(stack)
    strips = Region.whole(stack.shape).strips(math.ceil(budget.REGION_SIDE**2 / stack.shape[1]))
    for strip in progress.track(strips, "Fusing regions", len(strips)):
        with progress.shown_on(None):
            yield strip, stack.cropped(strip)


def _tiles(shape: tuple[int, int], side: int, cell: int) -> list[Region]:
    """Of about one size, and made of whole cells."""
    rows, columns = (cell * math.ceil(each / math.ceil(each / side) / cell) for each in shape)
    return Region.whole(shape).tiles(rows, columns)


def _fuse(
    stack: Stack, recipe: Recipe, tile: Region, cell: int, cells: Ints
) -> tuple[Image, Ints, Solution]:
    """The tile's pixels and labels. It settles its `cells`."""
    seen = tile.grown(RIM).snapped(cell).within(stack.shape)
    part = stack.cropped(seen)
    part = part.with_frames(threads.parallel_map(_in_memory, part.frames))
    energy, builder = build_energy(part, recipe, cell)
    _hold(energy, cells[seen.reduced(cell).slices])
    solution = threads.interruptible(lambda: checked_solve(recipe.solver, energy))
    inner = tile.relative_to(seen)
    cells[tile.reduced(cell).slices] = solution.labels[inner.reduced(cell).slices]
    labels = Labelling(part.shape, cell, solution.labels, energy.unary, motion=builder.motion)
    image, labels = compose_labelled(recipe.composer, part, labels)
    return image[inner.slices], labels.pixels[inner.slices], solution


def _in_memory(frame: Frame) -> Frame:
    return replace(frame.mapped(np.asarray), photograph=Photograph.of(frame.read().copy()))


def _hold(energy: Energy, settled: Ints) -> None:
    held = settled != UNSETTLED
    energy.unary[held] = HOLD * np.abs(np.arange(energy.n_labels) - settled[held][:, None])
