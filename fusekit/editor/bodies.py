"""Reading what a page sends."""

import json
from pathlib import Path
from typing import Annotated, TypeAlias, TypeVar

from pydantic import Field, PlainValidator, ValidationError

from fusekit.errors import InputError
from fusekit.retouch.edits import Record

R = TypeVar("R", bound=Record)

MISUNDERSTOOD = "fusekit did not understand the page. Reload it, and try again."


def _absolute(text: object) -> Path:
    if not (isinstance(text, str) and "\0" not in text and Path(text).is_absolute()):
        raise ValueError("not an absolute path")
    return Path(text)


# Pydantic's own strings must be valid Unicode, which a file's name need not be.
WholePath: TypeAlias = Annotated[Path, PlainValidator(_absolute)]
Quality: TypeAlias = Annotated[
    int | None, Field(ge=1, le=100, description="The quality is a whole number from 1 to 100.")
]


def parsed(body: bytes, kind: type[R]) -> R:
    """A field that the user fills in has a description, which is what they are told of it."""
    try:
        return kind.model_validate(json.loads(body))
    except ValidationError as error:
        [name, *_] = error.errors()[0]["loc"] or [""]
        field = kind.model_fields.get(str(name))
        raise InputError((field and field.description) or MISUNDERSTOOD) from error
    except (ValueError, RecursionError) as error:
        raise InputError(MISUNDERSTOOD) from error
