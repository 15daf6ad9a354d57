"""Fitting a recipe's parameters to cases, and measuring the gain on cases that were held out."""

import logging
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from fusekit.bench import plan
from fusekit.bench.cases import Case, Inputs, find_cases
from fusekit.bench.fitting.folds import Fit, cross_validate
from fusekit.bench.fitting.space import Space, Values
from fusekit.bench.fitting.stages import Stages
from fusekit.bench.journal import digest, journalling
from fusekit.bench.parallel import FolderLayout
from fusekit.bench.scripts import load_recipes
from fusekit.errors import InputError, RecipeError
from fusekit.io.opening import FilePath
from fusekit.metrics import Metric
from fusekit.metrics.protocols import protocol_named
from fusekit.outputs.originals import check_outputs
from fusekit.pipeline.scoring import choose_metrics
from fusekit.recipes.recipe import Recipe, RecipeSpec
from fusekit.recipes.specs import Spec
from fusekit.registry.blame import naming_culprits
from fusekit.runtime import progress
from fusekit.runtime.atomic import write_text
from fusekit.runtime.notices import notify

DEFAULT_RECIPE, DEFAULT_FOLDS, DEFAULT_TRIALS = "mfcrf", 5, 30


@naming_culprits()
def fit(
    inputs: Inputs,
    search: Mapping[str, Any],
    *,
    recipe: RecipeSpec = DEFAULT_RECIPE,
    settings: Mapping[str, Any] | None = None,
    metric: Spec = "psnr",
    protocol: str | None = None,
    folds: int | None = None,
    trials: int = DEFAULT_TRIALS,
    seed: int = 0,
    align: bool = False,
    layout: FolderLayout = "auto",
    save_recipe: FilePath | None = None,
    overwrite: bool = False,
    resume: bool = True,
) -> Fit:
    """Search a recipe's parameters for the best mean score on the cases.

    `inputs` is what `bench` takes. `search` maps keys such as "prior.weight" to a tuple
    (low, high), a list of choices, or the text of either. The keywords are the options of
    `fusekit fit`.
    """
    if trials < 1:
        raise RecipeError(f"The number of trials must be 1 or more, not {trials}.")
    if not 0 <= seed < 2**32:
        raise RecipeError(f"The seed must be from 0 to {2**32 - 1}, not {seed}.")
    start, rules = _starting_recipe(recipe, settings or {}), protocol_named(protocol)
    space = Space.of(start, search, lambda each: plan.as_benched(each, align))
    chosen, *others = choose_metrics([metric], rules)
    if others:
        raise RecipeError("A fit follows one metric.")
    cases = _scorable(find_cases(inputs, layout), chosen)
    folds = min(DEFAULT_FOLDS, len(cases)) if folds is None else folds
    if not 1 <= folds <= len(cases):
        raise RecipeError(f"The folds must number from 1 to the {len(cases)} cases, not {folds}.")
    if save_recipe:
        read = [*(path for case in cases for path in case.paths), *start.sources, *start.files()]
        check_outputs([Path(save_recipe)], read, overwrite)

    said: set[str] = set()
    with journalling(resume) as journal, tempfile.TemporaryDirectory() as shelf:
        stages = {
            case.name: Stages(case, chosen, rules.gray, Path(shelf), space.recurs) for case in cases
        }

        @cache
        def score(name: str, values: Values) -> float:
            own, trial = stages[name], space.to_run(values)
            scoring = _quietly(name, said)(own.score)
            return journal.kept(digest(own.digest, trial), lambda: scoring(trial))

        found = cross_validate(list(stages), space, score, chosen, folds, trials, seed)
        if save_recipe:
            name, text = Path(save_recipe).stem, f"{start.name}, fitted for {chosen.name}."
            fitted = found.recipe.replace(name=name, description=text)
            write_text(Path(save_recipe), fitted.to_toml())
    return found


def _starting_recipe(source: RecipeSpec, settings: Mapping[str, Any]) -> Recipe:
    recipe, *others = load_recipes(source)
    if others:
        raise RecipeError(f"{source}: a fit takes one method, but this defines {len(others) + 1}.")
    for key, value in settings.items():
        recipe = recipe.set(key, value)
    return recipe


def _scorable(cases: Sequence[Case], metric: Metric) -> list[Case]:
    """The stacks that have the truth which the metric needs."""
    needed = "true depth" if metric.judges_depth else "truth"

    def has_truth(case: Case) -> bool:
        return (case.depth if metric.judges_depth else case.truth) is not None

    usable = [c for c in cases if not c.is_model and (has_truth(c) or not metric.full_reference)]
    if not usable:
        raise InputError(
            f"No case has a {needed}, which {metric.name} needs. Put a truth.png or a depth.png "
            "with each stack, or fit without one by --metric refocus."
        )
    if left := [case.name for case in cases if case not in usable]:
        notify("layout", f"Left out, for lack of a {needed}: {', '.join(left)}.", warning=True)
    return usable


@contextmanager
def _quietly(case: str, said: set[str]) -> Iterator[None]:
    """Of all that the pipeline says in every trial, pass on each warning once, with its case."""

    def is_new_warning(record: logging.LogRecord) -> bool:
        record.msg, record.args = f"{case}: {record.getMessage()}", ()
        new = record.msg not in said
        said.add(record.msg)
        return new and record.levelno >= logging.WARNING

    progress.log.addFilter(is_new_warning)
    try:
        with progress.shown_on(None):
            yield
    finally:
        progress.log.removeFilter(is_new_warning)
