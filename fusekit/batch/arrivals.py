"""When the files under a folder last changed, and so which stacks have stopped growing."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from statistics import median

from natsort import natsort_keygen, ns

from fusekit.batch.dividing import version_of
from fusekit.batch.group import Group
from fusekit.batch.tree import folder_tree
from fusekit.runtime.atomic import files_in

# Unless the user says, a stack is complete once this many of its own intervals have passed, within
# these bounds in seconds.
INTERVALS, SHORTEST, LONGEST = 3, 10.0, 180.0

_order = natsort_keygen(alg=ns.PATH | ns.IGNORECASE)


class Arrivals:
    """Times are those at which a change was seen, since a copy may keep a file's own."""

    def __init__(self, root: Path, wait: float | None) -> None:
        self._root, self._wait = root, wait
        self._versions: dict[Path, object] = {}
        self._times: dict[Path, float] = {}
        # The files that changed since the look before the last, and may be half-written.
        self.unsettled: set[Path] = set()

    def look(self, now: float) -> bool:
        """Whether the settled files differ from those of the last look."""
        versions = dict(self._listed())
        changed = {file for file in versions if versions[file] != self._versions.get(file)}
        settled = self._versions.keys() - self.unsettled
        self._times = {file: now if file in changed else self._times[file] for file in versions}
        self._versions, self.unsettled = versions, changed
        return settled != versions.keys() - changed

    def last_change(self, files: Sequence[Path]) -> float:
        return max((self._times.get(file, 0.0) for file in files), default=0.0)

    def is_old(self, file: Path, now: float) -> bool:
        return now - self.last_change([file]) >= (self._wait or SHORTEST)

    def is_complete(self, group: Group, groups: Sequence[Group], now: float) -> bool:
        """Whether nothing has come for a while, or only what follows the next stack's start."""
        last, wait = self.last_change(group.files), self._wait or self._patience(group)
        if now - last < wait:
            return False
        kinds = {file.suffix for file in group.files}
        newer = [file for file, time in self._times.items() if time > last and file.suffix in kinds]
        if group.paged or now - self.last_change(newer) >= wait:
            return True
        # A copy may bring the files in any order, and then any stack may yet grow.
        end = max(map(_order, group.files))
        return all(_order(file) > end for file in newer) and any(
            len(other.files) > 1 and all(self._times.get(file, 0) > last for file in other.files)
            for other in groups
        )

    def _patience(self, group: Group) -> float:
        times = sorted({self.last_change([file]) for file in group.files})
        usual = median([later - earlier for earlier, later in pairwise(times)] or [0])
        return min(max(INTERVALS * usual, SHORTEST), LONGEST)

    def _listed(self) -> Iterator[tuple[Path, object]]:
        for folder, subfolders in folder_tree(self._root).items():
            with suppress(OSError):
                for path in set(folder.iterdir()).difference(subfolders):
                    if not path.name.startswith((".", "@")):
                        # Any other folder holds one file's data.
                        parts = files_in(path) if os.path.isdir(path) else [path]  # noqa: PTH112
                        yield path, list(map(version_of, parts))
