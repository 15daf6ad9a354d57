"""One array that holds a whole stack, with a letter for each axis. It may be lazy."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from fusekit.arrays import Image
from fusekit.errors import InputError
from fusekit.frames.format import PixelFormat
from fusekit.frames.metadata import Metadata, Microscopy
from fusekit.io import limits
from fusekit.io.stored import StoredFrame
from fusekit.io.volumes import with_channels

HOW = 'Name its axes with axes=, as in axes="CZYX": T is time, C channels, and S colours.'
# What programs call the axes of a DataArray, besides these letters.
_WORDS = {
    **dict.fromkeys(("time", "timepoint"), "T"),
    **dict.fromkeys(("ch", "channel", "channels"), "C"),
    **dict.fromkeys(("plane", "depth", "slice"), "Z"),
    **dict.fromkeys(("row", "rows"), "Y"),
    **dict.fromkeys(("col", "column", "columns"), "X"),
    **dict.fromkeys(("rgb", "sample", "samples"), "S"),
}


def is_array(given: object) -> bool:
    """Of NumPy, Dask, Zarr, HDF5 or xarray."""
    return all(hasattr(given, name) for name in ("shape", "dtype", "__getitem__"))


def _working_type(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """In this machine's byte order, and in no other floats than the pipeline computes in."""
    if dtype.kind == "f":
        return np.dtype(np.float32 if dtype.itemsize <= 4 else np.float64)
    return dtype.newbyteorder("=")


def frames_along(array: Any, axes: str | Sequence[str] | None) -> list[StoredFrame]:
    """Each is read from the array when it is used."""
    shape, dtype = tuple(array.shape), np.dtype(array.dtype)
    if dtype.kind not in "uif" or not all(shape):
        raise InputError(f"Expected an array of numbers, not {dtype} of shape {shape}.")
    letters = _letters(axes or own_names(array) or _usual(shape, dtype), shape)
    if not (axes or own_names(array)) and letters[-1] == "S":
        _check_alpha(array[shape[0] // 2])
    sizes = dict(zip(letters, shape, strict=True))
    times, depth, rows, columns, channels, colours = (sizes.get(axis, 1) for axis in "TZYXCS")
    if colours > 4 or 1 < colours < colours * channels:
        raise InputError(f"The axis S has gray or RGB, and perhaps alpha, of one channel. {HOW}")
    limits.check_count("The array", times * depth, "planes", limits.MAX_PLANES)
    pixels, metadata = PixelFormat.of((rows, columns), colours, _working_type(dtype)), Metadata()
    if "C" in sizes and colours == 1:
        limits.check_count("The array", channels, "channels", limits.MAX_CHANNELS)
        pixels = replace(pixels, luma=(1 / channels,) * channels)
        names = _channel_names(array, letters.index("C"))
        metadata = Metadata(microscopy=with_channels(Microscopy(), channels, names, ()))
    limits.check_format("The array", pixels)
    # A DataArray is slow to index, and what it wraps is as lazy.
    data = array if isinstance(array, np.ndarray) else getattr(array, "variable", array)
    in_memory = isinstance(data, np.ndarray) and not isinstance(data, np.memmap)
    return [
        StoredFrame(
            pixels,
            partial(_read, data, letters, {"T": time, "Z": z}, pixels),
            metadata,
            time=time,
            quick=in_memory and dtype == pixels.dtype,
            name=f"frame {z}",
        )
        for time, z in np.ndindex(times, depth)
    ]


def _check_alpha(picture: Any) -> None:
    """Refuse a fourth channel that varies and is nowhere opaque, as a dye does and no alpha."""
    if picture.shape[2:] == (4,):
        fourth = np.asarray(picture[..., 3])
        opaque = np.iinfo(fourth.dtype).max if fourth.dtype.kind in "ui" else 1
        if fourth.min() < fourth.max() and fourth.max() not in (opaque, 255):
            raise InputError(
                "The array has a fourth channel that does not look like alpha. Pass "
                'axes="ZYXC" for separate channels, or axes="ZYXS" for colours with alpha.'
            )


def own_names(array: Any) -> list[str]:
    """xarray calls axes that were given no name dim_0, dim_1 and so on."""
    names = [each for each in getattr(array, "dims", ()) if isinstance(each, str)]
    return [] if all(name.startswith("dim_") for name in names) else names


def _usual(shape: tuple[int, ...], dtype: np.dtype[Any]) -> str:
    """Only where the shape leaves no doubt."""
    if len(shape) < 3 or (len(shape) == 3 and shape[2] <= 4 < min(shape[:2])):
        raise InputError(
            f"Fusion needs at least two frames, but an array of shape {shape} is one image. "
            "Pass a list of images, or name the axes with axes=."
        )
    if len(shape) == 3:
        return "ZYX"
    if len(shape) == 4 and shape[3] == 2:
        return "ZYXC"
    # Programs keep pictures with alpha in 8 bits, and a microscope's four channels in more.
    if len(shape) == 4 and (shape[3] in (1, 3) or (shape[3] == 4 and dtype == np.uint8)):
        return "ZYXS"
    raise InputError(
        f"An array of shape {shape} may have its channels first, second or last. {HOW}"
    )


def _letters(names: str | Sequence[str], shape: tuple[int, ...]) -> list[str]:
    letters = [_WORDS.get(str(name).lower(), str(name).upper()) for name in names]
    if len(letters) != len(shape) or len(set(letters)) < len(letters) or {"Y", "X"} - set(letters):
        raise InputError(
            f"axes= needs one letter for each axis of the shape {shape}, with Y and X among them, "
            f"but got {names!r}."
        )
    for letter, name, size in zip(letters, names, shape, strict=True):
        if size > 1 and letter not in tuple("TCZYXS"):
            raise InputError(f"The array's axis '{name}' is none of T, C, Z, Y, X and S. {HOW}")
    if "Z" not in letters:
        raise InputError(f"The array has no axis Z, along which the focus changes. {HOW}")
    return letters


def _channel_names(array: Any, axis: int) -> list[str]:
    coordinates = getattr(array, "coords", {})
    if not (coordinates and array.dims[axis] in coordinates):
        return []
    labels = np.asarray(coordinates[array.dims[axis]]).tolist()
    return [label if isinstance(label, str) else "" for label in labels]


def _read(array: Any, letters: list[str], at: dict[str, int], pixels: PixelFormat) -> Image:
    kept = [axis for axis in letters if axis in tuple("YXCS")]
    planes = array[tuple(slice(None) if axis in kept else at.get(axis, 0) for axis in letters)]
    order = [kept.index(axis) for axis in "YXCS" if axis in kept]
    image = np.asarray(planes, pixels.dtype).transpose(order)
    return image.reshape(*pixels.shape, pixels.channels)
