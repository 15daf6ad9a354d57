"""Keeping finished work on disk, so that an interrupted bench or fit resumes.

Each piece of work is filed under a digest of all that it depends on, so a changed file, parameter
or component is never answered from the journal.
"""

import dataclasses
import hashlib
import inspect
import os
import pickle
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np
from platformdirs import user_cache_path

from fusekit import __version__
from fusekit.errors import OutputError
from fusekit.registry.component import Component
from fusekit.runtime.atomic import replacing, unwritable
from fusekit.runtime.notices import notify
from fusekit.runtime.workers import dumps

T = TypeVar("T")

# Work that nobody has resumed for so long is deleted.
KEPT_SECONDS = 30 * 24 * 3600


def digest(*values: object) -> str:
    """Equal in any process for equal values, as long as the files that they name are unchanged."""
    return hashlib.sha256(ascii((__version__, _plain(values))).encode()).hexdigest()


def _plain(value: object) -> object:
    if isinstance(value, np.ndarray):
        return value.shape, value.dtype.str, hashlib.sha256(value.tobytes()).hexdigest()
    if isinstance(value, Component):
        return _code(type(value)), _plain(dict(value))
    if dataclasses.is_dataclass(value):
        return [_plain(getattr(value, field.name)) for field in dataclasses.fields(value)]
    if isinstance(value, Mapping | list | tuple):
        return list(map(_plain, value.items() if isinstance(value, Mapping) else value))
    if isinstance(value, str | os.PathLike) and os.path.isfile(value):  # noqa: PTH113
        found = Path(value).stat()
        return Path(value).resolve(), found.st_size, found.st_mtime_ns
    return value


def _code(cls: type) -> object:
    """A class is known by its file; or, if it comes from a notebook or a function, by its code."""
    with suppress(OSError, TypeError):
        if "<locals>" not in cls.__qualname__:
            return cls.__qualname__, _plain(inspect.getfile(cls))
    with suppress(Exception):  # A class that cannot be pickled fails its rows, with the reason.
        return dumps(cls)
    return id(cls)


def journal_folder() -> Path:
    return user_cache_path("fusekit", appauthor=False) / "unfinished"


class Journal:
    """Unless it `resumes`, it only records."""

    def __init__(self, resumes: bool) -> None:
        self._folder, self._resumes = journal_folder(), resumes
        self._entries: set[Path] = set()
        self._told: set[str] = set()

    def get(self, key: str, files: Sequence[Path] = ()) -> Any:
        """The result that was kept, or None. The `files` that its work wrote must be untouched."""
        try:
            written, value = pickle.loads((self._folder / key).read_bytes())
        except Exception:  # It is missing, or from code that is no longer installed.
            return None
        if not self._resumes or written != digest(*files):
            return None
        if self._folder / key not in self._entries:
            self._tell("Resuming an unfinished run. To start afresh, pass --no-resume.")
        self._entries.add(self._folder / key)
        return value

    def put(self, key: str, value: object, files: Sequence[Path] = ()) -> None:
        try:
            with unwritable(self._folder):
                self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            with replacing(self._folder / key) as draft:
                draft.write_bytes(pickle.dumps((digest(*files), value)))
            self._entries.add(self._folder / key)
        except OutputError as error:
            self._tell("This run cannot be resumed if it is interrupted.", f" {error}")

    def kept(self, key: str, work: Callable[[], T], files: Sequence[Path] = ()) -> T:
        """The result of `work`, which is not done again. Work that raises is not recorded."""
        if (value := self.get(key, files)) is None:
            self.put(key, value := work(), files)
        return cast(T, value)

    def _tell(self, text: str, cause: str = "") -> None:
        if text not in self._told:
            self._told.add(text)
            notify("resume", text + cause)

    def clear(self) -> None:
        """Delete this run's entries, and those that have expired."""
        for entry in self._folder.glob("*"):
            with suppress(OSError):
                if entry in self._entries or entry.stat().st_mtime < time.time() - KEPT_SECONDS:
                    entry.unlink()


@contextmanager
def journalling(resumes: bool) -> Iterator[Journal]:
    """A journal that is cleared only if the block comes to its end."""
    journal = Journal(resumes)
    try:
        yield journal
    except KeyboardInterrupt:
        notify("resume", "Interrupted. To go on from here, run the same command again.")
        raise
    journal.clear()
