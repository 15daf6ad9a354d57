"""An option for each kind of output, and the options that shape them."""

import inspect
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Annotated, Any, TypeVar

import typer

from fusekit.errors import InputError
from fusekit.outputs.kinds import KINDS, Kind
from fusekit.outputs.result import MAX_RELIEF

T = TypeVar("T")
Command = TypeVar("Command", bound=Callable[..., None])

MICROMETRES = {"nm": 1e-3, "um": 1, "µm": 1, "μm": 1, "mm": 1e3, "cm": 1e4, "m": 1e6}
# By the names of the fields of `Options`. Each is None unless it is given.
_SHAPING = {
    "quality": typer.Option(metavar="1..100", help="The quality of a JPEG. Default: 95."),
    "z_step": typer.Option(metavar="LENGTH", help="The distance between frames, such as 5um."),
    "pixel_size": typer.Option(metavar="LENGTH", help="What a pixel spans on the subject."),
    "relief": typer.Option(metavar="FACTOR", help="Deepen or flatten the mesh and the views."),
    "stereo_layout": typer.Option(metavar="parallel|cross|anaglyph", help="Default: parallel."),
}


def with_output_paths(command: Command) -> Command:
    """Give the command's `**outputs` an option that takes a path for each kind."""
    return _with_options(command, Path | None, None, lambda k: "FOLDER" if k.members else "FILE")


def with_output_flags(command: Command) -> Command:
    """Give the command's `**outputs` a flag for each kind."""
    return _with_options(command, bool, False, lambda kind: None)


def asked_for(outputs: Mapping[str, T | None]) -> dict[str, T]:
    """The options that were given, by the names of their kinds."""
    return {kind.name: value for kind in KINDS if (value := outputs[_parameter(kind)])}


def shaping(outputs: Mapping[str, Any]) -> dict[str, Any]:
    """The fields of `Options` that were given."""
    parsers: dict[str, Callable[[str, str], object]] = {
        "quality": _quality,
        "z_step": _length,
        "pixel_size": _length,
        "relief": _relief,
        "stereo_layout": partial(_choice, ("parallel", "cross", "anaglyph")),
    }
    return {
        name: parse("--" + name.replace("_", "-"), outputs[name])
        for name, parse in parsers.items()
        if outputs[name] is not None
    }


def _length(option: str, text: str) -> float:
    """In micrometres."""
    number = text.strip().rstrip("".join(MICROMETRES))
    with suppress(ValueError, KeyError):
        length = float(number) * MICROMETRES[text.strip().removeprefix(number)]
        if 1e-6 <= length <= 1e9:
            return length
    raise InputError(
        f"{option} takes a length above 0 in nm, um, mm, cm or m, such as 5um, but got '{text}'."
    )


def _quality(option: str, text: str) -> int:
    with suppress(ValueError):
        if 1 <= int(text) <= 100:
            return int(text)
    raise InputError(f"{option} takes a whole number from 1 to 100, but got '{text}'.")


def _relief(option: str, text: str) -> float:
    with suppress(ValueError):
        if 0 < float(text) <= MAX_RELIEF:
            return float(text)
    raise InputError(f"{option} takes a factor above 0 and up to {MAX_RELIEF}, but got '{text}'.")


def _choice(choices: tuple[str, ...], option: str, text: str) -> str:
    if text not in choices:
        raise InputError(f"{option} takes {' or '.join(choices)}, but got '{text}'.")
    return text


def _with_options(
    command: Command, holds: Any, default: object, metavar: Callable[[Kind], str | None]
) -> Command:
    kinds = {
        _parameter(kind): typer.Option(
            f"--{kind.name}", metavar=metavar(kind), help=f"Write {kind.summary}."
        )
        for kind in KINDS
    }
    parameter = partial(inspect.Parameter, kind=inspect.Parameter.KEYWORD_ONLY)
    added = [
        *(
            parameter(name, default=default, annotation=Annotated[holds, option])
            for name, option in kinds.items()
        ),
        *(
            parameter(name, default=None, annotation=Annotated[str | None, option])
            for name, option in _SHAPING.items()
        ),
    ]
    signature = inspect.signature(command)
    *named, _ = signature.parameters.values()
    vars(command)["__signature__"] = signature.replace(parameters=[*named, *added])
    return command


def _parameter(kind: Kind) -> str:
    return kind.name.replace("-", "_")
