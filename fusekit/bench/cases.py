"""From what the user gave to the cases of a bench."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias, get_args

from fusekit.arrays import Image
from fusekit.bench.depths import MapFinder
from fusekit.bench.names import (
    best_files,
    distinguishing,
    folder_name,
    match_files,
    numbered,
    visible,
)
from fusekit.bench.parallel import FolderLayout, pair_folders
from fusekit.bench.roles import (
    DEPTH,
    FUSED,
    MAP,
    TRUTH,
    TRUTH_FOLDER,
    without_maps,
    without_strays,
)
from fusekit.errors import InputError, RecipeError
from fusekit.frames.stack import Stack
from fusekit.io.finding import find_files, images_in
from fusekit.io.opening import FilePath, Frames, open_stack
from fusekit.io.reading import read_single
from fusekit.mrf.uai import is_model_file
from fusekit.mrf.words import unpacked
from fusekit.runtime.notices import notify
from fusekit.sample import sample_paths

# A name as a case and a tag: 01-A, camp_ir, clock1, 01A.
_TAGGED = [re.compile(form) for form in (r"(.+)[-_ ](.+)", r"(.*\D)(\d+)", r"(.*[^A-Z])([A-Z])")]


@dataclass(frozen=True, eq=False)
class Case:
    """One stack, and the ideal result and the true depth if they are known."""

    name: str
    frames: Frames
    truth: FilePath | Image | None = None
    depth: FilePath | Image | None = None
    # The folders that lead to it, such as "data/Middlebury/stacks". See `data_sets`.
    dataset: str = ""

    @property
    def paths(self) -> list[Path]:
        """The files that it names."""
        given = self.frames if isinstance(self.frames, list) else [self.frames]
        items = (*given, self.truth, self.depth)
        return [Path(item) for item in items if isinstance(item, str | os.PathLike)]

    @property
    def is_pair(self) -> bool:
        return isinstance(self.frames, list) and len(self.frames) == 2

    @property
    def is_model(self) -> bool:
        """Whether it is a UAI file in place of frames."""
        return isinstance(self.frames, Path) and is_model_file(self.frames)


Inputs: TypeAlias = Frames | Case | Iterable[Case] | Mapping[str, Frames] | None


def find_cases(
    inputs: Inputs, layout: FolderLayout = "auto", without: Iterable[Path] = ()
) -> list[Case]:
    """The cases, under distinct names. No input means the built-in sample.

    The search does not enter the folders `without`.
    """
    if layout not in get_args(FolderLayout):
        raise RecipeError(
            f"The layout must be one of {', '.join(get_args(FolderLayout))}, not {layout}."
        )
    given: list[Any]
    if isinstance(inputs, Mapping):
        given = [Case(str(name), frames) for name, frames in inputs.items()]
    elif isinstance(inputs, str | os.PathLike | Stack | Case):
        given = [Case("stack", inputs) if isinstance(inputs, Stack) else inputs]
    else:
        given = [Case("sample", sample_paths())] if inputs is None else list(inputs)
    if not given:
        raise InputError("There is nothing to bench: the list of inputs is empty.")
    if all(isinstance(item, Case) for item in given):
        cases = [_portable(case) for case in given]
    elif all(isinstance(item, str | os.PathLike) for item in given):
        search = _CaseFinder(layout, frozenset(path.resolve() for path in without))
        maps = MapFinder()
        cases = [_with_depth(case, maps) for case in search.in_paths(list(map(Path, given)))]
    else:
        cases = [Case("stack", given)]
    names = numbered([case.name for case in cases])
    return [replace(case, name=name) for case, name in zip(cases, names, strict=True)]


def data_sets(cases: Sequence[Case]) -> dict[str, str | None]:
    """By case, the name of its data set; or None if all the cases are of one.

    A data set is a folder of several cases. The cases that are alone in theirs make up one more.
    """
    counts = Counter(case.dataset for case in cases)
    folders = [folder for folder, count in counts.items() if count > 1 and folder]
    parts = distinguishing([tuple(folder.split("/")) for folder in folders])
    names = dict(zip(folders, map("/".join, parts), strict=True))
    found = {case.name: names.get(case.dataset, "other cases") for case in cases}
    return {**found} if len(set(found.values())) > 1 else dict.fromkeys(found)


def _with_depth(case: Case, maps: MapFinder) -> Case:
    if case.is_model:
        return case
    truth = case.truth if isinstance(case.truth, Path) else None
    return replace(case, depth=maps.true_depth(case.name, case.paths, truth))


def _portable(case: Case) -> Case:
    """The case with a list of files or arrays, which can be sent to a worker."""
    frames = case.frames
    if isinstance(frames, str | os.PathLike):
        return replace(case, frames=find_files([Path(frames)]))
    return replace(case, frames=list(frames.images() if isinstance(frames, Stack) else frames))


@dataclass(frozen=True)
class _CaseFinder:
    layout: FolderLayout
    without: frozenset[Path]

    def in_paths(self, paths: list[Path]) -> list[Case]:
        def in_given(folder: Path) -> list[Case]:
            found = list(self._in_folder(folder, folder))
            if not found:
                raise InputError(f"{folder}: the folder holds no images and no UAI models.")
            prefix = f"{folder_name(folder)}/" if len(paths) > 1 and len(found) > 1 else ""
            places = (f"{folder_name(folder)}/{c.name}".rpartition("/")[0] for c in found)
            return [
                replace(case, name=prefix + case.name, dataset=place)
                for case, place in zip(found, places, strict=True)
            ]

        models = list(filter(is_model_file, paths))
        loose = find_files(path for path in paths if not (path.is_dir() or is_model_file(path)))
        for path in (*loose, *models):
            if not path.exists():
                raise InputError(f"{path}: no such file or folder.")
        cases = [Case(unpacked(path).stem, path) for path in models]
        cases += _in_files(loose, folder_name(loose[0].parent)) if loose else []
        return self._with_folders(cases, [path for path in paths if path.is_dir()], "", in_given)

    def _in_folder(self, folder: Path, root: Path) -> list[Case]:
        place = folder.relative_to(root).as_posix() if folder != root else ""
        name = place or folder_name(root)
        try:
            entries, images = visible(folder), images_in(folder)
        except OSError:
            return [Case(name, [folder])]  # Its row will give the cause.
        if truth := _truth_beside(folder):
            # The folder, such as scene/frames, is known by the name of the one with the truth.
            name = place.rpartition("/")[0] or folder_name(truth.parent)
        above = (folder, *folder.parents)
        folders = [e for e in entries if e.is_dir() and not any(map(e.samefile, above))]
        folders = [f for f in folders if f.resolve() not in self.without and not _holds_results(f)]
        # Pictures beside folders of frames, such as a depth map or a preview, are no case.
        strays = any(map(_truth_beside, folders)) or (
            folders and len(pictures := without_maps(images)) == 1 and not _is_stack(pictures[0])
        )
        found = [] if strays else _in_files(images, name, truth)
        if len(found) == 1 and (place or truth or len(images) == 1):
            found = [replace(found[0], name=name)]
        found += [Case(unpacked(path).stem, path) for path in entries if is_model_file(path)]
        prefix = f"{place}/" if place else ""
        found = [c if c.name == name else replace(c, name=prefix + c.name) for c in found]
        return self._with_folders(found, folders, prefix, partial(self._in_folder, root=root))

    def _with_folders(
        self,
        cases: list[Case],
        folders: list[Path],
        prefix: str,
        search: Callable[[Path], list[Case]],
    ) -> list[Case]:
        """Add the cases of sibling folders, which may be parallel, and may hold the truths."""
        if cases or len(folders) > 1:
            folders = [folder for folder in folders if not _holds_depth(folder)]
        truths = [folder for folder in folders if TRUTH_FOLDER.fullmatch(folder_name(folder))]
        others = [folder for folder in folders if folder not in truths]
        singles = {folder: files for folder in others if (files := _single_frames(folder))}
        paired, used = pair_folders(singles, self.layout)
        cases = cases + [Case(prefix + name, files) for name, files in paired.items()]
        cases += [case for folder in others if folder not in used for case in search(folder)]
        if not cases:
            return [case for folder in truths for case in search(folder)]
        return _with_truths(cases, truths) if truths else cases


def _single_frames(folder: Path) -> list[Path]:
    """A folder's images, unless their names or their pages make them several stacks."""
    try:
        images = without_maps(images_in(folder))
    except InputError:
        return []
    grouped = _are_cases(_groups(images)) or any(TRUTH.fullmatch(path.stem) for path in images)
    return [] if not images or grouped or _is_stack(images[0]) else images


def _with_truths(cases: list[Case], folders: Sequence[Path]) -> list[Case]:
    """Give each case that lacks a truth the file that is named after it."""
    files = {file: file.stem for folder in folders for file in images_in(folder)}
    lacking = [case.name for case in cases if case.truth is None and not case.is_model]
    matches = match_files(files, [case.name for case in cases])
    fits = {name: best_files(matches, name) for name in lacking}
    if len(cases) == len(files) == 1:
        fits = {name: list(files) for name in lacking}
    truths = {name: found[0] for name, found in fits.items() if len(found) == 1}
    if unmatched := [name for name in lacking if name not in truths]:
        notify(
            "layout",
            f"{len(unmatched)} of {len(cases)} cases have no truth. In "
            f"{' and '.join(map(folder_name, folders))}, {len(fits[unmatched[0]]) or 'no'} files "
            f"are named after the case {unmatched[0]}.",
            warning=True,
        )
    return [replace(case, truth=truths.get(case.name, case.truth)) for case in cases]


def _truth_beside(folder: Path) -> Path | None:
    """A truth next to `folder`, if there are no other frames that it could belong to."""
    try:
        entries = visible(parent := folder.resolve().parent)
        if not any(TRUTH.fullmatch(path.stem) for path in entries):
            return None
        images = without_maps(images_in(parent))
        folders = [path for path in entries if path.is_dir()]
    except OSError:
        return None
    truths = [path for path in images if (match := TRUTH.fullmatch(path.stem)) and not match[1]]
    alone = (len(folders) == 1 and len(images) <= 2) or folder.resolve().name == "frames"
    return truths[0] if alone and len(truths) == 1 else None


def _in_files(files: Sequence[Path], name: str, truth: Path | None = None) -> list[Case]:
    """One case called `name`, or one for each group of files."""
    files = [path for path in files if not MAP.fullmatch(path.stem) or _is_stack(path)]
    truths = {match[1]: path for path in files if (match := TRUTH.fullmatch(path.stem))}
    frames = [p for p in files if not (TRUTH.fullmatch(p.stem) or FUSED.fullmatch(p.stem))]
    if not frames:
        return []
    groups = _groups(frames)
    if len(groups) == 1 and len(truths) == 1:
        truth = next(iter(truths.values()))
    if _are_cases(groups):
        return [
            Case(case, _sources(group), truths.get(case, truth if len(groups) == 1 else None))
            for case, group in groups.items()
        ]
    if all(map(_is_stack, frames)):
        truth = truths.get(None, truth) if len(frames) == 1 else None
        return [Case(path.stem, [path], truths.get(path.stem, truth)) for path in frames]
    return [Case(name, without_strays(frames), next(iter(truths.values()), truth))]


def _groups(files: Sequence[Path]) -> dict[str, list[tuple[str, Path]]]:
    """The files by the case that their names suggest, each with its tag."""
    groups: dict[str, list[tuple[str, Path]]] = {}
    for path in files:
        match = next(filter(None, (form.fullmatch(path.stem) for form in _TAGGED)), None)
        case, tag = match.groups() if match else (path.stem, "")
        groups.setdefault(case, []).append((tag, path))
    return groups


def _are_cases(groups: Mapping[str, list[tuple[str, Path]]]) -> bool:
    """Whether the groups are separate scenes, and not one numbered stack."""
    tags = [[tag for tag, _ in group] for group in groups.values()]
    full = [group for group in tags if len(group) > 1]
    if len(full) < len(tags) / 2:
        return False
    if all(tag.isalpha() for group in full for tag in group):
        return True
    # Numbers mark cases only if they start again in each, which dates and counters do not.
    return len(full) > 1 and all(g[0].isdecimal() and int(g[0]) <= 1 for g in full)


def _sources(group: list[tuple[str, Path]]) -> list[Path]:
    """In the literature, F after A and B is their fusion and not a sixth frame."""
    tags = {tag.upper() for tag, _ in group}
    has_fusion = {"A", "B", "F"} <= tags and "E" not in tags
    return [path for tag, path in group if not (has_fusion and tag.upper() == "F")]


def _is_stack(file: Path) -> bool:
    """Whether one file holds several frames."""
    try:
        open_stack(file)
    except InputError:
        return False
    return True


def _holds_depth(folder: Path) -> bool:
    """By its name, unless it has folders of its own, as the data set Mobile Depth has."""
    return bool(DEPTH.fullmatch(folder_name(folder))) and not any(
        map(Path.is_dir, folder.glob("*"))
    )


def _holds_results(folder: Path) -> bool:
    """Whether fusekit made all its images, as in a folder of an earlier `--save`."""
    try:
        images = images_in(folder)
        return bool(images) and all(read_single(image).metadata.is_result for image in images)
    except (OSError, InputError):
        return False
