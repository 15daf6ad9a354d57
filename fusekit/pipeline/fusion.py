"""files → Stack → prepare → activity → unary and priors → Energy → solver → composer → image."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from fusekit.arrays import Floats, Image, Ints
from fusekit.composers import Labelling
from fusekit.errors import RecipeError
from fusekit.frames.diagnosis import Diagnosis
from fusekit.frames.stack import Stack
from fusekit.io.opening import Frames, open_stack
from fusekit.mrf import Energy, GridPairs, Solution
from fusekit.pipeline import budget
from fusekit.pipeline.background import background_position, with_background
from fusekit.pipeline.channels import channel_of, own_recipes
from fusekit.pipeline.composition import compose_labelled
from fusekit.pipeline.end_to_end import run_method
from fusekit.pipeline.energy import EnergyBuilder, build_energy, measure_activity
from fusekit.pipeline.parking import spared
from fusekit.pipeline.preparation import diagnosed, prepare
from fusekit.pipeline.regions import fuse_by_regions
from fusekit.pipeline.survey import keeping_only
from fusekit.recipes.recipe import Recipe
from fusekit.registry.contracts import checked_solve
from fusekit.runtime import progress, threads
from fusekit.runtime.allocator import release_freed_memory
from fusekit.runtime.notices import Notice, collecting, notify
from fusekit.scene.focus import Activity, Focus
from fusekit.scene.gaps import Gap, find_gaps, report_gaps
from fusekit.scene.jumps import Jump, Outline, find_jumps

if TYPE_CHECKING:
    from fusekit.scene.depth import DepthMap


@dataclass(frozen=True, eq=False)
class Model:
    """The energy that a recipe builds from a prepared stack, with a variable for each cell."""

    stack: Stack
    recipe: Recipe
    energy: Energy
    # Builds the same energy for any region.
    builder: EnergyBuilder

    @property
    def blank(self) -> bool:
        """Whether nothing was measured, so that any labels would mean nothing."""
        unary = self.energy.unary
        return not (self.recipe.activity or unary[np.isfinite(unary)].any())


@dataclass(frozen=True, eq=False)
class Fusion:
    """The result of `fuse`, and how it came about. Asking for a part that it lacks is an error."""

    # (rows, columns) if gray, else (rows, columns, channels), in the type of the frames.
    image: Image
    recipe: Recipe
    # The frames after preparation.
    stack: Stack
    _labelling: Labelling | None = None
    # A picture that was fused in regions never had one energy.
    _solved: tuple[Energy | None, Solution] | None = None
    # What the run found and did, a line each.
    notices: tuple[Notice, ...] = ()
    # If the picture was retouched: each pixel's position in `stack` before that.
    _unretouched: Ints | None = None
    _activity: Activity | None = None
    # The blend in 16 bits, if the stack asked for its `fractions`.
    _wide: Image | None = None
    # The gaps in focus, from the largest, and the outlines that were found to the pixel.
    gaps: tuple[Gap, ...] = ()
    outlines: tuple[Outline, ...] = ()

    @property
    def diagnosis(self) -> Diagnosis:
        """What the stack was taken to be."""
        return self.stack.diagnosis

    @property
    def has_labels(self) -> bool:
        return self._labelling is not None

    @cached_property
    def labels(self) -> Ints:
        """For each pixel, the number of its frame in the input, from 0."""
        numbers = np.array([frame.number for frame in self.stack.frames])
        return numbers.astype(np.min_scalar_type(numbers.max()))[self.labelling.pixels]

    @property
    def labelling(self) -> Labelling:
        """Here, in `energy` and in `solution`, labels are positions in `stack`."""
        if self._labelling is None:
            cause = (
                f"The method '{self.recipe.method.name}' gives no decision map"
                if self.recipe.method
                else f"The recipe '{self.recipe.name}' has no `activity` to measure sharpness"
            )
            raise RecipeError(f"{cause}, so there are no labels and no depth.")
        return self._labelling

    @cached_property
    def energy(self) -> Energy:
        """That of a picture which was fused in regions is built when it is first asked for."""
        if self._solved is None:
            raise self.recipe.lacks("energy")
        return self._solved[0] or build_energy(self.stack, self.recipe, self.labelling.cell)[0]

    @property
    def solution(self) -> Solution:
        if self._solved is None:
            raise self.recipe.lacks("solver")
        return self._solved[1]

    def retouched(self, image: Image, labelling: Labelling) -> "Fusion":
        """The same fusion with another picture. Its energy and solution stay as they were."""
        before = self.labelling.pixels if self._unretouched is None else self._unretouched
        image = image.reshape(self.image.shape)
        return replace(self, image=image, _labelling=labelling, _unretouched=before)

    def in_sixteen_bits(self) -> Image:
        """For 8-bit frames: (rows, columns, channels), which rounds to `image` everywhere."""
        from fusekit.pipeline.precision import compose_wide, rounding_to

        recipe, wide = self.recipe, self._wide
        if wide is None and not (recipe.method or recipe.composer.copies):
            cell, solved = budget.cell_size(self.stack, recipe), self.solution.labels
            labels = self._labelling or Labelling(self.stack.shape, cell, solved, self.energy.unary)
            wide = compose_wide(recipe.composer, budget.for_composing(self.stack, recipe), labels)
        return rounding_to(np.atleast_3d(self.image), wide)

    @cached_property
    def focus(self) -> Focus:
        """How the detail of each cell changes about the frame that it was given to."""
        labelling = self.labelling
        return Focus.of(self._activity or measure_activity(self.stack), labelling)

    @cached_property
    def depth_map(self) -> "DepthMap":
        """Worked out from the labels when it is first asked for."""
        from fusekit.scene.depth import measure_depth

        labelling, before = self.labelling, self._unretouched
        found = measure_depth(self.stack, self.image, self.focus, self.outlines)
        return found if before is None else found.retouched(before, labelling.pixels)

    def depth(self) -> Image:
        """Depth, interpolated between frames: 0 at the first in `stack`, 65535 at the last."""
        return self.depth_map.sixteen_bit()

    def heights(self, z_step: float | None = None) -> Floats:
        """For each pixel, and NaN where sections show nothing to measure.

        If the file gives its planes' places, they are micrometres above the lowest. Otherwise, or
        with `z_step`, they count from the input's first frame, in its unit or in steps.
        """
        from fusekit.scene.planes import recorded_planes

        planes = None if z_step else recorded_planes(self.stack)
        if planes is None:
            planes = (z_step or 1.0) * np.array(
                [frame.number for frame in self.stack.frames], float
            )
        return self.depth_map.heights(planes)

    def confidence(self) -> Image:
        """From 0 where depth is only filled in to 255 where it is surely measured."""
        return self.depth_map.confidence()


def fuse(frames: Frames, recipe: Recipe) -> Fusion:
    with collecting() as notices:
        stack = open_stack(frames)
        if budget.decodes_again(stack, recipe):
            stack = spared(stack)
        fusion = fuse_prepared(prepare(stack, recipe), recipe)
    return replace(fusion, notices=tuple(notices))


def fuse_prepared(stack: Stack, recipe: Recipe) -> Fusion:
    recipe = recipe.chosen(stack.diagnosis.subject)
    if recipe.background:
        return _with_background(stack, recipe)
    if recipe.channels:
        return _with_own_channels(stack, recipe)
    if recipe.method:
        image, labels = run_method(recipe.method, stack)
        return Fusion(_as_given(image), recipe, stack, labels)
    if budget.by_regions(stack, recipe):
        image, labels, solution = fuse_by_regions(stack, recipe)
        return Fusion(_as_given(image), recipe, stack, labels, (None, solution))
    model = build_model(stack, recipe)
    # The model's own stack is without the reduced copies that were measured.
    del stack
    return solve_and_render(model)


def _with_background(stack: Stack, recipe: Recipe) -> Fusion:
    if recipe.method:
        raise recipe.lacks("background to replace")
    position = background_position(stack, recipe.background)
    fusion = fuse_prepared(stack, replace(recipe, background=""))
    scene = fusion.depth_map
    image, labels = with_background(
        fusion.stack, fusion.image, fusion.labelling, position, scene.never_sharp, scene.cell
    )
    return replace(fusion, image=image, recipe=recipe, _labelling=labels)


def _with_own_channels(stack: Stack, recipe: Recipe) -> Fusion:
    """The labels and the energy are those of the main recipe."""
    fusion = fuse_prepared(stack, replace(recipe, channels=()))
    image = np.atleast_3d(fusion.image)
    for number, own in own_recipes(stack, recipe).items():
        alone = diagnosed(channel_of(fusion.stack, number), own)
        image[..., number] = fuse_prepared(alone, own).image
    return replace(fusion, recipe=recipe)


def build_model(stack: Stack, recipe: Recipe) -> Model:
    recipe = recipe.chosen(stack.diagnosis.subject)
    if recipe.method:
        raise recipe.lacks("energy")
    cell = budget.cell_size(stack, recipe)
    energy, builder = build_energy(stack, recipe, cell, budget.measuring_scale(stack, recipe, cell))
    stack = keeping_only(stack, budget.kept_scales(stack))
    return Model(stack, recipe, energy, replace(builder, stack=stack))


def solve_and_render(model: Model) -> Fusion:
    solver = model.recipe.solver
    if model.recipe.cells.refine and model.builder.cell > 1:
        solver = solver.without_proof(model.energy)
    with progress.step("Solving"):
        solution = threads.interruptible(lambda: checked_solve(solver, model.energy))
    return render(model, solution)


def render(model: Model, solution: Solution) -> Fusion:
    """Compose the image from a solution."""
    stack, recipe, cell = model.stack, model.recipe, model.builder.cell
    labels = _labelling(model, solution)
    if recipe.cells.refine and cell > 1:
        # A bound on the cells' energy says nothing of the pixels' energy.
        solution = replace(solution, lower_bound=None)
    if cell > 1:
        release_freed_memory()
    activity, surface = model.builder.activity, stack.diagnosis.subject != "sections"
    scene = _reading_scene(stack, recipe, labels, activity) if surface and not model.blank else None
    composer, composed, wide = recipe.composer, budget.for_composing(stack, recipe), None
    if stack.fractions and not (composer.copies or composer.relabels):
        from fusekit.pipeline.precision import compose_wide, narrowed

        image = narrowed(wide := compose_wide(composer, composed, labels))
    else:
        image, labels = compose_labelled(composer, composed, labels)
    if cell > 1:
        # The last frame's memory was kept for another decoding.
        release_freed_memory()
    gaps, jumps = scene() if scene else ([], [])
    report_gaps(gaps, stack)
    outlines: list[Outline] = []
    if jumps:
        from fusekit.scene.mending import mend

        image, labels, outlines = mend(stack, image, labels, jumps)
    meaningful = None if model.blank else labels
    fusion = Fusion(_as_given(image), recipe, stack, meaningful, (model.energy, solution))
    return replace(fusion, _activity=activity, _wide=wide, gaps=(*gaps,), outlines=(*outlines,))


def _reading_scene(
    stack: Stack, recipe: Recipe, labels: Labelling, activity: Activity | None
) -> Callable[[], tuple[list[Gap], list[Jump]]] | None:
    """Start to look for gaps and jumps. That needs the cells' labels, which no composer changes."""
    work, composer = recipe.scene, recipe.composer
    # A composer that copies promises each pixel from one frame. One without labels has no seams.
    mendable = work.outlines and composer.uses_labels and not composer.copies
    if not (work.gaps or mendable):
        return None
    focus = Focus.of(activity or measure_activity(stack), labels)

    def read() -> tuple[list[Gap], list[Jump]]:
        gaps = find_gaps(focus) if work.gaps else []
        return gaps, find_jumps(focus, labels, stack.diagnosis.nearest) if mendable else []

    return threads.started(read)


def _as_given(image: Image) -> Image:
    return image[..., 0] if image.shape[2] == 1 else image


def _labelling(model: Model, solution: Solution) -> Labelling:
    cell, motion = model.builder.cell, model.builder.motion
    labels = Labelling(model.stack.shape, cell, solution.labels, model.energy.unary, motion=motion)
    if not model.recipe.cells.refine or cell == 1:
        return labels
    refinable = all(isinstance(term, GridPairs) for term in model.energy.terms)
    notify(
        "cells",
        f"The labels are solved on cells of {cell}×{cell} pixels"
        f"{', and their seams refined at full resolution' if refinable else ''}. The result is "
        "not certified optimal; a larger --max-memory allows smaller cells.",
        cell=cell,
    )
    if not refinable:
        return labels
    from fusekit.pipeline.refinement import refine

    return replace(labels, refined=refine(model.builder, model.energy, labels))
