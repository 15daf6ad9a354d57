"""Finding the true depth of a case, and the map that another program saved with its result."""

import re
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

from fusekit.bench.names import visible, words
from fusekit.bench.roles import DECISIONS, DEPTH
from fusekit.errors import InputError
from fusekit.io.reading import read_single, readers_named
from fusekit.pipeline.scoring import DEPTH_SUFFIXES


class MapFinder:
    """It lists each folder once, however many cases ask."""

    def __init__(self) -> None:
        self._listing = cache(_listing)

    def true_depth(self, case: str, frames: Sequence[Path], truth: Path | None) -> Path | None:
        """`depth.png` where the case has a folder to itself; or a map that is named after it."""
        folder, name = frames[0].resolve().parent, case.rpartition("/")[2]
        homes = [folder, *([truth.resolve().parent] if truth else [])]
        own = [home for home in homes if home.name == name]
        own += [folder, folder.parent] if folder.name == "frames" else []
        plain = (f for home in own for f in self._files(home) if _owner(DEPTH, f.stem) == "")
        named = self._named(DEPTH, name, [*homes, *folder.parents[:2]])
        return next((file for file in (*plain, *named) if not _is_ours(file)), None)

    def decisions(self, result: Path) -> Path | None:
        """`01-depth.png` or `depth/01.png`, for `01.png`."""
        return next(iter(self._named(DECISIONS, result.stem, [result.parent])), None)

    def _named(self, kind: re.Pattern[str], name: str, folders: Iterable[Path]) -> list[Path]:
        found = []
        for folder in folders:
            owners = {file: _owner(kind, file.stem) for file in self._files(folder)}
            for inner in self._listing(folder):
                if _owner(kind, inner.name) == "":
                    owners |= {f: _owner(kind, f.stem) or f.stem for f in self._files(inner)}
            found += [f for f, owner in owners.items() if owner and words(owner) == words(name)]
        return found

    def _files(self, folder: Path) -> list[Path]:
        entries = self._listing(folder)
        return [f for f in entries if f.suffix.lower() in DEPTH_SUFFIXES or readers_named(f)]


def _listing(folder: Path) -> list[Path]:
    try:
        return visible(folder)
    except OSError:
        return []


def _owner(kind: re.Pattern[str], name: str) -> str | None:
    """For the name of a map, what precedes its kind, which may be nothing."""
    return (match[1] or "") if (match := kind.fullmatch(name)) else None


def _is_ours(file: Path) -> bool:
    """What `fusekit run --depth` wrote is no truth."""
    try:
        return read_single(file).metadata.is_result
    except InputError:
        return False
