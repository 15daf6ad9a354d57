"""Readers and writers: one module a format. Each imports its library only when it is used."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import ClassVar

from fusekit.arrays import Image
from fusekit.errors import InputError
from fusekit.frames.metadata import Metadata
from fusekit.io.scenes import Scenes
from fusekit.io.stored import StoredFrame
from fusekit.registry.component import Component


class FileFormat(Component):
    # How the names of its files end, in lower case and with the dot.
    suffixes: ClassVar[tuple[str, ...]] = ()
    # Whether a file holds exactly the values that were saved.
    lossless: ClassVar[bool] = True
    # Whether its files hold a camera sensor's values, which are yet to be developed.
    raw: ClassVar[bool] = False
    # Whether each of its files is in fact a folder.
    folders: ClassVar[bool] = False

    @classmethod
    def suffix_of(cls, path: Path) -> str:
        """The longest of its suffixes that the name ends in, or ''."""
        name = path.name.lower()
        return max((each for each in cls.suffixes if name.endswith(each)), key=len, default="")


class Reader(FileFormat):
    """Opens the files of one format."""

    kind = "reader"
    # The ways in which its files begin. They find a file that has the wrong name.
    signatures: ClassVar[tuple[bytes, ...]] = ()
    # Of one shot in several formats, the one with the highest preference is used.
    preference: ClassVar[int] = 0
    # Whether a file of the same name in another format may be the same shot.
    has_twins: ClassVar[bool] = True
    # Whether a file holds all of its stack, so that two are never parts of one.
    whole: ClassVar[bool] = False
    # Whether every file is one shot from a camera. A batch can then group files unopened.
    single_shots: ClassVar[bool] = False
    # Whether its files are videos, most of which are no stacks. Beside other images, `run` passes
    # them over, and `batch` judges them by a `sample`.
    films: ClassVar[bool] = False

    @abstractmethod
    def read(self, path: Path) -> Iterable[StoredFrame] | Scenes:
        """The file's frames in order of focus, or its scenes if it can hold several stacks.

        Read the header here, and pixels in `decode`.
        """

    def read_like(self, path: Path, first: Path) -> Iterable[StoredFrame] | Scenes:
        """The same, for a format that develops all frames with the settings of the `first`."""
        return self.read(path)

    def read_undeveloped(self, path: Path, first: Path) -> Iterable[StoredFrame] | Scenes:
        """For a `raw` format: the same in the sensor's own colours, with `metadata.sensor` set."""
        raise InputError(f"{path}: the reader '{self.name}' gives only developed colours.")

    def read_among(
        self, path: Path, stack: Sequence[Path], undeveloped: bool = False
    ) -> Iterable[StoredFrame] | Scenes:
        """Either of those two, for a format whose settings depend on all files of the `stack`."""
        return (self.read_undeveloped if undeveloped else self.read_like)(path, stack[0])

    def sample(self, path: Path, count: int) -> list[StoredFrame]:
        """For a format of `films`: up to so many frames from all over the file, and quickly."""
        raise InputError(f"{path}: the reader '{self.name}' gives no sample of a video.")

    def sensor_values(self, path: Path) -> bytes:
        """For a `raw` format: what tells this shot from others, and stays when it is tagged."""
        return path.read_bytes()

    def recognises(self, path: Path) -> bool:
        """Whether the content is of this format."""
        with path.open("rb") as file:
            start = file.read(max(map(len, self.signatures), default=0))
        return not self.signatures or start.startswith(self.signatures)


class Writer(FileFormat):
    """Saves images in one format. It is given only what its traits say that it holds."""

    kind = "writer"
    # The types of value that it holds, narrowest first. Empty for all.
    dtypes: ClassVar[tuple[str, ...]] = ("uint8",)
    holds_alpha: ClassVar[bool] = False
    # Whether it holds separate channels, besides gray and RGB.
    holds_channels: ClassVar[bool] = False
    # Whether it holds several time points.
    holds_series: ClassVar[bool] = False
    # In pixels.
    max_side: ClassVar[int] = 2**31 - 1

    @abstractmethod
    def write(self, path: Path, images: Sequence[Image], metadata: Metadata) -> None:
        """Save one (rows, columns, channels) image for each time point, and no time of day."""
