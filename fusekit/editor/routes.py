"""What the page can ask for. Every address starts with the token."""

import json
import sys
from collections.abc import Awaitable, Callable
from importlib.resources import files
from typing import Any, TypeAlias

import typer
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Mount, Route, Router

from fusekit.editor import folders
from fusekit.editor.bodies import parsed
from fusekit.editor.changes import Background, Keep, LeaveOut, Paint, Redo, Undo
from fusekit.editor.desk import Address, Desk
from fusekit.editor.exporting import Export
from fusekit.editor.library import Batch, Choice, Division, DustMap, Library, Order, Output
from fusekit.editor.presence import Presence, Tab
from fusekit.editor.session import Unavailable
from fusekit.editor.wording import explained
from fusekit.errors import FusekitError, InputError
from fusekit.retouch.edits import Record

# Takes the body, if there is one, and the parts of the address.
Handler: TypeAlias = Callable[..., Any]
# By method and path: the handler, and what it takes for a body.
Table: TypeAlias = dict[str, tuple[Handler, type[Record] | None]]

# Python's own table comes from the registry on Windows, where scripts are often plain text.
_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}


class Routes:
    def __init__(self, library: Library, desk: Desk, presence: Presence) -> None:
        self._library, self._desk, self._presence = library, desk, presence
        page = files(__package__) / "page"
        self._page = {file.name: file for file in page.iterdir() if file.is_file()}

    def router(self, token: str) -> Router:
        library, desk = self._library, self._desk
        table: Table = {
            "GET /": (self._file, None),
            "GET /{name}": (self._file, None),
            "POST /api/tabs": (self._presence.note, Tab),
            "GET /api/places": (self._places, None),
            "POST /api/folders": (self._folder, folders.Place),
            "GET /api/shelf": (library.state, None),
            "POST /api/shelf/choose": (self._choose, Choice),
            "POST /api/shelf/output": (self._output, Output),
            "POST /api/shelf/dust-map": (self._dust_map, DustMap),
            "POST /api/shelf/read": (self._read, None),
            "POST /api/shelf/fuse": (library.fuse_all, Batch),
            "POST /api/shelf/divide": (library.divide, Division),
            "GET /api/files/{file:int}": (desk.thumbnail, None),
            "POST /api/shelf/stop": (self._stop, Order),
            "POST /api/shelf/show": (self._show, Order),
        }
        for_a_stack: Table = {
            "GET ": (desk.follow, None),
            "GET /files": (desk.files, None),
            "GET /cover": (desk.cover, None),
            "GET /tiles/{layer}/{scale:int}/{column:int}/{row:int}": (desk.tile, None),
            "GET /sharpest/{x:int}/{y:int}/{radius:int}": (desk.sharpest, None),
            "POST /open": (desk.open, None),
            "POST /strokes": (desk.change, Paint),
            "POST /undo": (desk.change, Undo),
            "POST /redo": (desk.change, Redo),
            "POST /left-out": (desk.change, LeaveOut),
            "POST /keep": (desk.change, Keep),
            "POST /background": (desk.change, Background),
            "POST /export": (desk.export, Export),
            "POST /stop": (desk.stop_export, None),
        }
        for stack in ("/api/stacks/{stack:int}", "/api/stacks/{stack:int}/times/{time:int}"):
            table |= {key.replace(" ", " " + stack): each for key, each in for_a_stack.items()}
        routes = [
            Route(key.split()[1], self._endpoint(*each), methods=key.split()[:1])
            for key, each in table.items()
        ]
        return Router([Mount(f"/{token}", routes=routes)])

    def _file(self, name: str = "index.html") -> Response:
        if name not in self._page:
            raise HTTPException(404)
        return Response(self._page[name].read_bytes(), media_type=_TYPES.get(name.split(".")[-1]))

    def _places(self) -> Any:
        self._check_choosing()
        return folders.places()

    def _folder(self, body: folders.Place) -> Any:
        self._check_choosing()
        return folders.listing(body.path)

    def _choose(self, body: Choice) -> None:
        self._check_choosing()
        self._library.choose(body)
        self._desk.close()

    def _output(self, body: Output) -> None:
        self._check_choosing()
        self._library.write_to(body)

    def _dust_map(self, body: DustMap) -> None:
        if body.path:
            self._check_choosing()
        self._library.use_dust_map(body)
        self._desk.close()

    def _check_choosing(self) -> None:
        if not self._library.chooses:
            raise InputError("fusekit was started on one folder, and stays inside it.")

    def _read(self) -> Any:
        self._library.rescan()
        self._desk.note_state()
        return self._library.state()

    def _stop(self, body: Order) -> None:
        if job := self._library.job:
            job.stop.set()

    def _show(self, body: Order) -> None:
        if not (output := self._library.shelf.output).is_dir():
            raise InputError("There are no results yet.")
        # Explorer and Finder select it. Finder would start a folder that is a program.
        typer.launch(str(output.absolute()), locate=sys.platform != "linux")

    def _endpoint(
        self, handler: Handler, body: type[Record] | None
    ) -> Callable[[Request], Awaitable[Response]]:
        async def endpoint(request: Request) -> Response:
            self._presence.heard()
            parts = dict(request.path_params)
            if "stack" in parts:
                parts["at"] = Address(parts.pop("stack"), parts.pop("time", None))
            try:
                given = [parsed(await request.body(), body)] if body else []
                answer = await run_in_threadpool(handler, *given, **parts)
            except HTTPException as error:
                return _json({"error": "fusekit does not have that."}, error.status_code)
            except Exception as error:
                status = 400 if isinstance(error, FusekitError) else 500
                text = self._library.shelf.plainly(explained(error))
                return _json({"error": text}, 409 if isinstance(error, Unavailable) else status)
            if isinstance(answer, bytes):
                return Response(answer, media_type="image/png")
            return answer if isinstance(answer, Response) else _json(answer)

        return endpoint


def _json(document: Any, status: int = 200) -> Response:
    # In ASCII, because a file's name need not be valid Unicode.
    return Response(json.dumps(document), status, media_type="application/json")
