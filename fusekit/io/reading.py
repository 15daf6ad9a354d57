"""Opening one image file with the reader for its format."""

import os
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

import numpy as np

from fusekit.arrays import Image
from fusekit.errors import InputError
from fusekit.frames.format import PixelFormat
from fusekit.frames.metadata import Microscopy
from fusekit.io import limits
from fusekit.io.formats import Reader
from fusekit.io.scenes import Scenes
from fusekit.io.sidecars import with_sidecars
from fusekit.io.stored import StoredFrame, decoding
from fusekit.registry import discovery
from fusekit.registry.blame import broken

# So many rows stand for a frame in its checksum, which then costs under 1% of decoding it.
_CHECKED_ROWS = 32

_remembering = ContextVar("remembering", default=False)
_last_scenes: dict[tuple[Path, tuple[int, int]], Scenes] = {}


@contextmanager
def scene_by_scene() -> Iterator[None]:
    """For a batch's worker: the last file of several scenes stays open, with its index parsed."""
    token = _remembering.set(True)
    try:
        yield
    finally:
        _remembering.reset(token)


def readers_named(path: Path) -> list[Reader]:
    """The readers that claim this name: by the longest suffix, and plugins before built-ins."""
    claimed = [
        cls for cls in reversed(discovery.installed().classes(Reader)) if cls.suffix_of(path)
    ]
    return [cls() for cls in sorted(claimed, key=lambda cls: -len(cls.suffix_of(path)))]


def is_image_folder(path: Path) -> bool:
    """Whether this is a folder that holds one file's data, as an OME-Zarr does."""
    return _folder_reader(path) is not None


def _folder_reader(path: Path) -> Reader | None:
    with suppress(OSError):
        readers = discovery.installed().classes(Reader) if path.is_dir() else ()
        return next((cls() for cls in readers if cls.folders and cls().recognises(path)), None)
    return None


def reader_for(path: Path) -> Reader:
    """The reader that the name suggests, unless the content belongs to another."""
    if reader := _folder_reader(path):
        return reader
    if not path.is_file():
        raise InputError(f"{path}: {'not a file' if path.exists() else 'no such file'}.")
    if not path.stat().st_size:
        raise InputError(f"{path}: the file is empty.")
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


def scenes_in(path: str | os.PathLike[str]) -> list[str]:
    """The name of each stack in a file: its scenes, positions, tiles or wells. Only one is [""]."""
    found = scenes_of(Path(path))
    return found.names if found else [""]


def scenes_of(path: Path) -> Scenes | None:
    """None for a file that holds frames, and no scenes."""
    with decoding(path, "not a readable image"):
        found = reader_for(path).read(path)
    return found if isinstance(found, Scenes) else None


def read_header(
    path: Path,
    stacks: Mapping[str, Sequence[Path]] | None = None,
    undeveloped: bool = False,
    scene: str | int | None = None,
) -> list[StoredFrame]:
    """The frames of a file, with no pixels decoded yet.

    `stacks` has the files that are opened with it, as `by_reader` gives them. `undeveloped` asks
    for a RAW file in the camera's own colours. A file of several stacks needs a `scene`.
    """
    with decoding(path, "not a readable image"):
        reader = reader_for(path)
        return read_with(reader, path, (stacks or {}).get(reader.name), undeveloped, scene)


def by_reader(files: Sequence[Path]) -> dict[str, list[Path]]:
    """The files that each reader claims by their names."""
    stacks: dict[str, list[Path]] = {}
    for file in files:
        for reader in readers_named(file):
            stacks.setdefault(reader.name, []).append(file)
    return stacks


def read_with(
    reader: Reader,
    path: Path,
    stack: Sequence[Path] | None = None,
    undeveloped: bool = False,
    scene: str | int | None = None,
) -> list[StoredFrame]:
    """What the reader finds in the file: checked, named, and guarded against a change."""
    version = _version(path)
    if not (scenes := _last_scenes.get((path, version)) if _remembering.get() else None):
        found = reader.read_among(path, stack or [path], undeveloped)
        scenes = found if isinstance(found, Scenes) else Scenes([("", partial(list, found))])
        if _remembering.get() and scenes.openers[1:]:
            _last_scenes.clear()
            _last_scenes[path, version] = scenes
    scene, opener = scenes.chosen(path, scene)
    frames, whole = list(opener()), f"{path}, {scene}" if scene else str(path)
    if not frames:
        raise InputError(f"{path}: the file holds no image.")
    captioned = cache(lambda own: with_sidecars(path, dict(own)))
    for number, frame in enumerate(frames):
        if not (isinstance(frame, StoredFrame) and isinstance(frame.format, PixelFormat)):
            raise broken(reader, f"returned {frame!r:.60}, not a StoredFrame with a PixelFormat.")
        native = replace(frame.format, dtype=np.dtype(frame.format.dtype).newbyteorder("="))
        name = f"{whole}, frame {number}" if len(frames) > 1 else whole
        decode = _Unchanged(frame.decode, path, version)
        captions = captioned(tuple(frame.metadata.captions.items()))
        metadata = replace(frame.metadata, captions=captions, raw=reader.raw or frame.metadata.raw)
        if scene:
            microscopy = replace(metadata.microscopy or Microscopy(), scene=scene)
            metadata = replace(metadata, microscopy=microscopy)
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
        # Reading from a mapped file that has been cut short would end the process.
        self._require(_version(self.path) == self.version)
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


def read_sample(path: Path, count: int) -> list[StoredFrame]:
    """Up to so many frames from all over a video."""
    with decoding(path, "not a readable video"):
        frames = reader_for(path).sample(path, count)
    return [replace(frame, name=str(path), path=path) for frame in frames]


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
