"""From the single frames of a folder, or of a card's folders, to its stacks."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from fusekit.batch.corrections import kept_stacks
from fusekit.diagnosis.card import clips
from fusekit.diagnosis.card.division import SINGLE, divide
from fusekit.diagnosis.card.shots import Shot, shot_of
from fusekit.errors import InputError
from fusekit.runtime import progress, threads

CHOSEN = "was set apart by you"
# At most so many frames are decoded at once, which bounds the memory.
_AHEAD = 4


class Divided(NamedTuple):
    """Each file is in one of the three."""

    stacks: list[list[Path]]
    # With the reason, which completes a sentence that begins with the file's name.
    left_out: dict[Path, str]
    # With the error. Only those that lie between stacks: any other spoils its own.
    unreadable: dict[Path, str]


@dataclass
class Divider:
    """Looks at each version of a file once, so keep one for searching a folder again."""

    _seen: dict[Path, tuple[object, Shot | str]] = field(default_factory=dict)
    _sweeps: dict[tuple[Path, object], bool] = field(default_factory=dict)

    def is_sweep(self, video: Path) -> bool:
        if (key := (video, version_of(video))) not in self._sweeps:
            self._sweeps[key] = clips.is_sweep(video)
        return self._sweeps[key]

    def divided(self, files: Sequence[Path], output: Path) -> Divided:
        """`files` are in the order in which they were shot, as far as their names tell."""
        kept = kept_stacks(files, output)
        chosen = {file for stack in kept for file in stack}
        found = self._by_content([file for file in files if file not in chosen], bool(kept))
        places = {file: at for at, file in enumerate(files)}
        stacks = [*found.stacks, *(stack for stack in kept if len(stack) > 1)]
        return Divided(
            sorted(stacks, key=lambda stack: places[stack[0]]),
            found.left_out | {stack[0]: CHOSEN for stack in kept if len(stack) == 1},
            found.unreadable,
        )

    def _by_content(self, files: list[Path], among_others: bool) -> Divided:
        looks = threads.stream(self._look_at, files, _AHEAD)
        seen = dict(zip(files, progress.track(looks, "Looking at frames", len(files)), strict=True))
        shots = [each for each in seen.values() if isinstance(each, Shot)]
        errors = {file: each for file, each in seen.items() if isinstance(each, str)}
        if len(shots) < 2 and not among_others:
            return Divided([files], {}, {})
        if len(shots) < 2:
            return Divided([], {shot.path: SINGLE for shot in shots}, errors)
        division = divide(shots)
        stacks = [[shot.path for shot in stack] for stack in division.stacks]
        left_out = {shot.path: reason for shot, reason in division.left_out.items()}
        return Divided(stacks, left_out, _between_stacks(files, errors, stacks))

    def _look_at(self, file: Path) -> Shot | str:
        version = version_of(file)
        if file not in self._seen or self._seen[file][0] != version:
            try:
                self._seen[file] = version, shot_of(file)
            except InputError as error:
                self._seen[file] = version, str(error)
        return self._seen[file][1]


def version_of(file: Path) -> tuple[int, int] | None:
    try:
        status = file.stat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns


def _between_stacks(
    files: list[Path], errors: dict[Path, str], stacks: list[list[Path]]
) -> dict[Path, str]:
    """Put each unreadable file in the stack that surrounds it, and return the others."""
    owners = {file: stack for stack in stacks for file in stack}
    between = {}
    for at, file in ((at, file) for at, file in enumerate(files) if file in errors):
        sides = files[:at][::-1], files[at:]
        before, after = (next((f for f in side if f not in errors), None) for side in sides)
        stack, *other = (owners.get(each) for each in (before, after) if each)
        if stack and all(each is stack for each in other):
            stack.insert(stack.index(after) if after else len(stack), file)
        else:
            between[file] = errors[file]
    return between
