"""The boxes of ISO's base media format, of which CR3 and AVIF files are made."""

import struct
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import BinaryIO

_HEAD = struct.Struct(">I4s")
_UUID_BYTES = 16


def boxes_in(
    file: BinaryIO,
    end: int,
    parents: Mapping[bytes, int],
    wanted: Callable[[bytes], bool],
    start: int = 0,
) -> Iterator[tuple[bytes, bytes]]:
    """The name and content of each wanted box. One that is named by a UUID is known by that.

    `parents` has the boxes to search, each with the number of bytes that precede its children.
    """
    while start + _HEAD.size <= end:
        file.seek(start)
        size, name = _HEAD.unpack(file.read(_HEAD.size))
        if size == 1:
            size = int.from_bytes(file.read(8))
        if name == b"uuid":
            name = file.read(_UUID_BYTES)
        start = min(start + size, end)
        if start < file.tell():
            return
        if name in parents:
            yield from boxes_in(file, start, parents, wanted, file.tell() + parents[name])
        elif wanted(name):
            yield name, file.read(start - file.tell())


def begins_with_type(path: Path) -> bool:
    """Whether the first box is `ftyp`. Phones and messengers convert to JPEG and keep the name."""
    with path.open("rb") as file:
        return file.read(8)[4:] == b"ftyp"
