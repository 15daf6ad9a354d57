"""The prepared frames as files, to be laid under the result in a photo editor.

The user names only their folder, so a later run replaces only those whose seal is whole.
"""

import re
from collections.abc import Collection, Sequence
from pathlib import Path

from fusekit.frames.frame import Frame
from fusekit.frames.stack import Stack
from fusekit.io import writing
from fusekit.outputs import seals
from fusekit.outputs.originals import metadata_of
from fusekit.outputs.result import Options, Result

_FILE_NAME = re.compile(r"\d{4,}(-.*)?\.tif", re.DOTALL)


def file_names(series: Sequence[Stack], options: Options) -> list[str]:
    return [_file_name(frame) for frame in series[0].frames]


def write_frames(result: Result, folder: Path) -> None:
    stack = result.fusion.stack
    for frame, image in zip(stack.frames, stack.images("Writing frames"), strict=True):
        writing.write_image(folder / _file_name(frame), image, result.inherited_from(frame))


def earlier_frames(folder: Path, planned: Collection[Path]) -> dict[Path, bool]:
    """The frames that earlier runs left here, each with whether the user may have changed it.

    One from before the seal counts as unchanged if a `planned` frame has its name.
    """
    found = {}
    for path in sorted(folder.iterdir()) if folder.is_dir() else ():
        if _FILE_NAME.fullmatch(path.name) and (signed := metadata_of(path)) and signed.is_result:
            trusted = seals.predates_seals(signed) and path in planned
            found[path] = not (trusted or seals.is_sealed(path))
    return found


def _file_name(frame: Frame) -> str:
    """It begins with the number that the frame has in a label map."""
    stem = f"-{frame.path.stem.removesuffix('.ome')}" if frame.path else ""
    return f"{frame.number:04}{stem}.tif"
