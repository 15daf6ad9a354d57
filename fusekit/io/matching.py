"""Bringing frames to one orientation, size, type, set of channels and colour profile."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from fusekit.arrays import Image
from fusekit.errors import InputError, suggest
from fusekit.frames.format import PixelFormat
from fusekit.imaging.values import cast, full_scale
from fusekit.io import profiles, scales
from fusekit.io.stored import StoredFrame, decoding
from fusekit.runtime.notices import notify

# Its EXIF tag. Pillow has the name, but arrays must not need Pillow.
_CAMERA_MODEL = 272
# Editors round a crop or a lens correction anew for each frame. A side may differ from the usual
# one by this many pixels, which is two at each end, but never by more than this share of it.
SIZE_SLACK, _SIZE_SLACK_SHARE = 4, 0.1


def matched(frames: Sequence[StoredFrame], apart: int = 0) -> list[StoredFrame]:
    """The frames, upright and in the one format that loses nothing of any.

    The last `apart` of them come from elsewhere, so each may have a scale of its own.
    """
    frames = _turned_alike(frames)
    common = _common_format(frames)
    own = len(frames) - apart
    keys = [(frame.format.dtype, max(n - own, -1)) for n, frame in enumerate(frames)]
    groups: dict[Hashable, list[StoredFrame]] = {}
    for key, frame in zip(keys, frames, strict=True):
        groups.setdefault(key, []).append(frame)
    whites = scales.whites(groups)
    profile, conversions = _common_profile(frames, common)
    return [
        replace(
            frame,
            format=common,
            decode=partial(_load_as, frame, common, whites[key], conversions.get(frame)),
            metadata=replace(frame.upright_metadata, icc=profile),
            orientation=1,
            quick=frame.quick and frame.format == common,
        )
        for key, frame in zip(keys, frames, strict=True)
    ]


def _turned_alike(frames: Sequence[StoredFrame]) -> Sequence[StoredFrame]:
    """A camera that points straight down guesses anew at each shot which way is up."""
    if len({f.orientation for f in frames}) == 1 or len({f.format.shape for f in frames}) > 1:
        return frames
    # Where the tags give one shape, they may be right: an editor can have turned the pixels.
    from_camera = all(_CAMERA_MODEL in frame.metadata.exif for frame in frames)
    if len({f.upright_format.shape for f in frames}) == 1 and not from_camera:
        return frames
    text = "The frames' orientation tags disagree, so all take the commonest one."
    notify("orientation", text, warning=True)
    [(usual, _)] = Counter(frame.orientation for frame in frames).most_common(1)
    return [replace(frame, orientation=usual) for frame in frames]


def _common_format(frames: Sequence[StoredFrame]) -> PixelFormat:
    shape = _common_shape(frames)
    widest = max(frames, key=lambda frame: frame.format.colours)
    colours = widest.format.colours
    # Gray can stand for RGB, but not for a microscope's channels.
    fits = (1, 3) if colours == 3 and not widest.metadata.channel_names else (colours,)
    for frame in frames:
        if frame.format.colours not in fits:
            own = frame.format.colours
            raise InputError(f"{frame.name} has {own} channels, but {widest.name} has {colours}.")
    alpha = any(frame.format.alpha for frame in frames)
    luma = widest.format.luma[:colours] + (0.0,) * alpha
    return PixelFormat(shape, _common_type({frame.format.dtype for frame in frames}), luma, alpha)


def _common_type(types: set[np.dtype[Any]]) -> np.dtype[Any]:
    if len(types) == 1 or types == {np.dtype(np.uint8), np.dtype(np.uint16)}:
        return np.result_type(*types)
    return np.result_type(np.float32, *(dtype for dtype in types if dtype.kind == "f"))


def _common_shape(frames: Sequence[StoredFrame]) -> tuple[int, int]:
    """The size that all frames cover. An error names the frame that is the odd one."""
    shapes = [frame.upright_format.shape for frame in frames]
    [(usual, _)] = Counter(shapes).most_common(1)
    slack = np.minimum(SIZE_SLACK, np.multiply(usual, _SIZE_SLACK_SHARE))
    for frame, shape in zip(frames, shapes, strict=True):
        if (np.abs(np.subtract(shape, usual)) > slack).any():
            raise size_error(frame, frames[shapes.index(usual)])
    rows, columns = map(min, zip(*shapes, strict=True))
    if len(set(shapes)) > 1:
        text = f"The frames differ a little in size, so all are cut to {columns}×{rows} pixels."
        notify("size", text, width=columns, height=rows)
    return rows, columns


def size_error(odd: StoredFrame, usual: StoredFrame) -> InputError:
    found, expected = ("{1}×{0}".format(*each.upright_format.shape) for each in (odd, usual))
    return InputError(
        f"{odd.name} is {found} pixels, but {usual.name} is {expected}. "
        "All frames must have one size."
    )


def _common_profile(
    frames: Sequence[StoredFrame], common: PixelFormat
) -> tuple[bytes | None, dict[StoredFrame, tuple[bytes, bytes]]]:
    """The commonest profile, and for each frame that needs converting, its own and that one."""
    # Arrays have no profile to differ by, and a gray frame among colour ones has no colours.
    found = {
        frame: frame.metadata.icc
        if profiles.describes(frame.metadata.icc, common.colours)
        else None
        for frame in frames
        if (frame.path or frame.metadata.icc) and frame.format.colours == common.colours
    }
    counts = Counter(found.values())
    # In a tie, a stated profile beats none.
    usual = max(counts, key=lambda profile: (counts[profile], bool(profile)), default=None)
    if len(counts) < 2 or (common.colours == 3 and frames[0].metadata.is_measured):
        return usual, {}
    # RGB without a profile is sRGB. Gray without one has no agreed meaning.
    assumed = profiles.srgb() if common.colours == 3 else None
    conversions = {}
    for frame, profile in found.items():
        own, target = profile or assumed, usual or assumed
        with decoding(frame.name, "its colours cannot be converted to the other frames' profile"):
            if own and target and own != target and profiles.differ(own, target, common.colours):
                conversions[frame] = own, target
    if names := [frame.name for frame in conversions]:
        more = f" and {len(names) - 1} more" if names[1:] else ""
        text = f"Converted {names[0]}{more} to the colour profile of the other frames."
        notify("profile", text, frames=names)
    return usual, conversions


def guided_by(channel: str | int, found: PixelFormat, names: Sequence[str]) -> PixelFormat:
    """The format in which one channel, given by name or by number from 0, decides the labels."""
    chosen = channel_number(channel, found, names)
    return replace(found, luma=tuple(float(number == chosen) for number in range(found.channels)))


def channel_number(channel: str | int, found: PixelFormat, names: Sequence[str]) -> int:
    names = names or (("red", "green", "blue") if found.colours == 3 else ())
    alike = [
        str(number) for number, name in enumerate(names) if name.lower() == str(channel).lower()
    ]
    if alike[1:]:
        raise InputError(
            f"The channels {' and '.join(alike)} are named '{channel}'. Give a number."
        )
    known = {str(number): number for number in range(found.colours)}
    known |= {name.lower(): number for number, name in enumerate(names) if name}
    if (chosen := known.get(str(channel).lower())) is None:
        raise InputError(f"Unknown channel '{channel}'. {suggest(str(channel), known)}")
    return chosen


def _load_as(
    frame: StoredFrame, common: PixelFormat, white: float, conversion: tuple[bytes, bytes] | None
) -> Image:
    image = frame.load()[: common.shape[0], : common.shape[1]]
    common_white = full_scale(common.dtype)
    if (image.dtype, white) != (common.dtype, common_white):
        image = cast(image * np.float32(common_white / white), common.dtype)
    colours = image[..., : frame.format.colours]
    if conversion:
        colours = profiles.converted(colours, *conversion)
    elif image.shape[2] == common.channels:
        return image if image.shape[:2] == frame.upright_format.shape else image.copy()
    result = np.full((*common.shape, common.channels), common_white, common.dtype)
    result[..., : common.colours] = colours
    if frame.format.alpha:
        result[..., -1] = image[..., -1]
    return result
