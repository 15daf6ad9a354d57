"""Retouching a fusion stroke by stroke."""

import os
from collections import deque
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from fusekit.arrays import Image
from fusekit.errors import InputError
from fusekit.frames.region import Region
from fusekit.io.opening import FilePath, Frames, open_stack
from fusekit.io.writing import takes_raw
from fusekit.outputs.job import Outputs, Retouches, run_job, write_fusion
from fusekit.outputs.originals import check_outputs
from fusekit.pipeline import budget
from fusekit.pipeline.editing.cache import FrameCache, overview_scale
from fusekit.pipeline.editing.canvas import Canvas, Piece
from fusekit.pipeline.editing.edits import Brush, Edits, Stroke, read_edits, write_edits
from fusekit.pipeline.editing.omissions import Omissions
from fusekit.pipeline.editing.provenance import Checksums, blank_edits, fitted
from fusekit.pipeline.fusion import Fusion, build_model, solve_and_render
from fusekit.pipeline.preparation import prepare
from fusekit.pipeline.retouching import frame_number
from fusekit.pipeline.survey import keeping_only
from fusekit.recipes.recipe import DEFAULT_RECIPE, Recipe, RecipeSpec
from fusekit.registry.blame import naming_culprits
from fusekit.runtime import progress
from fusekit.runtime.allocator import release_freed_memory
from fusekit.runtime.notices import collecting

# A frame's number or file name, or those of the two ends of a range of frames.
Source: TypeAlias = int | str | Sequence[int | str]
# The share of the spare memory that holds what strokes painted over. To undo an older stroke, the
# ones before it are painted again.
UNDO_SHARE = 0.08


class Editor:
    """Aligns and fuses the frames once. Each stroke then changes only its surroundings.

    With `edits`, that file is opened if it exists, and every change is saved there at once.

    >>> from fusekit.sample import sample_paths
    >>> with Editor(sample_paths()) as editor:
    ...     editor.paint(3, [(100, 120), (160, 130)], radius=12)
    ...     int(editor.fusion().labels[120, 100])
    3
    """

    @naming_culprits()
    def __init__(
        self, frames: Frames, recipe: RecipeSpec = DEFAULT_RECIPE, *, edits: FilePath | None = None
    ) -> None:
        self.recipe, self.path = Recipe.load(recipe), None if edits is None else Path(edits)
        if self.recipe.method:
            raise self.recipe.lacks("energy to retouch")
        self._stamp = self._file_stamp()
        stored = read_edits(self.path) if self.path and self._stamp else None
        with collecting() as self._notices:
            self.opened = open_stack(frames)
            checksums = Checksums(self.opened, stored, str(self.path))
            prepared = prepare(checksums.stack, self.recipe)
            self.edits = blank_edits(checksums.originals(), prepared, self.recipe)
            if stored:
                self.edits = fitted(stored, prepared, self.recipe, str(self.path))
        self.cache = FrameCache(overview_scale(prepared))
        # In order of focus, with the frames that the user leaves out.
        self.stack = self.cache.serving(prepared)
        del prepared
        # The part of the picture that each change touched.
        self.changes: list[Region] = []
        self._fused: tuple[Fusion, Canvas] | None = None
        # What the latest strokes painted over; None for a stroke that changed nothing.
        self._covered: deque[Piece | None] = deque()
        self._saved: set[Path] = set()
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

    def add(self, stroke: Stroke) -> None:
        self._catch_up()
        if stroke.frames and not self.omissions.positions(stroke.frames, self.plain.stack):
            ends = " to ".join(map(str, dict.fromkeys(stroke.frames)))
            raise InputError(f"Cannot paint from frame {ends}, which is left out or unknown.")
        self._push(stroke, undone=())

    def undo(self) -> bool:
        """Take back the last stroke, if there is one."""
        self._catch_up()
        if not (strokes := self.edits.strokes):
            return False
        canvas = self.canvas
        self._commit(strokes=strokes[:-1], undone=(*self.edits.undone, strokes[-1]))
        if not self._covered:
            self._replay(canvas)
        elif piece := self._covered.pop():
            canvas.restore(piece)
            self.changes.append(piece.region)
        return True

    def redo(self) -> bool:
        self._catch_up()
        if undone := self.edits.undone:
            self._push(undone[-1], undone[:-1])
        return bool(undone)

    def leave_out(self, frames: Iterable[int | str]) -> None:
        """Fuse again from all frames but these. Strokes from them wait until they are back."""
        self._catch_up()
        numbers = tuple(sorted({frame_number(self.opened, each, "leave out") for each in frames}))
        if Omissions.of(self.stack, numbers) != self.omissions:
            self._commit(left_out=numbers)
            self._fused = None
            self._current()

    def image(self) -> Image:
        """A copy of the picture as it stands, in the form of `Fusion.image`."""
        return self.canvas.image.reshape(self.plain.image.shape).copy()

    def fusion(self) -> Fusion:
        """The picture as it stands, with its labels and its notices."""
        labelling = replace(self.canvas.labelling, refined=self.canvas.labels.copy())
        return self.plain.retouched(self.image(), labelling)

    def save(self, path: FilePath, overwrite: bool = False) -> None:
        """Write the edits if `path` ends in .json, and otherwise the image, as `run` would.

        Without `overwrite`, it replaces only the files that this editor wrote.
        """
        path = Path(path)
        overwrite = overwrite or path.resolve() in self._saved
        if path.suffix.lower() != ".json":
            self.export(Outputs(path), overwrite)
        elif self.path and path.resolve() == self.path.resolve():
            self._catch_up()
            self._commit()
        else:
            check_outputs([path], self.opened.paths, overwrite)
            write_edits(path, self.edits)
        self._saved.add(path.resolve())

    @naming_culprits()
    def export(self, outputs: Outputs, overwrite: bool = False) -> None:
        self._catch_up()
        self.canvas.slab.cache_clear()
        release_freed_memory()
        if takes_raw(outputs.image.suffix):
            # The canvas is developed, so the strokes are replayed in the camera's own colours.
            with ExitStack() as leaving:
                edits = self.path if self._stamp else None
                if not self.path:
                    edits = Path(leaving.enter_context(TemporaryDirectory()), "edits.json")
                    write_edits(edits, self.edits)
                run_job([self.opened], self.recipe, outputs, overwrite, Retouches(edits=edits))
            return
        fusion = self.plain.retouched(self.canvas.image, self.canvas.labelling)
        with self.cache.in_passes():
            write_fusion(fusion, self.opened, outputs, overwrite, Retouches(edits=self.path))

    def close(self) -> None:
        """Free the cache on disk now, and not when the program ends."""
        self.cache.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def plain(self) -> Fusion:
        """The fusion before any stroke."""
        return self._current()[0]

    @property
    def canvas(self) -> Canvas:
        return self._current()[1]

    @property
    def omissions(self) -> Omissions:
        return Omissions.of(self.stack, self.edits.left_out)

    @naming_culprits()
    def _current(self) -> tuple[Fusion, Canvas]:
        if self._fused is None:
            self._covered.clear()
            release_freed_memory()
            with collecting() as notices, self.cache.in_passes():
                model = build_model(self.omissions.applied(self.stack), self.recipe)
                self.stack = keeping_only(self.stack, budget.kept_scales(self.stack))
                fusion = solve_and_render(model)
            fusion = replace(fusion, notices=(*self._notices, *notices))
            recipe, centre = self.recipe, np.divide(fusion.stack.shape[::-1], 2)
            canvas = Canvas(fusion.stack, recipe, fusion.energy, fusion.labelling, fusion.image)
            # The first stroke need not then wait for the solver's kernel. Replaying wipes this one.
            self._apply(canvas, _stroke("snap", (fusion.stack.frames[0].number,) * 2, [centre], 1))
            self._replay(canvas)
            self._fused = fusion, canvas
        return self._fused

    @naming_culprits()
    def _push(self, stroke: Stroke, undone: tuple[Stroke, ...]) -> None:
        # Saved first, so that it outlives a process that is killed while painting.
        canvas, before = self.canvas, self.edits
        self._commit(strokes=(*before.strokes, stroke), undone=undone)
        try:
            self._apply(canvas, stroke)
        except Exception:
            self._commit(strokes=before.strokes, undone=before.undone)
            raise

    def _apply(self, canvas: Canvas, stroke: Stroke) -> None:
        if (stencil := self.omissions.stencil(stroke, canvas.stack)) is None:
            self._covered.append(None)
            return
        piece = canvas.piece(stencil.region)
        try:
            canvas.apply(stencil)
        except BaseException:
            canvas.restore(piece)
            raise
        self._covered.append(piece)
        self.changes.append(stencil.region)
        held = sum(each.size for each in self._covered if each)
        while held > UNDO_SHARE * self.stack.spare_bytes:
            held -= oldest.size if (oldest := self._covered.popleft()) else 0

    def _replay(self, canvas: Canvas) -> None:
        canvas.clear()
        self._covered.clear()
        for stroke in progress.track(self.edits.strokes, "Painting", len(self.edits.strokes)):
            self._apply(canvas, stroke)
        self.changes.append(Region.whole(canvas.stack.shape))

    def _commit(self, **changes: object) -> None:
        edits: Edits = self.edits.model_copy(update=changes)
        edits.check_numbers("Cannot paint")
        if self.path:
            write_edits(self.path, edits)
            self._stamp = self._file_stamp()
        self.edits = edits

    def _catch_up(self) -> None:
        """Adopt what another editor has saved in the same file, lest its strokes be lost."""
        if not self.path or (stamp := self._file_stamp()) in (None, self._stamp):
            return
        stored = read_edits(self.path)
        if [each.checksum for each in stored.frames] != [f.checksum for f in self.edits.frames]:
            raise InputError(f"{self.path}: it now holds edits that were made for other frames.")
        before, self._stamp = self.edits, stamp
        self.edits = fitted(stored, self.stack, self.recipe, str(self.path))
        if self.edits.left_out != before.left_out:
            self._fused = None
        elif self.edits.strokes != before.strokes:
            self._replay(self.canvas)

    def _file_stamp(self) -> tuple[int, ...] | None:
        if not self.path or not os.path.exists(self.path):  # noqa: PTH110 - Path's own can raise
            return None
        status = self.path.stat()
        return status.st_ino, status.st_mtime_ns, status.st_size


def _stroke(brush: str, frames: object, points: ArrayLike, radius: float) -> Stroke:
    try:
        path, radius = np.asarray(points, float).round(1).tolist(), round(float(radius), 1)
    except (TypeError, ValueError):
        raise InputError("Cannot paint: give a list of (x, y), and a radius in pixels.") from None
    fields = {"brush": brush, "frames": frames, "points": path, "radius": radius}
    return Stroke.checked(fields, "Cannot paint")
