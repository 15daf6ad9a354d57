"""A name for each result that no other result and no input has."""

import itertools
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from fusekit.batch.group import Group
from fusekit.batch.state import Origin, ResultRecord, folder_digest, picture_digest, stamps_digest
from fusekit.runtime.notices import notify


def named_apart(
    groups: Sequence[Group], output: Path, kinds: Sequence[str], overwrite: bool
) -> list[Group]:
    """A stack keeps the name under which it has a result. Names that would clash get a number.

    They leave room for these `kinds` of output. With `overwrite`, an earlier result is no obstacle.
    """
    inputs = (file.resolve() for group in groups for file in group.files)
    taken = {str(file.with_suffix("")).casefold() for file in inputs}

    def claims(name: str) -> set[str]:
        stem = str((output / name).resolve()).casefold()
        return {stem, *(f"{stem}-{kind}" for kind in kinds)}

    def candidates(name: str) -> Iterator[str]:
        numbered = (f"{name}-{count}" for count in itertools.count(2))
        return (
            each for each in itertools.chain([name], numbered) if taken.isdisjoint(claims(each))
        )

    renamed = []
    for group in groups:
        frames = _Frames(group.files, output)
        used = list(itertools.takewhile(frames.has_record, candidates(group.name)))
        former = itertools.takewhile(frames.has_record, candidates(group.alias or group.name))
        choices = itertools.chain(
            filter(frames.are_unchanged_for, used),
            filter(frames.may_have_made, used),
            filter(frames.include_those_of, former),
            (each for each in candidates(group.name) if overwrite or not frames.has_result(each)),
        )
        name = next(choices)
        if name not in (group.name, group.alias):
            clash = "another result or an input has its name"
            notify("renamed", f"The result of {group.name} is named {name}, as {clash}.")
        taken |= claims(name)
        renamed.append(replace(group, name=name))
    return renamed


class _Frames:
    """A stack's files, compared with the records of results. They are read only if they must be."""

    def __init__(self, files: Sequence[Path], output: Path) -> None:
        self._files, self._output = files, output

    def has_record(self, name: str) -> bool:
        return ResultRecord.path(self._output, name).exists()

    def has_result(self, name: str) -> bool:
        return any((self._output / each).exists() for each in self._record(name).outputs)

    def are_unchanged_for(self, name: str) -> bool:
        with suppress(OSError):
            return bool(self._files) and self._record(name).stamps == stamps_digest(self._files)
        return False

    def may_have_made(self, name: str) -> bool:
        """Where a record is too old to tell, the task compares the pixels before it replaces."""
        record = self._record(name)
        if not (record.origin and self._origin) or record.origin.is_revised_by(self._origin):
            return True
        in_place = record.origin.folder == folder_digest(self._files)
        return in_place and record.picture in ("", picture_digest(self._files))

    def include_those_of(self, name: str) -> bool:
        earlier = self._record(name).origin
        if self.are_unchanged_for(name):
            return True
        return bool(earlier and self._origin and set(earlier.frames) <= set(self._origin.frames))

    def _record(self, name: str) -> ResultRecord:
        return ResultRecord.load(self._output, name)

    @cached_property
    def _origin(self) -> Origin | None:
        with suppress(OSError):
            return Origin.of(self._files) if self._files else None
        return None
