"""The RAW files of a shoot that the camera also saved as JPEG, from which a DNG is made."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from fusekit.batch.grouping import Group
from fusekit.frames.stack import Stack
from fusekit.io.finding import shot_of
from fusekit.io.opening import open_stack
from fusekit.io.reading import readers_named


def raw_files(paths: Sequence[Path]) -> list[Path]:
    """The RAW file of each shot, or none if any shot lacks one."""
    shots = {
        shot_of(file): file
        for folder in {path.parent for path in paths}
        for file in sorted(folder.glob("*"))
        if any(reader.raw for reader in readers_named(file))
    }
    wanted = list(map(shot_of, paths))
    return [shots[shot] for shot in wanted] if shots.keys() >= set(wanted) else []


def raw_group(stack: Group) -> Group:
    return replace(stack, files=tuple(raw_files(stack.files)) or stack.files)


def raw_stack(opened: Stack) -> Stack:
    """The same shots in RAW, if they exist as such."""
    if all(frame.metadata.raw for frame in opened.frames) or not (files := raw_files(opened.paths)):
        return opened
    raw = open_stack(files)
    return replace(raw, format=replace(raw.format, luma=opened.format.luma))
