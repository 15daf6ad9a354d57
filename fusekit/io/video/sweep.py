"""A video as the frames of a stack."""

from collections.abc import Callable
from functools import lru_cache, partial
from itertools import islice
from pathlib import Path

import av
import numpy as np

from fusekit.arrays import Image
from fusekit.errors import InputError
from fusekit.frames.format import PixelFormat
from fusekit.frames.metadata import Metadata
from fusekit.io import limits, profiles
from fusekit.io.stored import StoredFrame
from fusekit.io.video.decoding import Cursor, every_frame, frames_from, opened, pixels_of
from fusekit.io.video.selection import detail_of, worth_fusing
from fusekit.runtime import progress
from fusekit.runtime.notices import notify

# The EXIF orientation for each quarter turn to the left.
_ORIENTATIONS = (1, 8, 3, 6)


def distinct_frames(path: Path) -> list[StoredFrame]:
    status = path.stat()
    frames, total = _distinct(path.resolve(), status.st_size, status.st_mtime_ns)
    if len(frames) < 2:
        raise InputError(f"{path}: the focus does not change in this video.")
    text = f"Took {len(frames)} of the {total} frames of {path}, as the rest add nothing."
    if len(frames) < total:
        notify("input", text, kept=len(frames), total=total)
    return list(frames)


def spread_frames(path: Path, count: int) -> list[StoredFrame]:
    """Up to so many from all over the video, without decoding the rest."""
    with opened(path) as container:
        stream = container.streams.video[0]
        start, seconds = stream.start_time or 0, (container.duration or 0) / av.time_base
        times = np.linspace(0, seconds, count, endpoint=False) / float(stream.time_base or 1)
    found: dict[int | None, av.VideoFrame] = {}
    for stamp in start + times.astype(int):
        later = (each for each in frames_from(path, int(stamp)) if (each.pts or 0) >= stamp)
        found |= {frame.pts: frame for frame in islice(later, 1)}
    return _stored(path, [partial(found.__getitem__, stamp) for stamp in found])


@lru_cache(maxsize=2)
def _distinct(path: Path, size: int, modified: int) -> tuple[list[StoredFrame], int]:
    """Cached, since a job opens its input more than once and this decodes every frame."""
    stamps: list[int] = []
    keys, details = [], []
    with opened(path) as container:
        stream = container.streams.video[0]
        seconds = (container.duration or 0) / av.time_base
        expected = stream.frames or round(seconds * (stream.average_rate or 0))
        limits.check_count(path, expected, "frames", limits.MAX_FRAMES)
        for frame in progress.track(every_frame(container), "Choosing frames", expected):
            if frame.pts is None:
                raise ValueError("its frames have no time stamps.")
            keys += [len(stamps)] * frame.key_frame
            stamps.append(frame.pts)
            gray = PixelFormat.of((frame.height, frame.width), 1, _dtype(frame))
            details.append(detail_of(pixels_of(frame, gray)))
            limits.check_count(path, len(stamps), "frames", limits.MAX_FRAMES)
    if not stamps:
        raise ValueError("it has no frames.")
    cursor = Cursor(path, stamps, keys, chosen := worth_fusing(details))
    return _stored(path, [partial(cursor.frame, number) for number in chosen]), len(stamps)


def _stored(path: Path, frames: list[Callable[[], av.VideoFrame]]) -> list[StoredFrame]:
    with opened(path) as container:
        stream = container.streams.video[0]
        first, codec = next(container.decode(stream)), stream.codec_context
        # Anamorphic video has pixels that are not square.
        shape = first.height, round(first.width * (stream.sample_aspect_ratio or 1))
        metadata = Metadata(icc=profiles.from_code_points(codec.color_primaries, codec.color_trc))
    gray = len(first.format.components) < 3 and not first.format.has_palette
    pixels = PixelFormat.of(shape, 1 if gray else 3, _dtype(first))
    turn = _ORIENTATIONS[round(first.rotation / 90) % 4]
    return [
        StoredFrame(pixels, partial(_decode, each, pixels), metadata, orientation=turn)
        for each in frames
    ]


def _dtype(frame: av.VideoFrame) -> str:
    return "uint16" if frame.format.components[0].bits > 8 else "uint8"


def _decode(frame: Callable[[], av.VideoFrame], pixels: PixelFormat) -> Image:
    return pixels_of(frame(), pixels)
