"""Opening one image file with the reader for its format."""

import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np

from fusekit.arrays import Image
from fusekit.errors import InputError
from fusekit.frames.format import PixelFormat
from fusekit.io import limits
from fusekit.io.formats import Reader
from fusekit.io.sidecars import with_sidecars
from fusekit.io.stored import StoredFrame, decoding
from fusekit.registry import discovery
from fusekit.registry.blame import broken

# So many rows stand for a frame in its checksum, which then costs under 1% of decoding it.
_CHECKED_ROWS = 32


def readers_named(path: Path) -> list[Reader]:
    """The readers that claim this name: by the longest suffix, and plugins before built-ins."""
    claimed = [
        cls for cls in reversed(discovery.installed().classes(Reader)) if cls.suffix_of(path)
    ]
    return [cls() for cls in sorted(claimed, key=lambda cls: -len(cls.suffix_of(path)))]


def reader_for(path: Path) -> Reader:
    """The reader that the name suggests, unless the content belongs to another."""
    named = readers_named(path)
    readers = discovery.installed().classes(Reader)
    for reader in (*named, *(cls() for cls in readers if cls.signatures)):
        if reader.recognises(path):
            return reader
    if named:
        return named[0]
    raise InputError(
        f"{path}: not a readable image: its format is none of "
        f"{', '.join(cls.name for cls in readers)}."
    )


def read_header(
    path: Path, stacks: Mapping[str, Sequence[Path]] | None = None, undeveloped: bool = False
) -> list[StoredFrame]:
    """The frames of a file, with no pixels decoded yet.

    `stacks` has the files that are opened with it, as `by_reader` gives them. `undeveloped` asks
    for a RAW file in the camera's own colours.
    """
    with decoding(path, "not a readable image"):
        if not path.is_file():
            raise InputError(f"{path}: {'not a file' if path.exists() else 'no such file'}.")
        if not path.stat().st_size:
            raise InputError(f"{path}: the file is empty.")
        reader = reader_for(path)
        return read_with(reader, path, (stacks or {}).get(reader.name), undeveloped)


def by_reader(files: Sequence[Path]) -> dict[str, list[Path]]:
    """The files that each reader claims by their names."""
    stacks: dict[str, list[Path]] = {}
    for file in files:
        for reader in readers_named(file):
            stacks.setdefault(reader.name, []).append(file)
    return stacks


def read_with(
    reader: Reader, path: Path, stack: Sequence[Path] | None = None, undeveloped: bool = False
) -> list[StoredFrame]:
    """What the reader finds in the file: checked, named, and guarded against a change."""
    version = _version(path)
    frames = list(reader.read_among(path, stack or [path], undeveloped))
    if not frames:
        raise InputError(f"{path}: the file holds no image.")
    captioned = cache(lambda own: with_sidecars(path, dict(own)))
    for number, frame in enumerate(frames):
        if not (isinstance(frame, StoredFrame) and isinstance(frame.format, PixelFormat)):
            raise broken(reader, f"returned {frame!r:.60}, not a StoredFrame with a PixelFormat.")
        native = replace(frame.format, dtype=np.dtype(frame.format.dtype).newbyteorder("="))
        name = f"{path}, frame {number}" if len(frames) > 1 else str(path)
        decode = _Unchanged(frame.decode, path, version)
        captions = captioned(tuple(frame.metadata.captions.items()))
        metadata = replace(frame.metadata, captions=captions, raw=reader.raw or frame.metadata.raw)
        frames[number] = replace(
            frame, format=native, decode=decode, metadata=metadata, name=name, path=path
        )
        limits.check_format(name, frames[number].upright_format)
    return frames


def _version(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns


@dataclass
class _Unchanged:
    """A decoder that fails once its file has changed, since a run reads each frame many times."""

    decode: Callable[[], Image]
    path: Path
    version: tuple[int, int]
    # Of the first decoding. It shows a change that kept the file's size and time.
    checksum: int | None = None

    def __call__(self) -> Image:
        try:
            image = self.decode()
        finally:
            self._require(_version(self.path) == self.version)
        checksum = zlib.crc32(image[:: max(1, len(image) // _CHECKED_ROWS)].tobytes())
        self._require(self.checksum in (None, checksum))
        self.checksum = checksum
        return image

    def _require(self, unchanged: bool) -> None:
        if not unchanged:
            raise InputError(
                f"{self.path}: the file changed while it was in use. "
                "Run again when nothing is writing to it."
            )


def read_single(path: Path) -> StoredFrame:
    """The header of a file that must hold one image."""
    first, *others = read_header(path)
    if others:
        raise InputError(f"{path}: expected one image, but the file holds {len(others) + 1}.")
    return first


def read_sensor_values(path: Path) -> bytes:
    """Of a RAW file, before any development."""
    with decoding(path, "not a readable image"):
        return reader_for(path).sensor_values(path)


def read_format(path: Path) -> PixelFormat:
    """What the header says, without decoding any pixels."""
    return read_single(path).upright_format


def read_image(path: Path) -> Image:
    """The upright pixels as (rows, columns, channels), in the file's own type."""
    return read_single(path).load()
