"""Exports from the page: the outputs of `run`, under plain names in the output folder."""

from pathlib import Path, PureWindowsPath
from typing import Annotated, Any, Literal, TypeAlias

from pydantic import Field

from fusekit.editor.bodies import Quality
from fusekit.editor.engine import Editor
from fusekit.editor.raw_twins import raw_files
from fusekit.editor.shelf import within
from fusekit.errors import OutputError, suggest
from fusekit.io.writing import takes_raw
from fusekit.outputs.job import Outputs, lossless_suffix
from fusekit.outputs.kinds import BY_NAME, IMAGE, KINDS
from fusekit.outputs.originals import check_existing
from fusekit.outputs.result import MAX_RELIEF, Options
from fusekit.retouch.edits import Record
from fusekit.runtime.notices import collecting

FORMATS = {".tif": "TIFF", ".png": "PNG", ".jpg": "JPEG", ".dng": "DNG"}

Micrometres: TypeAlias = Annotated[
    float | None, Field(ge=1e-6, le=1e9, description="A length is from 0.000001 µm to 1 km.")
]
_RELIEF = f"The relief is a factor above 0, and up to {MAX_RELIEF}."


class Export(Record):
    # The image's file name. Those of the other outputs begin with its stem.
    name: str
    kinds: tuple[str, ...] = ()
    # The files that the user was shown, and agreed to replace.
    replace: tuple[str, ...] = ()
    # The rest are the fields of `Options`.
    private_exif: bool = False
    bits: Literal[16] | None = None
    quality: Quality = None
    z_step: Micrometres = None
    pixel_size: Micrometres = None
    nearest: Literal["first", "last"] | None = None
    relief: Annotated[float, Field(gt=0, le=MAX_RELIEF, description=_RELIEF)] = 1.0
    stereo_layout: Literal["parallel", "cross", "anaglyph"] = "parallel"


def choices(editor: Editor, stem: str) -> dict[str, Any]:
    """What the page offers for this stack."""
    series = [editor.opened]

    def holds(suffix: str) -> bool:
        if takes_raw(suffix) and raw_files(editor.opened.paths):
            return True
        try:
            IMAGE.check(Path(f"image{suffix}"), series, Options())
        except OutputError:
            return False
        return True

    return {
        "stem": stem,
        "suffix": lossless_suffix(series),
        "formats": {suffix: name for suffix, name in FORMATS.items() if holds(suffix)},
        "eight_bit": editor.opened.format.dtype == "uint8",
        "kinds": [
            {"name": kind.name, "summary": kind.summary, "ending": kind.ending(series)}
            for kind in KINDS
        ],
    }


def export(editor: Editor, asked: Export, folder: Path) -> dict[str, Any]:
    """Write all or nothing. Files that exist are only listed, unless the user agreed to each."""
    # Windows knows the most separators, and drives.
    name = PureWindowsPath(asked.name)
    if name.name != asked.name or asked.name[:1] in ".\0" or {":", "\0"} & set(asked.name):
        raise OutputError(
            f"'{asked.name}' is not a plain file name. Exports go to the output folder."
        )
    if unknown := set(asked.kinds) - set(BY_NAME):
        raise OutputError(f"Unknown output '{min(unknown)}'. {suggest(min(unknown), BY_NAME)}")
    series = [editor.source_of(Path(asked.name))]
    others = {kind: folder / (name.stem + BY_NAME[kind].ending(series)) for kind in asked.kinds}
    options = Options(**asked.model_dump(exclude={"name", "kinds", "replace"}))
    outputs = Outputs(folder / asked.name, others, options)
    for file in outputs.files(series):
        within(folder, file)
    existing = {
        within(folder, file.path).relative_to(folder).as_posix(): file
        for file in editor.existing(outputs)
    }
    agreed = [file.path for file in existing.values()]
    # What no answer can allow is refused, and not asked about.
    check_existing(existing.values(), agreed)
    if not existing.keys() <= set(asked.replace):
        listed = [{"name": name, "changed": file.changed} for name, file in existing.items()]
        return {"existing": listed, "written": [], "notices": []}
    with collecting() as notices:
        editor.export(outputs, agreed)
    written = [path.name for path in outputs.paths]
    return {"existing": [], "written": written, "notices": [notice.text for notice in notices]}
