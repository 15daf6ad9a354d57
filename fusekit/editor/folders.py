"""What the user chooses a folder or a file from. Only names are read here."""

import os
from pathlib import Path
from typing import Any

import platformdirs
import psutil

from fusekit.editor.bodies import WholePath
from fusekit.errors import InputError
from fusekit.io.finding import natural_order
from fusekit.io.reading import readers_named
from fusekit.retouch.edits import Record

# Where Linux and macOS put the drives that users attach.
_MOUNTS = ("/media", "/run/media", "/mnt", "/Volumes")
# How many of a folder's own and its parents' names tell it from others.
_LABEL_PARTS = 3


class Place(Record):
    path: WholePath


def places() -> dict[str, Any]:
    """Where to begin. A card is a drive with the folder that every camera makes."""
    mounted = (Path(partition.mountpoint) for partition in psutil.disk_partitions())
    drives = {each for each in mounted if any(map(each.is_relative_to, _MOUNTS)) or not each.name}
    cards = {drive for drive in drives if os.path.isdir(drive / "DCIM")}  # noqa: PTH112
    home = Path.home()
    own = [platformdirs.user_pictures_path(), platformdirs.user_desktop_path(), home]
    others = dict.fromkeys([*own, *sorted((drives | {Path(home.anchor)}) - cards)])
    return {
        "cards": [_entry(card) for card in sorted(cards)],
        "others": [_entry(folder) for folder in filter(os.path.isdir, others)],
    }


def listing(folder: Path) -> dict[str, Any]:
    """Its visible folders and pictures."""
    try:
        entries = natural_order(each for each in folder.iterdir() if each.name[0] not in ".$")
    except OSError as error:
        raise InputError(f"{_name(folder)} cannot be opened: {error.strerror}.") from error
    return {
        "trail": list(map(_entry, (*folder.parents[::-1], folder))),
        "folders": list(map(_entry, filter(os.path.isdir, entries))),
        "pictures": [_entry(each) for each in entries if readers_named(each)],
    }


def labelled(folder: Path) -> dict[str, str]:
    """With the last steps of the way to it, in place of its name."""
    folder, home = Path(os.path.abspath(folder)), Path.home()  # noqa: PTH100
    parts = folder.relative_to(home).parts if home in folder.parents else folder.parts[1:]
    return {"name": " › ".join(parts[-_LABEL_PARTS:]) or _name(folder), "path": str(folder)}


def usual_output(folder: Path) -> Path:
    """Not on the card, which is soon full, and is formatted for the next shoot."""
    return platformdirs.user_pictures_path() / "fusekit" / (folder.name or "card")


def _entry(path: Path) -> dict[str, str]:
    return {"name": _name(path), "path": str(path)}


def _name(path: Path) -> str:
    return path.name or path.drive or "Computer"
