"""The prepared frames as files, to be laid under the result in a photo editor.

The user names only their folder. So each file ends in a seal, a checksum of all before it, which
tells a later run that nobody has changed the file. TIFF readers ignore it.
"""

import re
import zlib
from collections.abc import Collection, Sequence
from pathlib import Path

from fusekit.frames.frame import Frame
from fusekit.frames.metadata import SIGNATURE
from fusekit.frames.stack import Stack
from fusekit.io import writing
from fusekit.outputs.originals import metadata_of
from fusekit.outputs.result import Options, Result
from fusekit.runtime.atomic import together, unwritable

_FILE_NAME = re.compile(r"\d{4,}(-.*)?\.tif", re.DOTALL)
# How the releases before the seal signed their files.
_UNSEALED = SIGNATURE + "0.1.0"


def file_names(series: Sequence[Stack], options: Options) -> list[str]:
    return [_file_name(frame) for frame in series[0].frames]


def write_frames(result: Result, folder: Path) -> None:
    stack = result.fusion.stack
    for frame, image in zip(stack.frames, stack.images("Writing frames"), strict=True):
        path = folder / _file_name(frame)
        with together() as waiting, unwritable(path):
            writing.write_image(path, image, result.inherited_from(frame))
            draft, _ = waiting[-1]
            with draft.open("r+b") as file:
                file.write(_seal(file.read()))


def earlier_frames(folder: Path, planned: Collection[Path]) -> dict[Path, bool]:
    """The frames that earlier runs left here, each with whether the user may have changed it.

    One from before the seal counts as unchanged if a `planned` frame has its name.
    """
    found = {}
    for path in sorted(folder.iterdir()) if folder.is_dir() else ():
        if _FILE_NAME.fullmatch(path.name) and (signed := metadata_of(path)) and signed.is_result:
            trusted = signed.software == _UNSEALED and path in planned
            found[path] = not (trusted or _is_sealed(path))
    return found


def _seal(content: bytes | memoryview) -> bytes:
    return f"CRC-32 {zlib.crc32(content):08x}".encode()


def _is_sealed(path: Path) -> bool:
    content, end = memoryview(path.read_bytes()), -len(_seal(b""))
    return content[end:] == _seal(content[:end])


def _file_name(frame: Frame) -> str:
    """It begins with the number that the frame has in a label map."""
    stem = f"-{frame.path.stem.removesuffix('.ome')}" if frame.path else ""
    return f"{frame.number:04}{stem}.tif"
