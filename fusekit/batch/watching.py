"""Fusing each stack of a folder that is still filling, once it is complete."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from fusekit.batch.arrivals import Arrivals
from fusekit.batch.group import Group
from fusekit.batch.grouping import Search, Survey, tell_left_out
from fusekit.batch.running import run_batch
from fusekit.batch.task import Outcome, Settings
from fusekit.runtime import progress
from fusekit.runtime.locks import Busy
from fusekit.runtime.progress import log

# Between looks at the folder. Polling works on network shares too, where notifications do not.
POLL_SECONDS = 1.0


class Watcher:
    """All that it must remember over a restart is in the batch's records."""

    def __init__(
        self,
        root: Path,
        output: Path,
        settings: Settings,
        search: Search,
        wait: float | None = None,
        workers: int | None = None,
    ) -> None:
        self._root, self._output, self._settings, self._workers = root, output, settings, workers
        self._search = replace(search, growing=True)
        self._arrivals = Arrivals(root, wait)
        self._pause = min(POLL_SECONDS, wait / 2) if wait else POLL_SECONDS
        self._found = Survey([], {})
        # Each stack as it was when it was last tried, with the time of its last change.
        self._tried: set[tuple[tuple[Path, ...], float]] = set()
        self._told: set[Path] = set()

    def run(self) -> None:
        """Until it is interrupted."""
        # An output folder that cannot be written shows now, and not after the first stack.
        run_batch([], self._output, self._settings)
        while True:
            for outcome in self.step(time.monotonic()):
                if outcome.error:
                    log.warning(f"{outcome.name}: {outcome.error} It is tried again if it changes.")
            time.sleep(self._pause)

    def step(self, now: float) -> list[Outcome]:
        """Look at the folder once, and fuse what has become complete."""
        with _quietly():
            # A card may be pulled out, and put in again.
            if self._arrivals.look(now) and self._root.is_dir():
                self._found = self._search.survey(
                    self._root, self._output, self._arrivals.unsettled
                )
        for file, reason in self._found.left_out.items():
            if file not in self._told and self._arrivals.is_old(file, now):
                self._told.add(file)
                tell_left_out(file, reason)
        groups = self._found.groups
        due = [
            group
            for group in groups
            if self._state(group) not in self._tried
            and not _is_first_frame(group)
            and self._arrivals.is_complete(group, groups, now)
        ]
        if not due:
            return []
        try:
            outcomes = run_batch(due, self._output, self._settings, self._workers)
        except Busy:
            return []
        self._tried.update(map(self._state, due))
        return outcomes

    def _state(self, group: Group) -> tuple[tuple[Path, ...], float]:
        return group.files or (Path(group.name),), self._arrivals.last_change(group.files)


def _is_first_frame(group: Group) -> bool:
    return len(group.files) == 1 and not (group.paged or group.error)


@contextmanager
def _quietly() -> Iterator[None]:
    """Searching says the same each time, and much of it holds only until the next file comes."""

    def drop(_: logging.LogRecord) -> bool:
        return False

    log.addFilter(drop)
    try:
        with progress.shown_on(None):
            yield
    finally:
        log.removeFilter(drop)
