"""The pictures of a video: all in turn, or one by its number."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import Colorspace, VideoReformatter

from fusekit.arrays import Image
from fusekit.frames.format import PixelFormat
from fusekit.io.stored import DAMAGED

# FFmpeg goes by content, and would follow a playlist to other files and hosts.
_CONTAINERS = {"format_whitelist": "mov,matroska,avi,mpegts"}
# FFmpeg's quick conversion to RGB is off by up to three levels, and repeats the chroma. These are
# SWS_BICUBIC, SWS_FULL_CHR_H_INT and SWS_ACCURATE_RND, of which PyAV 15 names only the first.
_EXACT = 0x4 | 0x2000 | 0x40000
# A whole video may end this many frames before the time that its header gives.
_SLACK = 2
# Threads ask for frames a little out of order, so this many that were passed are kept.
_REMEMBERED = 4


@contextmanager
def opened(path: Path) -> Iterator[InputContainer]:
    with path.open("rb") as file:
        try:
            with av.open(file, "r", options=_CONTAINERS, metadata_errors="ignore") as container:
                if not container.streams.video:
                    raise ValueError("it holds no video.")
                container.streams.video[0].thread_type = "SLICE"
                yield container
        except av.FFmpegError as error:
            raise ValueError(f"{DAMAGED}: {error.strerror}") from error


def every_frame(container: InputContainer) -> Iterator[av.VideoFrame]:
    """From the start. FFmpeg takes the end of a truncated file for the video's, so this checks."""
    stream = container.streams.video[0]
    packets, end = 0, 0.0
    for packet in container.demux():
        if packet.pts is not None and packet.time_base:
            end = max(end, float((packet.pts + (packet.duration or 0)) * packet.time_base))
        if packet.stream is stream:
            packets += bool(packet.size)
            for frame in stream.decode(packet):
                if packet.is_corrupt or frame.is_corrupt:
                    raise ValueError(f"{DAMAGED}, at {frame.time:.1f} s.")
                yield frame
    promised = (container.duration or 0) / av.time_base
    early = promised - end > _SLACK / (stream.average_rate or 1)
    if packets < stream.frames and (early or container.format.name == "avi"):
        raise ValueError(f"{DAMAGED}: it has {packets} of its {stream.frames} frames.")
    if early and not stream.frames:
        raise ValueError(f"{DAMAGED}: it ends after {end:.1f} of its {promised:.1f} s.")


def pixels_of(frame: av.VideoFrame, wanted: PixelFormat) -> Image:
    """By the video's own matrix and range. Without any, by FFmpeg's, which writes such files."""
    deep = wanted.dtype == np.uint16
    layout = ("gray", "gray16le") if wanted.channels == 1 else ("rgb24", "rgb48le")
    rows, columns = wanted.shape
    converted = VideoReformatter().reformat(
        frame,
        columns,
        rows,
        layout[deep],
        interpolation=_EXACT,
        src_color_range=frame.color_range,
        dst_color_range="JPEG",
        # RGB has no matrix, but PyAV 15 heeds the video's own only if this one differs.
        dst_colorspace=Colorspace.FCC if wanted.channels == 3 else None,
    )
    return np.ascontiguousarray(converted.to_ndarray())


class Cursor:
    """A frame is coded as a change of earlier ones, so this goes on from where it last was."""

    def __init__(self, path: Path, stamps: list[int], keys: list[int], wanted: list[int]) -> None:
        """`stamps` has the time stamp of every frame. The others have numbers of frames: of the key
        frames, and of those that may be asked for."""
        self._path, self._stamps, self._keys, self._wanted = path, stamps, keys, wanted
        # In an AVI, the stamps need not rise.
        self._numbers: dict[int | None, int] = {stamp: at for at, stamp in enumerate(stamps)}
        self._lock = threading.Lock()
        self._passed: dict[int, av.VideoFrame] = {}
        self._ahead: Iterator[av.VideoFrame] = iter(())
        self._at = -1

    def frame(self, number: int) -> av.VideoFrame:
        with self._lock:
            if number not in self._passed:
                key = max((each for each in self._keys if each <= number), default=0)
                if not key <= self._at < number:
                    self._ahead = frames_from(self._path, self._stamps[key] if key else None)
                # A seek may land late where the container has no index.
                if not self._advance(number):
                    self._ahead = frames_from(self._path, None)
                    if not self._advance(number):
                        raise ValueError("a frame cannot be found again.")
            if number == self._wanted[-1]:
                # This closes the file.
                self._ahead, self._at = iter(()), -1
            return self._passed[number]

    def _advance(self, number: int) -> bool:
        for frame in self._ahead:
            self._at = self._numbers.get(frame.pts, -1)
            if self._at in self._wanted:
                self._passed[self._at] = frame
                if len(self._passed) > _REMEMBERED:
                    del self._passed[next(iter(self._passed))]
            if self._at >= number:
                break
        return number in self._passed


def frames_from(path: Path, stamp: int | None) -> Iterator[av.VideoFrame]:
    """From the key frame at or before this time stamp, or from the start."""
    with opened(path) as container:
        stream = container.streams.video[0]
        if stamp is not None:
            container.seek(stamp, stream=stream)
        yield from container.decode(stream)
