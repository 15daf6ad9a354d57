"""The folders that a batch searches."""

import os
from collections import deque
from pathlib import Path

from fusekit.io.finding import natural_order
from fusekit.io.reading import is_image_folder
from fusekit.runtime.notices import notify

# Hidden folders, and those in which NAS boxes and archives keep thumbnails.
_UNSEARCHED = (".", "@", "__MACOSX")


def folder_tree(root: Path, confined: bool = False) -> dict[Path, list[Path]]:
    """The subfolders to search in each folder, in natural order.

    A folder with several names is searched once. Links wait until last, so that it goes by its own.
    """
    tree: dict[Path, list[Path]] = {}
    names: dict[Path, Path] = {}
    waiting = deque([root])
    while waiting:
        folder = waiting.popleft()
        if confined and leads_out(folder, root):
            notify("left-out", f"Left out {folder}, which leads out of {root}.")
            tree[folder.parent].remove(folder)
            continue
        if (first := names.setdefault(folder.resolve(), folder)) != folder:
            notify("left-out", f"Left out {folder}, which is the same folder as {first}.")
            tree[folder.parent].remove(folder)
            continue
        tree[folder] = _subfolders(folder)
        for child in tree[folder]:
            is_link = child.resolve() != folder.resolve() / child.name
            (waiting.append if is_link else waiting.appendleft)(child)
    return tree


def leads_out(path: Path, folder: Path) -> bool:
    """Whether `path`, with its links followed, lies outside `folder`."""
    return not Path(os.path.realpath(path)).is_relative_to(os.path.realpath(folder))


def _subfolders(folder: Path) -> list[Path]:
    try:
        entries = [path for path in folder.iterdir() if not path.name.startswith(_UNSEARCHED)]
    except OSError:
        # The search for its images reports that.
        return []
    # Unlike Path's methods, these never raise.
    for path in entries:
        if os.path.islink(path) and not os.path.exists(path):  # noqa: PTH110, PTH114
            notify("left-out", f"The link {path} leads nowhere.", warning=True)
    return natural_order(
        path for path in filter(os.path.isdir, entries) if not is_image_folder(path)
    )
