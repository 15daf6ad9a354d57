"""The stacks that the page may open, and where their edits and exports go."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from pathlib import Path

from fusekit.batch import corrections
from fusekit.batch.dividing import version_of
from fusekit.batch.grouping import Group, Search
from fusekit.batch.microscopes import scene_groups
from fusekit.batch.tree import folder_tree, leads_out
from fusekit.editor.wording import plainly
from fusekit.errors import FusekitError, InputError, OutputError
from fusekit.frames.stack import Stack
from fusekit.io.opening import open_series, open_stack
from fusekit.io.reading import is_image_folder, readers_named
from fusekit.retouch.edits_file import read_edits, write_edits
from fusekit.retouch.places import edits_apart, edits_beside
from fusekit.runtime.atomic import scratch_file, unwritable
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
    # The images that are in no stack, each with the reason.
    left_out: Mapping[Path, str] = field(default_factory=dict)
    # The numbers of the stacks to list, in order. None for all.
    order: tuple[int, ...] | None = None
    # The state of the files when they were searched, and what the search remembers of them.
    stamp: object = None
    search: Search = field(default_factory=lambda: Search(confined=True))

    @property
    def numbers(self) -> Sequence[int]:
        return (
            range(self.first, self.first + len(self.stacks)) if self.order is None else self.order
        )

    def stack(self, number: int) -> Group:
        return self.stacks[number - self.first]

    @cached_property
    def frames(self) -> frozenset[Path]:
        """The files that the user may divide into stacks."""
        stacks = (self.stack(number) for number in self.numbers if self.path)
        shots = (each.files for each in stacks if not (each.paged or each.by_name))
        return frozenset(chain(self.left_out, *shots))

    def found(self) -> "Shelf":
        """With the stacks that are at its path, or for None the sample. No link leads outside."""
        path, blank = self.path, replace(self, stacks=(), left_out={}, order=None)
        if path is None:
            return replace(blank, stacks=(Group("sample", tuple(sample_paths())),))
        if not os.path.lexists(path):
            raise InputError(f"{path}: no such folder or file.")
        if not _is_folder(path):
            open_stack([path], time=0, time_as_focus=True, scene=0)
            return replace(blank, stacks=tuple(scene_groups(Group(path.stem, (path,), paged=True))))
        stamp, survey = _stamp(path), self.search.survey(path, self.output)
        if not (survey.groups or survey.left_out):
            raise InputError(f"{path}: found no stacks in this folder or below it.")
        return replace(blank, stacks=tuple(survey.groups), left_out=survey.left_out, stamp=stamp)

    def rescanned(self) -> "Shelf":
        """As the folder stands now. Each stack keeps its number, and new ones get the next."""
        if not (self.path and (self.stacks or self.left_out)) or self.stamp == _stamp(self.path):
            return self
        try:
            now, error = self.found(), "Its files are gone."
        except FusekitError as cause:
            now, error = replace(self, stacks=(), left_out={}, order=(), stamp=None), str(cause)
        stacks, numbers, gone = [], {}, []
        for number, old in enumerate(self.stacks, self.first):
            new = next((s for s in now.stacks if s not in numbers and _is_same(old, s)), None)
            if new:
                numbers[new] = number
            elif number in self.numbers and now.frames.isdisjoint(old.files):
                gone.append(number)
            stacks.append(_named_like(old, new) if new else replace(old, error=error))
        for new in (each for each in now.stacks if each not in numbers):
            numbers[new] = self.first + len(stacks)
            stacks.append(new)
        order = (*(numbers[each] for each in now.stacks), *gone)
        return replace(now, stacks=tuple(stacks), order=order)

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
        chosen = next(chain(existing, filter(_is_writable, places[-2:])), places[-1])
        if chosen == places[-1]:
            self.make_output()
        if stack.shared and not os.path.lexists(chosen):
            _inherit(edits_beside(stack.files[0], False, time), chosen, stack)
        return within(chosen.parent, chosen)

    def with_edits(self, stack: Group) -> Group:
        """For a batch, which by itself finds no file that the user has named."""
        return replace(stack, edits=self.edits) if self.edits and self.edits.exists() else stack

    def edits_places(self, stack: Group, time: int | None = None) -> list[Path]:
        """In the order in which `run` looks beside the frames, and then in the output folder."""
        apart = edits_apart(self.output / stack.flat_name, time)
        if stack.files == tuple(sample_paths()) and not self.path:
            return [apart]
        owns = dict.fromkeys([True, stack.has_own_edits])
        return [*(edits_beside(stack.anchor, own, time) for own in owns), apart]

    def make_output(self) -> None:
        with unwritable(self.output):
            self.output.mkdir(parents=True, exist_ok=True)


def named_stack(frames: Sequence[Path], pattern: str | None = None) -> Group:
    """The one stack of these files, as a catalogue hands them over."""
    stack = open_series([frame.absolute() for frame in frames], pattern=pattern)[0]
    data_set = stack.reference.metadata.microscopy
    files = {path.resolve(): path for path in (*stack.paths, *(data_set.files if data_set else ()))}
    name = f"{stack.paths[0].stem}-fused"
    return Group(name, tuple(files.values()), shared=True, by_name=bool(data_set), pattern=pattern)


def _is_folder(path: Path) -> bool:
    return os.path.isdir(path) and not is_image_folder(path)  # noqa: PTH112 - Path's own can raise


def _stamp(root: Path) -> object:
    """It changes with any picture under `root`, and with what the user has split or joined."""
    folders = folder_tree(root, confined=True) if _is_folder(root) else ()
    found = {} if folders else {root: version_of(root)}
    for folder in folders:
        with suppress(OSError):
            for file in folder.iterdir():
                if readers_named(file) or file.name == corrections.NAME:
                    found[file] = version_of(file)
    return found


def _is_same(old: Group, new: Group) -> bool:
    """By its files or its folder, since a stack's name can change."""
    if not (old.files and new.files):
        return old.name == new.name
    if any(each.has_own_edits or each.by_name for each in (old, new)):
        return old.scene == new.scene and not set(old.files).isdisjoint(new.files)
    return old.files[0].parent == new.files[0].parent


def _named_like(old: Group, new: Group) -> Group:
    """An export beside its frames takes a stack's name, which must not rename it."""
    return new if old.shared or new.shared else replace(new, name=old.name)


def _inherit(whole: Path, own: Path, stack: Group) -> None:
    """A stack starts from the edits that its frames got while their folder was one stack."""
    if os.path.lexists(whole):
        edits = read_edits(within(whole.parent, whole))
        if {frame.name for frame in edits.frames} & {file.name for file in stack.files}:
            write_edits(own, edits)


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
