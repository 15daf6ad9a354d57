"""The stack that is open: its editor, the work under way, and what the page is told of both."""

import itertools
import secrets
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

from fusekit.editor import exporting
from fusekit.editor.changes import Change
from fusekit.editor.doubts import doubts
from fusekit.editor.engine import Editor
from fusekit.editor.news import FusedFiles
from fusekit.editor.shelf import Shelf
from fusekit.editor.tiles import TILE, Tiles
from fusekit.errors import FusekitError
from fusekit.recipes.recipe import Recipe
from fusekit.retouch.edits import Edits
from fusekit.runtime import progress
from fusekit.runtime.notices import Notice, collecting

T = TypeVar("T")
# The page hears of this many of the latest changes. One that is further behind reloads its tiles.
CHANGES_TOLD = 32


class Unavailable(FusekitError):
    """The stack is not ready for a request, which the page may send again later."""


class Session:
    """Fuses in the background. Changes come one at a time, from any number of tabs."""

    def __init__(self, shelf: Shelf, place: int, recipe: Recipe, previous: "Session | None"):
        self.place, self.stack, self._shelf, self._recipe = (
            place,
            shelf.stacks[place],
            shelf,
            recipe,
        )
        self._editor: Editor | None = None
        self._tiles: Tiles | None = None
        self._lock, self._closed = threading.Lock(), False
        self._steps: dict[int, dict[str, Any]] = {}
        self.files, self._published = FusedFiles(self.stack), itertools.count()
        same = previous if previous and previous.place == place else None
        # What came of each change, by its key; and by identity, what pages may have shown.
        self._outcomes: dict[str, dict[str, Any]] = same._outcomes if same else {}
        self._earlier: dict[str, Edits] = same._earlier if same else {}
        self._state: dict[str, Any] = {}
        self._in_background(lambda: self._open(previous))

    @property
    def state(self) -> dict[str, Any]:
        return {**self._state, "progress": [None, *self._steps.values()][-1]}

    @property
    def tiles(self) -> Tiles:
        if (tiles := self._tiles) is None:
            raise Unavailable("The stack is not fused yet.")
        return tiles

    def tile(self, layer: str, scale: int, column: int, row: int) -> bytes | None:
        # The first tile of depth takes a pass over the frames.
        with progress.shown_on(self._step):
            return self.tiles.tile(layer, scale, column, row)

    def act(self, change: Callable[[Editor], T]) -> T:
        """Call `change` alone, and tell the pages what came of it."""
        _ = self.tiles
        with self._lock, progress.shown_on(self._step):
            if not (self._editor and self._tiles):
                raise Unavailable("The stack is not fused yet.")
            try:
                return change(self._editor)
            finally:
                self._publish(self._editor)

    def make(self, change: Change) -> dict[str, Any]:
        """What came of the change. Any tab may send it, but only its first arrival counts."""

        def once(editor: Editor) -> dict[str, Any]:
            if change.key not in self._outcomes:
                try:
                    self._outcomes[change.key] = change.make(editor, self._earlier)
                except FusekitError as error:
                    self._outcomes[change.key] = {"error": str(error)}
            return self._outcomes[change.key]

        if "error" in (outcome := self.act(once)):
            raise FusekitError(outcome["error"])
        return outcome

    def catch_up(self) -> None:
        """Show what another editor has saved. A fault of the file is told at the next change."""
        if not self._lock.locked():
            with suppress(FusekitError):
                self.act(Editor.catch_up)

    def close(self) -> None:
        """Stop at the next step, and free the memory and the cache."""
        self._closed = True
        with self._lock:
            if self._editor:
                self._editor.close()
            self._editor = self._tiles = None

    def _open(self, previous: "Session | None") -> None:
        # The memory budget has room for one stack.
        if previous:
            previous.close()
        with collecting() as self._notices:
            frames = self._shelf.opened(self.stack)
        self._editor = Editor(frames, self._recipe, edits=self._shelf.edits_of(self.stack))
        for edits in filter(None, (self._editor.stored, self._editor.edits)):
            self._earlier[edits.identity()] = edits.model_copy(update={"strokes": (), "undone": ()})

    def _in_background(self, work: Callable[[], object]) -> None:
        def run() -> None:
            with self._lock, progress.shown_on(self._step):
                try:
                    work()
                    assert self._editor
                    self._fusing = False
                    self._publish(self._editor)
                except Exception as error:
                    self._state = {"status": "failed", "error": explained(error)}

        self._state, self._fusing = {**self._state, "status": "fusing"}, True
        threading.Thread(target=run, daemon=True).start()

    @contextmanager
    def _step(self, description: str, total: int | None) -> Iterator[progress.Advance]:
        step: dict[str, Any] = {"step": description, "done": -1, "total": total}

        def advance() -> None:
            if self._closed and self._fusing:
                raise Unavailable("Another stack was opened.")
            step["done"] += 1

        advance()
        self._steps[id(step)] = step
        try:
            yield advance
        finally:
            del self._steps[id(step)]

    def _publish(self, editor: Editor) -> None:
        if self._fusing:
            return
        if not editor.fused:
            self._tiles = None
            self._in_background(lambda: editor.plain)
            return
        if not self._tiles or self._tiles.plain is not editor.plain:
            self._tiles = Tiles(editor)
            self._described = self._description(editor, self._tiles)
        latest = editor.changes[-CHANGES_TOLD:]
        self._state = self._described | {
            "serial": next(self._published),
            "revision": len(editor.changes),
            "changes": [region._asdict() for region in latest],
            "strokes": len(editor.edits.strokes),
            "undone": len(editor.edits.undone),
            "keys": {
                "strokes": [stroke.key for stroke in editor.edits.strokes],
                "undone": [stroke.key for stroke in editor.edits.undone],
            },
        }

    def _description(self, editor: Editor, tiles: Tiles) -> dict[str, Any]:
        """What stays the same until the stack is fused again."""
        fused = [frame.number for frame in editor.plain.stack.frames]
        colours = dict(zip(fused, tiles.colours.tolist(), strict=True))
        own_files = len(editor.opened.paths) == len(editor.opened)
        frames = [
            {
                "number": frame.number,
                "name": frame.path.name if frame.path and own_files else f"Frame {frame.number}",
                "colour": None if frame.number in editor.edits.left_out else colours[frame.number],
            }
            for frame in editor.stack.frames
        ]
        return {
            "status": "ready",
            "fusion": secrets.token_hex(4),
            "identity": editor.edits.identity(),
            "identities": list(self._earlier),
            "width": editor.stack.shape[1],
            "height": editor.stack.shape[0],
            "tile": TILE,
            "frames": frames,
            "notices": [_told(each, editor) for each in (*self._notices, *editor.plain.notices)],
            "doubts": [each._asdict() for each in doubts(editor.plain)],
            "edits": str(editor.path),
            "export": exporting.choices(editor, self.stack, self._shelf.output),
        }


def _told(notice: Notice, editor: Editor) -> dict[str, Any]:
    """With files by their names alone, as in the strip."""
    text = notice.text
    for path in editor.opened.paths:
        text = text.replace(str(path), path.name)
    return {"text": text, "warning": notice.warning}


def explained(error: Exception) -> str:
    """For the page. A fault of fusekit's own also leaves its traceback in the terminal."""
    if isinstance(error, FusekitError):
        return str(error)
    if isinstance(error, MemoryError):
        return f"Out of memory. {error}"
    traceback.print_exception(error)
    return f"fusekit failed with {type(error).__name__}: {error}. The terminal has the details."
