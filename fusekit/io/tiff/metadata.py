"""The metadata of a TIFF file, with what ImageJ and OME add to it."""

from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from tifffile import PHOTOMETRIC, RESUNIT, TiffFile, TiffPageSeries

from fusekit.frames.metadata import Metadata, Microscopy
from fusekit.io.exif import read_exif
from fusekit.io.profiles import after_inks
from fusekit.io.tiff.metaseries import read_metaseries
from fusekit.io.units import MICROMETRES, SECONDS
from fusekit.io.volumes import calibration, dpi_of, with_channels

# The share by which a stage may miss the step that it was given.
_STAGE_ERROR = 0.25
_PER_INCH: dict[int, float] = {RESUNIT.INCH: 1.0, RESUNIT.CENTIMETER: 2.54}


def read_metadata(
    path: Path, file: TiffFile, series: TiffPageSeries, channels: int, files: tuple[Path, ...]
) -> tuple[Metadata, int]:
    """The metadata and orientation of a series that has this many channels other than colours."""
    page = series.keyframe
    metadata, orientation = read_exif(path)
    across, down = page.resolution
    resolution = (across, down) if "XResolution" in page.tags and min(across, down) > 0 else None
    dpi = None
    if resolution and (scale := _PER_INCH.get(page.resolutionunit)):
        dpi = across * scale, down * scale
    found = Microscopy()
    if series.kind == "ome":
        found = _ome(file, file.series.index(series))
    elif file.is_micromanager and file.is_ome:
        # All its stage positions are taken with the same settings.
        found = replace(_ome(file, 0), imagej=file.is_imagej)
    elif file.is_imagej:
        found = _imagej(file, channels, resolution)
    elif file.is_metaseries:
        found = read_metaseries(file)
    special = file.is_metaseries or file.is_ome or file.is_imagej or channels > 1 or len(files) > 1
    found = replace(with_channels(found, channels, found.channels, found.colours), files=files)
    inks = page.photometric == PHOTOMETRIC.SEPARATED
    return replace(
        metadata,
        icc=after_inks(page.iccprofile) if inks else page.iccprofile or metadata.icc,
        dpi=dpi_of(found) or dpi,
        microscopy=found if special else None,
        software=page.software,
    ), orientation


@lru_cache(1)
def _images(xml: str) -> list[ElementTree.Element]:
    """A plate's description is long, and is asked for once for each well."""
    return ElementTree.fromstring(xml).findall("{*}Image/{*}Pixels")


def _ome(file: TiffFile, index: int) -> Microscopy:
    pixels = _images(file.ome_metadata or "")[index]

    def measure(name: str, units: dict[str, float], default: str) -> float:
        return float(pixels.get(name, 0)) * units.get(pixels.get(f"{name}Unit", default), 0)

    width, height, step = (measure(f"PhysicalSize{axis}", MICROMETRES, "µm") for axis in "XYZ")
    channels = pixels.findall("{*}Channel")
    return replace(
        calibration(width, height, step, int(pixels.get("SizeZ", 1)), _positions(pixels, step)),
        channels=tuple(channel.get("Name", "") for channel in channels),
        colours=tuple(map(_colour, channels)),
        interval=measure("TimeIncrement", SECONDS, "s") or _plane_interval(pixels),
    )


def _colour(channel: ElementTree.Element) -> str:
    """OME packs red, green, blue and alpha into one signed number."""
    packed = channel.get("Color", "")
    return f"{int(packed) % 2**32 >> 8:06X}" if packed.lstrip("-").isdecimal() else ""


def _positions(pixels: ElementTree.Element, step: float) -> list[float]:
    """Of the first channel's planes at the first time point, in micrometres."""
    planes = pixels.findall("{*}Plane[@TheC='0'][@TheT='0'][@PositionZ]")
    planes.sort(key=lambda plane: int(plane.get("TheZ", 0)))
    units = [MICROMETRES.get(plane.get("PositionZUnit", "")) for plane in planes]
    found = np.array([float(plane.attrib["PositionZ"]) for plane in planes])
    found *= [unit or 1 for unit in units]
    # Without a unit they are the stage's own numbers, which are micrometres if the step fits them.
    fits = np.isclose(np.abs(np.diff(found)), abs(step), rtol=_STAGE_ERROR).any()
    return found.tolist() if all(units) or fits else []


def _plane_interval(pixels: ElementTree.Element) -> float | None:
    """The time between the first two time points, where only the planes have times."""
    starts: dict[str, float] = {}
    for plane in pixels.findall("{*}Plane[@DeltaT]"):
        seconds = float(plane.attrib["DeltaT"]) * SECONDS.get(plane.get("DeltaTUnit", "s"), 0)
        starts.setdefault(plane.get("TheT", ""), seconds)
    return (starts["1"] - starts["0"] or None) if starts.keys() >= {"0", "1"} else None


def _imagej(file: TiffFile, channels: int, resolution: tuple[float, float] | None) -> Microscopy:
    fields = file.imagej_metadata or {}
    labels = fields.get("Labels", [])
    unit = MICROMETRES.get(fields.get("unit", ""))
    spacing = fields.get("spacing", 0) * MICROMETRES.get(fields.get("zunit", ""), unit or 0)
    if unit and file.pages.first.resolutionunit == RESUNIT.CENTIMETER:
        # Micro-Manager counts pixels to the centimetre, whatever unit it names for ImageJ.
        unit = MICROMETRES["cm"]
    interval = fields.get("finterval", 0) * SECONDS.get(fields.get("tunit", "sec"), 0)
    width, height = (unit / each for each in resolution) if unit and resolution else (None, None)
    # The last entry of each channel's table is its colour.
    tables = np.reshape(fields.get("LUTs", ()), (-1, 3, 256)).astype(np.uint8)
    return replace(
        calibration(width, height, spacing, fields.get("slices", 1)),
        # Each plane has a label, and channels vary fastest. Of one channel, it names the slice.
        channels=tuple(labels[:channels]) if channels > 1 and isinstance(labels, list) else (),
        colours=tuple(table[:, -1].tobytes().hex().upper() for table in tables),
        interval=interval or None,
        imagej=True,
    )
