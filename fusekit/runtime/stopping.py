"""Stopping work from another thread, as Ctrl-C does on the main one."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_request: ContextVar[threading.Event | None] = ContextVar("request", default=None)


class Stopped(BaseException):
    """Like `KeyboardInterrupt`, it passes every handler of errors on its way out."""


@contextmanager
def stopped_by(request: threading.Event) -> Iterator[None]:
    """Once `request` is set, the enclosed work raises `Stopped` at its next step or wait."""
    token = _request.set(request)
    try:
        yield
    finally:
        _request.reset(token)


def stop_if_asked() -> None:
    if (request := _request.get()) and request.is_set():
        raise Stopped
