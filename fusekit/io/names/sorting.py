"""From files to the stacks that their names make, with at most one header read for each kind."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations, pairwise
from operator import attrgetter
from pathlib import Path

from natsort import natsorted

from fusekit.errors import FusekitError, InputError
from fusekit.io.names.patterns import PROJECTION, THUMBNAIL, Place, by_makers, parser_for
from fusekit.io.reading import read_header, reader_for
from fusekit.io.stored import StoredFrame

DERIVED = "is a thumbnail, a projection or an overlay"
UNMATCHED = "does not match --pattern"
# Two parts of the names vary freely if at least this share of their combinations occurs.
_GRID = 0.75
_WORDS = re.compile(r"\d+(?:\.\d+)?|[^\W\d_]+")


@dataclass(frozen=True)
class NamedStack:
    folder: Path
    # Empty if the folder's own name is all that it has.
    name: str
    places: dict[Path, Place]

    @property
    def files(self) -> tuple[Path, ...]:
        """By time, Z and channel."""
        return tuple(
            natsorted(
                self.places, lambda file: attrgetter("time", "z", "channel")(self.places[file])
            )
        )

    @property
    def is_plain(self) -> bool:
        """Whether its files are merely numbered, as a photographer's are."""
        return not any(each.certain or each.channel or each.time for each in self.places.values())


@dataclass(frozen=True)
class Sorting:
    stacks: list[NamedStack] = field(default_factory=list)
    # Files that are no planes. Each reason completes a sentence that begins with the name.
    left_out: dict[Path, str] = field(default_factory=dict)


def sorted_out(files: Iterable[Path], pattern: str | None = None) -> Sorting:
    """Files whose names say nothing of a stack are in neither part of the result."""
    names = {file: _bare(file) for file in files}
    parse, found = parser_for(pattern, names.values()), Sorting()
    stacks: dict[tuple[str, str], dict[Path, Place]] = {}
    for file, bare in names.items():
        if place := parse(bare) or parse(_full(file)):
            stacks.setdefault((place.folder, place.stack), {})[file] = place
        else:
            found.left_out[file] = UNMATCHED
    for (folder, name), places in stacks.items():
        best = max(place.rank for place in places.values())
        planes = {file: place for file, place in places.items() if place.rank == best}
        if best == THUMBNAIL or pattern or (best > PROJECTION and _are_planes(planes)):
            found.left_out.update(
                (file, DERIVED) for file in places if file not in planes or best == THUMBNAIL
            )
            if best > THUMBNAIL:
                found.stacks.append(NamedStack(Path(folder), name, planes))
    return found


def _full(file: Path) -> str:
    return Path(os.path.abspath(file)).as_posix()  # noqa: PTH100 - links keep their names


def _bare(file: Path) -> str:
    return re.sub(r"(?i)(\.ome)?\.\w+$", "", _full(file))


def _are_planes(places: dict[Path, Place]) -> bool:
    """A camera can have a Z in its name, and a file's own account of its axes comes first."""
    if (
        not any(each.certain for each in places.values())
        and len({p.z for p in places.values()}) < 2
    ):
        return False
    if not (frames := _header(next(iter(places)))):
        return True
    microscopy = frames[0].metadata.microscopy
    described = len(frames) > 1 or (microscopy and len(microscopy.files) > 1)
    return not (described or frames[0].metadata.is_from_camera)


def _header(file: Path) -> list[StoredFrame]:
    """A damaged file is reported when its stack is opened."""
    try:
        return read_header(file, scene=0)
    except FusekitError:
        return []


def check_one_series(files: Sequence[Path]) -> None:
    """Refuse single planes whose names vary in two ways, of which only one can be the focus."""
    alike: dict[int, list[list[str]]] = {}
    for file in files:
        words = _WORDS.findall(file.stem)
        alike.setdefault(len(words), []).append(words)
    names = max(alike.values(), key=len, default=[])
    varying = [column for column in zip(*names, strict=True) if len(set(column)) > 1]
    for one, other in combinations(varying, 2):
        pairs, sizes = len(set(zip(one, other, strict=True))), (len(set(one)), len(set(other)))
        if pairs >= max(_GRID * sizes[0] * sizes[1], 4) and _is_instrument_data(files[0]):
            raise InputError(
                f"The names from {files[0]} to {files[-1].name} vary in two ways, so they may be "
                "several channels or stacks. Say what the parts mean with --pattern, as in "
                "'{site}_{channel}_{z}'. If they are one stack, pass --pattern '{z}'."
            )


def check_parts_of_one(volumes: Mapping[Path, StoredFrame]) -> None:
    """Refuse to join files of many planes along Z if they are other channels, or other stacks.

    Each comes with its first frame.
    """
    for (one, first), (other, second) in pairwise(volumes.items()):
        labels = {by_makers(_bare(file)).channel for file in (one, other)} - {""}
        names = {each.metadata.channel_names for each in (first, second)} - {()}
        if len(labels) > 1 or len(names) > 1 or reader_for(one).whole or reader_for(other).whole:
            raise InputError(
                f"{one} and {other} are each a stack of their own. Fuse each with `fusekit batch`. "
                "If they are channels of one, say so with --pattern, as in 'C{channel}-*'."
            )


def _is_instrument_data(file: Path) -> bool:
    frames = _header(file)
    if len(frames) != 1 or frames[0].metadata.is_from_camera:
        return False
    return frames[0].format.colours != 3 or frames[0].metadata.is_measured
