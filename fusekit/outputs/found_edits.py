"""The edits beside the frames, which `run` and `batch` apply unless they are told not to."""

import glob
import os
from collections.abc import Callable, Sequence
from pathlib import Path

from fusekit.errors import ForeignEditsError, InputError
from fusekit.frames.stack import Stack
from fusekit.pipeline.fusion import Fusion
from fusekit.recipes.recipe import Recipe
from fusekit.retouch.places import EDITS_NAME, edits_beside, scene_file
from fusekit.runtime.notices import notify


def found_edits(series: Sequence[Stack], time: int | None = None) -> tuple[Path | None, ...]:
    """For each time point, the edits that the editor keeps beside its frames, if there are any.

    `time` is the number of the only time point, if one was chosen.
    """
    first, second, *_ = (frame.path for frame in series[0].frames)
    if not first:
        return ()
    found = series[0].reference.metadata.microscopy
    paged, anchor = first == second, scene_file(first, found.scene if found else None)

    def beside(*times: int | None) -> Path | None:
        # A folder that holds several stacks has the edits of each under its first file's name.
        places = (edits_beside(anchor, own, t) for own in (True, paged) for t in times)
        return next(filter(os.path.lexists, places), None)

    if len(series) > 1:
        return tuple(map(beside, range(len(series))))
    # A stack without time points may be opened with or without `--time 0`.
    return (beside(time) if time else beside(time, None, 0),)


def possible_edits(first: Path, paged: bool) -> list[Path]:
    """All that `found_edits` could give for a stack, without opening it."""
    names = {edits_beside(first, own).name.removesuffix(EDITS_NAME) for own in (True, paged)}
    endings = EDITS_NAME, f"t[0-9]*.{EDITS_NAME}"
    patterns = [glob.escape(name) + ending for name in names for ending in endings]
    return sorted(path for pattern in patterns for path in first.parent.glob(pattern))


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
