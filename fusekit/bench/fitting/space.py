"""The parameters that a fit searches, and the recipe that each choice of them gives."""

import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, Self, TypeAlias

from fusekit.bench.journal import digest
from fusekit.bench.plan import listed
from fusekit.errors import RecipeError
from fusekit.recipes.recipe import Recipe

if TYPE_CHECKING:
    from optuna import Trial

# Pairs of a key and its value. The empty tuple stands for the starting recipe.
Values: TypeAlias = tuple[tuple[str, Any], ...]

# A range whose ends differ by this factor is searched on a logarithmic scale.
LOG_RATIO = 10
# Values are rounded, so that they are easy to read and the folds' searches share trials: to two
# digits on a logarithmic scale, and otherwise to at least this many steps in the range.
STEPS = 50


class Range(NamedTuple):
    low: float
    high: float
    whole: bool

    @property
    def ends(self) -> list[Any]:
        return [int(self.low), int(self.high)] if self.whole else [self.low, self.high]

    def suggest(self, trial: "Trial", key: str) -> Any:
        log = 0 < LOG_RATIO * self.low <= self.high
        if self.whole:
            return trial.suggest_int(key, int(self.low), int(self.high), log=log)
        value = trial.suggest_float(key, self.low, self.high, log=log)
        step = value / 10 if log else (self.high - self.low) / STEPS
        return min(max(round(value, -math.floor(math.log10(step))), self.low), self.high)


class Choices(NamedTuple):
    ends: list[Any]
    whole: bool = True

    def suggest(self, trial: "Trial", key: str) -> Any:
        return self.ends[trial.suggest_categorical(key, range(len(self.ends)))]


@dataclass(frozen=True)
class Space:
    start: Recipe
    axes: Mapping[str, Range | Choices]
    # From a recipe to the one that runs on the cases.
    adjust: Callable[[Recipe], Recipe]

    @classmethod
    def of(
        cls, start: Recipe, search: Mapping[str, Any], adjust: Callable[[Recipe], Recipe]
    ) -> Self:
        """Refuses a key, an end or a choice that the recipe does not take."""
        if not search:
            raise RecipeError("There is nothing to fit: give --search SLOT.PARAM=LOW:HIGH.")
        # Components go in before their parameters are set.
        keys = sorted(search, key=lambda key: "." in key)
        axes = {key: _axis(start, key, search[key]) for key in keys}
        for key, axis in axes.items():
            if len({digest(adjust(start.set(key, value))) for value in axis.ends}) < 2:
                raise RecipeError(
                    f"The search of '{key}' changes nothing that runs. Give it two values or "
                    "more; and if it is part of alignment, pass --align."
                )
        return cls(start, axes, adjust)

    def suggest(self, trial: "Trial") -> Values:
        return tuple((key, axis.suggest(trial, key)) for key, axis in self.axes.items())

    def recipe(self, values: Values) -> Recipe:
        recipe = self.start
        for key, value in values:
            recipe = recipe.set(key, value)
        return recipe

    def to_run(self, values: Values) -> Recipe:
        return self.adjust(self.recipe(values))

    def recurs(self, slots: Collection[str], ignored: Collection[str] = ()) -> bool:
        """Whether different trials will agree in these slots, but for the `ignored` parameters."""
        own = [
            axis
            for key, axis in self.axes.items()
            if key.partition(".")[0] in slots and key.rpartition(".")[2] not in ignored
        ]
        return len(own) < len(self.axes) and all(axis.whole for axis in own)


def _axis(start: Recipe, key: str, given: Any) -> Range | Choices:
    if not (isinstance(given, tuple) or (isinstance(given, str) and ":" in given)):
        return Choices(listed(given))
    try:
        low, high = map(float, given.split(":") if isinstance(given, str) else given)
    except (TypeError, ValueError):
        low = high = math.nan
    if not -math.inf < low < high < math.inf:
        raise RecipeError(f"The range of '{key}' must be LOW:HIGH, low first, not '{given}'.")
    try:
        start.set(key, low + min(0.5, (high - low) / 2))
    except RecipeError:
        # It takes only whole numbers; or else its ends will give the error.
        return Range(low, high, whole=low.is_integer() and high.is_integer())
    return Range(low, high, whole=False)
