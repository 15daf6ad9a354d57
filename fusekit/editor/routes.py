"""What the page can ask for. Every address starts with the token."""

import json
import os
import threading
from collections.abc import Awaitable, Callable
from functools import lru_cache
from importlib.resources import files
from pathlib import Path
from typing import Any, TypeAlias

from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Mount, Route, Router

from fusekit.batch.grouping import Group
from fusekit.editor.changes import Change, LeaveOut, Paint, Redo, Undo
from fusekit.editor.doubts import sharpest_frame
from fusekit.editor.exporting import Export, export
from fusekit.editor.news import neighbours
from fusekit.editor.session import Session, Unavailable, explained
from fusekit.editor.shelf import Shelf
from fusekit.editor.tiles import cover
from fusekit.errors import FusekitError, InputError
from fusekit.recipes.recipe import Recipe
from fusekit.retouch.edits import Record

# Takes the body, if there is one, and the parts of the address.
Handler: TypeAlias = Callable[..., Any]

# Python's own table comes from the registry on Windows, where scripts are often plain text.
_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}


class Routes:
    """One stack is open at a time, for all tabs."""

    def __init__(self, shelf: Shelf, recipe: Recipe) -> None:
        self._shelf, self._recipe, self._opening = shelf, recipe, threading.Lock()
        self._session: Session | None = None
        # What lay beside the open stack's files when the shelf was last read.
        self._scanning, self._neighbours = threading.Lock(), set[Path]()
        self._covers, self._covering = lru_cache(256)(cover), threading.Lock()
        page = files(__package__) / "page"
        self._page = {file.name: file for file in page.iterdir() if file.is_file()}

    def router(self, token: str) -> Router:
        stack = "/api/stacks/{stack:int}"
        handlers: dict[tuple[str, str], Handler] = {
            ("GET", "/"): self._file,
            ("GET", "/{name}"): self._file,
            ("GET", "/api/stacks"): self._stacks,
            ("GET", stack): self._follow,
            ("GET", stack + "/tiles/{layer}/{scale:int}/{column:int}/{row:int}"): self._tile,
            ("GET", stack + "/cover"): self._cover,
            ("GET", stack + "/sharpest/{x:int}/{y:int}/{radius:int}"): self._sharpest,
            ("POST", stack + "/open"): self.open,
        }
        routes = [
            Route(path, _endpoint(handler, None), methods=[method])
            for (method, path), handler in handlers.items()
        ]
        changes: dict[str, type[Change]] = {
            "strokes": Paint,
            "undo": Undo,
            "redo": Redo,
            "left-out": LeaveOut,
        }
        for name, body in changes.items():
            routes.append(Route(f"{stack}/{name}", _endpoint(self._change, body), methods=["POST"]))
        routes.append(Route(f"{stack}/export", _endpoint(self._export, Export), methods=["POST"]))
        return Router([Mount(f"/{token}", routes=routes)])

    def open(self, stack: int) -> Any:
        """Fuse the stack, unless it is open and its frames are as they were."""
        with self._opening:
            if self._state(stack)["status"] in ("closed", "failed") or self._news(stack):
                self._rescan()
                self._session = Session(self._shelf, stack, self._recipe, self._session)
        return self._state(stack)

    def _file(self, name: str = "index.html") -> Response:
        if name not in self._page:
            raise HTTPException(404)
        return Response(self._page[name].read_bytes(), media_type=_TYPES.get(name.split(".")[-1]))

    def _stacks(self) -> Any:
        def described(group: Group) -> dict[str, Any]:
            edited = bool(group.files) and any(
                map(os.path.lexists, self._shelf.edits_places(group))
            )
            return {
                "name": group.name,
                "files": len(group.files),
                "error": group.error,
                "edited": edited,
            }

        self._rescan()
        return list(map(described, self._shelf.stacks))

    def _state(self, stack: int) -> Any:
        session = self._session_of(stack)
        return session.state | {"news": self._news(stack)} if session else {"status": "closed"}

    def _follow(self, stack: int) -> Any:
        if session := self._session_of(stack):
            session.catch_up()
        return self._state(stack)

    def _news(self, stack: int) -> str | None:
        if not (session := self._session_of(stack)):
            return None
        with self._scanning:
            if (found := neighbours(session.stack)) != self._neighbours:
                self._shelf, self._neighbours = self._shelf.rescanned(), found
        return session.files.news(self._group(stack))

    def _rescan(self) -> None:
        with self._scanning:
            self._shelf = self._shelf.rescanned()

    def _tile(self, stack: int, layer: str, scale: int, column: int, row: int) -> Response:
        if (tile := self._opened(stack).tile(layer, scale, column, row)) is None:
            raise HTTPException(404)
        return Response(tile, media_type="image/png")

    def _cover(self, stack: int) -> Response:
        # One at a time, since each decodes a whole frame.
        with self._covering:
            return Response(self._covers(self._group(stack)), media_type="image/png")

    def _sharpest(self, stack: int, x: int, y: int, radius: int) -> Any:
        return {"frame": sharpest_frame(self._opened(stack).tiles.plain, x, y, radius)}

    def _change(self, body: Change, stack: int) -> Any:
        outcome = self._opened(stack).make(body)
        return self._state(stack) | {"outcome": outcome}

    def _export(self, body: Export, stack: int) -> Any:
        report = self._opened(stack).act(lambda editor: export(editor, body, self._shelf.output))
        if news := self._news(stack):
            report["notices"].append(news)
        return report

    def _group(self, stack: int) -> Group:
        if stack >= len(self._shelf.stacks):
            raise HTTPException(404)
        return self._shelf.stacks[stack]

    def _opened(self, stack: int) -> Session:
        if not (session := self._session_of(stack)):
            raise Unavailable("This stack is not open.")
        return session

    def _session_of(self, stack: int) -> Session | None:
        self._group(stack)
        session = self._session
        return session if session and session.place == stack else None


def _endpoint(
    handler: Handler, body: type[Record] | None
) -> Callable[[Request], Awaitable[Response]]:
    async def endpoint(request: Request) -> Response:
        try:
            given = [body.checked(_parsed(await request.body()), "Bad request")] if body else []
            answer = await run_in_threadpool(handler, *given, **request.path_params)
        except HTTPException as error:
            return _json({"error": error.detail}, error.status_code)
        except Exception as error:
            status = 400 if isinstance(error, FusekitError) else 500
            return _json(
                {"error": explained(error)}, 409 if isinstance(error, Unavailable) else status
            )
        return answer if isinstance(answer, Response) else _json(answer)

    return endpoint


def _parsed(body: bytes) -> Any:
    try:
        return json.loads(body)
    except (ValueError, RecursionError) as error:
        raise InputError(f"Bad request: {error}.") from error


def _json(document: Any, status: int = 200) -> Response:
    # In ASCII, because a file's name need not be valid Unicode.
    return Response(json.dumps(document), status, media_type="application/json")
