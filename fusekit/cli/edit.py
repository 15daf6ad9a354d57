"""`fusekit edit`."""

import logging
import threading
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from fusekit.cli import options
from fusekit.errors import InputError
from fusekit.runtime.atomic import unwritable
from fusekit.runtime.progress import log


@options.with_stacking
def edit(
    path: Annotated[
        Path | None,
        typer.Argument(
            metavar="[PATH]", help="A folder of frames or stacks, or a multi-page TIFF."
        ),
    ] = None,
    sample: Annotated[bool, typer.Option("--sample", help="Open the built-in stack.")] = False,
    output: Annotated[
        Path,
        typer.Option("--output", "-o", metavar="FOLDER", help="Where exports go."),
    ] = Path(),
    edits: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Keep the strokes here, and not beside the frames."),
    ] = None,
    port: Annotated[
        int | None, typer.Option(metavar="N", min=0, max=65535, help="Default: a free one.")
    ] = None,
    no_browser: Annotated[
        bool, typer.Option("--no-browser", help="Only print the address.")
    ] = False,
    *,
    stacking: options.Stacking,
    time_point: Annotated[
        int | None, typer.Option("--time", metavar="N", help="Open this time point, from 0.")
    ] = None,
) -> None:
    """See a stack in the browser, and retouch it."""
    from fusekit.editor.server import Server
    from fusekit.editor.shelf import Shelf, find_stacks

    if sample == (path is not None):
        raise InputError("Give either a folder of frames or --sample.")
    method = stacking.resolved_recipe()
    if method.method:
        raise method.lacks("energy to retouch")
    # The address is the first line, also where both streams go to one place.
    with _log_held_back() as told:
        stacks = find_stacks(path, output)
        if edits and len(stacks) > 1:
            raise InputError(f"--edits is for one stack, but {path} holds {len(stacks)}.")
        shelf = Shelf(
            path, stacks, output, edits, stacking.channel, time_point, stacking.time_as_focus
        )
        server = Server(shelf, method, port)
        with unwritable(output):
            output.mkdir(parents=True, exist_ok=True)
        print(server.address, flush=True)
    log.info("The editor is at that address. Every stroke is saved at once. Stop with Ctrl-C.")
    if not no_browser:
        # Some browsers return only when they are closed.
        threading.Thread(target=webbrowser.open, args=[server.address], daemon=True).start()
    # The folder is read many times, and what there is to say of it is said once.
    said = {record.getMessage() for record in told}

    def is_new(record: logging.LogRecord) -> bool:
        new = record.getMessage() not in said
        said.add(record.getMessage())
        return new

    log.addFilter(is_new)
    server.run()


@contextmanager
def _log_held_back() -> Iterator[list[logging.LogRecord]]:
    held: list[logging.LogRecord] = []

    def hold(record: logging.LogRecord) -> bool:
        held.append(record)
        return False

    log.addFilter(hold)
    try:
        yield held
    finally:
        log.removeFilter(hold)
        for record in held:
            log.callHandlers(record)
