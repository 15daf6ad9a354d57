"""From a tree of files to the stacks in it."""

import itertools
import os
from collections import Counter
from collections.abc import Container, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import NamedTuple

from fusekit.batch.dividing import Divider
from fusekit.batch.group import Group
from fusekit.batch.microscopes import UNREAD, named_groups, scene_groups, unread_in
from fusekit.batch.naming import named_apart
from fusekit.batch.rolls import in_shooting_order, is_camera_folder, runs_on
from fusekit.batch.state import results_in
from fusekit.batch.tree import folder_tree, leads_out
from fusekit.diagnosis.card.clips import NO_SWEEP
from fusekit.errors import FusekitError, InputError
from fusekit.io.finding import images_in, is_video, natural_order
from fusekit.io.names.sorting import DERIVED, check_one_series, sorted_out
from fusekit.io.reading import is_image_folder, read_header, readers_named
from fusekit.runtime.notices import notify

__all__ = ["Group", "Search", "Split", "Survey", "find_groups", "tell_left_out"]

STRAY = "belongs to no stack"


@dataclass(frozen=True)
class Split:
    """How the single frames of one folder divide into stacks. By default, by their content."""

    # A pause of more than this many seconds starts a new stack.
    gap: float | None = None
    frames: int | None = None

    def __post_init__(self) -> None:
        if self.gap is not None and self.frames is not None:
            raise InputError("Give either --gap or --frames.")
        if self.gap is not None and not self.gap > 0:
            raise InputError(f"--gap must be a positive number of seconds, not {self.gap}.")
        if self.frames is not None and self.frames < 2:
            raise InputError(f"--frames must be at least 2, not {self.frames}.")


@dataclass(frozen=True)
class Survey:
    """What lies under a folder."""

    groups: list[Group]
    # The images that are in no stack. Each reason completes a sentence that begins with the name.
    left_out: dict[Path, str]


@dataclass(frozen=True)
class Search:
    """How a folder is searched for stacks. Keep one to search again without reading again."""

    split: Split = field(default_factory=Split)
    # The names leave room for label maps, and for these other kinds of output.
    kinds: Sequence[str] = ()
    # Whether it follows no link out of the folder.
    confined: bool = False
    # Whether each shot's RAW file is preferred.
    raw: bool = False
    # Whether a stack may take the name of another's earlier result.
    overwrite: bool = False
    # Whether more stacks are expected in the folder itself, and in a camera's folders.
    growing: bool = False
    # What the names of a microscope's files mean, if no maker's pattern tells.
    pattern: str | None = None
    divider: Divider = field(default_factory=Divider, repr=False, compare=False)

    def survey(self, root: Path, output: Path, without: Container[Path] = ()) -> Survey:
        """Each stack of frames and each multi-page file under `root`, with a name of its own.

        The files in `without` are not opened, and count as absent.
        """
        # Unlike Path's methods, these two never raise.
        if is_image_folder(root) or (os.path.isfile(root) and readers_named(root)):  # noqa: PTH113
            groups, left_out = scene_groups(Group(_stem(root), (root,), paged=True)), {}
        elif os.path.isdir(root):  # noqa: PTH112
            finder = _StackFinder(root, output, self, without)
            groups = [*finder.groups_by_name(), *finder.groups_under(root)]
            left_out = finder.left_out
        else:
            raise InputError(f"{root}: no such folder.")
        named = named_apart(groups, output, ("labels", *self.kinds), self.overwrite)
        return Survey(named, left_out)


def find_groups(
    root: Path,
    output: Path,
    split: Split,
    kinds: Sequence[str] = (),
    confined: bool = False,
    raw: bool = False,
    overwrite: bool = False,
    pattern: str | None = None,
) -> list[Group]:
    """The stacks of a `Search`, of which there must be one. What is left out is told."""
    found = Search(split, kinds, confined, raw, overwrite, pattern=pattern).survey(root, output)
    for file, reason in found.left_out.items():
        tell_left_out(file, reason)
    if not found.groups:
        raise InputError(f"{root}: found no stacks in this folder or below it.")
    return found.groups


def tell_left_out(file: Path, reason: str) -> None:
    notify("left-out", f"Left out {file}, which {reason}.", warning=True, file=str(file))


class _Contents(NamedTuple):
    """Of one folder."""

    paged: list[tuple[Path, ...]]
    frames: list[Path]
    error: str | None = None


class _StackFinder:
    def __init__(self, root: Path, output: Path, search: Search, without: Container[Path]) -> None:
        self._root, self._output, self._search, self._without = root, output, search, without
        self._results = results_in(output)
        self._subfolders = folder_tree(root, search.confined)
        self._images, self._contents = cache(self._list), cache(self._read)
        # The files whose names have settled what they are.
        self._named: set[Path] = set()
        # The folders whose frames have been divided with those of the folder before.
        self._continued: set[Path] = set()
        self.left_out: dict[Path, str] = {}

    def groups_by_name(self) -> list[Group]:
        """A microscope's stacks, which may span folders. Call it before `groups_under`."""
        files = []
        for folder in self._subfolders:
            self.left_out |= dict.fromkeys(unread_in(folder), UNREAD)
            # `groups_under` reports the folder.
            with suppress(FusekitError, OSError):
                files += self._images(folder)
        pattern = self._search.pattern
        if self._search.split != Split() and not pattern:
            return []
        found = sorted_out(files, pattern)
        self._named = {*found.left_out, *(file for each in found.stacks for file in each.places)}
        self.left_out |= {file: why for file, why in found.left_out.items() if why != DERIVED}
        if derived := [file for file, why in found.left_out.items() if why == DERIVED]:
            text = f"Left out {len(derived)} thumbnails, projections or overlays"
            notify("input", f"{text}, such as {derived[0]}.")
        return list(named_groups(found, self._root, pattern))

    def groups_under(self, folder: Path) -> list[Group]:
        paged, frames, error = self._contents(folder)
        if error:
            return [Group(self._name(folder), error=error)]
        others = [group for files in paged for group in self._in_file(files)]
        for child in self._subfolders[folder]:
            others += self.groups_under(child)
        if not frames or folder in self._continued:
            return others
        if self._search.split != Split():
            return [*self._split(folder, frames), *others]
        files = self._roll_from(folder)
        output = self._output.resolve()
        among_results = folder != self._root and folder.resolve().is_relative_to(output)
        in_company = others or is_camera_folder(folder)
        if len(files) == 1 and (among_results or (in_company and _is_readable(files[0]))):
            self.left_out[files[0]] = STRAY
            return others
        try:
            check_one_series(files)
            return [*self._divided(files), *others]
        except FusekitError as cause:
            return [Group(self._name(folder), error=str(cause)), *others]

    def _in_file(self, files: tuple[Path, ...]) -> list[Group]:
        whole = Group(self._name_after(files[0]), files, paged=True)
        if is_video(files[0]):
            return self._in_video(whole)
        try:
            return scene_groups(whole)
        except FusekitError:
            # Fusing it reports the cause.
            return [whole]

    def _in_video(self, whole: Group) -> list[Group]:
        try:
            if self._search.divider.is_sweep(whole.files[0]):
                return [whole]
        except FusekitError as cause:
            return [replace(whole, error=str(cause))]
        self.left_out[whole.files[0]] = NO_SWEEP
        return []

    def _list(self, folder: Path) -> list[Path]:
        images = (f for f in images_in(folder, self._search.raw) if f not in self._without)
        files = [file for file in images if file.resolve() not in self._results]
        self._check_places(files)
        return files

    def _read(self, folder: Path) -> _Contents:
        try:
            files = [file for file in self._images(folder) if file not in self._named]
            videos = dict.fromkeys(filter(is_video, files))
            stacks, frames = _sort_out([file for file in files if file not in videos])
            self._check_places([part for parts in stacks for part in parts])
        except (FusekitError, OSError) as error:
            return _Contents([], [], str(error))
        return _Contents(stacks + [(video,) for video in videos], frames)

    def _roll_from(self, folder: Path) -> list[Path]:
        """Its frames, and those of the folders into which the camera ran on."""
        files = in_shooting_order(self._contents(folder).frames)
        if folder == self._root or not is_camera_folder(folder):
            return files
        siblings = self._subfolders[folder.parent]
        for earlier, later in itertools.pairwise(siblings[siblings.index(folder) :]):
            if not runs_on(self._contents(earlier).frames, self._contents(later).frames):
                break
            self._continued.add(later)
            files += in_shooting_order(self._contents(later).frames)
        return files

    def _divided(self, files: list[Path]) -> Iterator[Group]:
        stacks, left_out, unreadable = self._search.divider.divided(files, self._output)
        self.left_out |= left_out
        counts = Counter(folder for stack in stacks for folder in {file.parent for file in stack})
        for stack in stacks:
            folder = stack[0].parent
            names = self._name_after(stack[0]), self._name(folder)
            shared = counts[folder] > 1 or stack[-1].parent != folder
            filling = self._search.growing and (folder == self._root or is_camera_folder(folder))
            name, alias = names if shared or filling else names[::-1]
            yield Group(name, tuple(natural_order(stack)), shared=shared, alias=alias)
        for file, error in unreadable.items():
            yield Group(self._name_after(file), (file,), error, shared=True)

    def _split(self, folder: Path, frames: list[Path]) -> Iterator[Group]:
        """The stacks of one folder as the user's rule gives them."""
        if count := self._search.split.frames:
            runs = [frames[start : start + count] for start in range(0, len(frames), count)]
        else:
            shots, untimed = _capture_times(frames)
            runs = _between_pauses(shots, self._search.split.gap or 0)
            if untimed:
                more = f" ({len(untimed)} such files are in no stack.)" if untimed[1:] else ""
                yield Group(self._name(folder), error=untimed[0] + more)
        for run in runs:
            group = Group(self._name_after(run[0]), tuple(run), shared=len(runs) > 1)
            if count and len(run) < count:
                problem = f"only {len(run)} frames are left from {run[0]} on, and not {count}."
                yield replace(group, error=problem)
            elif len(run) == 1:
                self.left_out[run[0]] = STRAY
            else:
                yield group

    def _name(self, folder: Path) -> str:
        place = folder.relative_to(self._root)
        # The root is named as it was typed, even if it is a link.
        return place.as_posix() if place.name else Path(os.path.abspath(folder)).name or "fused"  # noqa: PTH100

    def _name_after(self, file: Path) -> str:
        return (file.parent.relative_to(self._root) / _stem(file)).as_posix()

    def _check_places(self, files: list[Path]) -> None:
        for file in files if self._search.confined else ():
            if leads_out(file, self._root):
                raise InputError(f"{file} leads out of {self._root}, and is not followed.")


def _stem(path: Path) -> str:
    return Path(path.stem).stem if path.stem.lower().endswith(".ome") else path.stem


def _sort_out(files: list[Path]) -> tuple[list[tuple[Path, ...]], list[Path]]:
    """The files of each multi-page stack, and the single frames. Earlier results are dropped."""
    stacks: list[tuple[Path, ...]] = []
    frames, unreadable = [], []
    covered: set[Path] = set()
    for file in files:
        if all(reader.single_shots for reader in readers_named(file)):
            frames.append(file)
            continue
        if file.resolve() in covered:
            continue
        try:
            first, *more = read_header(file, scene=0)
        except FusekitError:
            # A maker's file is a stack of its own, and spoils no other.
            if any(reader.has_twins for reader in readers_named(file)):
                unreadable.append(file)
            else:
                stacks.append((file,))
            continue
        parts = first.metadata.microscopy.files if first.metadata.microscopy else ()
        covered.update(part for part in parts if part != file.resolve())
        if first.metadata.is_result:
            continue
        if more or (first.metadata.microscopy and first.metadata.microscopy.scene):
            stacks.append((file, *(part for part in parts if part != file.resolve())))
        else:
            frames.append(file)
    # An unreadable file stays with its kind, so that the stack it spoils is reported.
    if stacks and len(frames) < 2:
        return stacks + [(file,) for file in unreadable], frames
    return stacks, natural_order(frames + unreadable)


def _is_readable(path: Path) -> bool:
    try:
        return bool(read_header(path))
    except FusekitError:
        return False


def _capture_times(frames: list[Path]) -> tuple[list[tuple[datetime, Path]], list[str]]:
    """The frames that have a capture time, in order of it, and a message for each of the rest."""
    shots, untimed = [], []
    for file in frames:
        try:
            if (captured := read_header(file)[0].metadata.captured) is None:
                raise InputError(f"{file} has no capture time, which --gap needs; try --frames.")
            shots.append((captured, file))
        except FusekitError as error:
            untimed.append(str(error))
    return sorted(shots, key=lambda shot: shot[0]), untimed


def _between_pauses(shots: list[tuple[datetime, Path]], gap: float) -> list[list[Path]]:
    runs = [[file] for _, file in shots[:1]]
    for (before, _), (captured, file) in itertools.pairwise(shots):
        if (captured - before).total_seconds() > gap:
            runs.append([])
        runs[-1].append(file)
    return runs
