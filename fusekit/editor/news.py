"""Noticing frames that arrive, go or change while their stack is open."""

from contextlib import suppress
from pathlib import Path
from typing import TypeAlias

from fusekit.batch.grouping import Group
from fusekit.outputs.originals import metadata_of

# A file's size and time.
Version: TypeAlias = tuple[int, int]


def neighbours(stack: Group) -> set[Path]:
    """All that lies beside the stack's files. While that is the same, it has no new frame."""
    found: set[Path] = set()
    for folder in {file.parent for file in stack.files}:
        with suppress(OSError):
            found.update(path for path in folder.iterdir() if not path.name.startswith("."))
    return found


class FusedFiles:
    """A stack's frames as they were when it was opened."""

    def __init__(self, stack: Group) -> None:
        # Whether each is a result. A group may list those, as exports can lie among the frames.
        self._results: dict[tuple[Path, Version], bool] = {}
        self._then = self._frames(stack)

    def news(self, stack: Group) -> str | None:
        """How the frames of `stack` differ from them, if they do."""
        then, now = self._then, self._frames(stack)
        found = {
            "New": [file for file in now if file not in then],
            "Gone": [file for file in then if file not in now],
            "Changed": [file for file in then if now.get(file, then[file]) != then[file]],
        }
        parts = [
            f"{what}: {files[0].name}{f' and {len(files) - 1} more' if files[1:] else ''}."
            for what, files in found.items()
            if files
        ]
        return " ".join(["The frames are not those that were fused.", *parts]) if parts else None

    def _frames(self, stack: Group) -> dict[Path, Version]:
        files = {}
        for file in stack.files:
            with suppress(OSError):
                status = file.stat()
                files[file] = status.st_size, status.st_mtime_ns
        for known in files.items() - self._results.keys():
            self._results[known] = bool((found := metadata_of(known[0])) and found.is_result)
        # Results alone are the partial stacks of a deep one.
        return {
            file: each for file, each in files.items() if not self._results[file, each]
        } or files
