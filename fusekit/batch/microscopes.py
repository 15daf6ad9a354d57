"""The stacks of a microscope: those that file names make, and the scenes within a file."""

import os
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from fusekit.batch.group import Group
from fusekit.io.names.sorting import Sorting
from fusekit.io.reading import readers_named, scenes_of
from fusekit.io.scenes import file_name_of

UNREAD = "is in no format that fusekit reads"
# What lies beside images and holds none: notes, tables, settings, and catalogues.
_COMPANIONS = frozenset(
    """aae bak cfg cos csv ctg dat db dop htd htm html ini json log lrcat md mes mlf mrf on1 pdf
    pp3 py sh thm toml tsv txt wpi wpp xls xlsx xml xmp yaml yml""".split()  # noqa: SIM905
)


def named_groups(found: Sorting, root: Path, pattern: str | None) -> Iterator[Group]:
    """A stack that has its folder to itself is named after it, as a photographer's is."""
    top, counts = Path(os.path.abspath(root)), Counter(each.folder for each in found.stacks)  # noqa: PTH100
    for stack in found.stacks:
        # The root may itself be the folder of one time point.
        place = stack.folder.relative_to(top) if stack.folder.is_relative_to(top) else Path()
        whole = place.as_posix() if place.name else top.name or "fused"
        own = (place / stack.name).as_posix() if stack.name.strip(".") else whole
        shared = counts[stack.folder] > 1
        name, alias = (own, whole) if shared else (whole, own)
        yield Group(name, stack.files, shared=shared, alias=alias, by_name=True, pattern=pattern)


def scene_groups(whole: Group) -> list[Group]:
    """One for each scene of the group's file."""
    if not (scenes := scenes_of(whole.files[0])) or len(scenes.openers) < 2:
        return [whole]
    groups = []
    for number, scene in enumerate(scenes.names):
        group = replace(whole, name=f"{whole.name}-{file_name_of(scene)}", scene=scene)
        # A plate is too large to check whole for each of its fields.
        part = scenes.parts and scenes.parts[number]
        groups.append(replace(group, files=(part,), scene=None) if part else group)
    return groups


def unread_in(folder: Path) -> list[Path]:
    """The files that may hold images, but that no reader takes."""
    with suppress(OSError):
        return sorted(
            path
            for path in folder.iterdir()
            if path.suffix and path.suffix[1:].lower() not in _COMPANIONS
            if not (path.name.startswith(".") or readers_named(path) or path.is_dir())
        )
    return []
