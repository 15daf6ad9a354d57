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
from fusekit.runtime.progress import log


@options.with_stacking
def edit(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="[PATH]...",
            help="A folder of frames or stacks, a multi-page file, or the frames of one stack. "
            "Without any, you choose a folder on the page.",
        ),
    ] = None,
    sample: Annotated[bool, typer.Option("--sample", help="Open the built-in stack.")] = False,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FOLDER", help="Where results go."),
    ] = None,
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
    until_closed: Annotated[
        bool, typer.Option("--until-closed", help="Stop once the page is closed.")
    ] = False,
    print_exports: Annotated[
        bool, typer.Option("--print-exports", help="Print the name of each image that is exported.")
    ] = False,
    *,
    stacking: options.Stacking,
    time_point: Annotated[
        int | None, typer.Option("--time", metavar="N", help="Open this time point, from 0.")
    ] = None,
) -> None:
    """See stacks in the browser, fuse them all, and retouch any."""
    from fusekit.batch.grouping import Search, tell_left_out
    from fusekit.editor.server import Server
    from fusekit.editor.shelf import Shelf, named_stack

    given = paths or []
    if sample and given:
        raise InputError("Give either a folder of frames or --sample.")
    method = stacking.resolved_recipe()
    if method.method:
        raise method.lacks("energy to retouch")
    # The address is the first line, also where both streams go to one place.
    with _log_held_back() as told:
        shelf = Shelf(
            given[0].absolute() if len(given) == 1 else None,
            (named_stack(given, stacking.pattern),) if given[1:] else (),
            (output or Path()).absolute(),
            edits and edits.absolute(),
            stacking.channel,
            time_point,
            stacking.time_as_focus,
            output_named=output is not None,
            search=Search(confined=True, pattern=stacking.pattern),
        )
        if sample or shelf.path:
            shelf = shelf.found()
        for file, reason in shelf.left_out.items():
            tell_left_out(file, reason)
        if edits and len(shelf.stacks) != 1:
            raise InputError(f"--edits is for one stack, but there are {len(shelf.stacks)}.")
        server = Server(shelf, method, port, _print_name if print_exports else lambda image: None)
        shelf.make_output()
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
    server.run(until_closed)


def _print_name(image: Path) -> None:
    print(image.name, flush=True)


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
