"""Errors that users can cause. Only the command line turns them into text."""

import difflib
from collections.abc import Iterable


class FusekitError(Exception):
    """The base of every error whose message is meant for the user."""


class InputError(FusekitError):
    """Frames, masks or model files that cannot be used."""


class ForeignEditsError(InputError):
    """Edits that were made for none of a stack's frames."""


class OutputError(FusekitError):
    """A result that cannot be written where it was asked for."""


class RecipeError(FusekitError):
    """An unknown or invalid recipe, component or parameter."""


class ModelError(FusekitError):
    """An energy that is malformed, or that a solver cannot take."""


class ComponentError(FusekitError):
    """A component that broke its contract."""


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence that points from an unknown name to the valid ones."""
    choices = sorted(known)
    if not choices:
        return "There are none."
    nearest = difflib.get_close_matches(name.lower(), choices, n=1)
    guess = f"Did you mean '{nearest[0]}'? " if nearest else ""
    return f"{guess}Choose from: {', '.join(choices)}."
