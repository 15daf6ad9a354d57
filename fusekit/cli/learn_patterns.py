"""`fusekit learn-patterns`."""

from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from fusekit.arrays import Ints
from fusekit.cli.options import OverwriteFlag
from fusekit.errors import InputError
from fusekit.io.finding import find_files
from fusekit.outputs.originals import check_outputs
from fusekit.priors import _pattern_learning as learning
from fusekit.runtime import progress
from fusekit.runtime.atomic import replacing

# Each label is a level set to count. A photograph given by mistake would have thousands.
MAX_LABELS = 1024


def learn_patterns(
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE.npy")],
    label_maps: Annotated[
        list[Path] | None,
        typer.Argument(
            help="Gray images such as --labels writes, or folders of them. "
            "Default: the rendered scenes behind the shipped costs."
        ),
    ] = None,
    overwrite: OverwriteFlag = False,
) -> None:
    """Learn the 3×3 pattern prior, for use with --set prior.costs=FILE.npy."""
    files = find_files(label_maps or [])
    check_outputs([output], files, overwrite)
    maps = map(_read_labels, files) if files else learning.synthetic_label_maps()
    with progress.step("Counting patterns"):
        costs = learning.learn_patterns(maps)
    with replacing(output) as draft, draft.open("wb") as file:
        np.save(file, costs)
    progress.log.info(f"Wrote {output}.")


def _read_labels(path: Path) -> Ints:
    from fusekit.io.reading import read_image

    image = read_image(path)
    # An editor may have saved the gray map as RGB, or with alpha.
    colours = image[..., : 3 if image.shape[2] >= 3 else 1]
    if (colours != image[..., :1]).any() or len(np.unique(image[..., 0])) > MAX_LABELS:
        raise InputError(f"{path}: a label map must be gray, with at most {MAX_LABELS} levels.")
    return image[..., 0]
