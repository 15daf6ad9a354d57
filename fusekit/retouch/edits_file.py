"""Edits on disk, where editors may share them. docs/photography/editor.md has the format."""

import json
import os
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from fusekit.errors import InputError
from fusekit.retouch.edits import Edits, Stroke
from fusekit.runtime.atomic import scratch_file, write_text
from fusekit.runtime.locks import locked

# Files of every earlier format must keep opening. The first has no `key`, no `order`, and
# `corners` only in its `view`.
FORMATS = (1, 2)
MAX_FILE_BYTES = 64_000_000
# Another editor holds the lock only while it reads and writes the file.
PATIENCE_SECONDS = 60


class SharedEdits:
    """Each change is made to what the file holds at that moment, whoever saved it."""

    def __init__(self, path: Path | None, edits: Edits, fit: Callable[[Edits], Edits]) -> None:
        """`edits` hold until there is a file. `fit` adapts what is read to this editor's stack."""
        self.path, self.edits, self._fit = path, edits, fit
        self._content: bytes | None = None

    def catch_up(self) -> None:
        if self.path and os.path.lexists(self.path):
            # Two saves can have one size, time and inode, so only the content tells them apart.
            content = _read(self.path)
            if content != self._content:
                self.edits, self._content = self._fit(_parsed(content, self.path)), content

    def change(self, change: Callable[[Edits], Edits]) -> None:
        if not self.path:
            self.edits = change(self.edits)
            return
        # Taking the lock would make a folder that is missing.
        scratch_file(self.path).close()
        target = self.path.resolve()
        with locked(target.with_name(f".{target.name}.lock"), self.path, PATIENCE_SECONDS):
            self.catch_up()
            edits = change(self.edits)
            self.edits, self._content = edits, write_edits(self.path, edits)


def read_edits(path: Path) -> Edits:
    return _parsed(_read(path), path)


def write_edits(path: Path, edits: Edits) -> bytes:
    """Write atomically, with one line for each frame and each stroke, and return the content."""

    def text(value: Any) -> str:
        if isinstance(value, tuple) and value and isinstance(value[0], dict):
            return "[\n  " + ",\n  ".join(map(json.dumps, value)) + "\n ]"
        return json.dumps(value)

    document = {"format": FORMATS[-1], **edits.model_dump(exclude_none=True)}
    lines = ",\n".join(f' "{key}": {text(value)}' for key, value in document.items())
    content = f"{{\n{lines}\n}}\n"
    _check_size(path, len(content))
    write_text(path, content)
    return content.encode()


def _read(path: Path) -> bytes:
    try:
        _check_size(path, path.stat().st_size)
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}.") from error


def _check_size(path: Path, size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise InputError(f"{path}: an edits file has at most {MAX_FILE_BYTES:,} bytes.")


def _parsed(content: bytes, path: Path) -> Edits:
    try:
        document = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: damaged, or not a file of edits: {error}.") from error
    if not isinstance(document, dict) or "format" not in document:
        raise InputError(f"{path}: damaged, or not a file of edits: it has no `format`.")
    if (version := document.pop("format")) not in FORMATS:
        raise InputError(
            f"{path}: format {version!r} is unknown; this fusekit reads up to {FORMATS[-1]}."
        )
    edits = Edits.checked(document, f"{path}: damaged edits")
    edits.check_numbers(f"{path}: damaged edits")
    return _keyed(edits, f"{zlib.crc32(content):08x}")


def _keyed(edits: Edits, prefix: str) -> Edits:
    """Give a key to each stroke that has none of its own. Every reader gives it the same."""
    strokes: dict[str, Stroke] = {}
    for place, stroke in enumerate((*edits.strokes, *edits.undone)):
        if not stroke.key or stroke.key in strokes:
            stroke = stroke.model_copy(update={"key": f"{prefix}-{place}"})
        strokes[stroke.key] = stroke
    every, count = tuple(strokes.values()), len(edits.strokes)
    return edits.model_copy(update={"strokes": every[:count], "undone": every[count:]})
