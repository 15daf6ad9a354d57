"""ICC profiles, through Little CMS: made for files that only name their colours, and applied."""

from collections.abc import Callable
from functools import cache

import numpy as np

from fusekit.arrays import Floats, Image
from fusekit.imaging.values import cast, full_scale

# Where a profile's header names its colour space, and where it has the time of its making.
_SPACE, _DATE = slice(16, 20), slice(24, 36)
_SPACES = {1: b"GRAY", 3: b"RGB ", 4: b"CMYK"}
_FIXED_DATE = np.array([2000, 1, 1, 0, 0, 0], ">u2").tobytes()
# Little CMS's numbers for these rendering intents, and its flag for black point compensation.
_PERCEPTUAL, _RELATIVE, _KEEP_BLACK = 0, 1, 0x2000

_D65 = (0.3127, 0.3290)
# The x and y of white, red, green and blue.
SRGB_CHROMATICITIES = (*_D65, 0.64, 0.33, 0.30, 0.60, 0.15, 0.06)
# The same by their code in ITU-T H.273: PAL, NTSC twice, BT.2020, cinema's P3 and Display P3.
_CHROMATICITIES = {
    5: (*_D65, 0.64, 0.33, 0.29, 0.60, 0.15, 0.06),
    6: (*_D65, 0.630, 0.340, 0.310, 0.595, 0.155, 0.070),
    7: (*_D65, 0.630, 0.340, 0.310, 0.595, 0.155, 0.070),
    9: (*_D65, 0.708, 0.292, 0.170, 0.797, 0.131, 0.046),
    11: (0.314, 0.351, 0.680, 0.320, 0.265, 0.690, 0.150, 0.060),
    12: (*_D65, 0.680, 0.320, 0.265, 0.690, 0.150, 0.060),
}
_CURVE_POINTS = 1024


def srgb_curve(signal: Floats) -> Floats:
    return np.where(signal <= 0.04045, signal / 12.92, ((signal + 0.055) / 1.055) ** 2.4)


def _pq_curve(signal: Floats) -> Floats:
    """BT.2100's perceptual quantiser, with paper white at 203 of its 10,000 cd/m² (BT.2408)."""
    root = signal ** (1 / 78.84375)
    light = ((root - 0.8359375).clip(0) / (18.8515625 - 18.6875 * root)) ** (1 / 0.1593017578125)
    return np.asarray(light * 10_000 / 203)


def _hlg_curve(signal: Floats) -> Floats:
    """BT.2100's hybrid log-gamma, with paper white at 75% of the signal (BT.2408)."""
    high = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
    return np.asarray(np.where(signal <= 0.5, signal**2 / 3, high) / 0.26496)


# From signal to light, by the code in H.273. Viewers show the other curves of video as sRGB.
_CURVES: dict[int, Callable[[Floats], Floats]] = {
    4: lambda signal: signal**2.2,
    5: lambda signal: signal**2.8,
    8: lambda signal: signal,
    16: _pq_curve,
    18: _hlg_curve,
}


def describes(profile: bytes | None, colours: int) -> bool:
    """Whether this is a profile for gray, RGB or CMYK, as the number of colours asks."""
    return profile is not None and profile[_SPACE] == _SPACES.get(colours)


def _made(kind: str, **options: object) -> bytes:
    import imagecodecs

    profile = bytearray(imagecodecs.cms_profile(kind, **options))
    # The same input must give the same bytes.
    profile[_DATE] = _FIXED_DATE
    return bytes(profile)


@cache
def srgb() -> bytes:
    return _made("srgb")


@cache
def adobe_rgb() -> bytes:
    return _made("adobergb")


@cache
def from_chromaticities(points: tuple[float, ...], gamma: float) -> bytes:
    return _made("rgb", whitepoint=points[:2], primaries=points[2:], gamma=gamma)


def linear(points: tuple[float, ...] = SRGB_CHROMATICITIES) -> bytes:
    return from_chromaticities(points, 1.0)


@cache
def from_code_points(primaries: int, transfer: int) -> bytes | None:
    """The profile for HEIC's `nclx` or PNG's `cICP`. None for sRGB, which needs none."""
    if primaries not in _CHROMATICITIES and transfer not in _CURVES:
        return None
    points = _CHROMATICITIES.get(primaries, SRGB_CHROMATICITIES)
    light = _CURVES.get(transfer, srgb_curve)(np.linspace(0, 1, _CURVE_POINTS))
    curve = cast(light * full_scale(np.uint16), np.uint16)
    return _made("rgb", whitepoint=points[:2], primaries=points[2:], transferfunction=curve)


def _transformed(colours: Image, profile: bytes, target: bytes, intent: int) -> Image:
    import imagecodecs

    before, after = (each[_SPACE].decode().strip().lower() for each in (profile, target))
    pixels = np.ascontiguousarray(colours[..., 0] if before == "gray" else colours)
    options = {"colorspace": before, "outcolorspace": after, "intent": intent, "flags": _KEEP_BLACK}
    return np.atleast_3d(imagecodecs.cms_transform(pixels, profile, target, **options))


def converted(colours: Image, profile: bytes, target: bytes) -> Image:
    """The same colours under another profile of the same space."""
    return _transformed(colours, profile, target, _RELATIVE)


@cache
def differ(profile: bytes, other: bytes, colours: int) -> bool:
    """Whether converting moves a colour by over one level of 255, as sRGB's many forms do not."""
    levels = np.linspace(0, 255, 6).astype(np.uint8)
    grid = np.stack(np.meshgrid(*[levels] * colours), axis=-1).reshape(1, -1, colours)
    return bool(np.abs(converted(grid, profile, other) - grid.astype(int)).max() > 1)


def rgb_of_inks(inks: Image, profile: bytes | None) -> Image:
    """CMYK as sRGB: through its profile if it has one, and else as ideal inks on white paper."""
    if profile and describes(profile, 4):
        return _transformed(inks, profile, srgb(), _PERCEPTUAL)
    white = np.float32(full_scale(inks.dtype))
    paper = 1 - inks / white
    return cast(paper[..., :3] * paper[..., 3:] * white, inks.dtype)


def after_inks(profile: bytes | None) -> bytes | None:
    """The profile of what `rgb_of_inks` gives."""
    return srgb() if describes(profile, 4) else None
