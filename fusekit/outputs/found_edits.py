"""The edits that the editor has kept, which `run` and `batch` apply unless they are told not to."""

import glob
import os
from collections.abc import Callable, Sequence
from pathlib import Path

from fusekit.errors import ForeignEditsError, InputError
from fusekit.frames.stack import Stack
from fusekit.pipeline.fusion import Fusion
from fusekit.recipes.recipe import Recipe
from fusekit.retouch.places import EDITS_NAME, edits_apart, edits_beside, scene_file
from fusekit.runtime.notices import notify


def found_edits(
    series: Sequence[Stack], output: Path, name: str | None = None, time: int | None = None
) -> tuple[Path | None, ...]:
    """For each time point, the edits beside its frames, or else in the `output` folder.

    There the stack goes by `name`: by default that of its file or its folder. `time` is the number
    of the only time point, if one was chosen.
    """
    first, second, *_ = (frame.path for frame in series[0].frames)
    if not first:
        return ()
    found = series[0].reference.metadata.microscopy
    paged, anchor = first == second, scene_file(first, found.scene if found else None)
    apart = output / (name or (first.stem if paged else first.absolute().parent.name))

    def kept(*times: int | None) -> Path | None:
        # A folder that holds several stacks has the edits of each under its first file's name.
        places = [edits_beside(anchor, own, t) for own in (True, paged) for t in times]
        places += [edits_apart(apart, t) for t in times]
        return next(filter(os.path.lexists, places), None)

    if len(series) > 1:
        return tuple(map(kept, range(len(series))))
    # A stack without time points may be opened with or without `--time 0`.
    return (kept(time) if time else kept(time, None, 0),)


def possible_edits(first: Path, paged: bool, output: Path, name: str) -> list[Path]:
    """All that `found_edits` could give for a stack, without opening it."""
    places = {edits_apart(output / name), *(edits_beside(first, own) for own in (True, paged))}
    return sorted(
        path
        for place in places
        for ending in (EDITS_NAME, f"t[0-9]*.{EDITS_NAME}")
        for path in place.parent.glob(glob.escape(place.name.removesuffix(EDITS_NAME)) + ending)
    )


def fused_with(found: Path, recipe: Recipe, fusing: Callable[[Path | None], Fusion]) -> Fusion:
    """What `fusing` gives with these edits, or without them if they do not concern this job."""
    if recipe.method:
        reason = f"the method '{recipe.method.name}' cannot be retouched"
    else:
        try:
            fusion = fusing(found)
        except ForeignEditsError:
            reason = "they were made for other frames"
        except InputError as error:
            if not str(error).startswith(str(found)):
                raise
            raise InputError(f"{error} To fuse without them, pass --no-edits.") from error
        else:
            text = f"Applied the edits in {found}. --no-edits leaves them out."
            notify("edits", text, file=str(found))
            return fusion
    notify("edits", f"Left out the edits in {found}, as {reason}.", warning=True, file=str(found))
    return fusing(None)
