"""What a batch remembers between runs: one record for each finished stack."""

import hashlib
import json
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ValidationError

from fusekit.errors import InputError
from fusekit.io.reading import read_header
from fusekit.runtime.atomic import files_in, flush, publish

# The version of the records. Those of every earlier version must keep opening.
FORMAT = 1
# Inside the output folder.
STATE_FOLDER = ".fusekit-batch"


class Origin(BaseModel):
    """The frames of a stack. Names and paths do not tell: every card has a DCIM/100CANON."""

    # The digests of their folder's path, and of each file.
    folder: str
    frames: list[str]

    @classmethod
    def of(cls, files: Sequence[Path]) -> Self:
        return cls(folder=folder_digest(files), frames=list(map(_frame_digest, files)))

    def is_revised_by(self, later: Self) -> bool:
        """Whether `later` has all these frames, or is in the same folder and has half or more."""
        kept, lost = set(self.frames) & set(later.frames), set(self.frames) - set(later.frames)
        return len(lost) <= (len(kept) if later.folder == self.folder else 0)


class ResultRecord(BaseModel):
    """A record is put in place just before its files, so a kill between the two loses nothing."""

    format: Literal[1] = 1
    # A digest of all that the result depends on.
    key: str = ""
    # The digest of each file that was written, by its path in the output folder.
    outputs: dict[str, str] = {}
    # The digests of the earlier results that those files replace.
    replaces: list[str] = []
    # Like `outputs`, for those of earlier runs that the last one did not write again.
    former: dict[str, str] = {}
    # What the files were made from. The records of fusekit 0.1.0 do not say.
    origin: Origin | None = None
    # Two quicker ways to know those frames again. The records of 0.2.0 have neither.
    stamps: str = ""
    picture: str = ""

    @staticmethod
    def path(output: Path, name: str) -> Path:
        return output / STATE_FOLDER / f"{digest_of(name)[:16]}.json"

    @classmethod
    def load(cls, output: Path, name: str) -> Self:
        """The record of this stack. A missing or damaged one vouches for nothing."""
        return cls.read(cls.path(output, name))

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            document = json.loads(path.read_bytes())
        except (OSError, ValueError):
            return cls()
        if isinstance(document, dict) and (found := document.get("format", FORMAT)) != FORMAT:
            raise InputError(f"{path}: format {found!r} is unknown; this fusekit reads {FORMAT}.")
        try:
            return cls.model_validate(document)
        except ValidationError:
            return cls()

    def save(self, output: Path, name: str, scratch: Path) -> None:
        publish([self.drafted(output, name, scratch)])

    def drafted(self, output: Path, name: str, scratch: Path) -> tuple[Path, Path]:
        """A draft to publish, and its place. The next batch clears `scratch` after a kill."""
        draft = scratch / "record"
        draft.write_text(json.dumps(self.model_dump(), indent=2), "utf-8")
        flush(draft)
        return draft, self.path(output, name)

    @property
    def files(self) -> dict[str, str]:
        return self.former | self.outputs

    def made(self, digest: str) -> bool:
        """Whether a file with this digest is the batch's own work, unedited."""
        return digest in (*self.outputs.values(), *self.replaces)


def results_in(output: Path) -> set[Path]:
    """The files that batches have written to this folder, even if they were edited since."""
    records = map(ResultRecord.read, (output / STATE_FOLDER).glob("*.json"))
    return {(output / name).resolve() for record in records for name in record.outputs}


def key_of(
    version: str,
    method: Sequence[object],
    private: bool,
    files: Sequence[Path],
    notes: Sequence[Path] = (),
) -> str:
    """Changes when the result would. Moving the whole tree does not change it.

    `notes` are small files that count by their contents, as tools change them and keep their time.
    """
    stats = [(file.name, file.stat()) for path in files for file in files_in(path)]
    stamps = [(name, stat.st_size, stat.st_mtime_ns) for name, stat in stats]
    contents = [(note.name, file_digest(note)) for note in notes]
    return digest_of([version, method, private, stamps, *contents])


def stamps_digest(files: Sequence[Path]) -> str:
    """Of the files' folder, names, sizes and times."""
    return key_of("", [folder_digest(files)], False, files)


def picture_digest(files: Sequence[Path]) -> str:
    """Of the number of files and the look of the first, which tagging them does not change."""
    with suppress(InputError):
        first = read_header(files[0])[0].sketched(1)
        return digest_of([len(files), hashlib.sha256(first.tobytes()).hexdigest()])
    return ""


def folder_digest(files: Sequence[Path]) -> str:
    return digest_of(str(files[0].parent.resolve()))


def digest_of(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()


def file_digest(path: Path) -> str:
    if path.is_dir():
        files = files_in(path)
        return digest_of([(each.relative_to(path).as_posix(), file_digest(each)) for each in files])
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _frame_digest(path: Path) -> str:
    """A file that holds a whole plate is read once, and not once for each well."""
    if path.is_dir():
        return file_digest(path)
    found = path.stat()
    return _digest_as_of(path, found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns)


@lru_cache(1)
def _digest_as_of(path: Path, *stamps: int) -> str:
    return file_digest(path)
