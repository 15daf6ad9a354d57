"""Parallel folders, as in near/1.jpg and far/1.jpg: a folder for each frame, a file for each case.

By their names alone they cannot be told from stacks with numbered frames, so the pictures decide.
"""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import pairwise, takewhile
from pathlib import Path
from typing import Literal, TypeAlias

from natsort import natsorted

from fusekit.bench.names import SEPARATORS, Words, distinguishing, folder_name, words
from fusekit.errors import InputError
from fusekit.io.opening import open_stack
from fusekit.io.reading import read_image
from fusekit.runtime.notices import notify

FolderLayout: TypeAlias = Literal["auto", "parallel", "stacks"]

# Names that data sets give to their folders of frames, and to folders of anything else.
_FRAMES = re.compile(
    r"(source|src|image|img|input|frame|focus)s?[-_ ]?([a-z]|\d+)|[a-c]"
    r"|(near|mid|middle|far|front|back|foreground|background)([-_ ]?focus(ed)?)?"
    r"|ir|infrared|vi|vis|visible|ct|mri|pet|spect",
    re.IGNORECASE,
)
_NOT_FRAMES = re.compile(
    r"(.*[-_ ])?(mask|label|depth|map|focusmap|decisionmap|fused|fusion|result|output)s?",
    re.IGNORECASE,
)
# How many pairs of pictures are compared in each direction.
PROBES = 3


def pair_folders(
    folders: Mapping[Path, Sequence[Path]], layout: FolderLayout
) -> tuple[dict[str, list[Path]], list[Path]]:
    """Each case's frames by its name, and the folders that this accounts for, if any."""
    candidates = [folder for folder in folders if not _NOT_FRAMES.fullmatch(folder_name(folder))]
    named = [folder for folder in candidates if _FRAMES.fullmatch(folder_name(folder))]
    if layout == "stacks" or len(candidates) < 2:
        return {}, []
    tables = _keyed(folders, first=(named or candidates)[0])
    sharing = [folder for folder in candidates if folder in tables]
    chosen = [folder for folder in named if folder in tables]
    by_name = len(chosen) > 1
    chosen = chosen if by_name and layout == "auto" else sharing
    names = ", ".join(map(folder_name, chosen))
    columns = [tables[folder] for folder in chosen]
    if len(chosen) < 2 or (layout == "auto" and not _are_parallel(columns, names, by_name)):
        return {}, []
    others = ", ".join(folder_name(folder) for folder in tables if folder not in chosen)
    left_out = f" Not taken as frames: {others}." if others else ""
    notify("layout", f"Paired the files of {names} by name.{left_out}")
    keys = natsorted({key for column in columns for key in column})
    rows = {key: [column[key] for column in columns if key in column] for key in keys}
    return {_case_name(key, files): files for key, files in rows.items()}, list(tables)


def _keyed(folders: Mapping[Path, Sequence[Path]], first: Path) -> dict[Path, dict[Words, Path]]:
    """The folders whose files are named like those of `first`, with each file under its key."""

    def sharing(keys: Mapping[Path, list[Words]]) -> dict[Path, dict[Words, Path]]:
        return {
            folder: dict(zip(own, folders[folder], strict=True))
            for folder, own in keys.items()
            if len(set(own)) == len(own)
            and 2 * len({*own} & {*keys[first]}) >= min(len(own), len(keys[first]))
        }

    whole = {folder: [words(file.stem) for file in files] for folder, files in folders.items()}
    # A/01_A.png goes with B/01_B.png.
    trimmed = {folder: distinguishing(keys) for folder, keys in whole.items()}
    return max(sharing(whole), sharing(trimmed), key=len)


def _are_parallel(columns: Sequence[Mapping[Words, Path]], names: str, by_name: bool) -> bool:
    """Whether one scene runs across the folders, and not along each of them."""
    first, second = columns[:2]
    across = _one_scene([(first[key], second[key]) for key in first if key in second])
    along = _one_scene(list(pairwise(first.values())))
    if across != along:
        return across
    parallel = by_name or max(map(len, columns)) == 1
    reading, other = ("one frame of every case", "stacks") if parallel else ("a stack", "parallel")
    notify(
        "layout",
        f"The folders {names} have files of the same names, and the pictures do not show which "
        f"belong together. Each folder is taken as {reading}; otherwise pass --layout {other}.",
        warning=True,
    )
    return parallel


def _one_scene(pairs: Sequence[tuple[Path, Path]]) -> bool:
    """Whether most of a few evenly spaced pairs show one scene each."""
    votes: Counter[bool] = Counter()
    for a, b in pairs[:: max(1, len(pairs) // PROBES)][:PROBES]:
        try:
            votes[_alike(a, b)] += 1
        except InputError:
            continue  # The case's rows will give the cause.
    return votes[True] > votes[False]


def _alike(first: Path, second: Path) -> bool:
    from fusekit.bench.scenes import other_scene

    images = [read_image(path) for path in (first, second)]
    try:
        return other_scene(open_stack(images)) is None
    except InputError:
        return False  # They differ in size or kind.


def _case_name(key: Words, files: Sequence[Path]) -> str:
    """What the files' names have in common: lytro-01 for lytro-01-A and lytro-01-B."""
    stems = [file.stem for file in files]
    start, end = _common_start(stems), _common_start([stem[::-1] for stem in stems])[::-1]
    fitting = (text for text in (start, end) if set(key) <= set(words(text)))
    return next(fitting, "-".join(key)).strip(SEPARATORS) or stems[0]


def _common_start(texts: Sequence[str]) -> str:
    equal = takewhile(lambda column: len(set(column)) == 1, zip(*texts, strict=False))
    return "".join(column[0] for column in equal)
