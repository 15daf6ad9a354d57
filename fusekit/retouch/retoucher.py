"""Retouching a fusion stroke by stroke."""

import os
import secrets
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from fusekit.arrays import Image
from fusekit.errors import InputError
from fusekit.frames.region import Region
from fusekit.frames.stack import Stack
from fusekit.io.opening import FilePath, Frames, open_stack
from fusekit.pipeline.fusion import Fusion
from fusekit.recipes.recipe import DEFAULT_RECIPE, Recipe, RecipeSpec
from fusekit.registry.blame import naming_culprits
from fusekit.retouch.cache import FrameCache, overview_scale
from fusekit.retouch.canvas import Canvas
from fusekit.retouch.edits import Brush, Edits, Stroke
from fusekit.retouch.edits_file import SharedEdits, read_edits
from fusekit.retouch.masks import frame_number
from fusekit.retouch.omissions import Omissions
from fusekit.retouch.painting import Painting
from fusekit.retouch.prepared import PreparedFrames
from fusekit.runtime.allocator import release_freed_memory
from fusekit.runtime.notices import collecting

# A frame's number or file name, or those of the two ends of a range of frames.
Source: TypeAlias = int | str | Sequence[int | str]
# The share of the spare memory that holds what strokes painted over.
UNDO_SHARE = 0.08


class Retoucher:
    """Aligns and fuses the frames once. Each stroke then changes only its surroundings.

    With `edits`, that file is opened if it exists, and every change is saved there at once.
    """

    @naming_culprits()
    def __init__(
        self, frames: Frames, recipe: RecipeSpec = DEFAULT_RECIPE, *, edits: FilePath | None = None
    ) -> None:
        self.path = None if edits is None else Path(edits)
        # As the file stood at the start. Reading it now refuses damage before the long work.
        self.stored = read_edits(self.path) if self.path and os.path.lexists(self.path) else None
        with collecting() as self._notices:
            self.opened = open_stack(frames)
            self._prepared = PreparedFrames(self.opened, Recipe.load(recipe))
            self._shared = SharedEdits(self.path, self._prepared.blank, self.fitted)
            self._shared.catch_up()
        self.recipe, self.cache = self._prepared.recipe, FrameCache(overview_scale(self.stack))
        self._prepared.stack = self.cache.serving(self.stack)
        self._fused: tuple[Fusion, Painting] | None = None
        self._fused_from: object = None
        self._current()

    def paint(self, frame: Source, points: ArrayLike, radius: float, brush: Brush = "snap") -> None:
        """Take what lies within `radius` pixels of a path of (x, y) from a frame, or a range.

        With "snap", the solver places the seam around that, and brightness and grain are matched.
        "copy" takes the aligned pixels as they are.
        """
        ends = list(frame) if isinstance(frame, tuple | list | range) and frame else [frame]
        first, last = (frame_number(self.opened, str(ends[at]), "paint from") for at in (0, -1))
        self.add(_stroke(brush, None if brush == "erase" else (first, last), points, radius))

    def erase(self, points: ArrayLike, radius: float) -> None:
        """Bring back the plain fusion along a path."""
        self.add(_stroke("erase", None, points, radius))

    @naming_culprits()
    def add(self, stroke: Stroke) -> bool:
        """Whether it is kept, which it is not if it misses the picture or all of its source."""
        self.catch_up()
        if self.edits.painted(stroke) is self.edits:
            return True
        self.edits.painted(stroke).check_numbers("Cannot paint")
        if self.waits(stroke):
            ends = " to ".join(map(str, dict.fromkeys(stroke.frames or ())))
            raise InputError(f"Cannot paint from frame {ends}, which is left out or unknown.")
        if self._current()[1].stencil(stroke) is None:
            return False
        undone = self.edits.undone
        # Saved first, so that it outlives a process that is killed while painting.
        self._shared.change(lambda edits: edits.painted(stroke))
        try:
            self._current()
        except Exception:
            self._shared.change(
                lambda e: e.undoing(stroke.key).model_copy(update={"undone": undone})
            )
            raise
        return True

    def undo(self, key: str | None = None) -> bool:
        """Take back the stroke with this key, or the last that this editor shows, if it is there.

        What another editor has painted since then stays.
        """
        return self._move(Edits.undoing, key or _last_key(self.edits.strokes))

    def redo(self, key: str | None = None) -> bool:
        return self._move(Edits.redoing, key or _last_key(self.edits.undone))

    def leave_out(self, frames: Iterable[int | str]) -> None:
        """Fuse again from all frames but these. Strokes from them wait until they are back."""
        wanted = {frame_number(self.opened, each, "leave out") for each in frames}
        seen = {frame.number for frame in self.opened.frames} & set(self.edits.left_out)
        self.omit(wanted - seen, back=seen - wanted)
        self._current()

    def omit(self, out: set[int], back: set[int]) -> None:
        """Save that these frames are left out, and those are back. Fusing waits until needed."""

        def omitting(edits: Edits) -> Edits:
            Omissions.of(self.stack, changed := edits.omitting(out, back))
            return changed

        self._shared.change(omitting)

    def take_background(self, frame: int | str | None) -> None:
        """Take whatever is never sharp from this frame, or from all. Fusing waits until needed."""
        if self.recipe.background:
            raise InputError(f"fusekit was started with the background {self.recipe.background}.")
        number = (
            None if frame is None else frame_number(self.opened, frame, "take the background from")
        )
        self._shared.change(lambda edits: edits.model_copy(update={"background": number}))

    def waits(self, stroke: Stroke) -> bool:
        """Whether all of the stroke's source is left out or missing."""
        return bool(stroke.frames and not self.omissions.positions(stroke.frames, self.plain.stack))

    def catch_up(self) -> None:
        """Adopt what another editor has saved in the same file."""
        self._shared.catch_up()

    def fitted(self, edits: Edits) -> Edits:
        """Edits that were made on any version of this stack, carried over to this one."""
        return self._prepared.fitted(edits, str(self.path))

    def image(self) -> Image:
        """A copy of the picture as it stands, in the form of `Fusion.image`."""
        self.catch_up()
        return self.canvas.image.reshape(self.plain.image.shape).copy()

    def fusion(self) -> Fusion:
        """The picture as it stands, with its labels and its notices."""
        image = self.image()
        labelling = replace(self.canvas.labelling, refined=self.canvas.labels.copy())
        return self.plain.retouched(image, labelling)

    def close(self) -> None:
        """Free the cache on disk now, and not when the program ends."""
        self.cache.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def stack(self) -> Stack:
        """In order of focus, with the frames that the user leaves out."""
        return self._prepared.stack

    @property
    def edits(self) -> Edits:
        return self._shared.edits

    @property
    def plain(self) -> Fusion:
        """The fusion before any stroke."""
        return self._current()[0]

    @property
    def canvas(self) -> Canvas:
        return self._current()[1].canvas

    @property
    def changes(self) -> list[Region]:
        """The part of the picture that each change since the last fusing has touched."""
        return self._current()[1].changes

    @property
    def omissions(self) -> Omissions:
        return Omissions.of(self.stack, self.edits)

    @property
    def fused(self) -> bool:
        """Whether the picture can be shown without fusing again."""
        return bool(self._fused and self._fused_from == self._choices)

    @property
    def _choices(self) -> object:
        return self.edits.left_out, self.edits.background

    @naming_culprits()
    def _current(self) -> tuple[Fusion, Painting]:
        if not (self._fused and self.fused):
            self._fused, self._fused_from = None, self._choices
            self._fused = self._fuse()
        self._fused[1].omissions = self.omissions
        self._fused[1].show(self.edits.strokes)
        return self._fused

    def _fuse(self) -> tuple[Fusion, Painting]:
        release_freed_memory()
        with collecting() as notices, self.cache.in_passes():
            fusion = self._prepared.fused(self.edits)
        fusion = replace(fusion, notices=(*self._notices, *notices))
        painting = Painting(Canvas(fusion), self.omissions, UNDO_SHARE * self.stack.spare_bytes)
        # The first stroke need not then wait for the solver's kernel.
        centre = np.divide(fusion.stack.shape[::-1], 2)
        painting.show([_stroke("snap", (fusion.stack.frames[0].number,) * 2, [centre], 1)])
        return fusion, painting

    def _move(self, change: Callable[[Edits, str], Edits], key: str) -> bool:
        self.catch_up()
        if possible := change(self.edits, key) != self.edits:
            self._shared.change(lambda edits: change(edits, key))
        self._current()
        return possible


def _last_key(strokes: Sequence[Stroke]) -> str:
    return strokes[-1].key if strokes else ""


def _stroke(brush: str, frames: object, points: ArrayLike, radius: float) -> Stroke:
    try:
        path, radius = np.asarray(points, float).round(1).tolist(), round(float(radius), 1)
    except (TypeError, ValueError):
        raise InputError("Cannot paint: give a list of (x, y), and a radius in pixels.") from None
    fields = {"brush": brush, "frames": frames, "points": path, "radius": radius}
    return Stroke.checked(fields | {"key": secrets.token_hex(8)}, "Cannot paint")
