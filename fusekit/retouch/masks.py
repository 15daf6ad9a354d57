"""Retouching with files from an image editor: pinned areas, and an edited label map."""

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import cv2
import numpy as np

from fusekit.arrays import Image, Ints, Mask
from fusekit.errors import InputError
from fusekit.frames.stack import Stack
from fusekit.imaging.values import full_scale
from fusekit.io.opening import FilePath
from fusekit.retouch.canvas import Canvas
from fusekit.retouch.seam import distance_to
from fusekit.retouch.stencils import Stencil, bounds, seam_for

# Frames, by number or file name, and the areas that must come from them.
Pins: TypeAlias = (
    Mapping[int | str, FilePath | Image] | Iterable[tuple[int | str, FilePath | Image]]
)

FREE = -1
# Changes to a label map belong to one patch of paint if they are within twice this many cells of
# each other, or twice this many pixels.
PATCH_CELLS, PATCH_PIXELS = 3, 8


@dataclass(frozen=True, eq=False)
class NamedImage:
    """A mask or a label map, and what to call it in an error."""

    name: str
    values: Image

    @classmethod
    def read(cls, source: FilePath | Image, name: str) -> "NamedImage":
        if not isinstance(source, str | os.PathLike):
            return cls(name, np.atleast_3d(source))
        from fusekit.io.reading import read_image

        return cls(str(source), read_image(Path(source)))

    def fitted(self, stack: Stack) -> Image:
        rows, columns = self.values.shape[:2]
        if (rows, columns) != stack.shape:
            raise InputError(
                f"{self.name} is {columns}×{rows} pixels, "
                f"but the result is {stack.shape[1]}×{stack.shape[0]}."
            )
        return self.values


class Masks:
    def __init__(self, opened: Stack, pins: Pins, label_map: FilePath | Image | None) -> None:
        self._masks = [
            (
                frame_number(opened, frame, "pin"),
                NamedImage.read(mask, f"The mask for frame {frame}"),
            )
            for frame, mask in (pins.items() if isinstance(pins, Mapping) else pins)
        ]
        self._label_map = None if label_map is None else NamedImage.read(label_map, "The label map")

    def check(self, stack: Stack) -> None:
        """Refuse masks that do not fit these prepared frames."""
        self._pin_map(stack)
        self._label_positions(stack)

    def apply(self, canvas: Canvas) -> None:
        """The pins, and then the label map wherever nothing is pinned."""
        pinned, wanted = self._pin_map(canvas.stack), self._label_positions(canvas.stack)
        for stencil in () if pinned is None else _pin_stencils(pinned):
            canvas.apply(stencil)
        if wanted is not None:
            free = np.ones(canvas.stack.shape, bool) if pinned is None else pinned == FREE
            for stencil in _label_stencils(wanted, canvas.labels, free, canvas.labelling.cell):
                canvas.apply(stencil)

    def _pin_map(self, stack: Stack) -> Ints | None:
        """For each pixel, the position that it is pinned to, or FREE."""
        if not self._masks:
            return None
        pinned = np.full(stack.shape, FREE, np.int16)
        for number, mask in self._masks:
            painted = _painted(mask.fitted(stack))
            position = _positions(stack, np.array(number), mask.name)
            if not painted.any():
                raise InputError(f"{mask.name}: nothing is painted. Paint white on black.")
            if ((pinned[painted] != FREE) & (pinned[painted] != position)).any():
                raise InputError(f"{mask.name}: it overlaps an area pinned to another frame.")
            pinned[painted] = position
        return pinned

    def _label_positions(self, stack: Stack) -> Ints | None:
        if self._label_map is None:
            return None
        values, name = self._label_map.fitted(stack), self._label_map.name
        # Editors often save gray as RGB, with or without alpha.
        colours = values[..., : 3 if values.shape[2] >= 3 else 1]
        if values.dtype.kind not in "iu" or (colours != colours[..., :1]).any():
            raise InputError(f"{name}: a label map holds whole numbers, in gray.")
        return _positions(stack, colours[..., 0], name)


def frame_number(stack: Stack, frame: int | str, verb: str) -> int:
    """The number of the frame with this number or file name."""
    if found := stack.frame_named(frame):
        return found.number
    last = len(stack) - 1
    raise InputError(f"Cannot {verb} '{frame}': give a frame's file name, or 0 to {last}.")


def _positions(stack: Stack, numbers: Ints, name: str) -> Ints:
    position_of = {frame.number: position for position, frame in enumerate(stack.frames)}
    if unknown := set(np.unique(numbers).tolist()) - set(position_of):
        raise InputError(f"{name} names frame {min(unknown)}, which is not among those fused.")
    table = np.array([position_of.get(n, FREE) for n in range(max(position_of) + 1)], np.int16)
    return table[numbers]


def _painted(mask: Image) -> Image:
    """Bright on black, or any colour on a transparent layer."""
    if mask.dtype == bool:
        return mask[..., 0]
    if mask.shape[2] in (2, 4) and mask[..., -1].min() < full_scale(mask.dtype) / 2:
        strength = mask[..., -1]
    else:
        strength = mask[..., : 3 if mask.shape[2] >= 3 else 1].max(axis=2)
    return np.asarray(strength > strength.max() / 2)


def _pin_stencils(pinned: Ints) -> Iterator[Stencil]:
    """Exact copies, around which the solver places a seam as for a brush of their thickness."""
    for position in np.unique(pinned[pinned != FREE]).tolist():
        area = pinned == position
        thickness = distance_to(~area[bounds(area).grown(1).within(area.shape).slices]).max()
        reach, feather = seam_for(min(float(thickness), max(area.shape)))
        region = bounds(area).grown(reach + feather).within(area.shape)
        free = pinned[region.slices] == FREE
        yield Stencil(
            region, area[region.slices], range(position, position + 1), free, reach, feather
        )


def _label_stencils(wanted: Ints, labels: Ints, free: Mask, cell: int) -> Iterator[Stencil]:
    """Exact copies of what was painted on a label map.

    Paint leaves no trace where the label was already its own. Those pixels are copied too if they
    lie in a patch of changed ones, or they would stay behind as flecks of the blend.
    """
    changed, gap = (wanted != labels) & free, max(PATCH_CELLS * cell, PATCH_PIXELS)
    for position in np.unique(wanted[changed]).tolist():
        region = bounds(changed & (wanted == position)).grown(gap).within(wanted.shape)
        own = (wanted[region.slices] == position) & free[region.slices]
        area = own & _patches(changed[region.slices] & own, gap)
        yield Stencil(region, area, range(position, position + 1), area)


def _patches(changed: Mask, gap: int) -> Mask:
    """The convex hull of each cluster of changed pixels, grown by `gap`."""
    near = cv2.dilate(changed.view(np.uint8), np.ones((2 * gap + 1,) * 2, np.uint8))
    for outline in cv2.findContours(near, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        cv2.fillConvexPoly(near, cv2.convexHull(outline), [1])
    return near > 0
