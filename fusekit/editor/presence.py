"""Whether any tab still shows the page, for a server that has no terminal to stop it in."""

import time

from fusekit.retouch.edits import Key, Record

# Time enough for the next page to load, after the last one has gone.
LEAVING_SECONDS = 10
# A tab may end without a word, as when its browser crashes. Or it may only be asleep.
SILENT_SECONDS = 4 * 3600


class Tab(Record):
    key: Key
    open: bool


class Presence:
    def __init__(self) -> None:
        # None until the first tab has come.
        self._tabs: set[str] | None = None
        self.heard()

    def heard(self) -> None:
        self._heard = time.monotonic()

    def note(self, tab: Tab) -> None:
        tabs = self._tabs or set()
        self._tabs = tabs | {tab.key} if tab.open else tabs - {tab.key}

    @property
    def deserted(self) -> bool:
        patience = LEAVING_SECONDS if self._tabs == set() else SILENT_SECONDS
        return time.monotonic() - self._heard > patience
