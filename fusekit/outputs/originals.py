"""Which files may be replaced. Every command, and the editor, asks here before it writes.

An original is a picture that does not carry fusekit's signature, or other binary data of a sort
that fusekit does not write, such as a microscope's own format. Nothing replaces one, nor any file
that the job reads. Other files are replaced when the user asks for it, but a result that they have
changed only if they chose that very file.
"""

from collections.abc import Collection, Iterable
from contextlib import suppress
from contextvars import Context
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeAlias

import numpy as np

from fusekit.errors import FusekitError, OutputError
from fusekit.frames.metadata import SIGNATURE, Metadata
from fusekit.io import writing
from fusekit.io.reading import is_image_folder, read_header
from fusekit.mrf.words import OPENERS
from fusekit.runtime.atomic import scratch_file, unwritable

# Whether files that exist may be replaced; or else the very files that the user agreed to.
Overwrite: TypeAlias = bool | Collection[Path]

# How the binary outputs that are not pictures begin: learnt weights, a figure and a mesh.
_DOCUMENTS = (b"\x93NUMPY", b"%PDF", b"glTF")
# Enough to reach past a GIF's palette to its comment, and to find a zero byte in binary data.
_HEAD_BYTES = 4096


@dataclass(frozen=True)
class Existing:
    """A file that a job would replace or remove."""

    path: Path
    # Why it must stay whatever the user says, in a sentence that begins with its path.
    refusal: str | None = None
    # Whether it may hold the user's own work, though they did not name it.
    changed: bool = False

    def check(self, overwrite: Overwrite) -> None:
        if self.refusal:
            raise OutputError(self.refusal)
        if not isinstance(overwrite, bool) and self.path in overwrite:
            return
        if self.changed:
            raise OutputError(
                f"{self.path}: this file may have been edited since fusekit wrote it, and is kept. "
                "Move or delete it, or choose another folder."
            )
        if overwrite is not True:
            raise OutputError(f"{self.path}: the file exists. Pass --overwrite to replace it.")


class Inputs:
    """The files that a job reads, under whatever name or link they are reached."""

    def __init__(self, paths: Iterable[Path]) -> None:
        found = [path for path in paths if path.exists()]
        self._files = {_identity(path) for path in found}
        self._series = {_series(path) for path in found}

    def refusal(self, path: Path, named: bool = True, made: bool = False) -> str | None:
        """Why nothing may replace this file, which exists.

        The user may have `named` it themselves, and a record may show that fusekit `made` it.
        """
        if _identity(path) in self._files:
            return f"{path}: this output is also an input, and inputs are never replaced."
        if not (path.is_file() or is_image_folder(path)):
            return f"{path}: this is a folder or a device; name a file."
        if made or not is_original(path):
            return None
        # A plugin's format may have no place for the signature. Then the user's word counts,
        # unless the file lies among the frames, as it does after `-o *.pgm`.
        if named and _series(path) not in self._series and _loses_signature(path):
            return None
        return (
            f"{path}: fusekit did not make this file, or another program has saved it since. "
            "An original is never replaced, so choose another name."
        )


def check_outputs(outputs: Iterable[Path], inputs: Iterable[Path], overwrite: Overwrite) -> None:
    """Refuse, before any long work, outputs that cannot be written or would destroy something."""
    paths = list(outputs)
    check_existing(existing_among(paths, inputs), overwrite)
    check_writable(paths)


def existing_among(
    paths: Iterable[Path], inputs: Iterable[Path], changed: Collection[Path] = ()
) -> list[Existing]:
    sources, found = Inputs(inputs), []
    for path in paths:
        with unwritable(path):
            if path.exists():
                found.append(Existing(path, sources.refusal(path), path in changed))
    return found


def check_existing(files: Iterable[Existing], overwrite: Overwrite) -> None:
    """What no option can mend is told first, so that --overwrite is never advised in vain."""
    for file in sorted(files, key=lambda file: (not file.refusal, not file.changed)):
        file.check(overwrite)


def check_writable(paths: Iterable[Path]) -> None:
    seen: set[Path] = set()
    for path in paths:
        with unwritable(path):
            if path.resolve() in seen:
                raise OutputError(f"{path}: two outputs have this one name.")
            seen.add(path.resolve())
            if not path.parent.is_dir():
                raise OutputError(f"{path}: the folder {path.parent} does not exist.")
            scratch_file(path).close()


def stale_among(earlier: Iterable[Path], written: Iterable[Path]) -> list[Path]:
    """The earlier files that nothing takes the place of, even where a name's case is ignored."""
    replaced = {_identity(path) for path in written if path.exists()}
    return [path for path in earlier if _identity(path) not in replaced]


def is_original(path: Path) -> bool:
    """The content decides, as a photograph may be damaged, or have any name."""
    if (metadata := metadata_of(path)) is not None:
        return not metadata.is_result
    if path.is_dir():
        return True
    head = _head(path)
    if head.startswith(b"GIF8"):
        return SIGNATURE.encode() not in head
    return b"\0" in head and not head.startswith(_DOCUMENTS)


def metadata_of(path: Path) -> Metadata | None:
    """None if the file is no picture that can be read."""
    try:
        # A fresh context, since what a reader has to say of this file does not concern the job.
        return Context().run(read_header, path)[0].metadata
    except FusekitError:
        return None


def _head(path: Path) -> bytes:
    if opener := OPENERS.get(path.suffix.lower()):
        # A file that cannot be unpacked is judged as it stands.
        with suppress(Exception), opener(path, "rb") as packed:
            return bytes(packed.read(_HEAD_BYTES))
    with path.open("rb") as file:
        return file.read(_HEAD_BYTES)


def _loses_signature(path: Path) -> bool:
    """Whether a picture that fusekit writes under this name cannot be told from an original."""
    with suppress(FusekitError), TemporaryDirectory() as folder:
        trial, gray = Path(folder, path.name), np.zeros((8, 8), np.uint8)
        Context().run(writing.write_image, trial, gray, Metadata(software=SIGNATURE + "0"))
        return is_original(trial)
    return False


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino


def _series(path: Path) -> tuple[Path, str]:
    return path.resolve().parent, path.suffix.lower()
