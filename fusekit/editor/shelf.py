"""The stacks that the page may open, and where their edits and exports go."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

from fusekit.batch.grouping import Group, Split, find_groups
from fusekit.batch.microscopes import scene_groups
from fusekit.batch.tree import leads_out
from fusekit.editor.wording import plainly
from fusekit.errors import FusekitError, InputError, OutputError
from fusekit.frames.stack import Stack
from fusekit.io.opening import open_series, open_stack
from fusekit.io.reading import is_image_folder
from fusekit.retouch.places import edits_beside, edits_name
from fusekit.runtime.atomic import scratch_file, unwritable
from fusekit.runtime.notices import collecting
from fusekit.sample import sample_paths


@dataclass(frozen=True)
class Shelf:
    """The page names a stack by its number, and never by a path."""

    # The folder or file that the user named. None if the stacks are fixed, or none is chosen yet.
    path: Path | None
    stacks: tuple[Group, ...]
    # The folder for exports.
    output: Path
    # The edits of the first stack, if the user named them.
    edits: Path | None = None
    channel: str | None = None
    time: int | None = None
    time_as_focus: bool = False
    # Whether `output` also holds for the folders that are chosen on the page.
    output_named: bool = True
    # The number of the first stack.
    first: int = 0
    # What the search said of files that are in no stack.
    left_out: tuple[str, ...] = ()
    pattern: str | None = None

    @property
    def numbers(self) -> list[int]:
        return list(range(self.first, self.first + len(self.stacks)))

    def stack(self, number: int) -> Group:
        return self.stacks[number - self.first]

    def found(self) -> "Shelf":
        """With the stacks that are at its path."""
        with collecting() as notices:
            stacks = find_stacks(self.path, self.output, self.pattern)
        left_out = tuple(notice.text for notice in notices if notice.topic == "left-out")
        return replace(self, stacks=stacks, left_out=left_out)

    def rescanned(self) -> "Shelf":
        """As the folder stands now. Each stack keeps its place and name, and new ones come last."""
        if not (self.path and self.stacks):
            return self
        try:
            now, error = self.found(), "Its files are gone."
        except FusekitError as cause:
            now, error = replace(self, stacks=()), str(cause)
        found, stacks = list(now.stacks), []
        for old in self.stacks:
            if new := next((each for each in found if _is_same(old, each)), None):
                found.remove(new)
            stacks.append(replace(new, name=old.name) if new else replace(old, error=error))
        return replace(now, stacks=(*stacks, *found))

    def series(self, stack: Group) -> list[Stack]:
        if stack.error:
            raise InputError(stack.error)
        return stack.opened(self.channel, self.time_as_focus)

    def plainly(self, text: str, stack: Group | None = None) -> str:
        """A message for the page, with the files of `stack` by their names alone."""
        root = self.path and (self.path if self.path.is_dir() else self.path.parent)
        folders = {root, self.output, self.edits and self.edits.parent}
        folders |= {file.parent for file in stack.files} if stack else set()
        return plainly(text, filter(None, folders))

    def edits_of(self, stack: Group, time: int | None) -> Path:
        """The stack's edits, or else the first place where they can be written."""
        if self.edits and stack is self.stacks[0] and (time or 0) == (self.time or 0):
            return self.edits
        places = self.edits_places(stack, time)
        existing = (place for place in places if os.path.lexists(place))
        chosen = next(chain(existing, filter(_is_writable, places)), places[-1])
        if chosen == places[-1]:
            self.make_output()
        return within(chosen.parent, chosen)

    def edits_places(self, stack: Group, time: int | None = None) -> list[Path]:
        """Beside the frames, and in the output folder."""
        apart = self.output / f"{export_name(stack)}.{edits_name(time)}"
        if stack.files == tuple(sample_paths()) and not self.path:
            return [apart]
        return [edits_beside(stack.anchor, stack.has_own_edits, time), apart]

    def make_output(self) -> None:
        with unwritable(self.output):
            self.output.mkdir(parents=True, exist_ok=True)


def find_stacks(path: Path | None, output: Path, pattern: str | None = None) -> tuple[Group, ...]:
    """Those in a folder or a file, or for None the sample. No link leads the search outside."""
    if path is None:
        return (Group("sample", tuple(sample_paths())),)
    if os.path.isdir(path) and not is_image_folder(path):  # noqa: PTH112 - Path.is_dir can raise
        return tuple(find_groups(path, output, Split(), confined=True, pattern=pattern))
    if not os.path.lexists(path):
        raise InputError(f"{path}: no such folder or file.")
    open_stack([path], time=0, time_as_focus=True, scene=0)
    return tuple(scene_groups(Group(path.stem, (path,), paged=True)))


def named_stack(frames: Sequence[Path], pattern: str | None = None) -> Group:
    """The one stack of these files, as a catalogue hands them over."""
    stack = open_series([frame.absolute() for frame in frames], pattern=pattern)[0]
    data_set = stack.reference.metadata.microscopy
    files = {path.resolve(): path for path in (*stack.paths, *(data_set.files if data_set else ()))}
    return Group(
        f"{stack.paths[0].stem}-fused",
        tuple(files.values()),
        by_name=bool(data_set),
        pattern=pattern,
    )


def _is_same(old: Group, new: Group) -> bool:
    """By where it lies, since a stack is renamed once an export beside its frames has its name."""
    if not (old.files and new.files):
        return old.name == new.name
    places = {each.anchor if each.has_own_edits else each.files[0].parent for each in (old, new)}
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
