"""`fusekit learn-ica`."""

from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from fusekit.cli.options import OverwriteFlag
from fusekit.io.finding import find_files
from fusekit.outputs.originals import check_outputs
from fusekit.runtime import progress
from fusekit.runtime.atomic import replacing


def learn_ica(
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE.npy")],
    photographs: Annotated[
        list[Path] | None,
        typer.Argument(
            help="Files or folders. Default: the photographs behind the shipped filters."
        ),
    ] = None,
    overwrite: OverwriteFlag = False,
) -> None:
    """Learn ICA filters, for use with --set activity.filters=FILE.npy."""
    from fusekit.activity._learning import learn_from_photographs

    files = find_files(photographs or [])
    check_outputs([output], files, overwrite)
    with progress.step("Learning ICA filters"):
        filters = learn_from_photographs(files)
    with replacing(output) as draft, draft.open("wb") as file:
        np.save(file, filters)
    progress.log.info(f"Wrote {output}.")
