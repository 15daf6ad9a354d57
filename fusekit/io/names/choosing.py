"""The one stack that the files of a run make by their names."""

import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from fusekit.errors import InputError
from fusekit.io.finding import images_in
from fusekit.io.names.joining import joined
from fusekit.io.names.patterns import AXIS_FOLDER, folders_in
from fusekit.io.names.sorting import check_one_series, sorted_out
from fusekit.io.reading import is_image_folder
from fusekit.io.scenes import Scenes
from fusekit.io.stored import StoredFrame
from fusekit.runtime.notices import notify


def files_below(path: Path, pattern: str | None) -> list[Path]:
    """The images in those subfolders over which a folder's stacks may be spread."""
    if not os.path.isdir(path) or is_image_folder(path):  # noqa: PTH112 - Path.is_dir can raise
        return []
    files, level = [], [path]
    # Without a pattern, there are at most folders of time points, with those of planes in them.
    for _ in range(folders_in(pattern) if pattern else 2):
        children = (child for folder in level for child in sorted(folder.glob("[!.]*")))
        level = [
            each
            for each in children
            if (pattern or AXIS_FOLDER.fullmatch(each.name)) and each.is_dir()
        ]
        files += [file for folder in level for file in images_in(folder)]
    return files


def frames_by_name(
    given: Path, files: Sequence[Path], pattern: str | None, scene: str | int | None
) -> list[StoredFrame] | None:
    """None if the names say no more than the order of the frames."""
    found = sorted_out(files, pattern)
    if pattern and not found.stacks:
        raise InputError(f"No file of {given} matches --pattern '{pattern}'.")
    if not (pattern or found.stacks[1:] or any(not each.is_plain for each in found.stacks)):
        check_one_series(files)
        return None
    scenes = Scenes([(each.name, partial(joined, each)) for each in found.stacks], "stacks")
    folder = given.parent if given in files else given
    try:
        _, opener = scenes.chosen(folder, scene)
    except InputError as error:
        raise InputError(
            f"{error} If the names mean something else, say so with --pattern."
        ) from None
    planes = {file for each in found.stacks for file in each.places}
    others = [file for file in files if file not in planes]
    if others:
        text = f"Left out {others[0]}" + (f" and {len(others) - 1} more" if others[1:] else "")
        notify(
            "input", f"{text}, which the names show to be no planes.", files=list(map(str, others))
        )
    return list(opener())
