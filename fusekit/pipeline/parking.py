"""Frames that are decoded once into a scratch file, so that any region is quick to read."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from fusekit.arrays import Image
from fusekit.errors import OutputError
from fusekit.frames.frame import Frame
from fusekit.frames.photograph import Photograph
from fusekit.frames.stack import Stack
from fusekit.pipeline.scratch import Scratch, cache_room
from fusekit.runtime import progress

# Decoding is slow if a byte takes longer, in seconds. A JPEG takes half of this, and RAW ten times.
SLOW = 4e-9


def parked(stack: Stack) -> Stack:
    """The same stack, with no frame whose region takes as long to read as its whole."""
    slow = [frame for frame in stack.frames if not frame.photograph.is_at_hand]
    if not slow:
        return stack
    scratch = Scratch()

    def park(frame: Frame) -> Frame:
        image, place = frame.photograph.read(), scratch.begin()
        scratch.append(image)
        decode, old = partial(scratch.array, place, image.shape, image.dtype), frame.photograph
        return replace(
            frame, photograph=Photograph(decode, old.shape, opaque=old.opaque, quick=True)
        )

    moved = {frame: park(frame) for frame in progress.track(slow, "Unpacking frames", len(slow))}
    return stack.with_frames([moved.get(frame, frame) for frame in stack.frames])


def spared(stack: Stack) -> Stack:
    """The same stack, whose frames are parked if they prove slow to decode and there is room."""
    lot = _Lot()

    def spare(frame: Frame) -> Frame:
        decode = _Spared(frame.photograph.decode, lot)
        return replace(frame, photograph=replace(frame.photograph, decode=decode))

    return stack.with_frames(list(map(spare, stack.frames)))


class _Lot:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._scratch: Scratch | None = None
        self._room: int | None = None

    def park(self, image: Image) -> Callable[[], Image] | None:
        """What reads it back, unless there is no room."""
        with self._lock, suppress(OSError, OutputError):
            if self._room is None:
                (folder, room), self._room = cache_room(), 0
                self._scratch, self._room = Scratch(folder), room
            if self._scratch and image.nbytes <= self._room:
                # If the disk is full, nothing more is tried.
                left, self._room = self._room - image.nbytes, 0
                place = self._scratch.begin()
                self._scratch.append(image)
                self._room = left
                return partial(self._scratch.array, place, image.shape, image.dtype)
        return None


@dataclass
class _Spared:
    decode: Callable[[], Image]
    lot: _Lot
    parked: Callable[[], Image] | None = None

    def __call__(self) -> Image:
        if self.parked:
            return self.parked()
        began = time.perf_counter()
        image = self.decode()
        if time.perf_counter() - began > SLOW * image.nbytes:
            self.parked = self.lot.park(image)
        return image

    def __reduce__(self) -> tuple[Any, ...]:
        # The file stays with this process.
        return partial, (self.decode,)
