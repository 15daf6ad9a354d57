"""Descriptions of everything installed, drawn from the components' own fields."""

import typing
from typing import Any, Literal

from pydantic.fields import FieldInfo

from fusekit.errors import RecipeError, suggest
from fusekit.recipes.recipe import SLOTS, Recipe
from fusekit.recipes.specs import describe
from fusekit.registry import discovery
from fusekit.registry.parameter_help import parameter_help
from fusekit.runtime.progress import log

# Users know a kind by its own name, by its slot, or by the plural of either.
_KIND_NAMES = (
    {kind: kind for kind in discovery.KINDS}
    | {slot: base.kind for slot, base in SLOTS.items()}
    | {"unaries": "unary", "activities": "estimator"}
)


def catalogue(kind: str | None = None) -> list[dict[str, Any]]:
    """One record for each component and recipe, or for those of one kind."""
    kinds = discovery.KINDS if kind is None else [_kind_named(kind)]
    records = []
    for each in kinds:
        for name, (offer, package) in sorted(discovery.installed().entries[each].items()):
            try:
                details = _recipe(name) if each == "recipe" else _component(offer)
            except Exception as error:
                log.warning(f"The {each} '{name}' of the package {package} is unusable. {error}")
            else:
                records.append({"kind": each, "name": name, "package": package, **details})
    return records


def _kind_named(name: str) -> str:
    if kind := _KIND_NAMES.get(name) or _KIND_NAMES.get(name.removesuffix("s")):
        return kind
    raise RecipeError(f"Unknown kind '{name}'. {suggest(name, discovery.KINDS)}")


def _recipe(name: str) -> dict[str, Any]:
    recipe = Recipe.load(name)
    slots = {slot: describe(getattr(recipe, slot)) for slot in recipe.slots}
    if recipe.choices:
        slots = {
            subject: {"name": each.name}
            for subject, each in recipe.choices
            if isinstance(each, Recipe)
        }
    return {"summary": recipe.description, "parameters": [], "slots": slots}


def _component(cls: Any) -> dict[str, Any]:
    helps = parameter_help(cls).items()
    parameters = [_parameter(name, cls.model_fields[name]) | {"help": text} for name, text in helps]
    return {"summary": cls.summary(), "parameters": parameters}


def _parameter(name: str, field: FieldInfo) -> dict[str, Any]:
    default = None if field.is_required() else field.get_default(call_default_factory=True)
    is_choice = typing.get_origin(field.annotation) is Literal
    return {
        "name": name,
        "required": field.is_required(),
        "default": None if default is None else describe(default),
        "choices": describe(typing.get_args(field.annotation)) if is_choice else None,
    }
