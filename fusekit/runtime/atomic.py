"""Writing files so that a failure never leaves a partial one under the final name.

A format such as Zarr is a folder, which is here treated as one file.
"""

import errno
import os
import secrets
import shutil
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import partial
from pathlib import Path
from typing import IO

from fusekit.errors import OutputError

# The waits, in seconds, before each new try at a file that another program holds. On Windows, virus
# scanners and indexers open every new file for a moment, and it cannot be renamed meanwhile.
PAUSES = (0.01, 0.05, 0.2, 0.5, 1.0, 2.0, 4.0)

# Within `together`: the finished drafts, each with the name that it waits for.
_waiting: ContextVar[list[tuple[Path, Path]] | None] = ContextVar("waiting", default=None)


class Unpublished(OutputError):
    """Finished files that could not be given their names."""

    def __init__(self, message: str, kept: Iterable[Path] = ()) -> None:
        super().__init__(message)
        # Where they are instead.
        self.kept = list(kept)


def scratch_file(beside: Path) -> IO[bytes]:
    """A file in the folder of `beside`, which goes when it is closed or the process is killed.

    `tempfile` would do, but on Windows it retries for hours in a folder that it may not write to.
    """
    with unwritable(beside):
        path = _draft_name(beside)
        if sys.platform == "win32":
            return open(path, "x+b", opener=lambda n, flags: os.open(n, flags | os.O_TEMPORARY))
        try:
            return path.open("x+b")
        finally:
            path.unlink(missing_ok=True)


def _draft_name(path: Path) -> Path:
    return path.resolve().with_name(f".fusekit-{secrets.token_hex(6)}{path.suffix}")


@contextmanager
def together() -> Iterator[list[tuple[Path, Path]]]:
    """Hold back the files written inside, and give them their names only once all are complete."""
    if (outer := _waiting.get()) is not None:
        yield outer
        return
    waiting: list[tuple[Path, Path]] = []
    token = _waiting.set(waiting)
    try:
        yield waiting
        publish(waiting)
    except Unpublished as error:
        waiting[:] = [(draft, path) for draft, path in waiting if draft not in error.kept]
        raise
    finally:
        _waiting.reset(token)
        for draft, _ in waiting:
            with suppress(OSError):
                _discard(draft)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a hidden sibling of `path` to write, and give it the final name on success."""
    with together() as waiting, unwritable(path):
        draft = _draft_name(path)
        try:
            yield draft
            flush(draft)
            waiting.append((draft, path.resolve()))
        except BaseException:
            _discard(draft)
            raise


def _discard(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def files_in(path: Path) -> list[Path]:
    """The file itself, or all those within a folder."""
    return sorted(filter(Path.is_file, path.rglob("*"))) if path.is_dir() else [path]


def publish(drafts: Iterable[tuple[Path, Path]]) -> None:
    """Give each finished draft its name. One that cannot have it is kept under another."""
    problems, kept = [], []
    for draft, path in drafts:
        # If it replaces a private file, it is private too. There may be no old file, and some file
        # systems have no permissions.
        with suppress(OSError):
            shutil.copymode(path, draft)
        try:
            _patiently(partial(_rename, draft, path))
        except OSError as error:
            kept.append(_rescued(draft, path))
            problems.append(
                f"{path}: cannot be written: {error.strerror or error}. Another program may have "
                f"it open. The finished file is {kept[-1]}."
            )
    if problems:
        raise Unpublished(" ".join(problems), kept)


def _rename(draft: Path, path: Path) -> None:
    if not (draft.is_dir() and path.is_dir()):
        draft.replace(path)
        return
    # No system renames a folder over another, so the old one steps aside until that is done.
    old = path.replace(_draft_name(path))
    try:
        draft.replace(path)
    except BaseException:
        old.replace(path)
        raise
    shutil.rmtree(old, ignore_errors=True)


def _rescued(draft: Path, path: Path) -> Path:
    """A copy beside `path`, since the draft may be the file that is held; or else the draft."""
    spare = path.with_name(f"unsaved-{secrets.token_hex(3)}-{path.name}")
    try:
        if draft.is_dir():
            return shutil.copytree(draft, spare)
        spare.touch(draft.stat().st_mode, exist_ok=False)
    except OSError:
        return draft
    try:
        return shutil.copyfile(draft, spare)
    except OSError:
        with suppress(OSError):
            spare.unlink()
        return draft


def flush(draft: Path) -> None:
    """Have a draft reach the disk before it is published."""
    for file in files_in(draft):
        _patiently(partial(_sync, file))


def _sync(draft: Path) -> None:
    with draft.open("r+b") as written:
        try:
            os.fsync(written.fileno())
        except OSError as error:
            # Some network shares do not offer it.
            if error.errno not in (errno.EINVAL, errno.ENOTSUP):
                raise


def _patiently(act: Callable[[], object]) -> None:
    for pause in PAUSES:
        with suppress(PermissionError):
            act()
            return
        time.sleep(pause)
    act()


def remove(path: Path) -> None:
    with unwritable(path):
        _patiently(partial(path.unlink, missing_ok=True))


def write_text(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="")


@contextmanager
def unwritable(path: Path) -> Iterator[None]:
    """Report the system's errors in the enclosed work as a failure to write `path`."""
    try:
        yield
    except OSError as error:
        raise OutputError(f"{path}: cannot be written: {error.strerror or error}.") from error
