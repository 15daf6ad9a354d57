"""Frames that are decoded once into a scratch file, so that any region is quick to read."""

import mmap
import tempfile
import weakref
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from fusekit.arrays import Image
from fusekit.frames.frame import Frame
from fusekit.frames.photograph import Photograph
from fusekit.frames.region import Region
from fusekit.frames.stack import Stack
from fusekit.runtime import progress
from fusekit.runtime.atomic import scratch_file, unwritable

# So many rows are copied at a time.
_ROWS = 256


class Scratch:
    """Arrays in a file of the system's temporary folder, which goes with its last user."""

    def __init__(self) -> None:
        self._folder = Path(tempfile.gettempdir())
        self._file = scratch_file(self._folder / "fusekit")
        weakref.finalize(self, self._file.close)

    def begin(self) -> int:
        """The place of a new array."""
        end = self._file.tell()
        return self._file.seek(end + -end % mmap.ALLOCATIONGRANULARITY)

    def append(self, rows: Image) -> None:
        with unwritable(self._folder):
            for strip in Region.whole(rows.shape).strips(_ROWS):
                self._file.write(np.ascontiguousarray(rows[strip.slices]).data)
            self._file.flush()

    def array(self, place: int, shape: tuple[int, ...], dtype: np.dtype[np.generic]) -> Image:
        """Only the parts that are used take memory, and only while the array lives."""
        size = int(np.prod(shape, dtype=np.int64)) * dtype.itemsize
        mapped = mmap.mmap(self._file.fileno(), size, access=mmap.ACCESS_COPY, offset=place)
        return np.frombuffer(mapped, dtype).reshape(shape)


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
