"""Retouching a fusion stroke by stroke."""

import os
import secrets
import zlib
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from fusekit.arrays import Image
from fusekit.editor.raw_twins import raw_stack
from fusekit.errors import InputError
from fusekit.frames.region import Region
from fusekit.frames.stack import Stack
from fusekit.io.opening import FilePath, Frames, open_stack
from fusekit.io.writing import takes_raw
from fusekit.outputs.job import Outputs, Retouches, existing_files, run_job, write_fusion
from fusekit.outputs.originals import Existing, Overwrite, check_outputs
from fusekit.pipeline import budget
from fusekit.pipeline.editing.cache import FrameCache, overview_scale
from fusekit.pipeline.editing.canvas import Canvas
from fusekit.pipeline.editing.edits import Brush, Edits, Stroke
from fusekit.pipeline.editing.edits_file import SharedEdits, read_edits, write_edits
from fusekit.pipeline.editing.fitting import blank_edits, fitted
from fusekit.pipeline.editing.omissions import Omissions
from fusekit.pipeline.editing.painting import Painting
from fusekit.pipeline.editing.provenance import Provenance
from fusekit.pipeline.fusion import Fusion, build_model, solve_and_render
from fusekit.pipeline.preparation import prepare
from fusekit.pipeline.retouching import frame_number
from fusekit.pipeline.survey import keeping_only
from fusekit.recipes.recipe import DEFAULT_RECIPE, Recipe, RecipeSpec
from fusekit.registry.blame import naming_culprits
from fusekit.runtime.allocator import release_freed_memory
from fusekit.runtime.notices import collecting

# A frame's number or file name, or those of the two ends of a range of frames.
Source: TypeAlias = int | str | Sequence[int | str]
# The share of the spare memory that holds what strokes painted over.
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
        # As the file stood at the start. Reading it now refuses damage before the long work.
        self.stored = read_edits(self.path) if self.path and os.path.lexists(self.path) else None
        with collecting() as self._notices:
            self.opened = open_stack(frames)
            self._provenance = Provenance(self.opened)
            # In order of focus, with the frames that the user leaves out.
            self.stack = prepare(self._provenance.stack, self.recipe)
            self._blank = blank_edits(self._provenance, self.stack, self.recipe)
            self._shared = SharedEdits(self.path, self._blank, self.fitted)
            self._shared.catch_up()
        self.cache = FrameCache(overview_scale(self.stack))
        self.stack = self.cache.serving(self.stack)
        self._fused: tuple[Fusion, Painting] | None = None
        self._saved: dict[Path, int] = {}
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

    def waits(self, stroke: Stroke) -> bool:
        """Whether all of the stroke's source is left out or missing."""
        return bool(stroke.frames and not self.omissions.positions(stroke.frames, self.plain.stack))

    def catch_up(self) -> None:
        """Adopt what another editor has saved in the same file."""
        self._shared.catch_up()

    def fitted(self, edits: Edits) -> Edits:
        """Edits that were made on any version of this stack, carried over to this one."""
        return fitted(edits, self._blank, self._provenance, self.stack, str(self.path))

    def image(self) -> Image:
        """A copy of the picture as it stands, in the form of `Fusion.image`."""
        self.catch_up()
        return self.canvas.image.reshape(self.plain.image.shape).copy()

    def fusion(self) -> Fusion:
        """The picture as it stands, with its labels and its notices."""
        image = self.image()
        labelling = replace(self.canvas.labelling, refined=self.canvas.labels.copy())
        return self.plain.retouched(image, labelling)

    def save(self, path: FilePath, overwrite: bool = False) -> None:
        """Write the edits if `path` ends in .json, and otherwise the image, as `run` would.

        Without `overwrite`, it replaces only files that are still as this editor wrote them.
        """
        path = Path(path)
        written = self._saved.get(path.resolve())
        overwrite = overwrite or (written is not None and written == _checksum(path))
        if path.suffix.lower() != ".json":
            self.export(Outputs(path), overwrite)
        elif self.path and path.resolve() == self.path.resolve():
            self._shared.change(lambda edits: edits)
        else:
            self.catch_up()
            check_outputs([path], self.opened.paths, overwrite)
            write_edits(path, self.edits)
        self._saved[path.resolve()] = _checksum(path)

    def existing(self, outputs: Outputs) -> list[Existing]:
        """The files that an export would replace or remove."""
        series = [self.source_of(outputs.image)]
        return existing_files(series, self.recipe, outputs, Retouches(edits=self.path))

    def source_of(self, image: Path) -> Stack:
        """The frames that an export of this name is made from."""
        return raw_stack(self.opened) if takes_raw(image.suffix) else self.opened

    @naming_culprits()
    def export(self, outputs: Outputs, overwrite: Overwrite = False) -> None:
        self.catch_up()
        self.canvas.slab.cache_clear()
        release_freed_memory()
        if takes_raw(outputs.image.suffix):
            # The canvas is developed, so the strokes are replayed in the camera's own colours.
            with ExitStack() as leaving:
                edits = self.path
                if not (edits and edits.exists()):
                    edits = Path(leaving.enter_context(TemporaryDirectory()), "edits.json")
                    write_edits(edits, self.edits)
                series = [self.source_of(outputs.image)]
                run_job(series, self.recipe, outputs, overwrite, Retouches(edits=edits))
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
        return bool(self._fused and self._fused[1].omissions.left_out == self.edits.left_out)

    @naming_culprits()
    def _current(self) -> tuple[Fusion, Painting]:
        if not (self._fused and self.fused):
            self._fused = None
            self._fused = self._fuse()
        self._fused[1].omissions = self.omissions
        self._fused[1].show(self.edits.strokes)
        return self._fused

    def _fuse(self) -> tuple[Fusion, Painting]:
        release_freed_memory()
        with collecting() as notices, self.cache.in_passes():
            model = build_model(self.omissions.applied(self.stack), self.recipe)
            self.stack = keeping_only(self.stack, budget.kept_scales(self.stack))
            fusion = solve_and_render(model)
        fusion = replace(fusion, notices=(*self._notices, *notices))
        canvas = Canvas(fusion.stack, self.recipe, fusion.energy, fusion.labelling, fusion.image)
        painting = Painting(canvas, self.omissions, UNDO_SHARE * self.stack.spare_bytes)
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


def _checksum(path: Path) -> int:
    return zlib.crc32(path.read_bytes() if path.is_file() else b"")


def _stroke(brush: str, frames: object, points: ArrayLike, radius: float) -> Stroke:
    try:
        path, radius = np.asarray(points, float).round(1).tolist(), round(float(radius), 1)
    except (TypeError, ValueError):
        raise InputError("Cannot paint: give a list of (x, y), and a radius in pixels.") from None
    fields = {"brush": brush, "frames": frames, "points": path, "radius": radius}
    return Stroke.checked(fields | {"key": secrets.token_hex(8)}, "Cannot paint")
