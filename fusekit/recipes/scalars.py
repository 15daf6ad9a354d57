"""Checking the keys of a recipe that hold one value."""

import math
from pathlib import Path
from typing import Any, get_args

from pydantic import ByteSize, TypeAdapter

from fusekit.errors import RecipeError
from fusekit.frames.diagnosis import End, Subject
from fusekit.recipes.ranges import range_text

# The verdicts of the diagnosis that a recipe may give, with their values besides "auto".
_VERDICTS = {"subject": get_args(Subject), "nearest": get_args(End)}


def scalar(key: str, value: Any) -> Any:
    if key in ("name", "description") or (key, value) == ("noise", "auto"):
        return str(value)
    if key == "range":
        return range_text(value)
    if key == "background":
        return "" if value is None else Path(str(value)).name
    if key in _VERDICTS:
        if value not in ("auto", *_VERDICTS[key]):
            raise RecipeError(
                f"{key} must be {' or '.join(_VERDICTS[key])}, or auto, not {value!r}."
            )
        return value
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
