"""What a run decided or doubts, as data. Every notice also goes to the `fusekit` logger."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from fusekit.runtime.progress import log


@dataclass(frozen=True)
class Notice:
    """One thing that a run found or did."""

    # What it is about, such as "order", "left-out", "motion" or "exposure".
    topic: str
    # One line for the user.
    text: str
    # Whether the user should check the result because of it.
    warning: bool = False
    # The same for programs, in types that JSON has.
    facts: Mapping[str, Any] = field(default_factory=dict)


_collectors: ContextVar[tuple[list[Notice], ...]] = ContextVar("collectors", default=())
_held: ContextVar[list[Notice] | None] = ContextVar("held", default=None)


def notify(topic: str, text: str, *, warning: bool = False, **facts: Any) -> None:
    """Log a notice, and add it to the result of the work under way."""
    _give(Notice(topic, text, warning, facts))


def _give(notice: Notice) -> None:
    if (waiting := _held.get()) is not None:
        waiting.append(notice)
        return
    level = logging.WARNING if notice.warning else logging.INFO
    log.log(level, notice.text, extra={"topic": notice.topic})
    _collect(notice)


def _collect(notice: Notice) -> None:
    for notices in _collectors.get():
        notices.append(notice)


def _collect_plain_warning(record: logging.LogRecord) -> bool:
    """A warning that a plugin merely logs is a notice too."""
    if record.levelno >= logging.WARNING and not hasattr(record, "topic"):
        _collect(Notice("other", record.getMessage(), warning=True))
    return True


log.addFilter(_collect_plain_warning)


@contextmanager
def collecting() -> Iterator[list[Notice]]:
    """Yield a list that receives the notices of the enclosed work, also from the pool's threads."""
    notices: list[Notice] = []
    token = _collectors.set((*_collectors.get(), notices))
    try:
        yield notices
    finally:
        _collectors.reset(token)


@contextmanager
def holding() -> Iterator[list[Notice]]:
    """Yield a list in which the notices wait until the end. Work that is redone can clear it."""
    waiting: list[Notice] = []
    token = _held.set(waiting)
    try:
        yield waiting
    finally:
        _held.reset(token)
        for notice in waiting:
            _give(notice)
