"""What a file says about a frame, apart from its pixels."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

# How the `software` of everything that fusekit makes begins.
SIGNATURE = "fusekit "
# The numbers of two EXIF tags.
EXIF_DIRECTORY, F_NUMBER = 0x8769, 0x829D


@dataclass(frozen=True)
class Microscopy:
    """What a microscope's files add."""

    # One name for each channel, "" where it has none. Empty for plain gray and for RGB.
    channels: tuple[str, ...] = ()
    # The width and height of a pixel in micrometres.
    pixel_size: tuple[float, float] | None = None
    # Seconds between time points.
    interval: float | None = None
    # Micrometres between frames.
    z_step: float | None = None
    # The unit of the values themselves, as in a map of heights.
    value_unit: str = ""
    imagej: bool = False
    # Every file that holds planes of the data set.
    files: tuple[Path, ...] = ()
    # How each of the `channels` is shown, as RRGGBB; "" where that is not known. Empty if none is.
    colours: tuple[str, ...] = ()
    # Each frame's place along Z in micrometres, by its number. They may be uneven, or descend.
    z_positions: tuple[float, ...] = field(default=(), repr=False)
    # Its name, if the file holds several stacks.
    scene: str = ""


@dataclass(frozen=True)
class Sensor:
    """What the values of a camera's sensor mean."""

    # The rows of the matrix that gives its red, green and blue from CIE XYZ, in daylight.
    from_xyz: tuple[tuple[float, ...], ...]
    # Its red, green and blue for a gray object, which is the white balance.
    neutral: tuple[float, ...]
    # If the camera's file was a DNG: the tags of its colour profile.
    profile: tuple[tuple[Any, ...], ...] = field(default=(), repr=False)
    # The gains that the camera has already applied to red, green and blue.
    applied: tuple[float, ...] = (1.0, 1.0, 1.0)


class Text(NamedTuple):
    text: str
    language: str = ""


# Title, keywords and the like, by their names in XMP, such as "dc:title".
Captions: TypeAlias = Mapping[str, tuple[Text, ...]]


@dataclass(frozen=True)
class Metadata:
    captured: datetime | None = None
    # The focus distance in metres.
    distance: float | None = None
    icc: bytes | None = field(default=None, repr=False)
    # Values by tag number. The Exif and GPS directories are nested mappings.
    exif: Mapping[int, Any] = field(default_factory=dict, repr=False)
    # Pixels to the inch, across and down.
    dpi: tuple[float, float] | None = None
    microscopy: Microscopy | None = None
    captions: Captions = field(default_factory=dict)
    # Whether the file is camera RAW.
    raw: bool = False
    # Set if the pixels are in the camera's own colours, and not developed.
    sensor: Sensor | None = None
    software: str = ""
    # The recipe to record in a result, in TOML.
    recipe: str = ""

    @property
    def is_result(self) -> bool:
        """Whether fusekit made the file: a fused image, a label map or a figure."""
        return self.software.startswith(SIGNATURE)

    @property
    def channel_names(self) -> tuple[str, ...]:
        return self.microscopy.channels if self.microscopy else ()

    @property
    def is_measured(self) -> bool:
        """Whether the file marks its values as an instrument's, by channels or a pixel size."""
        return bool(self.microscopy and (self.microscopy.channels or self.microscopy.pixel_size))

    @property
    def is_from_camera(self) -> bool:
        """Whether a camera with a lens took it: it is RAW, or records an aperture."""
        return self.raw or bool(self.exif.get(EXIF_DIRECTORY, {}).get(F_NUMBER))
