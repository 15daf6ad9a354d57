"""The stacks that the user has split or joined, which every later division keeps."""

import json
import os
import zlib
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from fusekit.batch.state import STATE_FOLDER
from fusekit.errors import InputError, OutputError
from fusekit.io.reading import read_header
from fusekit.runtime.atomic import unwritable, write_text

# Beside the frames. If their folder cannot be written, it lies in the state of the output folder.
NAME = "fusekit-stacks.json"
# Tags lie at the start of a file, so this much of its end stays when it is rated or captioned.
_TAIL_BYTES = 4096


class _Frame(BaseModel, frozen=True):
    """A name does not suffice, as the next card has the same."""

    name: str
    captured: str | None
    checksum: int

    @classmethod
    def of(cls, file: Path) -> "_Frame":
        captured, checksum = None, 0
        with suppress(InputError, OSError), file.open("rb") as opened:
            opened.seek(max(file.stat().st_size - _TAIL_BYTES, 0))
            checksum = zlib.crc32(opened.read())
            captured = read_header(file)[0].metadata.captured
        return cls(name=file.name, captured=captured and captured.isoformat(), checksum=checksum)

    def is_shot_of(self, other: "_Frame") -> bool:
        """Of two with one stem. A shot's RAW file and its JPEG share only their time."""
        twins = self.name != other.name and self.captured and other.captured
        if twins:
            return str(self.captured).partition(".")[0] == str(other.captured).partition(".")[0]
        return self.checksum == other.checksum


class _Document(BaseModel):
    format: Literal[1] = 1
    # Oldest first. A later one takes its frames out of the earlier ones.
    stacks: list[list[_Frame]] = []


def keep_stacks(stacks: Iterable[Sequence[Path]], output: Path) -> None:
    """Remember that each of these lists of files is one stack. A list of one file is left out.

    To split a stack, give its parts; to join stacks or left-out files, give them as one. The files
    of a stack lie in one folder, or in folders of a card that follow on from each other.
    """
    for stack in stacks:
        frames = list(map(_Frame.of, stack))
        beside, apart = _places(stack[0].parent, output)
        # The one in the output folder overrules the other, so once it has these frames it is used.
        overruled = not set(frames).isdisjoint(each for old in _read(apart).stacks for each in old)
        with suppress(OutputError):
            if not overruled:
                _rewrite(beside, frames, frames)
                continue
        with unwritable(output):
            apart.parent.mkdir(parents=True, exist_ok=True)
        _rewrite(apart, frames, frames)


def forget_stacks(files: Sequence[Path], output: Path) -> None:
    """Have these files divided automatically again."""
    frames = list(map(_Frame.of, files))
    for place in {each for file in files for each in _places(file.parent, output)}:
        if not set(frames).isdisjoint(each for old in _read(place).stacks for each in old):
            _rewrite(place, frames, [])


def kept_stacks(files: Sequence[Path], output: Path) -> list[list[Path]]:
    """Those among these files, each in their order."""
    pairs = [_places(folder, output) for folder in dict.fromkeys(file.parent for file in files)]
    places = dict.fromkeys(place for each in zip(*pairs, strict=True) for place in each)
    stored: dict[str, list[tuple[int, _Frame]]] = {}
    for number, stack in enumerate(each for place in places for each in _read(place).stacks):
        for frame in stack:
            stored.setdefault(Path(frame.name).stem, []).append((number, frame))
    stacks: dict[int, list[Path]] = {}
    for file in (file for file in files if file.stem in stored):
        own = _Frame.of(file)
        if numbers := [number for number, frame in stored[file.stem] if frame.is_shot_of(own)]:
            stacks.setdefault(max(numbers), []).append(file)
    return list(stacks.values())


def _places(folder: Path, output: Path) -> tuple[Path, Path]:
    return folder / NAME, output / STATE_FOLDER / "card" / NAME


def _read(path: Path) -> _Document:
    if not os.path.isfile(path):  # noqa: PTH113 - Path.is_file can raise
        return _Document()
    try:
        return _Document.model_validate(json.loads(path.read_bytes()))
    except (OSError, ValueError, ValidationError) as error:
        raise InputError(
            f"{path}: not a list of stacks that this fusekit can read. To have the frames divided "
            "anew, delete it."
        ) from error


def _rewrite(path: Path, removed: Sequence[_Frame], added: Sequence[_Frame]) -> None:
    if path.is_symlink():
        raise OutputError(f"{path} is a link, and is not written through.")
    gone = set(removed)
    stacks = [[frame for frame in old if frame not in gone] for old in _read(path).stacks]
    document = _Document(stacks=[each for each in (*stacks, list(added)) if each])
    write_text(path, json.dumps(document.model_dump(), indent=1))
