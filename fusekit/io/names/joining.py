"""Joining the files of a named stack into frames, each with all its channels."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from natsort import natsorted, ns

from fusekit.arrays import Image
from fusekit.errors import InputError
from fusekit.frames.format import PixelFormat
from fusekit.frames.metadata import Microscopy
from fusekit.io import limits
from fusekit.io.matching import size_error
from fusekit.io.names.sorting import NamedStack
from fusekit.io.reading import read_header
from fusekit.io.stored import StoredFrame
from fusekit.io.volumes import calibration, complete_times, with_channels
from fusekit.runtime.notices import notify

# A picture is one channel in false colour if no value is further than this from its tint.
_TINT_ERROR = 0.04


def joined(stack: NamedStack) -> list[StoredFrame]:
    """Time points follow each other, and the frames of each are in order of Z."""
    limits.check_count(stack.folder / stack.name, len(stack.places), "planes", limits.MAX_PLANES)
    planes = _planes(stack)
    times, depths, channels = (_in_order(key[axis] for key in planes) for axis in range(3))
    _repeat_single_planes(planes, depths, channels)
    missing = [
        next(((z, c) for z in depths for c in channels if (time, z, c) not in planes), None)
        for time in times
    ]
    if hole := next(filter(None, missing[:-1] or missing), None):
        raise InputError(
            f"{stack.folder / stack.name}: the file of plane {hole[0]} is missing"
            + (f" in the channel {hole[1]}." if hole[1] else ".")
            + " If the names mean something else, say so with --pattern."
        )
    times = times[: complete_times(stack.folder / stack.name, [not each for each in missing])]
    middle = [planes[times[0], depths[len(depths) // 2], channel] for channel in channels]
    tints = [_tint(each) if channels[1:] else "" for each in middle]
    found = _described(
        stack, middle, channels, tints, [planes[times[0], z, channels[0]] for z in depths], depths
    )
    return [
        _frame([planes[time, z, channel] for channel in channels], tints, found, number)
        for number, time in enumerate(times)
        for z in depths
    ]


def _in_order(labels: Iterable[str]) -> list[str]:
    distinct = set(labels)
    try:
        return sorted(distinct, key=float)
    except ValueError:
        return natsorted(sorted(distinct), alg=ns.IGNORECASE)


def _planes(stack: NamedStack) -> dict[tuple[str, str, str], StoredFrame]:
    """By time, Z and channel. Where the name gives no Z, the pages of the file do."""
    planes: dict[tuple[str, str, str], StoredFrame] = {}
    for file, place in stack.places.items():
        pages = read_header(file)
        if place.z and pages[1:]:
            raise InputError(f"{file} is named as one plane, but holds {len(pages)}.")
        for number, page in enumerate(pages):
            key = place.time, place.z or str(number), place.channel
            if (other := planes.setdefault(key, page)) is not page:
                raise InputError(
                    f"{other.path} and {file} are named as the same plane. "
                    "Tell them apart with --pattern."
                )
    return planes


def _repeat_single_planes(
    planes: dict[tuple[str, str, str], StoredFrame], depths: list[str], channels: list[str]
) -> None:
    """Screens often take a brightfield channel at one height only."""
    for channel in channels if depths[2:] else ():
        own = {key: plane for key, plane in planes.items() if key[2] == channel}
        if len({z for _, z, _ in own}) == 1:
            text = f"The channel {channel} has only one plane, which the result takes as it is."
            notify("input", text, warning=True)
            planes |= {(key[0], z, channel): plane for key, plane in own.items() for z in depths}


def _tint(plane: StoredFrame) -> str:
    """As RRGGBB, if the file shows one channel in false colour."""
    if plane.format.colours != 3 or plane.metadata.channel_names:
        return ""
    colours = plane.load()[..., :3].reshape(-1, 3)
    values = colours.max(axis=1).astype(np.float32)
    tint = colours[values.argmax()] / values.max() if values.any() else np.ones(3)
    if np.abs(colours - values[:, None] * tint).max() > _TINT_ERROR * values.max():
        return ""
    return np.rint(255 * tint).astype(np.uint8).tobytes().hex().upper()


def _described(
    stack: NamedStack,
    samples: Sequence[StoredFrame],
    channels: Sequence[str],
    tints: Sequence[str],
    sweep: Sequence[StoredFrame],
    depths: Sequence[str],
) -> Microscopy:
    """From a file of each channel, and the files of the first channel."""
    names: list[str] = []
    colours: list[str] = []
    for sample, label, tint in zip(samples, channels, tints, strict=True):
        own, count = sample.metadata.microscopy or Microscopy(), sample.format.colours
        if tint or count == 1:
            names.append(own.channels[0] if any(own.channels) else label)
            colours.append(tint or "".join(own.colours[:1]))
        else:
            parts = own.channels or ("red", "green", "blue")
            names += [f"{label} {part}".strip() for part in parts]
            colours += own.colours or [""] * count
    first = samples[0].metadata.microscopy or Microscopy()
    heights = [
        each.metadata.microscopy.z_positions[:1] for each in sweep if each.metadata.microscopy
    ]
    positions = [z for each in heights for z in each]
    if first.z_step and len(set(positions)) < len(depths) and all(map(str.isdecimal, depths)):
        # A plane that was deleted leaves its gap.
        positions = [first.z_step * (int(z) - int(depths[0])) for z in depths]
    width, height = first.pixel_size or (None, None)
    found = calibration(width, height, first.z_step, len(depths), positions)
    found = replace(
        found,
        interval=first.interval,
        imagej=first.imagej,
        files=tuple(file.resolve() for file in stack.places),
    )
    in_colour = not channels[1:] and samples[0].format.colours == 3 and not first.channels
    return found if in_colour else with_channels(found, len(names), names, colours)


def _frame(
    planes: Sequence[StoredFrame], tints: Sequence[str], found: Microscopy, time: int
) -> StoredFrame:
    first = planes[0]
    frame = replace(first, metadata=replace(first.metadata, microscopy=found), time=time)
    if not planes[1:]:
        return frame
    for plane in planes:
        if plane.upright_format.shape != first.upright_format.shape:
            raise size_error(plane, first)
    count, dtype = len(found.channels), np.result_type(*(each.format.dtype for each in planes))
    pixels = PixelFormat(first.upright_format.shape, dtype, (1 / count,) * count)
    metadata = replace(frame.metadata, icc=None)
    decode = partial(_decode, planes, tints)
    return StoredFrame(pixels, decode, metadata, time=time, name=first.name, path=first.path)


def _decode(planes: Sequence[StoredFrame], tints: Sequence[str]) -> Image:
    images = (plane.load()[..., : plane.format.colours] for plane in planes)
    return np.dstack(
        [each.max(axis=2) if tint else each for each, tint in zip(images, tints, strict=True)]
    )
