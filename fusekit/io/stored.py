"""One frame as its file holds it, before it is matched to the rest of a stack."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass, field, replace
from pathlib import Path

import numpy as np

from fusekit.arrays import Image
from fusekit.errors import FusekitError, InputError
from fusekit.frames.format import PixelFormat
from fusekit.frames.metadata import Metadata

DAMAGED = "the file is truncated or damaged"
# From this EXIF orientation on, rows and columns change places.
_TRANSPOSED = 5
# OpenCV's flip code for each orientation, applied after any transposition.
_FLIPS = {2: 1, 3: -1, 4: 0, 6: 1, 7: -1, 8: 0}
# OpenCV does not take every type, so pixels travel as one of the same size that it does take.
_CARRIERS = {1: np.uint8, 2: np.uint16, 4: np.int32, 8: np.float64}
# OpenCV transposes pixels of up to four values.
_MAX_OPENCV_CHANNELS = 4


@dataclass(frozen=True, eq=False)
class StoredFrame:
    """What a reader knows of a frame from the header, and how to get its pixels."""

    format: PixelFormat
    # Returns (rows, columns, channels), or (rows, columns) for gray, as `format` describes.
    decode: Callable[[], Image]
    metadata: Metadata = field(default_factory=Metadata)
    _: KW_ONLY
    # How to turn the pixels upright, as EXIF numbers the ways.
    orientation: int = 1
    # Its time point in the file, from 0.
    time: int = 0
    # If the format has a quick way to a smaller picture, in gray or colour and not yet turned. It
    # takes the least number of pixels that the longer side should have.
    sketch: Callable[[int], Image] | None = None
    # Whether `decode` merely gives a view of pixels that are in memory.
    quick: bool = False
    # fusekit fills in these two.
    name: str = ""
    path: Path | None = None

    @property
    def upright_format(self) -> PixelFormat:
        if self.orientation < _TRANSPOSED:
            return self.format
        return replace(self.format, shape=self.format.shape[::-1])

    @property
    def upright_metadata(self) -> Metadata:
        if self.orientation < _TRANSPOSED or not self.metadata.dpi:
            return self.metadata
        return replace(self.metadata, dpi=self.metadata.dpi[::-1])

    def sketched(self, side: int) -> Image:
        """The pixels as they are stored, or fewer down to `side`, whichever is quicker to get."""
        with decoding(self.name, DAMAGED):
            return np.atleast_3d(self.sketch(side) if self.sketch else self.decode())

    def load(self) -> Image:
        """The upright pixels, as (rows, columns, channels) in this machine's byte order."""
        with decoding(self.name, DAMAGED):
            image = np.atleast_3d(self.decode())
        image = image.astype(image.dtype.newbyteorder("="), copy=False)
        promised = (*self.format.shape, self.format.channels), self.format.dtype
        if (image.shape, image.dtype) != promised:
            raise InputError(
                f"{self.name}: the pixels do not have the size and type that the header gave."
            )
        return turned(image, self.orientation)


def turned(image: Image, orientation: int) -> Image:
    """The image as it is shown under this EXIF orientation."""
    if orientation == 1:
        return image
    if image.shape[2] > _MAX_OPENCV_CHANNELS:
        return np.dstack([turned(plane, orientation) for plane in np.dsplit(image, image.shape[2])])
    # Several times as fast as NumPy, which copies such views one value at a time.
    import cv2

    result: Image = np.ascontiguousarray(image).view(_CARRIERS[image.itemsize])
    if orientation < _TRANSPOSED:
        result = cv2.flip(result, _FLIPS[orientation])
    else:
        result = cv2.transpose(result)
        if orientation in _FLIPS:
            cv2.flip(result, _FLIPS[orientation], result)
    return np.atleast_3d(result).view(image.dtype)


@contextmanager
def decoding(name: object, problem: str) -> Iterator[None]:
    """Blame the file for whatever a decoder raises; on damaged data they raise nearly anything."""
    try:
        yield
    except (FusekitError, MemoryError):
        raise
    except Exception as error:
        if isinstance(error, OSError) and error.strerror:
            raise InputError(f"{name}: cannot be read: {error.strerror}.") from error
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        raise InputError(f"{name}: {problem}: {cause}") from error
