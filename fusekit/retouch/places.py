"""Where a stack's edits file lies."""

from pathlib import Path

from fusekit.io.scenes import file_name_of

EDITS_NAME = "fusekit-edits.json"


def edits_name(time: int | None = None) -> str:
    """Each time point that is chosen with `--time` has a file of its own."""
    return EDITS_NAME if time is None else f"t{time}.{EDITS_NAME}"


def edits_beside(first: Path, paged: bool, time: int | None = None) -> Path:
    """For the stack whose first file this is. If it is `paged`, its folder may hold others.

    >>> edits_beside(Path("fly/001.jpg"), paged=False).as_posix()
    'fly/fusekit-edits.json'
    >>> edits_beside(Path("lab/cell.tif"), paged=True, time=2).as_posix()
    'lab/cell.tif.t2.fusekit-edits.json'
    """
    return first.with_name(f"{first.name}.{edits_name(time)}" if paged else edits_name(time))


def edits_apart(stack: Path, time: int | None = None) -> Path:
    """Where the frames' folder cannot be written: `stack` is its name in the output folder.

    >>> edits_apart(Path("out/fly")).as_posix()
    'out/fly.fusekit-edits.json'
    """
    return edits_beside(stack, True, time)


def scene_file(path: Path, scene: str | None) -> Path:
    """What stands for one scene of a file in `edits_beside`."""
    return path.with_name(f"{path.name}.{file_name_of(scene)}") if scene else path
