"""How far long work has come."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from fusekit.runtime.progress import Advance


class Steps:
    """A display for `progress.shown_on`, which any thread may read."""

    def __init__(self) -> None:
        self._steps: dict[int, dict[str, Any]] = {}

    @property
    def latest(self) -> dict[str, Any] | None:
        return [None, *self._steps.values()][-1]

    @contextmanager
    def __call__(self, description: str, total: int | None) -> Iterator[Advance]:
        step: dict[str, Any] = {"step": description, "done": 0, "total": total}
        self._steps[id(step)] = step
        try:
            yield lambda: step.update(done=step["done"] + 1)
        finally:
            del self._steps[id(step)]
