"""`fusekit batch`."""

from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fusekit.cli import options
from fusekit.cli.outputs import asked_for, shaping, with_output_flags
from fusekit.cli.terminal import print_json
from fusekit.errors import FusekitError, InputError, OutputError, suggest
from fusekit.io.writing import suffixes, takes_raw
from fusekit.outputs.result import Options
from fusekit.runtime.progress import log, step
from fusekit.runtime.text import legible

if TYPE_CHECKING:
    from fusekit.batch.group import Group
    from fusekit.batch.task import Settings

OutputOption = Annotated[
    Path, typer.Option("--output", "-o", metavar="FOLDER", help="Where the results go.")
]
FormatOption = Annotated[
    str | None,
    typer.Option(
        "--format", metavar="SUFFIX", help="jpg, png, tif, bmp, dng or ome.zarr. Default: lossless."
    ),
]
WorkersOption = Annotated[
    int | None,
    typer.Option(min=1, metavar="N", help="Local processes. Default: one a core, up to 4."),
]


@options.with_stacking
@with_output_flags
def batch(
    root: Annotated[
        Path, typer.Argument(metavar="ROOT", help="A card, or any tree of frames and stacks.")
    ],
    output: OutputOption,
    gap: Annotated[
        float | None,
        typer.Option(metavar="SECONDS", help="Split folders at longer pauses in capture time."),
    ] = None,
    frames: Annotated[
        int | None, typer.Option(metavar="N", help="Split folders into stacks of N frames.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show the grouping.")] = False,
    *,
    stacking: options.Stacking,
    kind: FormatOption = None,
    workers: WorkersOption = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")
    ] = None,
    no_edits: options.NoEditsFlag = False,
    bits: options.BitsOption = None,
    private_exif: options.PrivateExifFlag = False,
    overwrite: options.OverwriteFlag = False,
    as_json: options.JsonFlag = False,
    **others: bool,
) -> None:
    """Fuse every stack under a folder. A rerun skips what is finished."""
    from fusekit.batch.grouping import Split, find_groups
    from fusekit.batch.running import run_batch

    if workers and scheduler:
        raise InputError("Give either --workers or --scheduler.")
    chosen = settings_of(stacking, kind, no_edits, bits, private_exif, overwrite, others)
    with step("Finding stacks"):
        raw = takes_raw(chosen.suffix or "")
        groups = find_groups(
            root,
            output,
            Split(gap, frames),
            chosen.kinds,
            raw=raw,
            overwrite=overwrite,
            pattern=stacking.pattern,
        )
    if dry_run:
        _show(groups, as_json)
        return
    outcomes = run_batch(groups, output, chosen, workers, scheduler)
    counts = Counter(outcome.status for outcome in outcomes)
    log.info(
        f"{counts['fused']} fused, {counts['skipped']} skipped as finished, "
        f"{counts['failed']} failed. Results are in {output}."
    )
    if as_json:
        print_json([asdict(outcome) | {"warnings": outcome.warnings} for outcome in outcomes])
    if failures := [legible(f"{each.name}: {each.error}") for each in outcomes if each.error]:
        heading = f"{len(failures)} of {len(outcomes)} stacks failed:"
        raise FusekitError("\n  ".join([heading, *failures]))


def settings_of(
    stacking: options.Stacking,
    kind: str | None,
    no_edits: bool,
    bits: int | None,
    private_exif: bool,
    overwrite: bool,
    others: dict[str, bool],
) -> "Settings":
    """From the options that `batch` and `watch` share."""
    from fusekit.batch.task import Settings

    return Settings(
        stacking.resolved_recipe(),
        _suffix(kind),
        tuple(asked_for(others)),
        stacking.channel,
        overwrite,
        Options(private_exif=private_exif, bits=bits, **shaping(others)),
        stacking.time_as_focus,
        edits=not no_edits,
    )


def _suffix(kind: str | None) -> str | None:
    suffix = None if kind is None else "." + kind.lower().removeprefix(".")
    if suffix and suffix not in suffixes():
        known = [each[1:] for each in suffixes()]
        raise OutputError(f"--format {kind}: unknown image format. {suggest(suffix[1:], known)}")
    return suffix


def _show(groups: list["Group"], as_json: bool) -> None:
    if as_json:
        print_json(
            [{"name": g.name, "files": list(map(str, g.files)), "error": g.error} for g in groups]
        )
        return
    for group in groups:
        files = group.files
        span = f"{len(files)} files, {files[0]} to {files[-1].name}" if files[1:] else None
        print(legible(f"{group.name}: {group.error or span or files[0]}"))
