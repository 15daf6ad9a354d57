"""The stacks that the page may open, and where their edits and exports go."""

import os
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

from fusekit.batch.grouping import Group, Split, find_groups
from fusekit.batch.tree import leads_out
from fusekit.errors import FusekitError, InputError, OutputError
from fusekit.frames.stack import Stack
from fusekit.io.opening import open_stack
from fusekit.retouch.places import edits_beside, edits_name
from fusekit.runtime.atomic import scratch_file
from fusekit.sample import sample_paths


@dataclass(frozen=True)
class Shelf:
    """The page names a stack by its place in `stacks`, and never by a path."""

    # The folder or file that the user named; None for the sample.
    path: Path | None
    stacks: tuple[Group, ...]
    # The folder for exports.
    output: Path
    # The edits of the first stack, if the user named them.
    edits: Path | None = None
    channel: str | None = None
    time: int | None = None
    time_as_focus: bool = False

    def rescanned(self) -> "Shelf":
        """As the folder stands now. Each stack keeps its place and name, and new ones come last."""
        try:
            found, error = list(find_stacks(self.path, self.output)), "Its files are gone."
        except FusekitError as cause:
            found, error = [], str(cause)
        stacks = []
        for old in self.stacks:
            if new := next((each for each in found if _is_same(old, each)), None):
                found.remove(new)
            stacks.append(replace(new, name=old.name) if new else replace(old, error=error))
        return replace(self, stacks=(*stacks, *found))

    def opened(self, stack: Group) -> Stack:
        if stack.error:
            raise InputError(stack.error)
        return open_stack(stack.files, self.channel, self.time, time_as_focus=self.time_as_focus)

    def edits_of(self, stack: Group) -> Path:
        """The stack's edits, or else the first place where they can be written."""
        if self.edits and stack is self.stacks[0]:
            return self.edits
        places = self.edits_places(stack)
        existing = (place for place in places if os.path.lexists(place))
        chosen = next(chain(existing, filter(_is_writable, places)), places[-1])
        return within(chosen.parent, chosen)

    def edits_places(self, stack: Group) -> list[Path]:
        """Beside the frames, and in the output folder."""
        apart = self.output / f"{export_name(stack)}.{edits_name(self.time)}"
        if self.path is None:
            return [apart]
        return [edits_beside(stack.files[0], stack.paged, self.time), apart]


def find_stacks(path: Path | None, output: Path) -> tuple[Group, ...]:
    """Those in a folder or a file, or for None the sample. No link leads the search outside."""
    if path is None:
        return (Group("sample", tuple(sample_paths())),)
    if os.path.isdir(path):  # noqa: PTH112 - Path.is_dir can raise
        return tuple(find_groups(path, output, Split(), confined=True))
    if not os.path.lexists(path):
        raise InputError(f"{path}: no such folder or file.")
    open_stack([path], time=0, time_as_focus=True)
    return (Group(path.stem, (path,), paged=True),)


def _is_same(old: Group, new: Group) -> bool:
    """By where it lies, since a stack is renamed once an export beside its frames has its name."""
    if not (old.files and new.files):
        return old.name == new.name
    places = {each.files[0] if each.paged else each.files[0].parent for each in (old, new)}
    return len(places) == 1


def export_name(stack: Group) -> str:
    return stack.name.replace("/", "-")


def within(folder: Path, path: Path) -> Path:
    """`path`, unless it or a link leads out of `folder`."""
    if leads_out(path, folder):
        raise InputError(f"{path} leads out of {folder}, and the editor stays inside it.")
    return path


def _is_writable(path: Path) -> bool:
    try:
        scratch_file(path).close()
    except OutputError:
        return False
    return True
