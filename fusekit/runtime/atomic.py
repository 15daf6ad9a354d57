"""Writing files so that a failure never leaves a partial one under the final name."""

import os
import secrets
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import IO

from fusekit.errors import OutputError

# Within `together`: the finished drafts, each with the name that it waits for.
_waiting: ContextVar[list[tuple[Path, Path]] | None] = ContextVar("waiting", default=None)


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
        for draft, path in waiting:
            with unwritable(path):
                publish(draft, path.resolve())
    finally:
        _waiting.reset(token)
        for draft, _ in waiting:
            draft.unlink(missing_ok=True)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a hidden sibling of `path` to write, and give it the final name on success."""
    with together() as waiting, unwritable(path):
        draft = _draft_name(path)
        try:
            yield draft
            with draft.open("r+b") as written:
                os.fsync(written.fileno())
            waiting.append((draft, path))
        except BaseException:
            draft.unlink(missing_ok=True)
            raise


def publish(draft: Path, path: Path) -> None:
    """Give a finished file its name. If it replaces a private file, it is private too."""
    # There may be no old file, and some file systems have no permissions.
    with suppress(OSError):
        shutil.copymode(path, draft)
    draft.replace(path)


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
