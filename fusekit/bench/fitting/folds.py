"""Cross-validation: each fold has a search of its own, which is never given the fold's cases."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from fusekit.bench.fitting.space import Space, Values
from fusekit.errors import FusekitError
from fusekit.metrics import Metric, merit
from fusekit.recipes.recipe import Recipe
from fusekit.registry.blame import naming_culprits
from fusekit.runtime import progress
from fusekit.runtime.notices import notify

# The score of a case, by its name, under these values.
Scorer: TypeAlias = Callable[[str, Values], float]

# In a search, a perfect result's infinite PSNR counts as this, so that other cases still matter.
PERFECT = 100.0


class Outcome(NamedTuple):
    """What a search chose, and on some cases the scores of the starting and the fitted recipe."""

    # Empty if nothing that was tried beat the starting recipe.
    parameters: dict[str, Any]
    cases: list[str]
    start: list[float]
    fitted: list[float]


@dataclass(frozen=True)
class Fit:
    """The result of `fit`."""

    # Fitted on all the cases.
    recipe: Recipe
    metric: Metric
    # Each fold's choice, scored on the cases that it held out.
    folds: list[Outcome]
    # The choice in `recipe`, scored on the cases that it was fitted on.
    final: Outcome

    @property
    def held_out(self) -> tuple[float, float] | None:
        """The mean score of the starting recipe, and that of the folds' choices, over all cases."""
        start = [score for fold in self.folds for score in fold.start]
        fitted = [score for fold in self.folds for score in fold.fitted]
        return (fmean(start), fmean(fitted)) if self.folds else None


def cross_validate(
    names: Sequence[str],
    space: Space,
    score: Scorer,
    metric: Metric,
    folds: int,
    trials: int,
    seed: int,
) -> Fit:
    """With one fold, nothing is held out."""
    starts = progress.track(names, "Scoring the starting recipe", len(names))
    start = {name: score(name, ()) for name in starts}

    def outcome(title: str, training: Sequence[str], scored: Sequence[str]) -> Outcome:
        def goodness(values: Values) -> float:
            merits = (merit(score(name, values), metric.better) for name in training)
            return fmean(math.copysign(PERFECT, x) if math.isinf(x) else x for x in merits)

        best = _search(space, goodness, trials, seed, title)
        fitted = [score(name, best) for name in scored]
        found = Outcome(dict(best), list(scored), [start[name] for name in scored], fitted)
        progress.log.info(f"{title}: {in_words(found.parameters)}.")
        return found

    order = np.random.default_rng(seed).permutation(len(names))
    held = [[names[at] for at in sorted(order[fold::folds])] for fold in range(folds)]
    outcomes = [
        outcome(f"Fold {number} of {folds}", [name for name in names if name not in own], own)
        for number, own in enumerate(held if folds > 1 else [], start=1)
    ]
    final = outcome("All cases", names, names)
    return Fit(space.recipe(tuple(final.parameters.items())), metric, outcomes, final)


def _search(
    space: Space, goodness: Callable[[Values], float], trials: int, seed: int, title: str
) -> Values:
    """The best of the starting recipe and the trials of a tree-structured Parzen estimator.

    With one seed, every search opens with the same random trials, which are then scored only once.
    """
    import optuna

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    sampler = optuna.samplers.TPESampler(n_startup_trials=math.ceil(trials / 3), seed=seed)
    study = optuna.create_study(direction="maximize", sampler=sampler)
    tried: dict[Values, float] = {(): goodness(())}
    for _ in progress.track(range(trials), title, trials):
        values = space.suggest(trial := study.ask())
        try:
            with naming_culprits():
                tried[values] = goodness(values)
        except FusekitError as error:
            notify("fit", f"A trial failed, and is passed over: {error}", warning=True)
        study.tell(trial, tried.get(values, -math.inf))
    return max(tried, key=tried.__getitem__)


def in_words(parameters: dict[str, Any]) -> str:
    settings = " ".join(f"{key}={value}" for key, value in parameters.items())
    return settings or "nothing that was tried beat the starting recipe"
