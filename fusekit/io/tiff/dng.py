"""Linear DNG: demosaiced, but in the camera's own colours. Tags are those of DNG 1.4."""

from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from numpy.typing import ArrayLike

from fusekit.arrays import Image
from fusekit.frames.metadata import Metadata, Sensor
from fusekit.imaging.resampling import shrink
from fusekit.imaging.values import rescale
from fusekit.io import sensor as colours
from fusekit.io.exif_encoding import inherited_tags
from fusekit.io.tiff.camera_names import unique_camera_model
from fusekit.io.tiff.encoding import append_directories, extra_tags

_CODES = tifffile.TIFF.TAGS
# How a developer is to render a DNG's colours. A result keeps these, so that it develops alike.
_PROFILE = (
    50708,  # UniqueCameraModel
    *range(50721, 50725),  # ColorMatrix and CameraCalibration, 1 and 2
    50727,  # AnalogBalance
    *range(50730, 50733),  # BaselineExposure, BaselineNoise, BaselineSharpness
    50734,  # LinearResponseLimit
    *(50778, 50779),  # CalibrationIlluminant 1 and 2
    *(50931, 50932),  # CameraCalibrationSignature, ProfileCalibrationSignature
    *range(50936, 50943),  # The profile's name, hue map, tone curve, policy and copyright
    *(50964, 50965),  # ForwardMatrix 1 and 2
    *(50981, 50982),  # The profile's look table
    *range(51107, 51111),  # The tables' encodings, BaselineExposureOffset, DefaultBlackRender
)
_COLOUR_MATRIX = 50721
# EXIF's code for the light under which LibRaw's matrices hold.
_D65 = 21
_DENOMINATOR = 1_000_000
_THUMBNAIL_SIDE = 512
_TEXT, _FRACTIONS = 2, (5, 10)


def profile_tags(path: Path) -> tuple[tuple[Any, ...], ...]:
    """The colour profile of a DNG, as tifffile writes tags."""
    found = []
    with tifffile.TiffFile(path) as file:
        for tag in filter(None, map(file.pages.first.tags.get, _PROFILE)):
            value = tag.value.encode() if isinstance(tag.value, str) else tag.value
            # A fraction over 0 stands for no value.
            if tag.dtype not in _FRACTIONS or np.all(value[1::2]):
                count = 0 if tag.dtype == _TEXT else tag.count
                found.append((tag.code, int(tag.dtype), count, value, True))
    return tuple(found) if any(tag[0] == _COLOUR_MATRIX for tag in found) else ()


def write_dng(path: Path, image: Image, metadata: Metadata, sensor: Sensor) -> None:
    """A thumbnail comes first, for file browsers, and the image is its child."""
    exif = inherited_tags(metadata)
    small = shrink(image, -(-max(image.shape[:2]) // _THUMBNAIL_SIDE))
    tags = {tag[0]: tag for tag in (*_own_tags(metadata, sensor), *sensor.profile)}
    with tifffile.TiffWriter(path, byteorder="<", shaped=False) as file:
        file.write(
            rescale(colours.developed(sensor, small), np.uint8),
            photometric="rgb",
            subfiletype=1,
            subifds=1,
            software=metadata.software or False,
            extratags=[*extra_tags(exif, metadata, metadata.recipe), *tags.values()],
        )
        # DNG allows deflate only for floats, and developers differ in the lossless JPEG they take.
        file.write(
            colours.linear(image),
            photometric="rgb",
            software=False,
            extratags=[_tag("WhiteLevel", "I", [colours.WHITE] * 3)],
        )
    append_directories(path, exif)
    with tifffile.TiffFile(path, mode="r+") as written:
        # Given this kind at once, a newer tifffile would write each row as an image of its own.
        kind = written.series[1].keyframe.tags["PhotometricInterpretation"]
        kind.overwrite(tifffile.PHOTOMETRIC.LINEAR_RAW)
        # tifffile gives this pointer the type IFD, and DNG readers expect LONG.
        child = written.pages.first.tags["SubIFDs"]
        child.overwrite(child.value, dtype=tifffile.DATATYPE.LONG)


def _own_tags(metadata: Metadata, sensor: Sensor) -> list[tuple[Any, ...]]:
    make, model = (str(metadata.exif.get(_CODES[name], "")).strip() for name in ("Make", "Model"))
    tags = [
        _tag("Orientation", "H", [1]),
        _tag("DNGVersion", "B", [1, 4, 0, 0]),
        _tag("DNGBackwardVersion", "B", [1, 1, 0, 0]),
        (_CODES["UniqueCameraModel"], "s", 0, unique_camera_model(make, model).encode(), True),
        _tag("AsShotNeutral", "2I", sensor.neutral),
    ]
    if np.ptp(sensor.applied):
        tags.append(_tag("AnalogBalance", "2I", sensor.applied))
    if not sensor.profile:
        tags.append(_tag("ColorMatrix1", "2i", sensor.from_xyz))
        tags.append(_tag("CalibrationIlluminant1", "H", [_D65]))
    return tags


def _tag(name: str, kind: str, values: ArrayLike) -> tuple[Any, ...]:
    """A `kind` that begins with 2 is a fraction."""
    numbers = np.ravel(values).tolist()
    fractions = [part for each in numbers for part in (round(each * _DENOMINATOR), _DENOMINATOR)]
    return _CODES[name], kind, len(numbers), fractions if kind[0] == "2" else numbers, True
