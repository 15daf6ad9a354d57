"""What the page asks of one stack. One is open at a time, for all tabs."""

import threading
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from starlette.exceptions import HTTPException

from fusekit.batch.grouping import Group
from fusekit.batch.rolls import in_shooting_order
from fusekit.editor.changes import Change
from fusekit.editor.doubts import sharpest_frame
from fusekit.editor.exporting import Export
from fusekit.editor.library import Library
from fusekit.editor.news import neighbours
from fusekit.editor.session import Session, Unavailable
from fusekit.editor.tiles import cover, thumbnail
from fusekit.errors import FusekitError
from fusekit.io.finding import natural_order


class Address(NamedTuple):
    stack: int
    time: int | None = None


class Desk:
    """`exported` is given the path of each image that is exported."""

    def __init__(self, library: Library, exported: Callable[[Path], None]) -> None:
        self._library, self._exported, self._opening = library, exported, threading.Lock()
        self._session: Session | None = None
        # What lay beside the open stack's files when the shelf was last read.
        self._scanning, self._neighbours = threading.Lock(), set[Path]()
        self._covers, self._covering = lru_cache(256)(cover), threading.Lock()

    @property
    def busy(self) -> bool:
        return bool(self._session and self._session.exports)

    def open(self, at: Address) -> Any:
        """Fuse the stack, unless it is open and its frames are as they were."""
        with self._opening:
            state = self._state(at)
            if state["status"] in ("closed", "failed") or state.get("news"):
                self.note_state()
                self._library.rescan()
                shelf, recipe = self._library.shelf, self._library.recipe
                self._session = Session(shelf, at.stack, self._time(at), recipe, self._session)
        return self._state(at)

    def close(self) -> None:
        with self._opening:
            session, self._session = self._session, None
        if session:
            session.close()

    def follow(self, at: Address) -> Any:
        if session := self._session_of(at):
            session.catch_up()
        return self._state(at)

    def note_state(self) -> None:
        """Let the list of stacks know whether the open one could be fused."""
        if (session := self._session) and session.state["status"] != "fusing":
            self._library.note(session.number, session.state.get("error"))

    def tile(self, at: Address, layer: str, scale: int, column: int, row: int) -> bytes:
        if (tile := self._opened(at).tile(layer, scale, column, row)) is None:
            raise HTTPException(404)
        return tile

    def cover(self, at: Address) -> bytes:
        # One at a time, since each decodes a whole frame.
        with self._covering:
            try:
                return self._covers(self._group(at))
            except FusekitError as error:
                self._library.note(at.stack, str(error))
                raise

    def files(self, at: Address) -> Any:
        files = self._group(at).files
        folders = natural_order({file.parent for file in files})
        rolls = (in_shooting_order([f for f in files if f.parent == each]) for each in folders)
        return [self._library.files.entry(file) for roll in rolls for file in roll]

    def thumbnail(self, file: int) -> bytes:
        with self._covering:
            return thumbnail(*self._library.files.files([file], self._library.shelf))

    def sharpest(self, at: Address, x: int, y: int, radius: int) -> Any:
        return {"frame": sharpest_frame(self._opened(at).tiles.plain, x, y, radius)}

    def change(self, body: Change, at: Address) -> Any:
        outcome = self._opened(at).make(body)
        return self._state(at) | {"outcome": outcome}

    def export(self, body: Export, at: Address) -> Any:
        session, shelf = self._opened(at), self._library.shelf
        report = session.export(body, shelf)
        if report["written"]:
            self._exported(shelf.output / body.name)
        if news := self._news(session):
            report["notices"].append(news)
        return report

    def stop_export(self, at: Address) -> None:
        for request in list(self._opened(at).exports):
            request.set()

    def _state(self, at: Address) -> Any:
        if at.stack < self._library.shelf.first:
            return {"status": "gone"}
        session = self._session_of(at)
        return session.state | {"news": self._news(session)} if session else {"status": "closed"}

    def _news(self, session: Session) -> str | None:
        with self._scanning:
            if (found := neighbours(session.stack)) != self._neighbours:
                self._library.rescan()
                self._neighbours = found
        return session.files.news(self._group(Address(session.number)))

    def _group(self, at: Address) -> Group:
        shelf = self._library.shelf
        if not 0 <= at.stack - shelf.first < len(shelf.stacks):
            raise HTTPException(404)
        return shelf.stack(at.stack)

    def _time(self, at: Address) -> int | None:
        return self._library.shelf.time if at.time is None else at.time

    def _opened(self, at: Address) -> Session:
        if not (session := self._session_of(at)):
            raise Unavailable("This stack is not open.")
        return session

    def _session_of(self, at: Address) -> Session | None:
        if at.stack < self._library.shelf.first:
            return None
        self._group(at)
        session = self._session
        return session if session and session.is_of(at.stack, self._time(at)) else None
