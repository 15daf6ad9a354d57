"""From a prepared stack to an energy, for the whole picture or any region of it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fusekit.activity.dog import Dog
from fusekit.arrays import Floats, Mask
from fusekit.frames.region import Region
from fusekit.frames.stack import Stack
from fusekit.mrf import Energy, GridPairs, Term
from fusekit.pipeline.measurements import Measurements, gather
from fusekit.priors import Prior, Totals
from fusekit.recipes.recipe import Recipe
from fusekit.registry.contracts import (
    checked_adaptation,
    checked_costs,
    checked_margin,
    checked_motion,
    checked_terms,
)
from fusekit.runtime import threads
from fusekit.scene.focus import MAX_CELLS, Activity


@dataclass(frozen=True, eq=False)
class EnergyBuilder:
    """Builds the energy of any region of cells of `cell`×`cell` pixels.

    Its recipe's components have already learnt what they need of the whole stack, so a region's
    energy is a crop of the whole one. `build_energy` makes it.
    """

    stack: Stack
    recipe: Recipe
    cell: int = 1
    # The frames are reduced by this divisor of `cell` before they are measured.
    scale: int = 1
    # What the unary builder found of motion, for the whole grid of cells.
    motion: Floats | None = None
    # What was measured of the whole grid, from which the scene is read once it is solved.
    activity: Activity | None = None

    @property
    def shape(self) -> tuple[int, int]:
        """Of the whole grid of cells."""
        return Region.whole(self.stack.shape).reduced(self.cell).shape

    def energy(self, region: Region) -> Energy:
        measured = self.blank(region)
        gather(measured.stack, [measured])
        return self.energy_from(measured, region)

    def blank(
        self, region: Region, candidates: range | None = None, wanted: Mask | None = None
    ) -> Measurements:
        """What `gather` must fill in for `region`, which includes the components' margins.

        If cells are pixels, a mask of the region may say which unary costs are `wanted`.
        """
        margin = max([checked_margin(self.recipe.unary), *map(checked_margin, self.recipe.prior)])
        seen = region.grown(margin).snapped(self.recipe.unary.period).within(self.shape)
        stack, cell = self.stack.reduced(self.scale), self.cell // self.scale
        needed = None
        # Only for a unary that looks at no other pixel is it plain which activities it reads.
        if wanted is not None and self.recipe.unary.margin == 0 and self.recipe.unary.period == 1:
            needed = np.zeros(seen.shape, bool)
            needed[region.relative_to(seen).slices] = wanted
        recipe = self.recipe
        return Measurements(stack, recipe.activity, recipe.prior, seen, cell, candidates, needed)

    def energy_from(self, measured: Measurements, region: Region) -> Energy:
        return Energy(self.unary_from(measured, region), self.terms_from(measured, region))

    def unary_from(self, measured: Measurements, region: Region) -> Floats:
        """(rows, columns, candidates)."""
        return np.ascontiguousarray(np.moveaxis(self.costs_from(measured, region), 0, 2))

    def costs_from(self, measured: Measurements, region: Region) -> Floats:
        """(candidates, rows, columns), with each cell's least cost at 0."""
        costs = checked_costs(self.recipe.unary, measured.evidence)
        _forbid_uncovered(costs, measured)
        costs = costs[:, *region.relative_to(measured.region).slices]
        costs -= costs.min(axis=0)
        # A cell's unary stands for cell² pixels, and each of its sides for `cell` pairs.
        costs *= np.float32(self.cell)
        return costs

    def terms_from(self, measured: Measurements, region: Region) -> list[Term]:
        """The priors' terms, with one label for each frame of the stack."""
        inner = region.relative_to(measured.region)
        pairs = zip(measured.priors, measured.totals, strict=True)
        return [term for prior, totals in pairs for term in _terms_within(inner, prior, totals)]


def build_energy(
    stack: Stack, recipe: Recipe, cell: int = 1, scale: int = 1
) -> tuple[Energy, EnergyBuilder]:
    """The energy of the whole stack, and a builder whose components have adapted to it."""
    builder, measured = measure_stack(stack, recipe, cell, scale)
    builder = adapt_unary(builder, measured)
    return builder.energy_from(measured, Region.whole(builder.shape)), builder


def measure_stack(
    stack: Stack, recipe: Recipe, cell: int, scale: int
) -> tuple[EnergyBuilder, Measurements]:
    """The pass over the frames, and a builder whose estimators have adapted to them."""
    reduced = stack.reduced(scale)
    estimators = tuple(checked_adaptation(each, reduced) for each in recipe.activity)
    builder = EnergyBuilder(stack, replace(recipe, activity=estimators), cell, scale)
    measured = builder.blank(Region.whole(builder.shape))
    gather(measured.stack, [measured])
    # A measure that picks single pixels is too noisy to tell where between two frames each lies.
    activity = Activity.of(measured.evidence, cell) if recipe.cells.size > 1 else None
    return replace(builder, activity=activity), measured


def adapt_unary(builder: EnergyBuilder, measured: Measurements) -> EnergyBuilder:
    """The builder, once its unary has learnt what it needs of the whole stack's measurements."""
    unary = checked_adaptation(builder.recipe.unary, measured.evidence)
    motion = checked_motion(unary, measured.evidence)
    return replace(builder, recipe=replace(builder.recipe, unary=unary), motion=motion)


def measure_activity(stack: Stack) -> Activity:
    """For a fusion that has labels, but has kept no measurements."""
    cell = math.ceil(math.sqrt(math.prod(stack.shape) / MAX_CELLS))
    measured = Measurements(stack, [Dog()], cell=cell)
    gather(stack, [measured])
    return Activity.of(measured.evidence, cell)


def _terms_within(inner: Region, prior: Prior, totals: Totals) -> Sequence[Term]:
    """Pairs are built with their surroundings, and cropped. Other terms see `inner` alone."""
    terms = checked_terms(prior, totals)
    if inner.shape == totals.shape:
        return terms
    pairs = [term for term in terms if isinstance(term, GridPairs)]
    if len(pairs) == len(terms):
        return [GridPairs(term.weights[:, *inner.slices].copy(), term.cost) for term in pairs]
    return checked_terms(prior, Totals(totals.sums[:, *inner.slices].copy(), totals.n_frames))


def _forbid_uncovered(costs: Floats, measured: Measurements) -> None:
    """Keep out of the result what a frame does not show, wherever another frame does."""
    if not any(measured.stack.frames[position].coverages for position in measured.candidates):
        return
    usable = np.array(threads.parallel_map(measured.covered, measured.candidates))
    usable &= np.isfinite(costs)
    np.copyto(costs, np.inf, where=~usable & usable.any(axis=0))
