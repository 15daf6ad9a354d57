"""What one quick look at a file tells."""

import math
import re
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np
from PIL.ExifTags import IFD, Base

from fusekit.arrays import Floats, Image
from fusekit.diagnosis.subject import is_dyed
from fusekit.frames.metadata import Metadata
from fusekit.imaging.resampling import shrink
from fusekit.imaging.values import full_scale, weighted_sum
from fusekit.io.reading import read_single, reader_for
from fusekit.io.stored import StoredFrame, turned
from fusekit.registration.pyramid import blurred

# Sharpness is measured with at least this many pixels along the longer side. An eighth of a
# 24 MP JPEG has them, and that is its quickest decoding.
GLANCE = 640
# The longer side of the picture that is kept. It suffices for keypoints.
KEPT = 256
# The side of the squares on which tones and detail are compared.
GLIMPSE = 32
# The σ of the two Gaussians whose difference is the detail, and the number of scales at which it is
# measured. The finest shows only noise in very blurred frames.
BAND, SCALES = (0.8, 1.4), 2
# The usual exponent from a picture's values to the light.
GAMMA = 2.2
# As DCF 2.0 has cameras name their files: four characters and a counter.
CAMERA_NAME = re.compile(r"[A-Z0-9_]{4}(\d{4})", re.IGNORECASE)
_SETTINGS = (Base.FNumber, Base.FocalLength, Base.ISOSpeedRatings, Base.ExposureBiasValue)


@dataclass(frozen=True, eq=False)
class Shot:
    path: Path
    captured: datetime | None
    # The camera's model, and what was set on it that a stack seldom changes.
    camera: str
    settings: tuple[str, ...]
    distance: float | None
    # The shorter and the longer side.
    size: tuple[int, ...]
    # Whether it looks like a scientific instrument's: lossless, and gray or in false colour.
    instrumental: bool
    # Gray, in 8 bits, of which 255 stands for the share `white` of the file's range.
    picture: Image
    white: float
    # What is left to do to turn the picture upright.
    orientation: int
    # In stops below white.
    light: float
    # (GLIMPSE, GLIMPSE, SCALES): the mean square of the detail, for a mean brightness of 1.
    detail: Floats

    @cached_property
    def glimpse(self) -> Floats:
        """The picture as a small square."""
        side = (GLIMPSE, GLIMPSE)
        return np.asarray(
            cv2.resize(self.picture.astype(np.float32), side, interpolation=cv2.INTER_AREA)
        )

    @property
    def is_from_camera(self) -> bool:
        return bool(self.camera or CAMERA_NAME.fullmatch(self.path.stem))


def shot_of(path: Path) -> Shot:
    """Raises `InputError` for a file that is damaged, or not yet whole."""
    return described(path, read_single(path))


def described(path: Path, frame: StoredFrame) -> Shot:
    metadata, camera = frame.metadata, str(frame.metadata.exif.get(Base.Model, ""))
    sketch = frame.sketched(GLANCE)
    # A camera that points straight down guesses anew at each shot which way is up.
    gray = turned(gray_of(frame, sketch, GLANCE)[..., None], 1 if camera else frame.orientation)
    gray = np.ascontiguousarray(gray[..., 0])
    small = _fitted(gray, KEPT)
    white, mean = max(float(small.max()), 1e-9), max(float(small.mean()), 1e-9)
    colours = sketch[:: 1 + len(sketch) // KEPT, :: 1 + len(sketch) // KEPT, : frame.format.colours]
    return Shot(
        path,
        metadata.captured,
        camera,
        _settings(metadata),
        metadata.distance,
        tuple(sorted(frame.format.shape)),
        metadata.is_measured
        or frame.format.colours > 3
        or (reader_for(path).lossless and not metadata.raw and is_dyed(np.nan_to_num(colours))),
        np.rint(small * (255 / white)).astype(np.uint8),
        white,
        frame.orientation if camera else 1,
        GAMMA * math.log2(mean),
        detail_of(gray / np.float32(mean)),
    )


def gray_of(frame: StoredFrame, sketch: Image, side: int) -> Floats:
    """From 0 to about 1, with at least `side` pixels on the longer side if it had so many."""
    small = shrink(sketch, max(max(sketch.shape[:2]) // side, 1))
    weights = frame.format.luma if small.shape[2] == frame.format.channels else None
    gray = weighted_sum(small, weights or [1 / small.shape[2]] * small.shape[2])
    gray /= np.float32(full_scale(small.dtype))
    return np.nan_to_num(gray, copy=False, posinf=0).clip(0)


def detail_of(gray: Floats, cells: int = GLIMPSE) -> Floats:
    maps = []
    for _ in range(SCALES):
        fine = blurred(gray, BAND[0])
        coarse = blurred(fine, BAND[1])
        maps.append(cv2.resize((fine - coarse) ** 2, (cells, cells), interpolation=cv2.INTER_AREA))
        gray = np.ascontiguousarray(coarse[::2, ::2])
    return np.asarray(np.dstack(maps))


def toned_like(picture: Floats, model: Floats) -> Floats:
    """With the histogram of `model`, and so with its exposure and its clipping."""
    step = 1 + len(picture) // GLIMPSE // 4
    own, wanted = (np.sort(each[::step, ::step], axis=None) for each in (picture, model))
    own, wanted = (each[np.linspace(0, len(each) - 1, 129, dtype=int)] for each in (own, wanted))
    return np.asarray(np.interp(picture, own, wanted), np.float32)


def _fitted(gray: Floats, side: int) -> Floats:
    factor = min(side / max(gray.shape), 1)
    size = [max(round(length * factor), 1) for length in gray.shape[::-1]]
    return np.asarray(cv2.resize(gray, size, interpolation=cv2.INTER_AREA))


def _settings(metadata: Metadata) -> tuple[str, ...]:
    tags = metadata.exif.get(IFD.Exif, {})
    return tuple(str(tags.get(tag)) for tag in _SETTINGS)
