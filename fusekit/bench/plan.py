"""Crossing recipes, solvers and sweeps into the methods of a bench, each under its own name."""

import itertools
import json
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from fusekit.bench.names import numbered
from fusekit.bench.scripts import load_recipes
from fusekit.errors import RecipeError
from fusekit.problems import Problem
from fusekit.recipes.recipe import DEFAULT_RECIPE, MODEL_SLOTS, SLOTS, Recipe
from fusekit.recipes.specs import build, describe, updated
from fusekit.registry import discovery
from fusekit.registry.component import Component
from fusekit.solvers import Solver

T = TypeVar("T")

# Besides its slots, what of a recipe can change its image.
SETTINGS = ("subject", "nearest", "noise", "max_memory", "cells", "scene")


def listed(given: Any) -> list[Any]:
    """The items of a list or of a text with commas, or else the one thing given."""
    if isinstance(given, str):
        return [item.strip() for item in given.split(",") if item.strip()]
    single = isinstance(given, Component | Mapping | os.PathLike) or not isinstance(given, Iterable)
    return [given] if single else list(given)


class Variations(NamedTuple):
    """Settings for every row, and sweeps, which give a row for each value."""

    settings: Mapping[str, Any]
    sweep: Mapping[str, Any]

    @property
    def keys(self) -> list[str]:
        return [*self.settings, *self.sweep]

    def split(self, prefix: str) -> tuple["Variations", "Variations"]:
        """Those whose keys begin with `prefix`, and the others."""
        keys = {key for key in self.keys if key.startswith(prefix)}
        return self.where(keys.__contains__), self.where(lambda key: key not in keys)

    def where(self, keep: Callable[[str], bool]) -> "Variations":
        return Variations(*({k: v for k, v in part.items() if keep(k)} for part in self))

    def of(
        self,
        name: str,
        base: T,
        change: Callable[[T, str, Any], T],
        has: Callable[[T, str], bool] = lambda *_: True,
    ) -> dict[str, T]:
        """Each variant of `base`, by `name` and the swept values that it `has` a use for."""
        axes = {key: listed(values) for key, values in self.sweep.items()}
        if empty := [key for key, values in axes.items() if not values]:
            raise RecipeError(f"The sweep of '{empty[0]}' has no values.")
        found = {}
        for choice in itertools.product(*(range(len(values)) for values in axes.values())):
            swept = {key: axes[key][at] for key, at in zip(axes, choice, strict=True)}
            variant, used = base, set[str]()
            # Components go in before their parameters are set.
            for key, value in sorted({**self.settings, **swept}.items(), key=lambda s: "." in s[0]):
                if has(variant, key):
                    variant, used = change(variant, key, value), used | {key}
            label = " ".join([name, *(_setting(k, v) for k, v in swept.items() if k in used)])
            # Variants that differ only in what they have no use for are one.
            found[tuple(p for p in zip(axes, choice, strict=True) if p[0] in used)] = label, variant
        names = numbered(label for label, _ in found.values())
        return dict(zip(names, (variant for _, variant in found.values()), strict=True))

    def received(self, has: Callable[[str], bool]) -> str | None:
        """In words, the settings that a method `has` a use for. Its name gives the swept ones."""
        own = (key for key in self.settings if has(key) and key not in self.sweep)
        return " ".join(f"{key}={_brief(self.settings[key])}" for key in own) or None


def plan_recipes(recipes: Any, variations: Variations, align: bool) -> dict[str, Recipe]:
    """A setting goes to each recipe that has a use for it, so a baseline stays as it is."""
    loaded = [r for source in listed(recipes) if source != "none" for r in load_recipes(source)]
    named = _named(loaded, lambda each: {key: getattr(each, key) for key in (*SLOTS, *SETTINGS)})
    planned: dict[str, Recipe] = {}
    for name, recipe in named.items():
        planned |= variations.of(name, recipe, partial(Recipe.set, align=align), takes)
    for key in variations.keys:
        if planned and not any(takes(recipe, key) for recipe in planned.values()):
            # The recipe that has the most in that slot says best what is wrong.
            slot = key.partition(".")[0]
            max(planned.values(), key=lambda r: len(_held(r, slot))).set(key, "")
    return {name: as_benched(r, align) for name, r in planned.items()}


def takes(recipe: Recipe, key: str) -> bool:
    """Whether the recipe has the slot or the parameter. An unknown slot is its error to raise."""
    if recipe.choices:
        return any(isinstance(each, Recipe) and takes(each, key) for _, each in recipe.choices)
    slot, _, parameter = key.partition(".")
    if recipe.method and slot in MODEL_SLOTS:
        return False
    if slot not in SLOTS or parameter in ("", "name"):
        return True
    return any(has_parameter(component, key) for component in _held(recipe, slot))


def _held(recipe: Recipe, slot: str) -> tuple[Component, ...]:
    held = getattr(recipe, slot) if slot in recipe.slots else ()
    return held if isinstance(held, tuple) else (held,)


def needs_solver(recipe: Recipe) -> bool:
    """Whether the choice of solver can show in the image."""
    return bool(recipe.prior) and recipe.composer.uses_labels


def plan_problems(problem: Any, variations: Variations) -> dict[str, Problem]:
    """The problem's variants, by their swept values."""
    own, foreign = variations.split("problem.")
    if keys := foreign.keys:
        raise RecipeError(f"A problem has no '{keys[0]}'; set problem.PARAM or solver.PARAM.")
    return own.of(
        "",
        build(Problem, problem),
        lambda p, key, value: updated(p, {key.partition(".")[2]: value}),
    )


def plan_solvers(solvers: Any, variations: Variations) -> dict[str, Solver]:
    """A setting such as `solver.iterations` goes to each solver that has the parameter."""
    specs = listed(solvers)
    if specs == ["all"]:
        specs = list(discovery.installed().names("solver"))
    if not specs:
        raise RecipeError("The list of solvers is empty.")
    planned: dict[str, Solver] = {}
    for name, solver in _named([build(Solver, spec) for spec in specs], dict).items():
        planned |= variations.of(name, solver, _set, has_parameter)
    return planned


def check_solver_settings(solvers: Sequence[Solver], variations: Variations) -> None:
    """Refuse a setting that no solver has."""
    for key in variations.keys:
        if solvers and not any(has_parameter(solver, key) for solver in solvers):
            names = ", ".join(dict.fromkeys(solver.name for solver in solvers))
            raise RecipeError(f"Unknown parameter '{key}' of {names}. See `fusekit list solvers`.")


def has_parameter(component: Component, key: str) -> bool:
    return key.split(".")[1] in (component.name, *type(component).model_fields)


def _set(solver: Solver, key: str, value: Any) -> Solver:
    return Recipe(solver=solver).set(key, value).solver


def as_benched(recipe: Recipe, align: bool) -> Recipe:
    """All recipes align, or none does. One that has no way of its own borrows the default's."""
    if not align:
        return recipe.unaligned()
    if recipe.choices:
        return recipe.each(lambda choice: as_benched(choice, align))
    if any(step.aligns for step in recipe.prepare):
        return recipe
    steps = [step for step in Recipe.load(DEFAULT_RECIPE).prepare if step.aligns]
    return recipe.replace(prepare=[*steps, *recipe.prepare])


def _named(given: Sequence[Any], parts: Callable[[Any], dict[str, Any]]) -> dict[str, Any]:
    """Each item once. Namesakes are told apart by the parts in which they differ."""
    items = [item for at, item in enumerate(given) if not any(_same(item, x) for x in given[:at])]
    names = []
    for item in items:
        namesakes = [parts(other) for other in items if other.name == item.name]
        differing = [
            _setting(key, value)
            for key, value in parts(item).items()
            if len({_brief(other.get(key)) for other in namesakes}) > 1
        ]
        names.append(" ".join([item.name, *differing]))
    return dict(zip(numbered(names), items, strict=True))


def _same(a: object, b: object) -> bool:
    try:
        return a == b
    except ValueError:  # A parameter is an array.
        return a is b


def components(parts: Mapping[str, Any]) -> str:
    """Every parameter of what ran, as JSON on one line, without anyone's folders."""

    def plain(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: plain(item) for key, item in value.items()}
        if isinstance(value, list):
            return list(map(plain, value))
        return _brief(value) if isinstance(value, str) else value

    return json.dumps(plain(describe(parts)))


def _setting(key: str, value: Any) -> str:
    return f"{key.rpartition('.')[2]}={_brief(value)}"


def _brief(value: Any) -> str:
    """A value in few words: a component by its name and what is not default about it."""
    if isinstance(value, list | tuple):
        return "+".join(map(_brief, value)) or "none"
    if isinstance(value, str | os.PathLike) and Path(value).is_absolute():
        return Path(value).name  # Names go into reports, which others see.
    if not isinstance(value, Component):
        return (
            value.name if isinstance(value, type) and issubclass(value, Component) else str(value)
        )
    fields = type(value).model_fields
    changed = [_setting(k, v) for k, v in value if describe(v) != describe(fields[k].default)]
    return f"{value.name}({', '.join(changed)})" if changed else value.name
