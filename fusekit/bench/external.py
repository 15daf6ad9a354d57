"""Fused images that other programs produced, sorted into methods and matched to cases by name."""

import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, TypeAlias

from natsort import natsorted

from fusekit.bench.cases import Case
from fusekit.bench.depths import MapFinder
from fusekit.bench.names import (
    Match,
    Words,
    best_files,
    folder_name,
    match_files,
    numbered,
    visible,
    words,
)
from fusekit.errors import InputError
from fusekit.io.finding import images_in
from fusekit.io.opening import FilePath
from fusekit.runtime.notices import notify
from fusekit.runtime.workers import Failure

Folders: TypeAlias = FilePath | Iterable[FilePath] | Mapping[str, FilePath]
# A method's name below the folder that was given, which is empty for the folder's own; its files.
_Found: TypeAlias = tuple[str, list[Match]]


@dataclass(frozen=True)
class ExternalMethod:
    """A method of which there are only the results."""

    name: str
    matches: list[Match]
    # By result: the depth or decision map that lies with it.
    maps: Mapping[Path, Path]

    def result(self, case: Case) -> Path:
        files = best_files(self.matches, case.name)
        if not files:
            raise Failure("no file is named after the case")
        if len(files) > 1:
            raise Failure(f"several files fit: {', '.join(file.name for file in files)}")
        if others := [m.case for m in self.matches if m.file == files[0] and m.case != case.name]:
            raise Failure(f"{files[0].name} fits the case {others[0]} just as well")
        return files[0]


def named_folders(folders: Folders) -> list[tuple[str, Path]]:
    if isinstance(folders, Mapping):
        return [(name, Path(path)) for name, path in folders.items()]
    paths = map(Path, [folders] if isinstance(folders, str | os.PathLike) else folders)
    return [(folder_name(path) if path.is_dir() else path.stem, path) for path in paths]


def find_external(
    folders: Iterable[tuple[str, Path]], cases: Sequence[Case], taken: Collection[str]
) -> list[ExternalMethod]:
    """The methods in these folders, each under a name that is not `taken`."""
    found, finder = [], MapFinder()
    maps: dict[Path, Path] = {}
    for name, folder in folders:
        if not folder.exists():
            raise InputError(f"{folder}: no such file or folder.")
        listings = list(_listings(folder, cases))
        files = (file for listing in listings for file in listing.files)
        maps |= {file: decisions for file in files if (decisions := finder.decisions(file))}
        not_results = set(maps.values())
        methods: dict[str, list[Match]] = {}
        unused = []
        for place, own_cases, named in listings:
            if results := {file: text for file, text in named.items() if file not in not_results}:
                own = _split(_matched(results, own_cases), folder_name(folder / place))
                for inner, matches in own:
                    methods.setdefault("/".join(filter(None, (place, inner))), []).extend(matches)
                unused += [] if own else [place or "."]
        if not methods:
            example = cases[0].name.rpartition("/")[2]
            raise InputError(f"{folder}: no image is named after a case, such as {example}.png.")
        if unused:
            text = f"{name}: no image is named after a case in {', '.join(unused)}."
            notify("results", text, warning=True)
        found += [(inner or name, matches) for inner, matches in methods.items()]
    names = numbered([*taken, *(name for name, _ in found)])[len(taken) :]
    return [
        ExternalMethod(name, matches, maps) for name, (_, matches) in zip(names, found, strict=True)
    ]


class _Listing(NamedTuple):
    """The images of one method's folder, with their names, and the cases that they can be of."""

    place: str
    cases: tuple[Case, ...]
    files: dict[Path, str]


def _listings(root: Path, cases: Sequence[Case]) -> list[_Listing]:
    if not root.is_dir():
        return [_Listing("", tuple(cases), {root: root.stem})]
    inputs = {path.resolve() for case in cases for path in case.paths}
    parts = {words(part) for case in cases for part in case.name.split("/")}
    by_data_set: dict[Words, set[Case]] = {}
    for case in cases:
        for part in filter(None, case.dataset.split("/")):
            by_data_set.setdefault(words(part), set()).add(case)
    listings: dict[tuple[str, tuple[Case, ...]], dict[Path, str]] = {}

    def walk(folder: Path, place: Path, prefix: str, own: tuple[Case, ...]) -> None:
        for file in images_in(folder):
            if file.resolve() not in inputs:
                listings.setdefault(("/".join(place.parts), own), {})[file] = prefix + file.stem
        inner = [f for f in visible(folder) if f.is_dir() and not any(map(f.samefile, f.parents))]
        sets = {f: tuple(c for c in own if c in by_data_set.get(words(f.name), ())) for f in inner}
        # In DSIFT/Middlebury/01.png, the folder picks the cases. Beside it are other data sets.
        for each in [f for f in inner if sets[f]] or inner:
            if sets[each]:
                walk(each, place, prefix, sets[each])
            elif words(each.name) in parts:
                # In 01/DSIFT.png, the folder is part of the file's name, and is no method.
                walk(each, place, f"{prefix}{each.name}/", own)
            else:
                walk(each, place / prefix / each.name, "", own)

    walk(root, Path(), "", tuple(cases))
    return [_Listing(*key, files) for key, files in listings.items()]


def _matched(files: Mapping[Path, str], cases: Sequence[Case]) -> list[Match]:
    if len(cases) == len(files) == 1:
        return [Match(file, cases[0].name, "", "") for file in files]
    matches = match_files(files, [case.name for case in cases])
    clear = {match.case for match in matches if match.delimited}
    return [match for match in matches if match.delimited or match.case not in clear]


def _split(matches: list[Match], folder: str) -> list[_Found]:
    """Several methods, if the cases have several files each whose names follow patterns."""
    by_pattern: dict[tuple[str, str], list[Match]] = {}
    for match in matches:
        by_pattern.setdefault(match.rest, []).append(match)
    cases = {match.case for match in matches}
    # A pattern needs two cases to show, if there are two.
    patterns = natsorted(p for p, own in by_pattern.items() if len(own) >= min(2, len(cases)))
    if len(patterns) < 2 or all(len(best_files(matches, case)) == 1 for case in cases):
        kept = {file for case in cases for file in best_files(matches, case)}
        _tell_left_out(folder, matches, kept, "another file has exactly the name of the case")
        return [("", matches)] if matches else []
    kept = {match.file for pattern in patterns for match in by_pattern[pattern]}
    _tell_left_out(folder, matches, kept, "no other case has a file that is named like it")
    varying = [side for side in (0, 1) if len({pattern[side] for pattern in patterns}) > 1]
    return [
        ("_".join(filter(None, (p[side] for side in varying))), by_pattern[p]) for p in patterns
    ]


def _tell_left_out(folder: str, matches: list[Match], kept: set[Path], reason: str) -> None:
    if left := natsorted({match.file.name for match in matches if match.file not in kept}):
        more = f" So were {len(left) - 1} more." if left[1:] else ""
        notify("results", f"{folder}: {left[0]} is left out, as {reason}.{more}", warning=True)
