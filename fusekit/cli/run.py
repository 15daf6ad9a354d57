"""`fusekit run`."""

import os
import time
from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated, Any

import typer

from fusekit.cli import options
from fusekit.cli.outputs import asked_for, shaping, with_output_paths
from fusekit.cli.terminal import print_json
from fusekit.errors import InputError
from fusekit.io.opening import open_series
from fusekit.io.writing import takes_raw
from fusekit.outputs.result import Options
from fusekit.recipes.kernel_lists import kernel_list
from fusekit.runtime.jit.ahead import compiling_ahead
from fusekit.runtime.notices import collecting
from fusekit.runtime.progress import log
from fusekit.sample import sample_paths


def _file(*names: str, help: str) -> Any:
    return typer.Option(*names, metavar="FILE", help=help)


def _pin(text: str) -> tuple[str, Path]:
    frame, _, mask = text.partition("=")
    if not frame or not mask:
        raise InputError(f"--pin takes FRAME=MASK, but got '{text}'.")
    return frame, Path(os.path.expanduser(mask))  # noqa: PTH111 - Path's own can raise


@options.with_stacking
@with_output_paths
def run(
    inputs: Annotated[
        list[Path] | None,
        typer.Argument(metavar="INPUT...", help="Files, a folder, a pattern or a multi-page TIFF."),
    ] = None,
    output: Annotated[
        Path | None,
        _file(
            "--output",
            "-o",
            help="JPEG, PNG, TIFF, BMP, DNG or OME-Zarr. Default: fused.png or .tif.",
        ),
    ] = None,
    *,
    stacking: options.Stacking,
    time_point: Annotated[
        int | None, typer.Option("--time", metavar="N", help="Fuse only this time point, from 0.")
    ] = None,
    scene: Annotated[
        str | None,
        typer.Option(metavar="NAME|N", help="Fuse this scene, position or field; N is from 0."),
    ] = None,
    edits: Annotated[
        Path | None, _file(help="Replay these strokes, not those beside the frames.")
    ] = None,
    no_edits: options.NoEditsFlag = False,
    from_labels: Annotated[Path | None, _file(help="Follow this edited label map.")] = None,
    pin: Annotated[
        list[str] | None,
        typer.Option(metavar="FRAME=MASK", help="Take a mask's painted area from this frame."),
    ] = None,
    sample: Annotated[bool, typer.Option("--sample", help="Fuse the built-in stack.")] = False,
    bits: options.BitsOption = None,
    private_exif: options.PrivateExifFlag = False,
    overwrite: options.OverwriteFlag = False,
    as_json: options.JsonFlag = False,
    **others: Path | None,
) -> None:
    """Fuse a stack of frames into one sharp image."""
    from fusekit.outputs.found_edits import found_edits
    from fusekit.outputs.job import Outputs, Retouches, default_output, run_job

    began = time.perf_counter()
    if sample == bool(inputs):
        raise InputError("Give either the frames to fuse or --sample.")
    if edits and no_edits:
        raise InputError("Give either --edits or --no-edits.")
    method = stacking.resolved_recipe()
    retouches = Retouches(tuple(map(_pin, pin or ())), from_labels, edits)
    with collecting() as notices, compiling_ahead(kernel_list(method)):
        given, raw = inputs or sample_paths(), takes_raw(output.suffix if output else "")
        series = open_series(
            given,
            stacking.channel,
            time_point,
            time_as_focus=stacking.time_as_focus,
            raw=raw,
            scene=scene,
            pattern=stacking.pattern,
        )
        how = Options(private_exif=private_exif, bits=bits, **shaping(others))
        outputs = Outputs(output or default_output(series, bits), asked_for(others), how)
        if not (edits or no_edits):
            found = found_edits(series, outputs.image.parent, time=time_point)
            retouches = replace(retouches, found=found)
        report = run_job(series, method, outputs, overwrite, retouches)
    seconds = time.perf_counter() - began

    solvers = ", ".join(report.solvers)
    proof = "optimal" if report.lower_bound == report.energy else "not certified optimal"
    times = f" at each of {len(series)} time points" if len(series) > 1 else ""
    # Without a prior, each cell merely takes its sharpest frame, and the energy tells nothing.
    solved = f" (solver {solvers}, energy {report.energy:.6g}, {proof})" if method.prior else ""
    log.info(
        f"Fused {len(report.frames)} frames{times} with recipe {report.recipe} "
        f"in {seconds:.1f} s{solved}."
    )
    log.info(f"Wrote {', '.join(map(str, outputs.paths))}.")
    if as_json:
        print_json(
            {
                "output": str(outputs.image),
                "recipe": report.recipe,
                "diagnosis": report.diagnosis,
                "frames": report.frames,
                "order": report.order,
                "solver": solvers or None,
                "energy": report.energy,
                "lower_bound": report.lower_bound,
                "seconds": seconds,
                "solver_seconds": report.solver_seconds,
                "notices": [asdict(notice) for notice in notices],
            }
        )
