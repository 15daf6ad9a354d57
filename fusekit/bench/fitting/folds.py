"""Cross-validation: each fold has a search of its own, which is never given the fold's cases."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from fusekit.arrays import Floats
from fusekit.bench.fitting.space import Space, Values
from fusekit.bench.paired import CONFIDENCE, wilcoxon_p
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

    def case_merit(name: str, values: Values) -> float:
        found = merit(score(name, values), metric.better)
        return math.copysign(PERFECT, found) if math.isinf(found) else found

    def outcome(title: str, training: Sequence[str], scored: Sequence[str]) -> Outcome:
        best = _search(space, training, case_merit, trials, seed, title)
        fitted = [score(name, best) for name in scored]
        found = Outcome(dict(best), list(scored), [start[name] for name in scored], fitted)
        progress.log.info(f"{title}: {in_words(found.parameters)}.")
        return found

    dealt = [names[at] for at in np.random.default_rng(seed).permutation(len(names))]
    held = [sorted(dealt[fold::folds], key=names.index) for fold in range(folds)]
    outcomes = [
        outcome(f"Fold {number} of {folds}", [name for name in dealt if name not in own], own)
        for number, own in enumerate(held if folds > 1 else [], start=1)
    ]
    final = outcome("All cases", dealt, names)
    return Fit(space.recipe(tuple(final.parameters.items())), metric, outcomes, final)


def _search(
    space: Space, names: Sequence[str], case_merit: Scorer, trials: int, seed: int, title: str
) -> Values:
    """The best of the starting recipe and the trials of a tree-structured Parzen estimator.

    With one seed, every search opens with the same random trials, which are then scored only once.
    """
    import optuna

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    sampler = optuna.samplers.TPESampler(n_startup_trials=math.ceil(trials / 3), seed=seed)
    study = optuna.create_study(direction="maximize", sampler=sampler)
    best: Values = ()
    for _ in progress.track(range(trials), title, trials):
        values = space.suggest(trial := study.ask())
        leading = np.array([case_merit(name, best) for name in names])
        try:
            with naming_culprits():
                gain = _gain((case_merit(name, values) for name in names), leading)
        except FusekitError as error:
            text = f"The trial of {in_words(dict(values))} is passed over: {error}"
            notify("fit", text, warning=True)
            gain = -math.inf
        study.tell(trial, leading.mean() + gain)
        best = values if gain > 0 else best
    return best


def _gain(merits: Iterable[float], leading: Floats) -> float:
    """A trial's mean gain on the leader. Once it is clearly behind, no more cases are fused."""
    found: list[float] = []
    for each in merits:
        found.append(each)
        own, rival = np.array(found), leading[: len(found)]
        if own.mean() < rival.mean() and wilcoxon_p(own, rival) < 1 - CONFIDENCE:
            break
    return float((own - rival).mean())


def in_words(parameters: dict[str, Any]) -> str:
    settings = " ".join(f"{key}={value}" for key, value in parameters.items())
    return settings or "nothing that was tried beat the starting recipe"
