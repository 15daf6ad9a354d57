"""Fusing one case again and again, without repeating a stage whose parameters are unchanged.

    prepared → measured → costs ┐
            └→ totals ──→ terms ┴→ solution → image

The results wait on disk, so that memory holds one case at a time however many there are.
"""

import pickle
import shutil
from collections.abc import Callable, Collection
from dataclasses import replace
from pathlib import Path
from typing import TypeVar, cast

from fusekit.arrays import Floats, Image
from fusekit.bench.cases import Case
from fusekit.bench.journal import digest
from fusekit.errors import InputError
from fusekit.frames.diagnosis import Subject
from fusekit.frames.region import Region
from fusekit.frames.stack import Stack
from fusekit.io.opening import open_stack
from fusekit.metrics import Metric
from fusekit.mrf import Energy, Term
from fusekit.pipeline import budget
from fusekit.pipeline.end_to_end import run_method
from fusekit.pipeline.energy import EnergyBuilder, adapt_unary, measure_stack
from fusekit.pipeline.fusion import Fusion, Model, render, solve_and_render
from fusekit.pipeline.measurements import Measurements
from fusekit.pipeline.preparation import prepare
from fusekit.pipeline.scoring import checked_score, open_comparison, open_depth
from fusekit.priors import Totals
from fusekit.recipes.recipe import Recipe
from fusekit.registry.contracts import checked_terms
from fusekit.runtime.atomic import unwritable
from fusekit.runtime.workers import dumps

T = TypeVar("T")

# What each stage's result depends on.
PREPARED = ("subject", "nearest", "noise", "max_memory", "prepare")
MEASURED = (*PREPARED, "cells", "activity")
COSTS = (*MEASURED, "unary")
TERMS = (*PREPARED, "cells", "prior")
SOLUTION = (*COSTS, "prior", "solver")


class Stages:
    """Keeps on the `shelf` the result of each stage for whose slots `recurs` is true."""

    def __init__(
        self,
        case: Case,
        metric: Metric,
        gray: bool,
        shelf: Path,
        recurs: Callable[[Collection[str], Collection[str]], bool],
    ) -> None:
        self._case, self._metric, self._gray = case, metric, gray
        self._shelf, self._recurs = shelf, recurs
        self.digest = digest(case, metric, gray)

    def score(self, recipe: Recipe) -> float:
        fusion, true_depth = self.fuse(recipe), self._case.depth
        frames, truth = self._kept((), recipe, self._read)
        if any(step.aligns for step in recipe.prepare):
            # The image has moved with its frames.
            frames = self._kept(PREPARED, recipe, lambda _: list(fusion.stack.images()), "frames")
        comparison = open_comparison(frames, fusion.image, truth, self._gray)
        if self._metric.judges_depth and true_depth is not None:
            comparison.depth = fusion.labelling.pixels
            comparison.true_depth = open_depth(true_depth, comparison.format.shape)
        if (value := checked_score(self._metric, comparison)) is None:
            raise InputError(f"{self._metric.name} has no value on the case {self._case.name}.")
        return value

    def fuse(self, recipe: Recipe) -> Fusion:
        """The image and the labels that `fusekit.fuse` gives."""
        if recipe.choices:
            recipe = recipe.chosen(self._kept(("subject",), recipe, self._subject))
        if recipe.method:
            stack = self._prepared(recipe)
            image, labels = run_method(recipe.method, stack)
            return Fusion(image, recipe, stack, labels)
        builder, costs = self._kept(COSTS, recipe, self._costs)
        terms = self._kept(TERMS, recipe, lambda _: self._terms(builder, recipe))
        adapted = replace(recipe, activity=builder.recipe.activity, unary=builder.recipe.unary)
        model = Model(builder.stack, recipe, Energy(costs, terms), replace(builder, recipe=adapted))
        if not self._recurs(SOLUTION, ()):
            return solve_and_render(model)
        return render(
            model, self._kept(SOLUTION, recipe, lambda _: solve_and_render(model).solution)
        )

    def _read(self, _: Recipe) -> tuple[list[Image], Image | None]:
        """The frames, and the truth in their format."""
        frames, truth = self._case.frames, self._case.truth
        if truth is None or not self._metric.full_reference:
            return list(open_stack(frames).images()), None
        opened = open_comparison(frames, truth, None, self._gray)
        return list(opened.sources), opened.fused

    def _subject(self, recipe: Recipe) -> Subject:
        asked = Recipe(subject=recipe.subject, noise=recipe.noise)
        return prepare(open_stack(self._case.frames), asked).diagnosis.subject

    def _prepared(self, recipe: Recipe) -> Stack:
        return self._kept(
            PREPARED, recipe, lambda _: prepare(open_stack(self._case.frames), recipe)
        )

    def _measured(self, recipe: Recipe) -> tuple[EnergyBuilder, Measurements]:
        stack = self._prepared(recipe)
        cell = budget.cell_size(stack, recipe)
        scale = budget.measuring_scale(stack, recipe, cell)
        builder, measured = measure_stack(stack, replace(recipe, prior=()), cell, scale)
        # The evidence runs the estimators on noise, so it too is made before it is kept.
        assert measured.evidence
        return builder, measured

    def _costs(self, recipe: Recipe) -> tuple[EnergyBuilder, Floats]:
        builder, measured = self._kept(MEASURED, recipe, self._measured)
        builder = replace(builder, recipe=replace(builder.recipe, unary=recipe.unary))
        builder = adapt_unary(builder, measured)
        return builder, builder.unary_from(measured, Region.whole(builder.shape))

    def _terms(self, like: EnergyBuilder, recipe: Recipe) -> list[Term]:
        def gathered(_: Recipe) -> list[Totals]:
            blind = replace(recipe, activity=())
            return measure_stack(like.stack, blind, like.cell, like.scale)[1].totals

        alike = tuple(p.model_copy(update=dict.fromkeys(p.terms_only)) for p in recipe.prior)
        ignored = [name for prior in recipe.prior for name in prior.terms_only]
        totals = self._kept(TERMS, replace(recipe, prior=alike), gathered, "totals", ignored)
        pairs = zip(recipe.prior, totals, strict=True)
        return [term for prior, sums in pairs for term in checked_terms(prior, sums)]

    def _kept(
        self,
        slots: tuple[str, ...],
        recipe: Recipe,
        stage: Callable[[Recipe], T],
        part: str = "",
        ignored: Collection[str] = (),
    ) -> T:
        file = self._shelf / digest(
            self.digest, part, {slot: getattr(recipe, slot) for slot in slots}
        )
        if file.exists():
            return cast(T, pickle.loads(file.read_bytes()))
        result = stage(recipe)
        if self._recurs(slots, ignored) and _has_room(self._shelf):
            with unwritable(file):
                file.write_bytes(dumps(result))
        return result


def _has_room(shelf: Path) -> bool:
    """The shelf takes at most half of what its disk had free. Past that, stages run again."""
    return sum(file.stat().st_size for file in shelf.iterdir()) < shutil.disk_usage(shelf).free
