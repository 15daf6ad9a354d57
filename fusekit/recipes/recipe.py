"""A method of fusion: one choice of component for each slot of the pipeline."""

import math
import os
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, Self, TypeAlias

import tomli_w
from pydantic import ByteSize, TypeAdapter

from fusekit.activity import Estimator
from fusekit.composers import Composer
from fusekit.composers.select import Select
from fusekit.errors import RecipeError, suggest
from fusekit.io.stored_recipe import recipe_text
from fusekit.methods import Method
from fusekit.prepare import Step
from fusekit.priors import Prior
from fusekit.recipes.cells import Cells
from fusekit.recipes.migration import migrated_unary
from fusekit.recipes.specs import NONE, ORIGIN, build, build_many, describe, updated
from fusekit.registry import discovery
from fusekit.registry.component import Component
from fusekit.solvers import Solver
from fusekit.solvers.auto import Auto
from fusekit.unary import UnaryBuilder
from fusekit.unary.softmax import Softmax

# The version of the file format. Files of every earlier version must keep opening.
FORMAT = 1
DEFAULT_RECIPE = "stack"
# A method that is named in place of a recipe gets this one's preparation, as the baselines do.
METHOD_HOST = "mfcrf"

SLOTS: dict[str, type[Component]] = {
    "prepare": Step,
    "activity": Estimator,
    "unary": UnaryBuilder,
    "prior": Prior,
    "solver": Solver,
    "composer": Composer,
    "method": Method,
}
# The slots that an end-to-end method stands in for.
MODEL_SLOTS = ("activity", "unary", "prior", "solver", "composer")
_SCALARS = ("name", "description", "noise", "max_memory")
_KEYS = (*_SCALARS, "cells", *SLOTS)


@dataclass(frozen=True)
class Recipe:
    """Immutable; `replace` and `set` return changed copies.

    >>> Recipe.load("mfcrf").set("unary.temperature", 32).unary
    Softmax(temperature=32.0)
    """

    name: str = "custom"
    description: str = ""
    # The standard deviation of the frames' noise, in their stored values.
    noise: float | Literal["auto"] = 0.0
    # In gigabytes; 0 for the default.
    max_memory: float = 0.0
    cells: Cells = Cells()  # noqa: RUF009 - like the components, it is immutable
    prepare: tuple[Step, ...] = ()
    activity: tuple[Estimator, ...] = ()
    unary: UnaryBuilder = Softmax()  # noqa: RUF009
    prior: tuple[Prior, ...] = ()
    solver: Solver = Auto()  # noqa: RUF009
    composer: Composer = Select()  # noqa: RUF009
    method: Method | None = None
    # The files that it was read from: its own, and those that it extends.
    sources: tuple[Path, ...] = field(default=(), compare=False, repr=False)

    @classmethod
    def load(cls, source: "RecipeSpec") -> "Recipe":
        """The recipe of this name, in this TOML file or result, or for an end-to-end method."""
        return source if isinstance(source, Recipe) else _load(source, Path(), ())

    @property
    def slots(self) -> list[str]:
        """Those that it uses."""
        return ["prepare", *(["method"] if self.method else MODEL_SLOTS)]

    def lacks(self, part: str) -> RecipeError:
        """The error for asking an end-to-end method for a part of the model."""
        name = self.method.name if self.method else self.name
        return RecipeError(f"The method '{name}' fuses end to end, so it has no {part}.")

    def replace(self, **slots: Any) -> Self:
        """Fill slots with components, classes, names or tables; or lists of them where allowed."""
        changes: dict[str, Any] = {}
        for key, value in slots.items():
            if key == "method":
                changes[key] = None if value in (None, NONE) else build(Method, value)
            elif key in SLOTS:
                many = isinstance(getattr(self, key), tuple)
                changes[key] = build_many(SLOTS[key], value) if many else build(SLOTS[key], value)
            elif key in _SCALARS:
                changes[key] = _scalar(key, value)
            elif key == "cells":
                if not isinstance(value, Cells | Mapping):
                    raise RecipeError(f"cells must be a table such as {{size = 4}}, not {value!r}.")
                changes[key] = updated(self.cells, dict(value))
            else:
                raise RecipeError(f"Unknown recipe key '{key}'. {suggest(key, _KEYS)}")
        recipe = replace(self, **changes)
        if not recipe.method:
            return recipe
        if unused := [slot for slot in MODEL_SLOTS if slot in slots]:
            raise recipe.lacks(f"`{unused[0]}`")
        return replace(recipe, **{slot: getattr(Recipe, slot) for slot in MODEL_SLOTS})

    def set(self, key: str, value: Any) -> Self:
        """Apply one `--set`: the key is SLOT, SLOT.PARAMETER or SLOT.COMPONENT.PARAMETER."""
        slot, _, rest = key.partition(".")
        if not rest:
            return self.replace(**{slot: value})
        if slot == "cells":
            return self.replace(cells={rest: value})
        if slot not in SLOTS:
            raise RecipeError(f"Unknown slot '{slot}' in '{key}'. {suggest(slot, SLOTS)}")
        if self.method and slot in MODEL_SLOTS:
            raise self.lacks(f"`{slot}`")
        held = getattr(self, slot)
        many = isinstance(held, tuple)
        changed = _set_parameter(held if many else (held,) if held else (), slot, rest, value)
        return self.replace(**{slot: changed if many else changed[0]})

    def unaligned(self) -> Self:
        """The same recipe without the steps that move pixels."""
        steps = (step.unaligned() for step in self.prepare)
        return self.replace(prepare=[step for step in steps if step is not None])

    def files(self) -> list[Path]:
        """The files that its parameters name, such as learnt filters."""
        texts = _texts([describe(getattr(self, slot)) for slot in self.slots])
        return [Path(text) for text in texts if os.path.isfile(text)]  # noqa: PTH113

    def to_toml(self, folders: bool = True) -> str:
        """Every slot and parameter spelt out, so that the text loads as an equal recipe.

        Without `folders`, absolute paths are cut to file names, for text that others may see.
        """
        document = {key: describe(getattr(self, key)) for key in (*_SCALARS, "cells", *self.slots)}
        if not folders:
            document |= {slot: _without_folders(document[slot]) for slot in self.slots}
        text = tomli_w.dumps({"format": FORMAT, **document})
        # A file's name need not be valid Unicode, and TOML must be.
        return text.encode(errors="replace").decode()


RecipeSpec: TypeAlias = Recipe | str | os.PathLike[str] | Method | type[Method]


def _texts(value: Any) -> Iterator[str]:
    """The values of the text parameters in described components."""
    if isinstance(value, dict):
        value = [item for key, item in value.items() if key not in ("name", ORIGIN)]
    if isinstance(value, list):
        yield from (text for item in value for text in _texts(item))
    elif isinstance(value, str):
        yield value


def _without_folders(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_folders(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_without_folders(item) for item in value]
    return Path(value).name if isinstance(value, str) and Path(value).is_absolute() else value


def _scalar(key: str, value: Any) -> Any:
    if key in ("name", "description") or (key, value) == ("noise", "auto"):
        return str(value)
    try:
        number = _gigabytes(value) if key == "max_memory" else float(value)
    except (TypeError, ValueError, OverflowError):
        number = math.nan
    if not 0 <= number < 1e30:
        wanted = "'auto' or a standard deviation" if key == "noise" else "a size such as 2GB"
        raise RecipeError(f"{key} must be {wanted}, not {value!r}.")
    return number


def _gigabytes(size: Any) -> float:
    """A bare number is gigabytes already."""
    if str(size)[-1:].isalpha():
        return TypeAdapter(ByteSize).validate_python(size) / 1e9
    return float(size)


def _set_parameter(held: tuple[Component, ...], slot: str, key: str, value: Any) -> list[Any]:
    if key == "name":
        return [value, *held[1:]]
    name, _, rest = key.partition(".")
    if rest and any(component.name == name for component in held):
        return [updated(c, {rest: value}) if c.name == name else c for c in held]
    owners = [component for component in held if name in type(component).model_fields]
    if not owners:
        known = {each for component in held for each in type(component).model_fields}
        names = " + ".join(component.name for component in held) or "empty"
        raise RecipeError(f"Unknown parameter '{key}' of {slot} ({names}). {suggest(name, known)}")
    return [updated(c, {key: value}) if c in owners else c for c in held]


def _load(source: Any, folder: Path, children: tuple[Path, ...]) -> Recipe:
    known = discovery.installed()
    methods = known.entries["method"].keys() - known.entries["recipe"].keys()
    if isinstance(source, str | os.PathLike) and source not in methods:
        return _read(_locate(source, folder), children)
    method = build(Method, source)
    host = Recipe.load(METHOD_HOST)
    return host.replace(name=method.name, description=method.summary(), method=method)


def _locate(source: str | os.PathLike[str], folder: Path) -> Path:
    known = discovery.installed()
    path = folder / source
    if isinstance(source, str) and (
        source in known.names("recipe") or not (path.suffix or os.path.isfile(path))  # noqa: PTH113
    ):
        return known.recipe_path(source)
    return path


def _read(path: Path, children: tuple[Path, ...]) -> Recipe:
    try:
        if path.resolve() in children:
            raise RecipeError("the recipe extends itself.")
        document = tomllib.loads(recipe_text(path))
        if (version := document.pop("format", FORMAT)) != FORMAT:
            raise RecipeError(f"format {version!r} is unknown; this fusekit reads format {FORMAT}.")
        recipe = Recipe()
        if "extends" in document:
            parent = str(document.pop("extends"))
            recipe = _load(parent, path.parent, (*children, path.resolve()))
        for key, value in ({"name": path.stem, "description": ""} | document).items():
            recipe = _extend(recipe, key, value)
        return replace(recipe, sources=(*recipe.sources, path.resolve()))
    except OSError as error:
        raise RecipeError(f"{path}: cannot read the recipe: {error.strerror}.") from error
    except (ValueError, RecursionError) as error:
        raise RecipeError(f"{path}: not a TOML file in UTF-8: {error}") from error
    except RecipeError as error:
        raise RecipeError(f"{path}: {error}") from None


def _extend(recipe: Recipe, key: str, value: Any) -> Recipe:
    """A table without a `name` adjusts what the slot holds; anything else replaces it."""
    if key not in _KEYS:
        known = [*_KEYS, "extends", "format"]
        raise RecipeError(f"Unknown key '{key}'. {suggest(key, known)}")
    if key == "unary":
        value = migrated_unary(value, recipe.unary)
    if key not in SLOTS or not isinstance(value, Mapping) or "name" in value:
        return recipe.replace(**{key: value})
    for parameter, setting in _flattened(value):
        recipe = recipe.set(f"{key}.{parameter}", setting)
    return recipe


def _flattened(table: Mapping[str, Any]) -> list[tuple[str, Any]]:
    settings = []
    for key, value in table.items():
        if isinstance(value, Mapping) and "name" not in value:
            settings += [(f"{key}.{inner}", setting) for inner, setting in _flattened(value)]
        else:
            settings.append((key, value))
    return settings
