"""Opening a file with LibRaw, and running its processing with nothing adapted to the frame."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
import rawpy
import simplejpeg
from threadpoolctl import threadpool_limits

from fusekit.arrays import Image
from fusekit.errors import InputError

_FIXED = {"no_auto_bright": True, "adjust_maximum_thr": 0.0, "output_bps": 16, "user_flip": 0}
# The options that give the sensor's own colours, in proportion to the light.
UNDEVELOPED = {"output_color": rawpy.ColorSpace.raw, "gamma": (1, 1)}


@contextmanager
def opened(path: Path) -> Iterator[Any]:
    try:
        with path.open("rb") as file, rawpy.imread(file) as raw:
            yield raw
    except rawpy.LibRawError as error:
        cause = error.args[0] if error.args else ""
        raise ValueError(cause.decode() if isinstance(cause, bytes) else cause) from error


@contextmanager
def unpacked(path: Path) -> Iterator[Any]:
    """With the sensor's values in `raw_image`, where they may be changed before `processed`."""
    with opened(path) as raw:
        try:
            raw.unpack()
        except rawpy.LibRawFileUnsupportedError as error:
            raise InputError(
                f"{path}: its compression is not supported, as JPEG XL and Nikon's High Efficiency "
                "are not. Export the frames as TIFF, or convert them to uncompressed DNG."
            ) from error
        yield raw


def processed(raw: Any, **options: object) -> Image:
    # OpenMP's limit holds for the calling thread, and frames are developed side by side.
    with threadpool_limits(1, "openmp"):
        image: Image = raw.postprocess(**_FIXED, **options)
    # A monochrome sensor gives one channel.
    return image if image.shape[2] == 3 else image.repeat(3, axis=2)


def sketch(path: Path, side: int) -> Image:
    """The camera's preview if its longer side has so many pixels, or else a quick development."""
    with opened(path) as raw, suppress(rawpy.LibRawError, ValueError):
        preview = raw.extract_thumb()
        picture: Image = preview.data
        if preview.format == rawpy.ThumbFormat.JPEG:
            picture = simplejpeg.decode_jpeg(picture, "GRAY", min_width=side, min_height=side // 2)
        if max(picture.shape) >= side:
            return picture
    with unpacked(path) as raw:
        return processed(raw, half_size=True, use_camera_wb=True)


def colours_of(raw: Any) -> Image:
    """The colour of each value in `raw_image`, from 0. A fourth is the second green."""
    values = raw.raw_image
    if values.ndim == 3:
        return np.broadcast_to(np.arange(values.shape[2], dtype=np.uint8), values.shape)
    return np.asarray(raw.raw_colors)
