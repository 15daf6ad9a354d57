"""Decoded photographs on disk, so that reading a small region of any frame is quick.

The files have no names. The system frees them when they are closed or the process dies.
"""

import math
import os
import threading
from collections import OrderedDict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, fields, replace
from functools import partial
from typing import IO, Any, NamedTuple, Self

import numpy as np

from fusekit.arrays import Image
from fusekit.errors import OutputError
from fusekit.frames.frame import Frame
from fusekit.frames.photograph import Photograph
from fusekit.frames.stack import Stack
from fusekit.imaging.resampling import shrink
from fusekit.pipeline.scratch import cache_room
from fusekit.runtime.atomic import scratch_file

# Each photograph is an open file, and macOS allows a process 256 of those.
MAX_FILES = 96
# The most pixels in one overview, and the most bytes in all of them.
OVERVIEW_PIXELS, OVERVIEWS_BYTES = 2_000_000, 600_000_000


class _MappedImage(NamedTuple):
    file: IO[bytes]
    offset: int
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    size: int

    @classmethod
    def appended(cls, file: IO[bytes], image: Image) -> Self:
        offset = file.seek(0, os.SEEK_END)
        file.write(np.ascontiguousarray(image).data)
        file.flush()
        return cls(file, offset, image.shape, image.dtype, image.nbytes)

    def mapped(self) -> Image:
        # A new map each time: pages count as the process's memory only while one is in use.
        return np.asarray(np.memmap(self.file, self.dtype, "c", self.offset, self.shape))


class FrameCache:
    """Holds what `cache_room` allows. Without room, frames are decoded.

    It keeps the photographs that were used last and, with an `overview_scale`, all of them reduced.
    """

    def __init__(self, overview_scale: int = 1) -> None:
        self._folder, self._room = cache_room()
        # By frame number, from the least recently used.
        self._entries: OrderedDict[int, _MappedImage] = OrderedDict()
        # These share one file.
        self._overviews: dict[int, _MappedImage] = {}
        self._scale, self._lock, self._passes = overview_scale, threading.Lock(), 0

    @property
    def size(self) -> int:
        return sum(entry.size for entry in (*self._entries.values(), *self._overviews.values()))

    def serving(self, stack: Stack) -> Stack:
        """The same stack, whose photographs come from the cache at full size."""

        def served(frame: Frame) -> Frame:
            parts = {each.name: getattr(frame.photograph, each.name) for each in fields(Photograph)}
            fetch = partial(self._fetch, frame.number, threading.Lock())
            return replace(frame, photograph=_Cached(**parts, fetch=fetch))

        return stack.with_frames(list(map(served, stack.frames)))

    def overview(self, frame: Frame, scale: int) -> Frame | None:
        """The frame reduced by `scale`, for display, if its overview is fine enough for that."""
        with self._lock:
            if scale % self._scale or frame.number not in self._overviews:
                return None
            kept = {self._scale: self._overviews[frame.number].mapped()}
        photograph = Photograph(frame.photograph.read, frame.photograph.shape, kept)
        return replace(frame, photograph=photograph).reduced(scale)

    @contextmanager
    def in_passes(self) -> Iterator[None]:
        """Keep the photographs that are there. A pass would evict each before its next use."""
        self._passes += 1
        try:
            yield
        finally:
            self._passes -= 1

    def close(self) -> None:
        with self._lock:
            self._room = 0
            for entries in (self._entries, self._overviews):
                while entries:
                    entries.popitem()[1].file.close()

    def _fetch(self, number: int, decoding: threading.Lock, read: Callable[[], Image]) -> Image:
        with decoding:
            with self._lock:
                if number in self._entries:
                    self._entries.move_to_end(number)
                    return self._entries[number].mapped()
            image = read()
            with self._lock, suppress(OSError, OutputError):
                if self._scale > 1 and number not in self._overviews:
                    self._store_overview(number, shrink(image, self._scale))
                if self._make_room(image.nbytes, MAX_FILES - 1, evict=not self._passes):
                    self._entries[number] = self._new_entry(image)
            return image

    def _store_overview(self, number: int, image: Image) -> None:
        if self._make_room(image.nbytes, MAX_FILES, evict=True):
            first = next(iter(self._overviews.values()), None)
            entry = _MappedImage.appended(first.file, image) if first else self._new_entry(image)
            self._overviews[number] = entry

    def _make_room(self, size: int, files: int, evict: bool) -> bool:
        while self.size + size > self._room or len(self._entries) > files:
            if not (evict and self._entries):
                return False
            self._entries.popitem(last=False)[1].file.close()
        return True

    def _new_entry(self, image: Image) -> _MappedImage:
        with ExitStack() as failing:
            file = failing.enter_context(scratch_file(self._folder / "frame"))
            entry = _MappedImage.appended(file, image)
            failing.pop_all()
        return entry


def overview_scale(stack: Stack) -> int:
    """The least power of two at which the overviews keep to their limits."""
    pixels = math.prod(stack.shape)
    size = len(stack) * pixels * stack.format.channels * stack.format.dtype.itemsize
    excess = max(pixels / OVERVIEW_PIXELS, size / OVERVIEWS_BYTES, 1)
    return 1 << math.ceil(math.log(excess, 4))


@dataclass(frozen=True, eq=False, kw_only=True)
class _Cached(Photograph):
    """Gives the same pixels as the plain photograph at every scale."""

    fetch: Callable[[Callable[[], Image]], Image]

    def read(self, scale: int = 1) -> Image:
        if scale > 1 or (1 in self.kept and not self.corrections):
            return super().read(scale)
        return self.fetch(super().read)
