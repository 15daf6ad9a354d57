"""A range of neighbouring frames, fused among themselves."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from fusekit.arrays import Image, Ints
from fusekit.composers import Composer, Labelling
from fusekit.frames.frame import Frame
from fusekit.frames.photograph import Photograph
from fusekit.frames.region import Region
from fusekit.frames.stack import Stack
from fusekit.mrf import Energy, GridPairs
from fusekit.pipeline.composition import compose
from fusekit.recipes.recipe import Recipe
from fusekit.registry.contracts import checked_solve
from fusekit.solvers.auto import Auto

# What a composer sees around a reduced region, in its pixels.
PREVIEW_MARGIN = 32


@dataclass(frozen=True, eq=False)
class Slab:
    """Its labels are solved once, for the whole picture. Pixels are composed on demand."""

    stack: Stack
    composer: Composer
    labelling: Labelling
    # The position in the whole stack of its first frame.
    start: int

    @classmethod
    def solved(
        cls, stack: Stack, recipe: Recipe, energy: Energy, whole: Labelling, positions: range
    ) -> Self:
        """From the whole stack's energy, of which the pairs of neighbours are kept."""
        among = slice(positions.start, positions.stop)
        unary = energy.unary[..., among].copy()
        unary[np.isinf(unary).all(axis=-1)] = 0
        unary -= unary.min(axis=-1, keepdims=True)
        pairs = (term for term in energy.terms if isinstance(term, GridPairs))
        terms = [GridPairs(term.weights, term.cost[among, among]) for term in pairs]
        energy = Energy(unary, terms)
        # The recipe's solver may take only the cliques that were dropped.
        cells = checked_solve(
            Auto() if recipe.solver.refusal(energy) else recipe.solver, energy
        ).labels
        labelling = replace(whole, cells=cells, unary=unary, refined=None)
        return cls(stack.take(positions), recipe.composer, labelling, positions.start)

    def labels(self, region: Region) -> Ints:
        """Positions in the whole stack."""
        return self.labelling.cells[self._cells(region, 1)] + self.start

    def read(self, region: Region) -> Image:
        return compose(self.composer, self.stack, self.labelling, region)

    def preview(self, read: Callable[[Frame, Region], Image], region: Region, scale: int) -> Image:
        """About what the slab looks like, composed from frames that are `read` at this scale."""
        reduced = self.stack.reduced(scale)
        seen = region.grown(PREVIEW_MARGIN).within(reduced.shape)
        cells, whole = self._cells(seen, scale), self.labelling
        motion = None if whole.motion is None else whole.motion[cells]
        unary = whole.unary[cells] / whole.cell
        labels = Labelling(seen.shape, 1, whole.cells[cells], unary, motion=motion)
        frames = [
            Frame(f.name, f.number, Photograph(partial(read, f, seen), seen.shape), seen.shape)
            for f in self.stack.frames
        ]
        return compose(self.composer, reduced.with_frames(frames), labels, region.relative_to(seen))

    def _cells(self, region: Region, scale: int) -> tuple[Ints, ...]:
        """An index of the cell under each pixel of a region that is reduced by `scale`."""
        rows, columns = (np.arange(side.start, side.stop) * scale for side in region.slices)
        return np.ix_(rows // self.labelling.cell, columns // self.labelling.cell)
