"""Serving the page on this computer alone."""

import secrets
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import uvicorn

from fusekit.editor.desk import Address, Desk
from fusekit.editor.guard import Guard
from fusekit.editor.library import Library
from fusekit.editor.presence import Presence
from fusekit.editor.routes import Routes
from fusekit.editor.shelf import Shelf
from fusekit.errors import InputError
from fusekit.recipes.recipe import Recipe

HOST = "127.0.0.1"
# A browser keeps unsent strokes by port, so the next server finds them if it has the same one.
USUAL_PORT = 41873
# How long a stop waits for a stroke or an export that is under way.
PATIENCE_SECONDS = 60
# How often it looks whether any tab is left.
LOOKING_SECONDS = 0.5


class Server:
    """Listens from the moment that it is made, and answers once it runs."""

    def __init__(
        self,
        shelf: Shelf,
        recipe: Recipe,
        port: int | None = None,
        exported: Callable[[Path], None] = lambda image: None,
    ) -> None:
        self._socket, token = _listening(port), secrets.token_urlsafe(24)
        self._library, self._presence = Library(shelf, recipe), Presence()
        self._desk, port = Desk(self._library, exported), self._socket.getsockname()[1]
        self.address = f"http://{HOST}:{port}/{token}/"
        config = uvicorn.Config(
            Guard(Routes(self._library, self._desk, self._presence).router(token), token, port),
            lifespan="off",
            ws="none",
            proxy_headers=False,
            log_level="error",
            timeout_graceful_shutdown=PATIENCE_SECONDS,
        )
        self._uvicorn = uvicorn.Server(config)

    def run(self, until_closed: bool = False) -> None:
        """Until a signal, or `stop`. Or else `until_closed`: no tab is left, and no work."""
        if len(self._library.shelf.stacks) == 1:
            self._desk.open(Address(0))
        if until_closed:
            threading.Thread(target=self._stop_when_deserted, daemon=True).start()
        try:
            self._uvicorn.run([self._socket])
        finally:
            if job := self._library.job:
                job.end()
            # A fusion that outlived the thread pool would end in a traceback.
            self._desk.close()

    def _stop_when_deserted(self) -> None:
        while not self._uvicorn.should_exit:
            time.sleep(LOOKING_SECONDS)
            if self._presence.deserted and not (self._library.busy or self._desk.busy):
                self.stop()

    def stop(self) -> None:
        self._uvicorn.should_exit = True


def _listening(port: int | None) -> socket.socket:
    if port is None:
        with suppress(OSError):
            return socket.create_server((HOST, USUAL_PORT))
    try:
        return socket.create_server((HOST, port or 0))
    except OSError as error:
        raise InputError(f"Cannot listen on port {port}: {error.strerror}.") from error
