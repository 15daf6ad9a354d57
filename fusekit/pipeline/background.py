"""Taking whatever is never sharp from one frame that the user names.

In that frame the subject is blurred, and spills over its surroundings. So the frame fades in only
where the spill has died away, and the fusion keeps the outline.
"""

from dataclasses import replace

import numpy as np

from fusekit.arrays import Floats, Image, Mask
from fusekit.composers import Labelling
from fusekit.errors import InputError
from fusekit.frames.cells import interpolated
from fusekit.frames.region import Region, crop
from fusekit.frames.stack import Stack
from fusekit.imaging.resampling import reduce
from fusekit.imaging.values import cast
from fusekit.runtime import threads
from fusekit.runtime.notices import notify

# The spill has ended once it is down to this share of what it is beside the subject.
FADED = 0.15
# It is followed for at least so many cells, and at most this share of the picture's longer side.
LEAST_REACH, MOST_REACH = 2, 0.05
STRIP_ROWS = 128
_ENDS = {"first": 0, "last": -1}


def background_position(stack: Stack, name: str) -> int:
    """Of the frame with this number or file name, or at this end of the stack."""
    if frame := stack.frame_named(name):
        return stack.frames.index(frame)
    if name in _ENDS:
        return _ENDS[name] % len(stack)
    raise InputError(
        f"The background '{name}' is not among the frames that are fused. "
        "--background takes a frame's file name, its number from 0, first or last."
    )


def with_background(
    stack: Stack, image: Image, labels: Labelling, position: int, unsharp: Mask, cell: int
) -> tuple[Image, Labelling]:
    """`unsharp` says for cells of side `cell` where no frame is sharp."""
    frame, picture, whole = (
        stack.frames[position].loaded(),
        np.atleast_3d(image),
        Region.whole(stack.shape),
    )
    picture, pixels = picture.copy(), labels.pixels.copy()
    differences = np.empty(unsharp.shape, np.float32)

    def compare(cells: Region) -> None:
        region = cells.enlarged(cell)
        own, fused = reduce(frame.read(region), cell), reduce(crop(picture, region), cell)
        differences[cells.slices] = np.abs(own - fused).mean(axis=2)

    threads.parallel_map(compare, Region.whole(unsharp.shape).strips(STRIP_ROWS))
    rows, columns = (
        np.minimum(cell * (np.arange(count) + 0.5) - 0.5, side - 1)
        for count, side in zip(unsharp.shape, whole.shape, strict=True)
    )
    opacity = _opacity(unsharp, frame.covers(columns[None], rows[:, None]), differences)

    def blend(strip: Region) -> None:
        share = interpolated(opacity, cell, strip)
        pixels[strip.slices][share > 1 / 2] = position
        if stack.diagnosis.subject == "sections":
            # Measured values are never mixed.
            share = np.rint(share)
        old, share = picture[strip.slices], share[..., None]
        old[:] = cast((1 - share) * old + share * frame.read(strip), old.dtype)

    threads.parallel_map(blend, whole.strips(STRIP_ROWS))
    taken = float(opacity.mean())
    text = f"Took the background, {taken:.0%} of the picture, from {frame.name}."
    text = text if taken else f"Found no background to take from {frame.name}."
    notify("background", text, warning=not taken, frame=frame.name, share=taken)
    return picture.reshape(image.shape), replace(labels, refined=pixels)


def _opacity(unsharp: Mask, covered: Mask, differences: Floats) -> Floats:
    import cv2

    from_subject, from_edge = (
        cv2.distanceTransform(mask.astype(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
        for mask in (unsharp, covered)
    )
    most = max(round(MOST_REACH * max(unsharp.shape)), LEAST_REACH)
    rings = np.rint(from_subject.clip(0, most + 1)).astype(np.intp)[covered]
    totals, counts = (np.bincount(rings, each, most + 2) for each in (differences[covered], None))
    # From the first ring on. What is left far from the subject is the background's own difference.
    means = totals[1:] / np.maximum(counts[1:], 1)
    spill = means - means.min()
    peak = int(spill[: most // 2 + 1].argmax())
    reach = max(1 + peak + int(np.argmax(spill[peak:] <= FADED * spill[peak])), LEAST_REACH)
    fading = np.minimum(2 * from_subject / reach - 1, (from_edge - 1) / reach)
    return np.asarray(fading.clip(0, 1), np.float32)
