"""One stack of a batch."""

from dataclasses import dataclass
from pathlib import Path

from fusekit.frames.stack import Stack
from fusekit.io.opening import open_series
from fusekit.retouch.places import scene_file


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
    # Whether the names of its files tell which plane and channel each is.
    by_name: bool = False
    # Its name, if its file holds several stacks; and what its files' names mean, if the user said.
    scene: str | None = None
    pattern: str | None = None
    # Its edits, if the user has named their file.
    edits: Path | None = None

    def opened(self, channel: str | None = None, time_as_focus: bool = False) -> list[Stack]:
        """Its stack at each time point."""
        return open_series(
            self.files, channel, time_as_focus=time_as_focus, scene=self.scene, pattern=self.pattern
        )

    @property
    def flat_name(self) -> str:
        """For its files that lie in the output folder itself."""
        return self.name.replace("/", "-")

    @property
    def anchor(self) -> Path:
        """The file that its edits lie beside."""
        return scene_file(self.files[0], self.scene)

    @property
    def has_own_edits(self) -> bool:
        """Whether its edits are named after its first file, and not after the folder."""
        return self.paged or self.shared
