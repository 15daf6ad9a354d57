"""A checksum at the end of a result, which tells a later run that nobody has changed the file.

Readers of TIFF and JPEG ignore what follows the picture. In a PNG it is a private chunk.
"""

import zlib
from pathlib import Path
from typing import IO

from fusekit.frames.metadata import SIGNATURE, Metadata
from fusekit.outputs.originals import metadata_of
from fusekit.runtime.atomic import flush

_PNG, _PNG_END = b"\x89PNG", b"\0\0\0\0IEND\xaeB`\x82"
# How the formats that can hold a seal begin: PNG, JPEG, and TIFF or DNG in either byte order.
_SEALABLE = (_PNG, b"\xff\xd8\xff", b"II*\0", b"II+\0", b"MM\0*", b"MM\0+")
# By the case of its letters: ancillary, private, and not to be copied into an edited file.
_CHUNK = b"fkSL"
# How the releases before the seal signed their files.
_UNSEALED = SIGNATURE + "0.1.0"
_BLOCK_BYTES = 2**20


def seal(draft: Path) -> None:
    """A file in another format stays as it is."""
    if not (start := _start(draft)).startswith(_SEALABLE):
        return
    end = _PNG_END if start == _PNG else b""
    with draft.open("r+b") as file:
        length = draft.stat().st_size - len(end)
        checksum = _checksum(file, length)
        if file.read() == end:
            file.seek(length)
            file.write(_ending(checksum, start))
    flush(draft)


def is_sealed(path: Path) -> bool:
    start = _start(path)
    with path.open("rb") as file:
        length = path.stat().st_size - len(_ending(0, start))
        return _ending(_checksum(file, length), start) == file.read()


def predates_seals(signed: Metadata) -> bool:
    return signed.software == _UNSEALED


def is_broken(path: Path) -> bool:
    """Whether this is a result that had a seal, and has been changed since."""
    signed = _start(path).startswith(_SEALABLE) and metadata_of(path)
    return bool(signed and signed.is_result and not (predates_seals(signed) or is_sealed(path)))


def _start(path: Path) -> bytes:
    if not path.is_file():
        return b""
    with path.open("rb") as file:
        return file.read(len(_PNG))


def _checksum(file: IO[bytes], length: int) -> int:
    """Of the next `length` bytes."""
    checksum = 0
    for done in range(0, length, _BLOCK_BYTES):
        checksum = zlib.crc32(file.read(min(_BLOCK_BYTES, length - done)), checksum)
    return checksum


def _ending(checksum: int, start: bytes) -> bytes:
    text = f"CRC-32 {checksum:08x}".encode()
    if start != _PNG:
        return text
    chunk = _CHUNK + text
    return len(text).to_bytes(4) + chunk + zlib.crc32(chunk).to_bytes(4) + _PNG_END
