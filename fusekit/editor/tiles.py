"""The layers that the page shows, cut into tiles at scales that are powers of two."""

import re
import threading
from functools import partial
from pathlib import Path

import numpy as np

from fusekit.arrays import Image, Mask
from fusekit.batch.grouping import Group
from fusekit.editor.colours import RAINBOW, BrowserDisplay, frame_colours, label_picture, png
from fusekit.editor.engine import Editor
from fusekit.errors import InputError
from fusekit.frames.frame import Frame
from fusekit.frames.region import Region, crop
from fusekit.frames.stack import Stack
from fusekit.imaging.resampling import shrink
from fusekit.io.opening import open_frames, stack_of
from fusekit.pipeline.survey import survey
from fusekit.retouch.stencils import photographed

TILE = 512
SCALES = tuple(2**level for level in range(12))
# The least length of a cover's longer side.
COVER_SIDE = 200
_FRAMES = re.compile(r"([0-9]{1,6})(?:-([0-9]{1,6}))?")
_GAIN = re.compile(r"[0-9]{1,4}(\.[0-9]{1,3})?")


def cover(group: Group) -> bytes:
    """A small picture of a stack that is not open: its middle frame."""
    if group.error:
        raise InputError(group.error)
    if group.paged or group.by_name:
        stack = group.opened(time_as_focus=True)[0]
        return _small(stack.take([len(stack) // 2]))
    return thumbnail(group.files[len(group.files) // 2])


def thumbnail(file: Path) -> bytes:
    # A stack has at least two frames.
    return _small(stack_of(open_frames([file])[:1] * 2).take([0]))


def _small(stack: Stack) -> bytes:
    small = stack.reduced(max(max(stack.shape) // COVER_SIDE, 1))
    small = survey(small, keep={1})
    display, pixels = BrowserDisplay(small), small.frames[0].read()
    return display.png(pixels, gains=[channel["gain"] for channel in display.channels(pixels)])


class Tiles:
    """Of one fusion. Any thread may ask, even while a stroke is painted."""

    def __init__(self, editor: Editor) -> None:
        self.plain, self._canvas, self._cache = editor.plain, editor.canvas, editor.cache
        self._frames = {frame.number: frame for frame in editor.stack.frames}
        self._display, self._omissions = BrowserDisplay(self.plain.stack), editor.omissions
        self.colours = frame_colours(len(self.plain.stack))
        self.channels = self._display.channels(self.plain.image)
        self._depth: Image | None = None
        self._solving, self._measuring = threading.Lock(), threading.Lock()

    def tile(self, layer: str, scale: int, column: int, row: int) -> bytes | None:
        """A PNG, or None if there is no such tile.

        A layer is "result", "before", "labels", "depth", a frame's number, or "FIRST-LAST".
        After it may come "*GAIN" for each of the `channels`.
        """
        layer, *factors = layer.split("*")
        if not all(map(_GAIN.fullmatch, factors)) or len(factors) not in (0, len(self.channels)):
            return None
        gains = list(map(float, factors))
        if scale not in SCALES:
            return None
        shape = tuple(max(side // scale, 1) for side in self.plain.stack.shape)
        region = Region(row, row + 1, column, column + 1).enlarged(TILE).within(shape)
        if min(region.shape) < 1:
            return None
        if layer == "labels":
            wider = region._replace(bottom=region.bottom + 1, right=region.right + 1)
            return png(
                label_picture(crop(self._canvas.labels[::scale, ::scale], wider), self.colours)
            )
        if layer == "depth":
            return png(self._depth_picture(region, scale))
        if layer in ("result", "before"):
            image = self._canvas.image if layer == "result" else self._canvas.fused
            return self._display.png(
                shrink(image[region.enlarged(scale).slices], scale), None, gains
            )
        match = _FRAMES.fullmatch(layer)
        source = match and self._source(int(match[1]), int(match[2] or match[1]), region, scale)
        return source and self._display.png(*source, gains)

    def _source(
        self, first: int, last: int, region: Region, scale: int
    ) -> tuple[Image, Mask] | None:
        """The pixels, and where a photograph reaches, since no stroke paints elsewhere."""
        positions = self._omissions.positions((first, last), self.plain.stack)
        frames = [self.plain.stack.frames[position] for position in positions]
        if first == last and first in self._frames:
            frames = [self._frames[first]]
        if not frames:
            return None
        if len(frames) == 1:
            pixels = self._read(scale, frames[0], region)
        else:
            with self._solving:
                slab, read = self._canvas.slab(positions), partial(self._read, scale)
                pixels = slab.read(region) if scale == 1 else slab.preview(read, region, scale)
        return pixels, photographed([frame.reduced(scale) for frame in frames], region)

    def _read(self, scale: int, frame: Frame, region: Region) -> Image:
        if overview := self._cache.overview(frame, scale):
            return overview.read(region)
        return shrink(frame.read(region.enlarged(scale).within(frame.shape)), scale)

    def _depth_picture(self, region: Region, scale: int) -> Image:
        with self._measuring:
            if self._depth is None:
                self._depth = self.plain.depth()
        depth, labels, fused = (
            each[::scale, ::scale][region.slices]
            for each in (self._depth, self._canvas.labels, self._canvas.fused_labels)
        )
        painted = (labels != fused)[..., None]
        return np.where(painted, self.colours[labels], RAINBOW[depth >> 8])
