"""One real stack, written at any size in each kind of input."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import av
import cv2
import numpy as np

from benchmarks.datasets import folder, load
from benchmarks.photo_pictures import write_mosaic
from fusekit.arrays import Image
from tests.io.microscope_files import write_nd2

# No work on speed was profiled on it.
SOURCE = "remote16"


def sweep(count: int, size: tuple[int, int]) -> list[Image]:
    """Blends of neighbouring frames, with new noise."""
    real = [cv2.resize(each, size) for each in load(folder("stacks") / SOURCE)]
    rng, frames = np.random.default_rng(0), []
    for place in np.linspace(0, len(real) - 1, count, endpoint=False):
        before, share = int(place), place % 1
        frame = cv2.addWeighted(real[before], 1 - share, real[before + 1], share, 0)
        frames.append(cv2.add(frame, rng.integers(0, 4, frame.shape, np.uint8)))
    return frames


def _files(suffix: str, gain: np.integer, target: Path, frames: Sequence[Image]) -> Path:
    plain = [cv2.IMWRITE_TIFF_COMPRESSION, 1] if suffix == "tif" else []
    for number, frame in enumerate(frames):
        cv2.imwrite(str(target / f"{number:03}.{suffix}"), frame[..., ::-1] * gain, plain)
    return target


def _raw(target: Path, frames: Sequence[Image]) -> Path:
    for number, frame in enumerate(frames):
        write_mosaic(target / f"{number:03}.dng", frame)
    return target


def _video(target: Path, frames: Sequence[Image]) -> Path:
    with av.open(path := target / "sweep.mp4", "w") as container:
        stream = container.add_stream("libx264", 25, options={"crf": "16", "preset": "veryfast"})
        stream.height, stream.width = frames[0].shape[:2]
        for frame in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "rgb24")))
        container.mux(stream.encode())
    return path


def _nd2(target: Path, frames: Sequence[Image]) -> Path:
    channels = np.moveaxis(np.array(frames)[..., :2], 3, 1) * np.uint16(16)
    write_nd2(
        path := target / "stack.nd2", channels[None, None], np.arange(len(frames), dtype=float)
    )
    return path


# Each writes into a folder, and gives what to open.
WRITERS: dict[str, Callable[[Path, Sequence[Image]], Path]] = {
    "JPEG": partial(_files, "jpg", np.uint8(1)),
    "16-bit TIFF": partial(_files, "tif", np.uint16(257)),
    "PNG": partial(_files, "png", np.uint8(1)),
    "RAW": _raw,
    "Video": _video,
    "ND2": _nd2,
}
