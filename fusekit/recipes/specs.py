"""Between components and the names and tables that describe them in recipes."""

import inspect
import tomllib
import typing
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

import numpy as np
from pydantic import BaseModel, TypeAdapter, ValidationError

from fusekit.errors import RecipeError, suggest
from fusekit.registry import discovery
from fusekit.registry.component import Component

C = TypeVar("C", bound=Component)
M = TypeVar("M", bound=BaseModel)

# A component, its class, its name, or a table with its `name` and parameters.
Spec: TypeAlias = Component | type[Component] | str | Mapping[str, Any]
# A table's key for the package of its component. As a keyword, it is no parameter's name.
ORIGIN = "from"
# TOML has no null.
NONE = "none"


def build(base: type[C], spec: object) -> C:
    """The component of this kind that `spec` describes."""
    if isinstance(spec, base):
        return spec
    if inspect.isclass(spec) and issubclass(spec, base):
        if missing := sorted(spec.__abstractmethods__):
            raise RecipeError(f"The {spec.kind} '{spec.name}' lacks {', '.join(missing)}().")
        return _validated(spec, {})
    table = _table(spec) if isinstance(spec, str) else spec
    if not isinstance(table, Mapping) or not isinstance(table.get("name"), str):
        article = "an" if base.kind[0] in "aeio" else "a"
        raise RecipeError(
            f"Expected the name of {article} {base.kind}, a table with one, or a "
            f"fusekit.{base.__name__}, not {spec!r}."
        )
    parameters = {key: value for key, value in table.items() if key not in ("name", ORIGIN)}
    cls = discovery.installed().component(base, table["name"], table.get(ORIGIN))
    return _validated(cls, parameters)


def _table(text: str) -> Any:
    """A name, or a table in TOML as the command line gives it."""
    try:
        return tomllib.loads(f"table = {text}")["table"] if text[:1] == "{" else {"name": text}
    except tomllib.TOMLDecodeError as error:
        raise RecipeError(f'{text} is not a TOML table such as {{name = "sml"}}.') from error


def build_many(base: type[C], specs: object) -> tuple[C, ...]:
    """Like `build`, for a list, for names joined by '+', or for 'none'."""
    if isinstance(specs, str) and specs[:1] != "{":
        specs = [] if specs in ("", NONE) else [name.strip() for name in specs.split("+")]
    return tuple(build(base, s) for s in (specs if isinstance(specs, list | tuple) else [specs]))


def updated(model: M, changes: Mapping[str, Any]) -> M:
    """A checked copy. A key such as `binary.improve` reaches into a component that it holds."""
    parameters = dict(model)
    for key, value in changes.items():
        field, _, inner = key.partition(".")
        if inner and isinstance(parameters.get(field), Component):
            parameters[field] = updated(parameters[field], {inner: value})
        else:
            parameters[key] = value
    return _validated(type(model), parameters)


def describe(value: Any) -> Any:
    """Plain tables and lists from which `build` makes an equal component."""
    if isinstance(value, BaseModel):
        fields = type(value).model_fields
        given = {k: v for k, v in value if v is not None or fields[k].default is not None}
        return (_identity(value) if isinstance(value, Component) else {}) | describe(given)
    if isinstance(value, np.ndarray | np.generic):
        return describe(value.tolist())
    if isinstance(value, Mapping):
        return {str(key): describe(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [describe(item) for item in value]
    if value is None or type(value) in (bool, int, float, str):
        return NONE if value is None else value
    return TypeAdapter(Any).dump_python(value, mode="json", fallback=str)


def _identity(component: Component) -> dict[str, str]:
    package = discovery.installed().package_of(type(component))
    return {"name": component.name} | (
        {} if package == discovery.OWN_PACKAGE else {ORIGIN: package}
    )


def _validated(cls: type[M], parameters: Mapping[str, Any]) -> M:
    owner = f"the {cls.kind} '{cls.name}'" if issubclass(cls, Component) else cls.__name__.lower()
    resolved = {}
    for key, value in parameters.items():
        if key not in cls.model_fields:
            raise RecipeError(
                f"Unknown parameter '{key}' of {owner}. {suggest(key, cls.model_fields)}"
            )
        resolved[key] = _revived(cls.model_fields[key].annotation, value)
    if issubclass(cls, Component) and (missing := [k for k in cls.required() if k not in resolved]):
        example = ", ".join([f'name = "{cls.name}"', *(f"{key} = ..." for key in missing)])
        raise RecipeError(
            f"No value for '{missing[0]}' of {owner}. In place of its name, give {{{example}}}."
        )
    try:
        return cls(**resolved)
    except ValidationError as error:
        fault = error.errors()[0]
        where = f"'{fault['loc'][0]}'" if fault["loc"] else "parameters"
        given = "" if isinstance(fault["input"], dict) else f" (got {fault['input']!r})"
        raise RecipeError(f"Bad {where} for {owner}: {fault['msg']}{given}.") from None


def _revived(annotation: Any, value: Any) -> Any:
    """Undo `describe` where pydantic cannot. Held components are built, and so need no registry."""
    options = (annotation, *typing.get_args(annotation))
    if type(None) in options and isinstance(value, str) and value == NONE:
        return None
    for inner in options:
        if (typing.get_origin(inner) or inner) is np.ndarray and isinstance(value, list):
            return np.array(value)
        if inspect.isclass(inner) and issubclass(inner, Component) and value is not None:
            many = typing.get_origin(annotation) in (tuple, list)
            return build_many(inner, value) if many else build(inner, value)
    return value


def texts(value: Any) -> Iterator[str]:
    """The values of the text parameters in described components."""
    if isinstance(value, dict):
        value = [item for key, item in value.items() if key not in ("name", ORIGIN)]
    if isinstance(value, list):
        yield from (text for item in value for text in texts(item))
    elif isinstance(value, str):
        yield value


def without_folders(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: without_folders(item) for key, item in value.items()}
    if isinstance(value, list):
        return [without_folders(item) for item in value]
    return Path(value).name if isinstance(value, str) and Path(value).is_absolute() else value


def set_parameter(held: tuple[Component, ...], slot: str, key: str, value: Any) -> list[Any]:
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
