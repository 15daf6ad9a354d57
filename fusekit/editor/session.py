"""The stack that is open: its editor, the work under way, and what the page is told of both."""

import itertools
import secrets
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

from fusekit.editor import exporting
from fusekit.editor.changes import Change
from fusekit.editor.doubts import doubts
from fusekit.editor.engine import Editor
from fusekit.editor.news import FusedFiles
from fusekit.editor.shelf import Shelf
from fusekit.editor.steps import Steps
from fusekit.editor.tiles import TILE, Tiles
from fusekit.editor.wording import explained
from fusekit.errors import FusekitError, InputError
from fusekit.recipes.recipe import Recipe
from fusekit.retouch.edits import Edits
from fusekit.runtime import progress
from fusekit.runtime.notices import collecting
from fusekit.runtime.stopping import Stopped, stopped_by

T = TypeVar("T")
# The page hears of this many of the latest changes. One that is further behind reloads its tiles.
CHANGES_TOLD = 32


class Unavailable(FusekitError):
    """The stack is not ready for a request, which the page may send again later."""


class Session:
    """Fuses in the background. Changes come one at a time, from any number of tabs."""

    def __init__(
        self,
        shelf: Shelf,
        number: int,
        time: int | None,
        recipe: Recipe,
        previous: "Session | None",
    ) -> None:
        self._shelf, self.number, self.stack = shelf, number, shelf.stack(number)
        self._time, self._times, self._recipe = time, 1, recipe
        self._editor: Editor | None = None
        self._tiles: Tiles | None = None
        self._lock, self._closed, self._steps = threading.Lock(), threading.Event(), Steps()
        # What stops each export that is under way.
        self.exports: set[threading.Event] = set()
        self.files, self._published = FusedFiles(self.stack), itertools.count()
        same = previous if previous and previous.is_of(number, time) else None
        # What came of each change, by its key; and by identity, what pages may have shown.
        self._outcomes: dict[str, dict[str, Any]] = same._outcomes if same else {}
        self._earlier: dict[str, Edits] = same._earlier if same else {}
        self._state: dict[str, Any] = {}
        self._in_background(lambda: self._open(previous))

    def is_of(self, number: int, time: int | None) -> bool:
        return (number, time or 0) == (self.number, self._time or 0)

    @property
    def state(self) -> dict[str, Any]:
        return {**self._state, "progress": self._steps.latest}

    @property
    def tiles(self) -> Tiles:
        if (tiles := self._tiles) is None:
            raise Unavailable("The stack is not fused yet.")
        return tiles

    def tile(self, layer: str, scale: int, column: int, row: int) -> bytes | None:
        # The first tile of depth takes a pass over the frames.
        with progress.shown_on(self._steps):
            return self.tiles.tile(layer, scale, column, row)

    def act(self, change: Callable[[Editor], T]) -> T:
        """Call `change` alone, and tell the pages what came of it."""
        _ = self.tiles
        with self._lock, progress.shown_on(self._steps):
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

    def export(self, asked: exporting.Export, shelf: Shelf) -> dict[str, Any]:
        """If it is stopped, nothing is written."""
        self.exports.add(request := threading.Event())

        def stoppable(editor: Editor) -> dict[str, Any]:
            with stopped_by(request):
                return exporting.export(editor, asked, shelf.output)

        try:
            shelf.make_output()
            report = self.act(stoppable)
        except Stopped:
            return {"existing": [], "written": [], "notices": []}
        finally:
            self.exports.remove(request)
        return report | {"notices": [shelf.plainly(text, self.stack) for text in report["notices"]]}

    def catch_up(self) -> None:
        """Show what another editor has saved. A fault of the file is told at the next change."""
        if not self._lock.locked():
            with suppress(FusekitError):
                self.act(Editor.catch_up)

    def close(self) -> None:
        """Stop at the next step, and free the memory and the cache."""
        self._closed.set()
        with self._lock:
            if self._editor:
                self._editor.close()
            self._editor = self._tiles = None

    def _open(self, previous: "Session | None") -> None:
        # The memory budget has room for one stack.
        if previous:
            previous.close()
        with collecting() as self._notices:
            series = self._shelf.series(self.stack)
        self._times, time = len(series), self._time or 0
        if not 0 <= time < len(series):
            raise InputError(
                f"There is no time point {time}; they run from 0 to {len(series) - 1}."
            )
        edits_file = self._shelf.edits_of(self.stack, time if series[1:] else self._shelf.time)
        self._editor = Editor(series[time], self._recipe, edits=edits_file)
        for edits in filter(None, (self._editor.stored, self._editor.edits)):
            self._earlier[edits.identity()] = edits.model_copy(update={"strokes": (), "undone": ()})

    def _in_background(self, work: Callable[[], object]) -> None:
        def run() -> None:
            with self._lock, progress.shown_on(self._steps):
                try:
                    with stopped_by(self._closed):
                        work()
                    assert self._editor
                    self._fusing = False
                    self._publish(self._editor)
                except Stopped:
                    self._state = {"status": "closed"}
                except Exception as error:
                    self._state = {"status": "failed", "error": self._plainly(explained(error))}

        self._state, self._fusing = {**self._state, "status": "fusing"}, True
        threading.Thread(target=run, daemon=True).start()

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
        stem = self.stack.flat_name + (f"-t{self._time or 0}" if self._times > 1 else "")
        return {
            "status": "ready",
            "fusion": secrets.token_hex(4),
            "identity": editor.edits.identity(),
            "identities": list(self._earlier),
            "width": editor.stack.shape[1],
            "height": editor.stack.shape[0],
            "tile": TILE,
            "frames": frames,
            "background": int(number) if (number := editor.plain.recipe.background) else None,
            "notices": [
                {"text": self._plainly(each.text), "warning": each.warning}
                for each in (*self._notices, *editor.plain.notices)
            ],
            "time": self._time or 0,
            "times": self._times,
            "channels": tiles.channels,
            "doubts": [each._asdict() for each in doubts(editor.plain)],
            "edits": str(editor.path),
            "export": exporting.choices(editor, stem),
        }

    def _plainly(self, text: str) -> str:
        return self._shelf.plainly(text, self.stack)
