"""One development for all the RAW frames of a stack."""

import threading
from collections.abc import Sequence
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np
import rawpy

from fusekit.arrays import Floats, Image
from fusekit.errors import InputError
from fusekit.frames.metadata import Sensor
from fusekit.io.raw import clipping
from fusekit.io.raw.libraw import UNDEVELOPED, processed, unpacked
from fusekit.io.raw.shading import correct_shading
from fusekit.io.raw.tags import own_tags
from fusekit.io.sensor import SRGB_FROM_XYZ, unbalance
from fusekit.io.stored import DAMAGED, decoding
from fusekit.io.tiff.dng import profile_tags

# The power and the toe's slope of the sRGB curve.
_SRGB = (2.4, 12.92)
# Frames are decoded side by side, and only one of the threads is to survey them.
_surveying = threading.RLock()


def develop(path: Path, stack: Sequence[Path]) -> Image:
    """In 16-bit sRGB."""
    return _shared(stack).process(path, gamma=_SRGB)


def demosaic(path: Path, stack: Sequence[Path]) -> Image:
    """In the camera's own colours."""
    development = _shared(stack)
    gains = 1 / np.array(sensor_of(stack).neutral)
    # Demosaicing needs balanced colours. In this mode the gains are at most 1, and clip nothing.
    room = {"highlight_mode": rawpy.HighlightMode.Ignore} if np.ptp(gains) else {}
    image = development.process(path, **UNDEVELOPED, **room)
    unbalance(image, gains / gains.max())
    return image


def sensor_of(stack: Sequence[Path]) -> Sensor:
    with _surveying:
        return _shared(stack).sensor


def _shared(stack: Sequence[Path]) -> "_Development":
    with _surveying:
        return _development(tuple(stack), stack[0].stat().st_mtime_ns)


@lru_cache(maxsize=8)
def _development(stack: tuple[Path, ...], modified: int) -> "_Development":
    # An earlier result may lie among the frames, and is left out of the stack.
    return _Development([path for path in stack if not own_tags(path).is_result] or stack)


def _is_dng(path: Path) -> bool:
    return path.suffix.lower() == ".dng"


class _Development:
    """The white balance of the first shot, and the level at which the shots clip."""

    def __init__(self, shots: Sequence[Path]) -> None:
        self._first, *later = shots
        with decoding(self._first, DAMAGED), unpacked(self._first) as raw:
            shot = raw.camera_whitebalance
            self._balance = list(shot if min(shot[:3]) > 0 else raw.daylight_whitebalance)
            self._gains: Floats = np.array(self._balance[:3]) / min(self._balance[:3])
            if raw.num_colors == 3:
                # LibRaw then takes the first green's, also where the camera has applied the gains.
                self._balance[3] = 0
            # What LibRaw states of a DNG is where its response ends being linear.
            level = None if _is_dng(self._first) else clipping.stated_level(raw)
            level = level or clipping.shown_level(raw, self._gains)
        for path in later:
            if level:
                break
            with decoding(path, DAMAGED), unpacked(path) as raw:
                level = clipping.shown_level(raw, self._gains)
        self._level = level or 1.0

    def process(self, path: Path, **options: object) -> Image:
        with unpacked(path) as raw:
            black, steps = clipping.range_of(raw)
            # LibRaw counts this from black.
            white = round(self._level * steps)
            if _is_dng(path):
                correct_shading(raw, path, black + white)
            return processed(raw, user_wb=self._balance, user_sat=white, **options)

    @cached_property
    def sensor(self) -> Sensor:
        with unpacked(self._first) as raw:
            if raw.num_colors != 3:
                raise InputError(
                    f"{self._first}: a DNG result needs a sensor with red, green and blue."
                )
            matrix, to_srgb = raw.rgb_xyz_matrix[:3], raw.color_matrix[:, :3]
            daylight = np.array(raw.daylight_whitebalance[:3])
            # Some cameras store balanced values. Only LibRaw's gains on a flat field tell.
            black, steps = clipping.range_of(raw)
            raw.raw_image[:] = black + steps // 16
            flat = processed(raw, user_wb=self._balance, half_size=True, **UNDEVELOPED)
        left = np.median(flat[len(flat) // 2], axis=0)
        balanced = np.ptp(np.log(left)) < np.ptp(np.log(left / self._gains))
        profile = profile_tags(self._first) if _is_dng(self._first) else ()
        if not matrix.any() or (profile and to_srgb.any()):
            # LibRaw then goes by the file's own matrix, or takes the balanced colours as sRGB.
            from_srgb = np.linalg.inv(to_srgb) if to_srgb.any() else np.eye(3)
            matrix = from_srgb @ SRGB_FROM_XYZ * (daylight.min() / daylight[:, None])
        applied = self._gains if balanced else np.ones(3)
        neutral = tuple((applied / self._gains).tolist())
        return Sensor(tuple(map(tuple, matrix.tolist())), neutral, profile, tuple(applied.tolist()))
