"""Writing an image in the format that its name asks for, keeping all that the format can hold."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from fusekit.arrays import Image
from fusekit.errors import OutputError, suggest
from fusekit.frames.format import PixelFormat
from fusekit.frames.metadata import Metadata
from fusekit.imaging.ranges import brightest
from fusekit.imaging.values import cast, full_scale, rescale
from fusekit.io.formats import Writer
from fusekit.io.profiles import describes
from fusekit.registry import discovery
from fusekit.registry.blame import naming_culprits
from fusekit.runtime.atomic import replacing
from fusekit.runtime.notices import notify

# Rows converted at a time, so that no float copy of a whole image is made.
_STRIP_ROWS = 256
# Data whose brightest value is under this share of white would look black.
_DIM = 1 / 4


def suffixes(wanted: Callable[[type[Writer]], object] = lambda writer: True) -> list[str]:
    """Those of all the formats that can be written, or of the `wanted` ones."""
    writers = discovery.installed().classes(Writer)
    return [suffix for writer in writers if wanted(writer) for suffix in writer.suffixes]


def writer_for(path: Path) -> Writer:
    """The writer with the longest suffix that the name ends in; in a tie, the built-in."""
    found = max(discovery.installed().classes(Writer), key=lambda cls: len(cls.suffix_of(path)))
    if not found.suffix_of(path):
        raise OutputError(f"{path}: unknown image format. {suggest(path.suffix, suffixes())}")
    return found()


def takes_raw(suffix: str) -> bool:
    """Whether a result with this suffix is made from RAW frames, in the camera's own colours."""
    return suffix.lower() in suffixes(lambda writer: writer.raw)


def holds(writer: Writer | type[Writer], dtype: str) -> bool:
    return not writer.dtypes or dtype in writer.dtypes


def takes_quality(path: Path) -> bool:
    return "quality" in type(writer_for(path)).model_fields


def exact_suffixes() -> list[str]:
    """Those of the formats that keep every value of a 16-bit image, such as a label map."""
    return suffixes(lambda writer: writer.lossless and holds(writer, "uint16"))


def check_format(
    path: Path, shape: Sequence[int] = (1, 1, 1), metadata: Metadata | None = None, times: int = 1
) -> None:
    """Refuse a name whose format cannot hold `times` images of (rows, columns, channels)."""
    writer, channels = writer_for(path), shape[2]
    separate = channels > 4 or (metadata and metadata.channel_names and channels not in (1, 3))
    if writer.raw and not (metadata and metadata.raw):
        raise OutputError(f"{path} can only hold the fused image of camera RAW frames. Use .tif.")
    if times > 1 and not writer.holds_series:
        raise OutputError(f"{path} cannot hold {times} time points. Use .tif, or --time N.")
    if separate and not writer.holds_channels:
        raise OutputError(f"{path} cannot hold {channels} separate channels. Use .tif.")
    if max(shape[:2]) > writer.max_side:
        raise OutputError(f"{path} cannot have a side over {writer.max_side:,} pixels. Use .tif.")


def write_image(path: Path, image: Image, metadata: Metadata | None = None) -> None:
    """Write atomically, in the image's own type if the format holds it."""
    write_series(path, [image], metadata)


def write_series(
    path: Path,
    images: Sequence[Image],
    metadata: Metadata | None = None,
    quality: int | None = None,
) -> None:
    """Like `write_image`, with one image for each time point. They may be read on demand."""
    first, writer, metadata = np.atleast_3d(images[0]), writer_for(path), metadata or Metadata()
    check_format(path, first.shape, metadata, len(images))
    if quality and takes_quality(path):
        writer = writer.model_copy(update={"quality": quality})
    pixels = PixelFormat.of(first.shape[:2], first.shape[2], first.dtype)
    if metadata.channel_names:
        pixels = replace(pixels, alpha=False)
    if not describes(metadata.icc, pixels.colours):
        metadata = replace(metadata, icc=None)
    if pixels.alpha and not writer.holds_alpha:
        text = f"{path.name} cannot hold the frames' alpha. A .png or .tif keeps it."
        notify("output", text, warning=True)
    channels = pixels.channels if writer.holds_alpha else pixels.colours
    dtype, shown = first.dtype.name, (0.0, 1.0)
    if not holds(writer, dtype):
        dtype, shown = writer.dtypes[-1], _shown_range(path, images, pixels, metadata)

    def fitted(image: Image) -> Image:
        image = np.atleast_3d(image)[..., :channels]
        if image.dtype != dtype:
            return _converted(image, dtype, pixels.colours, *shown)
        # Encoders check the strides even of axes of length 1.
        return image.ravel().reshape(image.shape)

    with naming_culprits(), replacing(path) as draft:
        writer.write(
            draft, _Mapped(fitted, images) if len(images) > 1 else [fitted(first)], metadata
        )


class _Mapped(Sequence[Image]):
    """Images that are converted when they are asked for, so that only one is in memory."""

    def __init__(self, convert: Callable[[Image], Image], images: Sequence[Image]) -> None:
        self._convert, self._images = convert, images

    def __len__(self) -> int:
        return len(self._images)

    def __getitem__(self, index: int) -> Image:  # type: ignore[override]
        return self._convert(self._images[index])


def _shown_range(
    path: Path, images: Sequence[Image], pixels: PixelFormat, metadata: Metadata
) -> tuple[float, float]:
    """The values that become black and white in a format that cannot hold their type."""
    low, high, mean = 0.0, 0.0, 0.0
    for image in images:
        colours = np.atleast_3d(image)[..., : pixels.colours]
        low, high = min(low, float(colours.min())), max(high, brightest(colours))
        mean += float(colours.mean()) / len(images)
    white = full_scale(pixels.dtype)
    # A photograph is unsigned in 16 bits, or in floats of which only highlights pass white.
    in_range = pixels.dtype == np.uint16 or (pixels.dtype.kind == "f" and 0 <= mean <= white)
    # Any but three colours may be an instrument's counts, which need not fill their type.
    photograph = in_range and pixels.colours == 3 and not metadata.is_measured
    problem = f"{path.name} cannot hold {pixels.dtype.name}"
    if photograph or low == high or (low == 0 and _DIM * white < high <= white):
        clipped = ", and those above white are clipped" if high > white else ""
        notify("output", f"{problem}, so values are rounded{clipped}. A .tif keeps them.")
        return 0.0, white
    text = f"{problem}, so the values {low:g} to {high:g} are stretched to fit. A .tif keeps them."
    notify("output", text, warning=True, stretched=[low, high])
    return low, high


def _converted(image: Image, dtype: str, colours: int, black: float, white: float) -> Image:
    result, gain = np.empty(image.shape, dtype), full_scale(dtype) / (white - black)
    for top in range(0, len(image), _STRIP_ROWS):
        strip, target = image[top : top + _STRIP_ROWS], result[top : top + _STRIP_ROWS]
        target[..., :colours] = cast((strip[..., :colours].astype(float) - black) * gain, dtype)
        target[..., colours:] = rescale(strip[..., colours:], dtype)
    return result
