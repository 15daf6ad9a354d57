"""One stack of a batch."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Group:
    """The files of one stack."""

    # The place of its result in the output folder, without a suffix.
    name: str
    files: tuple[Path, ...] = ()
    # Why it cannot be fused, if that is known already.
    error: str | None = None
    # Whether its frames are the pages of a file, and not the files of a folder.
    paged: bool = False
    # Whether the folder of its frames holds the frames of another stack too.
    shared: bool = False
    # The name that it had, or would have, with more or fewer stacks beside it.
    alias: str | None = None

    @property
    def has_own_edits(self) -> bool:
        """Whether its edits are named after its first file, and not after the folder."""
        return self.paged or self.shared
