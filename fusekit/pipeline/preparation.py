"""From opened frames to diagnosed, ordered, aligned and evenly exposed ones."""

from collections.abc import Sequence
from dataclasses import replace
from typing import cast

from fusekit.errors import InputError
from fusekit.frames.diagnosis import Diagnosis, Subject
from fusekit.frames.stack import Stack
from fusekit.pipeline import budget
from fusekit.pipeline.background import background_position
from fusekit.pipeline.channels import decided_by_the_rest
from fusekit.pipeline.parking import parked
from fusekit.pipeline.survey import keeping_only, survey
from fusekit.prepare import Step
from fusekit.recipes.dust import without_wall
from fusekit.recipes.ranges import within_range
from fusekit.recipes.recipe import Recipe
from fusekit.registry.contracts import checked_step
from fusekit.runtime.notices import Notice, collecting, holding


def prepare(stack: Stack, recipe: Recipe) -> Stack:
    """Measure and diagnose the frames, and pass them through the recipe's steps.

    The recipe that goes on from here is `recipe.chosen(stack.diagnosis.subject)`.
    """
    stack = decided_by_the_rest(without_wall(within_range(stack, recipe.range), recipe), recipe)
    if recipe.background:
        # A mistake in its name shows before the long work.
        background_position(stack, recipe.background)
    stack = diagnosed(stack, recipe)
    if _needs_no_diagnosis(recipe):
        return stack
    from fusekit.diagnosis import verdicts

    later = _later_scales(stack, recipe)
    recipe = recipe.chosen(stack.diagnosis.subject)
    for step in recipe.prepare:
        stack = step.begin(stack)
    if any(step.screens for step in recipe.prepare):
        stack = verdicts.with_membership(stack)
    stack = verdicts.with_nearest(_after_steps(stack, recipe), recipe.nearest)
    verdicts.report(stack)
    return keeping_only(stack, later).without_holes()


def diagnosed(stack: Stack, recipe: Recipe) -> Stack:
    """With its levels, noise and subject. A projection needs none, and reads its frames once."""
    if _needs_no_diagnosis(recipe):
        subject = cast(Subject, recipe.subject)
        return replace(stack, diagnosis=Diagnosis(subject, grounds={"subject": "given"}))
    from fusekit.diagnosis import verdicts
    from fusekit.registration.pyramid import GLANCE, PIXELS, finest_scale

    stack = replace(
        stack,
        spare_bytes=budget.spare_bytes(stack, recipe),
        preview_scale=budget.preview_scale(stack),
    )
    if budget.by_regions(stack, recipe):
        stack = parked(stack)
    given = recipe.noise not in ("auto", 0)
    keep = _later_scales(stack, recipe) | {stack.preview_scale}
    keep |= {finest_scale(stack, pixels) for pixels in (PIXELS, GLANCE)}
    stack = survey(stack, keep, measure_noise=not given)
    noise = recipe.noise if given else stack.noise
    stack = verdicts.with_verdict(stack, "noise", noise, "given" if given else "content")
    if recipe.noise != "auto":
        stack = replace(stack, noise=recipe.noise, noise_variances=None)
    return verdicts.with_subject(stack, recipe.subject)


def _needs_no_diagnosis(recipe: Recipe) -> bool:
    pointwise = recipe.method is not None and recipe.method.pointwise
    return pointwise and recipe.subject != "auto" and not recipe.prepare


def _later_scales(stack: Stack, recipe: Recipe) -> set[int]:
    return budget.kept_scales(stack) | budget.measuring_scales(stack, recipe)


def _after_steps(stack: Stack, recipe: Recipe) -> Stack:
    from fusekit.diagnosis import verdicts

    steps = recipe.prepare
    screening = max((at + 1 for at, step in enumerate(steps) if step.leaves_out), default=0)
    with holding() as notices:
        done = _through(steps[:screening], stack, notices)
        # Some strays show only among aligned frames, and must not have set the order or the view.
        if screening and (again := verdicts.with_extras(stack, done)):
            notices.clear()
            done = _through(steps[:screening], again, notices)
    with collecting() as notices:
        return _through(steps[screening:], done, notices)


def _through(steps: Sequence[Step], stack: Stack, notices: Sequence[Notice]) -> Stack:
    for step in steps:
        count, stack = len(stack), checked_step(step, stack)
        if len(stack) < min(count, 2):
            causes = (notice.text for notice in notices if notice.topic == "left-out")
            text = f"The step '{step.name}' leaves only {stack.frames[0].name}."
            raise InputError(" ".join([text, *causes, "Fusing takes two frames."]))
    return stack
