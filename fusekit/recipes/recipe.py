"""A method of fusion: one choice of component for each slot of the pipeline."""

import os
import tomllib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, TypeAlias, get_args

import tomli_w

from fusekit.activity import Estimator
from fusekit.composers import Composer
from fusekit.composers.select import Select
from fusekit.errors import RecipeError, suggest
from fusekit.frames.diagnosis import End, Subject
from fusekit.io.stored_recipe import recipe_text
from fusekit.methods import Method
from fusekit.prepare import Step
from fusekit.priors import Prior
from fusekit.recipes.cells import Cells
from fusekit.recipes.migration import migrated, migrated_unary
from fusekit.recipes.scalars import scalar
from fusekit.recipes.scene import SceneWork
from fusekit.recipes.specs import (
    NONE,
    build,
    build_many,
    describe,
    set_parameter,
    texts,
    updated,
    without_folders,
)
from fusekit.registry import discovery
from fusekit.registry.component import Component
from fusekit.solvers import Solver
from fusekit.solvers.auto import Auto
from fusekit.unary import UnaryBuilder
from fusekit.unary.softmax import Softmax

# The version of the file format. Files of every earlier version must keep opening.
FORMAT = 2
DEFAULT_RECIPE = "auto"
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
# Those that concern one stack's own frames, and are stored only if they are set.
_OPTIONAL = ("range", "background")
_SCALARS = ("name", "description", "subject", "nearest", "noise", "max_memory", *_OPTIONAL)
# The keys that hold a table of settings, each with an example.
_TABLES = {"cells": "size = 4", "scene": "outlines = false"}
_KEYS = (*_SCALARS, *_TABLES, *SLOTS, "channels", "choices")


@dataclass(frozen=True)
class Recipe:
    """Immutable; `replace` and `set` return changed copies.

    >>> Recipe.load("mfcrf").set("unary.temperature", 32).unary
    Softmax(temperature=32.0)
    """

    name: str = "custom"
    description: str = ""
    subject: Subject | Literal["auto"] = "auto"
    nearest: End | Literal["auto"] = "auto"
    # The standard deviation of the frames' noise, in their stored values. With 0, the model takes
    # them as clean.
    noise: float | Literal["auto"] = 0.0
    # In gigabytes; 0 for the default.
    max_memory: float = 0.0
    # The part of the sweep that is fused, as "A:B"; "" for all of it.
    range: str = ""
    # The frame that supplies whatever is never sharp: its number, its file name, "first" or "last".
    background: str = ""
    cells: Cells = Cells()  # noqa: RUF009 - like the components, it is immutable
    prepare: tuple[Step, ...] = ()
    activity: tuple[Estimator, ...] = ()
    unary: UnaryBuilder = Softmax()  # noqa: RUF009
    prior: tuple[Prior, ...] = ()
    solver: Solver = Auto()  # noqa: RUF009
    composer: Composer = Select()  # noqa: RUF009
    scene: SceneWork = SceneWork()  # noqa: RUF009
    method: Method | None = None
    # The channels, by name or number, that are each fused alone by another recipe.
    channels: tuple[tuple[str, "Recipe"], ...] = ()
    # If the subject decides what runs: the recipe for each, or why that refused a setting. The
    # slots above then repeat those of the first recipe here.
    choices: tuple[tuple[Subject, "Recipe | str"], ...] = ()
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

    def chosen(self, subject: Subject) -> "Recipe":
        """The recipe that runs on this subject."""
        if not self.choices:
            return self
        choice = dict(self.choices).get(subject, "The recipe has no choice for it.")
        if isinstance(choice, str):
            raise RecipeError(f"The subject is '{subject}'. {choice}")
        return replace(choice, subject=subject, sources=self.sources)

    def each(self, change: Callable[["Recipe"], "Recipe"]) -> "Recipe":
        """Apply `change`, to each choice if there are any. One that refuses fails when chosen."""
        if not self.choices:
            return change(self)

        def changed(choice: Recipe | str) -> Recipe | str:
            try:
                return choice if isinstance(choice, str) else change(choice)
            except RecipeError as error:
                return str(error)

        return self._choosing({subject: changed(choice) for subject, choice in self.choices})

    def _choosing(self, choices: Mapping[Subject, "Recipe | str"]) -> "Recipe":
        first = next((each for each in choices.values() if isinstance(each, Recipe)), None)
        if first is None:
            raise RecipeError(next(iter(choices.values()), "`choices` is empty."))
        own = {key: getattr(self, key) for key in ("name", "description", "subject")}
        sources = tuple(dict.fromkeys([*first.sources, *self.sources]))
        return replace(first, **own, choices=tuple(choices.items()), sources=sources)

    def lacks(self, part: str) -> RecipeError:
        """The error for asking an end-to-end method for a part of the model."""
        name = self.method.name if self.method else self.name
        return RecipeError(f"The method '{name}' fuses end to end, so it has no {part}.")

    def replace(self, **slots: Any) -> "Recipe":
        """Fill slots with components, classes, names or tables; or lists of them where allowed."""
        if self.choices:
            own = {
                key: scalar(key, slots[key])
                for key in ("name", "description", "subject")
                if key in slots
            }
            return replace(self, **own).each(lambda choice: choice.replace(**slots))
        changes: dict[str, Any] = {}
        for key, value in slots.items():
            if key == "method":
                changes[key] = None if value in (None, NONE) else build(Method, value)
            elif key in SLOTS:
                many = isinstance(getattr(self, key), tuple)
                changes[key] = build_many(SLOTS[key], value) if many else build(SLOTS[key], value)
            elif key in _SCALARS:
                changes[key] = scalar(key, value)
            elif key == "channels":
                changes[key] = _channels(value, Path(), ())
            elif key in _TABLES:
                held = getattr(self, key)
                if not isinstance(value, type(held) | Mapping):
                    example = _TABLES[key]
                    raise RecipeError(
                        f"{key} must be a table such as {{{example}}}, not {value!r}."
                    )
                changes[key] = updated(held, dict(value))
            else:
                raise RecipeError(f"Unknown recipe key '{key}'. {suggest(key, _KEYS)}")
        recipe = replace(self, **changes)
        if not recipe.method:
            return recipe
        if unused := [slot for slot in MODEL_SLOTS if slot in slots]:
            raise recipe.lacks(f"`{unused[0]}`")
        return replace(recipe, **{slot: getattr(Recipe, slot) for slot in MODEL_SLOTS})

    def set(self, key: str, value: Any, *, align: bool = True) -> "Recipe":
        """Apply one `--set`: the key is SLOT, SLOT.PARAMETER or SLOT.COMPONENT.PARAMETER.

        Without `align`, a parameter that `unaligned` would then drop is refused.
        """
        slot, _, rest = key.partition(".")
        if not rest:
            return self.replace(**{slot: value})
        if self.choices:
            return self.each(lambda choice: choice.set(key, value, align=align))
        if slot in _TABLES:
            return self.replace(**{slot: {rest: value}})
        if slot not in SLOTS:
            raise RecipeError(f"Unknown slot '{slot}' in '{key}'. {suggest(slot, SLOTS)}")
        if self.method and slot in MODEL_SLOTS:
            raise self.lacks(f"`{slot}`")
        held = getattr(self, slot)
        many = isinstance(held, tuple)
        changed = set_parameter(held if many else (held,) if held else (), slot, rest, value)
        recipe = self.replace(**{slot: changed if many else changed[0]})
        if not align and recipe != self and recipe.unaligned() == self.unaligned():
            raise RecipeError(f"'{key}' is part of alignment, which is turned off.")
        return recipe

    def unaligned(self) -> "Recipe":
        """The same recipe without the steps that move pixels."""
        if self.choices:
            return self.each(Recipe.unaligned)
        steps = (step.unaligned() for step in self.prepare)
        return self.replace(prepare=[step for step in steps if step is not None])

    def files(self) -> list[Path]:
        """The files that its parameters name, such as learnt filters."""
        recipes = [self, *(each for _, each in self.choices if isinstance(each, Recipe))]
        recipes += [own for _, own in self.channels]
        described = [describe(getattr(each, slot)) for each in recipes for slot in each.slots]
        named = dict.fromkeys(texts(described))
        return [Path(text) for text in named if os.path.isfile(text)]  # noqa: PTH113

    def to_toml(self, folders: bool = True) -> str:
        """Every slot and parameter spelt out, so that the text loads as an equal recipe.

        Without `folders`, absolute paths are cut to file names, for text that others may see.
        """
        text = tomli_w.dumps({"format": FORMAT, **self._document(folders)})
        # A file's name need not be valid Unicode, and TOML must be.
        return text.encode(errors="replace").decode()

    def _document(self, folders: bool) -> dict[str, Any]:
        if self.choices:
            choices = {
                key: each._document(folders)
                for key, each in self.choices
                if isinstance(each, Recipe)
            }
            return {
                "name": self.name,
                "description": self.description,
                "subject": self.subject,
                "choices": choices,
            }
        document = {key: describe(getattr(self, key)) for key in (*_SCALARS, *_TABLES, *self.slots)}
        if self.channels:
            document["channels"] = {key: own._document(folders) for key, own in self.channels}
        document = {key: each for key, each in document.items() if each or key not in _OPTIONAL}
        if not folders:
            document |= {slot: without_folders(document[slot]) for slot in self.slots}
        return document


RecipeSpec: TypeAlias = Recipe | str | os.PathLike[str] | Method | type[Method]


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
        if (version := document.pop("format", None)) not in (None, *range(1, FORMAT + 1)):
            raise RecipeError(f"format {version!r} is unknown; this fusekit reads up to {FORMAT}.")
        document = {"name": path.stem, "description": ""} | migrated(document, version)
        recipe = _from_document(document, path.parent, (*children, path.resolve()))
        return replace(recipe, sources=(*recipe.sources, path.resolve()))
    except OSError as error:
        raise RecipeError(f"{path}: cannot read the recipe: {error.strerror}.") from error
    except (ValueError, RecursionError) as error:
        raise RecipeError(f"{path}: not a TOML file in UTF-8: {error}") from error
    except RecipeError as error:
        raise RecipeError(f"{path}: {error}") from None


def _from_document(document: Mapping[str, Any], folder: Path, children: tuple[Path, ...]) -> Recipe:
    recipe = (
        _load(str(document["extends"]), folder, children) if "extends" in document else Recipe()
    )
    for key, value in document.items():
        if key == "choices":
            recipe = recipe._choosing(_choices(value, folder, children))
        elif key == "channels":
            recipe = recipe.replace(channels=dict(_channels(value, folder, children)))
        elif key != "extends":
            recipe = _extend(recipe, key, value)
    return recipe


def _choices(table: Any, folder: Path, children: tuple[Path, ...]) -> dict[Subject, Recipe]:
    """For each subject, the recipe that `table` names or spells out."""
    if not isinstance(table, Mapping) or not set(table) <= set(get_args(Subject)):
        raise RecipeError(f"choices must be a table of {' and '.join(get_args(Subject))}.")
    return {
        subject: _from_document(
            each if isinstance(each, Mapping) else {"extends": each}, folder, children
        ).chosen(subject)
        for subject, each in table.items()
    }


def _channels(
    table: Any, folder: Path, children: tuple[Path, ...]
) -> tuple[tuple[str, Recipe], ...]:
    """For each channel, the recipe that `table` holds, names or spells out."""
    if not isinstance(table, Mapping):
        raise RecipeError('channels must be a table such as {DAPI = "max"}.')

    def loaded(spec: Any) -> Recipe:
        if isinstance(spec, Mapping):
            return _from_document(spec, folder, children)
        return spec if isinstance(spec, Recipe) else _load(spec, folder, children)

    return tuple((str(key), replace(loaded(spec), channels=())) for key, spec in table.items())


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
