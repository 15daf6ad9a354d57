"""The library's messages as the page says them, to someone who has no command line."""

import os
import re
import traceback
from collections.abc import Iterable
from pathlib import Path

from fusekit.errors import FusekitError

# An option, a command, a pattern of files, or Python.
_PROGRAMMING = re.compile(r"(?<!\S)--[a-z]|`fusekit |\*\.\w+'|\w\(\.\.\.|\w=[,A-Z]|pip install")
# Where a sentence, a clause or an alternative begins.
_CLAUSE = re.compile(r"(?<=[.;] )|(?<=, )(?=or )")
_GOING_ON = ("; ", ", ")


def plainly(text: str, folders: Iterable[Path] = ()) -> str:
    """Without the way to these folders, and without advice that only a program could follow.

    A message gives its cause first, and such advice in sentences or clauses of their own.

    >>> plainly("The first seems the nearest; if it is not, pass --nearest last.")
    'The first seems the nearest.'
    """
    named = {str(folder): folder.name for folder in folders if folder.is_absolute() and folder.name}
    for path in sorted(named, key=len, reverse=True):
        text = text.replace(path + os.sep, "").replace(path, named[path])
    cause, *rest = _CLAUSE.split(text)
    kept = [cause]
    for clause in rest:
        if not _PROGRAMMING.search(clause):
            kept.append(clause)
        elif kept[-1].endswith(_GOING_ON) and not clause.endswith(_GOING_ON):
            kept[-1] = kept[-1][:-2] + ". "
    return "".join(kept).rstrip()


def explained(error: Exception) -> str:
    """A fault of fusekit's own also leaves its traceback on standard error."""
    if isinstance(error, FusekitError):
        return str(error)
    if isinstance(error, MemoryError):
        return f"Out of memory. {error}"
    traceback.print_exception(error)
    return f"fusekit failed, by a fault of its own ({type(error).__name__}: {error})."
