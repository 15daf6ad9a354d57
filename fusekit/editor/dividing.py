"""Splitting and joining a shelf's stacks. The page names a file by a number, never by its path."""

import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from fusekit.batch.corrections import forget_stacks, keep_stacks
from fusekit.batch.rolls import in_shooting_order, runs_on
from fusekit.editor.shelf import Shelf
from fusekit.errors import InputError
from fusekit.io.finding import natural_order


class FileNumbers:
    """A file keeps its number for as long as the server runs."""

    def __init__(self) -> None:
        self._numbers: dict[Path, int] = {}
        self._files: dict[int, Path] = {}
        self._count = itertools.count()

    def entry(self, file: Path) -> dict[str, Any]:
        number = self._numbers.setdefault(file, next(self._count))
        self._files[number] = file
        return {"number": number, "name": file.name}

    def files(self, numbers: Sequence[int], shelf: Shelf) -> list[Path]:
        files = [self._files.get(number) for number in numbers]
        if not (files and shelf.frames.issuperset(files)):
            raise InputError("These frames are no longer in the list. Reload the page.")
        return list(dict.fromkeys(filter(None, files)))


def divide(shelf: Shelf, stacks: list[list[Path]], automatic: bool) -> None:
    """Remember each list as one stack, or else have all their files divided `automatic`ally."""
    if automatic:
        forget_stacks([file for stack in stacks for file in stack], shelf.output)
    else:
        keep_stacks([_in_one_roll(stack, shelf) for stack in stacks], shelf.output)


def _in_one_roll(files: list[Path], shelf: Shelf) -> list[Path]:
    rolls = [
        natural_order(frame for frame in shelf.frames if frame.parent == folder)
        for folder in natural_order({file.parent for file in files})
    ]
    siblings = len({file.parent.parent for file in files}) == 1
    if not (siblings and all(itertools.starmap(runs_on, itertools.pairwise(rolls)))):
        raise InputError(
            "These frames lie in different folders. Only a camera's folders that follow on from "
            "each other can share a stack."
        )
    chosen = set(files)
    return [file for roll in rolls for file in in_shooting_order(roll) if file in chosen]
