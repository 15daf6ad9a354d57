"""Finding, among the frames of a stack, those that some edits were made for."""

import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from contextvars import Context
from dataclasses import replace
from functools import cache, partial
from pathlib import Path, PurePath
from typing import NamedTuple

import numpy as np

from fusekit.arrays import Image
from fusekit.errors import InputError
from fusekit.frames.frame import Frame
from fusekit.frames.stack import Stack
from fusekit.io.opening import open_stack
from fusekit.io.reading import read_sensor_values
from fusekit.retouch.edits import Original
from fusekit.runtime import threads
from fusekit.runtime.text import legible

# It begins the checksum of a RAW frame. In format 1 that has no mark, and is of the whole file.
SENSOR = "sensor:"


class Match(NamedTuple):
    """The frame of the stack that stands for one of the edits."""

    number: int
    # If the strokes were painted on the same shot in another format: that file's frame.
    twin: Frame | None = None
    # Whether more than its name says so.
    sure: bool = True


class Provenance:
    """Takes each frame's checksum when it is first decoded, which spares a pass."""

    def __init__(self, opened: Stack) -> None:
        self._frames = {frame.number: frame for frame in opened.frames}
        self._checksums: dict[int, str] = {}
        # The stack to prepare.
        self.stack = opened.with_frames(list(map(self._watched, opened.frames)))

    def originals(self) -> dict[int, Original]:
        def original(frame: Frame) -> Original:
            # A rating changes a file's bytes, and a RAW file's pixels depend on its development.
            if frame.number not in self._checksums:
                self._checksums[frame.number] = (
                    SENSOR + _checksum(read_sensor_values(frame.path))
                    if frame.path and frame.metadata.raw
                    else _of_pixels(frame.photograph.decode())
                )
            name = legible(frame.path.name if frame.path else frame.name)
            return Original(name=name, checksum=self._checksums[frame.number])

        found = threads.stream(original, list(self._frames.values()), 3)
        return dict(zip(self._frames, found, strict=True))

    def matches(self, stored: Sequence[Original]) -> dict[int, Match]:
        """By the numbers in `stored`. A frame that is missing has no entry."""
        found = self._own_matches(dict(enumerate(stored)))
        missing = {number: each for number, each in enumerate(stored) if number not in found}
        for suffix in dict.fromkeys(PurePath(each.name).suffix for each in missing.values()):
            taken = {match.number for match in found.values()}
            free = (frame for frame in self._frames.values() if frame.number not in taken)
            found = _twin_matches(missing, free, suffix) | found
        return found

    def _own_matches(self, stored: Mapping[int, Original]) -> dict[int, Match]:
        now, found = self.originals(), dict[int, Match]()

        @cache
        def of_whole_file(number: int) -> str:
            path = self._frames[number].path
            return _checksum(path.read_bytes()) if path else ""

        def same_picture(then: Original, number: int) -> bool:
            if unmarked(then, number):
                return then.checksum == of_whole_file(number)
            return then.checksum == now[number].checksum

        def unmarked(then: Original, number: int) -> bool:
            return now[number].checksum.startswith(SENSOR) and not then.checksum.startswith(SENSOR)

        # The name decides between equal pictures. It is also all that format 1 knows of a RAW
        # file that has been rated or tagged since.
        tests: list[Callable[[Original, int], bool]] = [
            lambda then, number: then.name == now[number].name and same_picture(then, number),
            same_picture,
            lambda then, number: then.name == now[number].name and unmarked(then, number),
        ]
        free = dict.fromkeys(now)
        for test in tests:
            for old in [old for old in stored if old not in found]:
                if (new := next(filter(partial(test, stored[old]), free), None)) is not None:
                    found[old] = Match(new, sure=test is not tests[-1])
                    del free[new]
        return found

    def _watched(self, frame: Frame) -> Frame:
        def decode() -> Image:
            image = frame.photograph.decode()
            if frame.number not in self._checksums:
                self._checksums[frame.number] = _of_pixels(image)
            return image

        if frame.path and frame.metadata.raw:
            return frame
        return replace(frame, photograph=replace(frame.photograph, decode=decode))


def _twin_matches(
    stored: Mapping[int, Original], frames: Iterable[Frame], suffix: str
) -> dict[int, Match]:
    """Those among the files that hold the same shots as `frames`, in the format of `suffix`."""
    shots: dict[Path, int] = {}
    for frame in frames:
        if frame.path and frame.path.suffix != suffix and frame.path.with_suffix(suffix).is_file():
            shots[frame.path.with_suffix(suffix)] = frame.number
    with suppress(InputError):
        # A fresh context, since what there is to say of these files does not concern the run.
        twins = Context().run(open_stack, list(shots))
        found = Provenance(twins)._own_matches(stored)
        return {
            old: Match(shots[twin.path], twin, match.sure)
            for old, match in found.items()
            if (twin := twins.frames[match.number]).path
        }
    return {}


def _of_pixels(image: Image) -> str:
    return _checksum(np.ascontiguousarray(image).data)


def _checksum(data: bytes | memoryview) -> str:
    return f"{zlib.crc32(data):08x}"
