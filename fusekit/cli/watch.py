"""`fusekit watch`."""

import os
from pathlib import Path
from typing import Annotated

import typer

from fusekit.cli import options
from fusekit.cli.batch import FormatOption, OutputOption, WorkersOption, settings_of
from fusekit.cli.outputs import with_output_flags
from fusekit.errors import InputError
from fusekit.io.writing import takes_raw
from fusekit.runtime.progress import log


@options.with_stacking
@with_output_flags
def watch(
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="Where the frames arrive.")],
    output: OutputOption,
    wait: Annotated[
        float | None,
        typer.Option(
            metavar="SECONDS",
            help="A stack is complete once no frame has come for so long. Default: three of its "
            "intervals, and at least 10.",
        ),
    ] = None,
    *,
    stacking: options.Stacking,
    kind: FormatOption = None,
    workers: WorkersOption = None,
    no_edits: options.NoEditsFlag = False,
    bits: options.BitsOption = None,
    private_exif: options.PrivateExifFlag = False,
    **others: bool,
) -> None:
    """Fuse each stack that arrives in a folder, as `batch` would. Ctrl-C ends it."""
    from fusekit.batch.grouping import Search
    from fusekit.batch.watching import Watcher

    if wait is not None and not wait > 0:
        raise InputError(f"--wait must be a positive number of seconds, not {wait}.")
    if not os.path.isdir(folder):  # noqa: PTH112 - Path.is_dir can raise
        raise InputError(f"{folder}: no such folder.")
    chosen = settings_of(stacking, kind, no_edits, bits, private_exif, False, others)
    raw = takes_raw(chosen.suffix or "")
    search = Search(kinds=chosen.kinds, raw=raw, pattern=stacking.pattern)
    log.info(f"Watching {folder}. Results go to {output}. Ctrl-C ends it.")
    Watcher(folder, output, chosen, search, wait, workers).run()
