"""The order in which a camera wrote its files, going by the names that DCF 2.0 gives them."""

import re
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

from fusekit.diagnosis.card.shots import CAMERA_NAME

# Such as 100CANON.
_CAMERA_FOLDER = re.compile(r"([1-9]\d\d)[A-Z0-9_]{5}", re.IGNORECASE)
# The counter starts again after this. Some cameras close a folder after a tenth as many.
_LAST = 9999
# A stack may have lost so many frames where its folder ends.
_DELETED = 10


def is_camera_folder(folder: Path) -> bool:
    return bool(_CAMERA_FOLDER.fullmatch(folder.name))


def in_shooting_order(files: Sequence[Path]) -> list[Path]:
    """Of one folder. A counter comes before a prefix, and IMG_9999 before IMG_0001."""
    counters = {file: counter for file in files if (counter := _counter(file)) is not None}
    if len(set(counters.values())) < len(files):
        return list(files)
    ordered = sorted(files, key=counters.__getitem__)
    for at, (before, after) in enumerate(pairwise(ordered), 1):
        if counters[after] - counters[before] > _LAST / 2:
            return ordered[at:] + ordered[:at]
    return ordered


def runs_on(earlier: Sequence[Path], later: Sequence[Path]) -> bool:
    """Whether the camera went straight from one folder's files on to the other's."""
    if not (earlier and later):
        return False
    last, first = in_shooting_order(earlier)[-1], in_shooting_order(later)[0]
    old, new = (_CAMERA_FOLDER.fullmatch(file.parent.name) for file in (last, first))
    end, start = _counter(last), _counter(first)
    if not (old and new) or end is None or start is None or int(new[1]) != int(old[1]) + 1:
        return False
    return any(0 < (start - end) % full <= _DELETED for full in (_LAST, _LAST // 10))


def _counter(file: Path) -> int | None:
    return int(found[1]) if (found := CAMERA_NAME.fullmatch(file.stem)) else None
