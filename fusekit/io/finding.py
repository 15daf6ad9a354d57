"""From what the user typed to a list of image files, going by names alone."""

import glob
import os
import re
from collections import Counter
from collections.abc import Container, Iterable, Mapping
from pathlib import Path

from natsort import natsorted, ns

from fusekit.errors import InputError
from fusekit.io.formats import Reader
from fusekit.io.reading import is_image_folder, readers_named
from fusekit.runtime.notices import notify

# Google's camera tags a shot's files apart: 123.RAW-01.MP.COVER.jpg and 123.RAW-02.ORIGINAL.dng.
PHONE_TAGS = re.compile(r"(?<=\d{6})(\.[A-Z_]{2,}(-\d\d)?)+$")


def natural_order(paths: Iterable[Path]) -> list[Path]:
    """`img2` before `img10`, whatever the case. Ties do not depend on the file system."""
    return natsorted(sorted(paths), alg=ns.PATH | ns.IGNORECASE)


def images_in(folder: Path, raw: bool = False) -> list[Path]:
    """The visible image files of a folder, in natural order, and one file for each shot.

    With `raw`, that is the shot's RAW file if it has one.
    """
    try:
        return _images_among(folder.iterdir(), raw)
    except OSError as error:
        raise InputError(f"{folder}: cannot be read: {error.strerror}.") from error


def find_files(inputs: Iterable[Path], raw: bool = False) -> list[Path]:
    """Files stay as given, and each folder or pattern is replaced by its images."""
    return [file for path in inputs for file in _expand(path, raw)]


def _expand(path: Path, raw: bool) -> list[Path]:
    # Unlike Path's methods, these two take a name that is too long or forbidden as absent.
    if is_image_folder(path):
        return [path]
    if os.path.isdir(path):  # noqa: PTH112
        found, problem = images_in(path, raw), "the folder holds no images"
    elif os.path.lexists(path) or not set(str(path)) & set("*?["):
        return [path]
    else:
        found = _images_among(_matches(path), raw)
        problem = "no such file, and no image matches it"
    if not found:
        raise InputError(f"{path}: {problem}.")
    return [file for file in found if not is_video(file)] or found


def is_video(path: Path) -> bool:
    return any(reader.films for reader in readers_named(path))


def _matches(pattern: Path) -> list[Path]:
    """Folders that exist are taken literally, so `trip [2]/*.jpg` means what it seems to."""
    folder = next((parent for parent in pattern.parents if os.path.lexists(parent)), Path())
    names = glob.glob(str(pattern.relative_to(folder)), root_dir=folder, recursive=True)  # noqa: PTH207
    return [folder / name for name in names]


def _images_among(paths: Iterable[Path], raw: bool) -> list[Path]:
    visible = (path for path in paths if not path.name.startswith("."))
    # A broken link stays in, to be reported: leaving it out would lose a frame in silence.
    named = {path: readers for path in visible if (readers := readers_named(path))}
    # The last to claim a name is the most general, such as TIFF under a microscope's dialect.
    images = {
        path: readers[-1]
        for path, readers in named.items()
        if readers[-1].folders or not path.is_dir()
    }
    return natural_order(_without_twins(images, raw))


def unused_twins(named: Iterable[Path], raw: bool = False) -> set[Path]:
    """Of the named files, those that repeat a RAW shot, as the shell's `*` gives them."""
    images = {path: readers[-1] for path in named if (readers := readers_named(path))}
    in_raw = {shot_of(path) for path, reader in images.items() if reader.raw}
    used = _without_twins(images, raw, among=in_raw) if in_raw else images
    return images.keys() - set(used)


def shot_of(path: Path) -> tuple[Path, str]:
    """What the files of one shot have in common."""
    return path.parent, PHONE_TAGS.sub("", path.stem).casefold()


def _without_twins(
    images: Mapping[Path, Reader], raw: bool, among: Container[tuple[Path, str]] | None = None
) -> list[Path]:
    """Of a shot saved in several formats, keep the folder's commonest, or else the preferred."""
    counts = Counter((path.parent, reader.name) for path, reader in images.items())

    def rank(path: Path) -> tuple[bool, int, int, str]:
        reader = images[path]
        return raw and reader.raw, counts[path.parent, reader.name], reader.preference, reader.name

    shots = sorted(path for path in images if images[path].has_twins)
    best = {shot_of(path): path for path in sorted(shots, key=rank)}
    rivals = (path for path in shots if among is None or shot_of(path) in among)
    if twins := {path for path in rivals if rank(path) < rank(best[shot_of(path)])}:
        used = best[shot_of(min(twins))].suffix
        text = f"Used the {used} files, and left out their {len(twins)} twins in another format."
        text += "" if raw else f" To fuse those, give '{min(twins).with_stem('*')}'."
        notify("twins", text, used=used, left_out=sorted(map(str, twins)))
    return [path for path in images if path not in twins]
