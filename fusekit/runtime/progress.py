"""What the library tells a waiting user. It prints nothing itself.

Messages go to the `fusekit` logger. Long steps go to the display that `shown_on` installs.
"""

import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from typing import TypeAlias, TypeVar

from fusekit.runtime.stopping import stop_if_asked

T = TypeVar("T")
Advance: TypeAlias = Callable[[], None]
StepDisplay: TypeAlias = Callable[[str, int | None], AbstractContextManager[Advance]]

log = logging.getLogger("fusekit")

_display: ContextVar[StepDisplay | None] = ContextVar("display", default=None)


@contextmanager
def shown_on(display: StepDisplay | None) -> Iterator[None]:
    """Send the steps of the enclosed work to `display`, or with None to nowhere."""
    token = _display.set(display)
    try:
        yield
    finally:
        _display.reset(token)


@contextmanager
def step(description: str, total: int | None = None) -> Iterator[Advance]:
    """Enclose a long step. Call the value once for each of its `total` parts."""
    stop_if_asked()
    display = _display.get()
    with display(description, total) if display else nullcontext(lambda: None) as show:

        def advance() -> None:
            stop_if_asked()
            show()

        yield advance


def track(items: Iterable[T], description: str, total: int) -> Iterator[T]:
    """Iterate over `items` as one long step."""
    with step(description, total) as advance:
        for item in items:
            yield item
            advance()
