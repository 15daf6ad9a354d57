"""`fusekit bench`."""

from pathlib import Path
from typing import Annotated, Any, cast

import typer

from fusekit.bench import session
from fusekit.bench.parallel import FolderLayout
from fusekit.cli import options
from fusekit.cli.console import stdout
from fusekit.cli.score import ProtocolOption
from fusekit.cli.terminal import print_json
from fusekit.errors import RecipeError
from fusekit.runtime.progress import log

ResumeFlag = Annotated[bool, typer.Option(help="Go on from where the same run was interrupted.")]


def _option(metavar: str, help: str) -> Any:
    return typer.Option(metavar=metavar, help=help)


AlignFlag = Annotated[bool, typer.Option(help="Align the frames first.")]
LayoutOption = Annotated[
    str, _option("HOW", "What sibling folders are: parallel (one frame each), stacks, or auto.")
]


def bench(
    inputs: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="[INPUT...]",
            help="A stack, a folder of stacks, groups named like 01-A.jpg and 01-B.jpg, parallel "
            "folders such as near/ and far/, or UAI models. Default: the built-in sample.",
        ),
    ] = None,
    solvers: Annotated[
        list[str] | None,
        _option("A,B", "Names, or 'all'. Default: the recipe's or the problem's own."),
    ] = None,
    recipes: Annotated[
        list[str] | None,
        _option(
            "A,B",
            f"Recipes, methods, .toml or .py files, or 'none'. Default: {session.DEFAULT_RECIPE}.",
        ),
    ] = None,
    problem: Annotated[
        str | None, _option("NAME", "Solve this in place of fusion; see `fusekit list problems`.")
    ] = None,
    results: Annotated[
        list[Path] | None,
        _option("FOLDER", "Also rank other programs' images, named after the cases."),
    ] = None,
    settings: options.SetOption = None,
    sweep: Annotated[
        list[str] | None, _option("SLOT.PARAM=A,B", "Like --set, with a row for each value.")
    ] = None,
    noise: options.NoiseOption = None,
    metrics: Annotated[
        list[str] | None,
        _option(
            "A,B",
            "Names, or 'all'. Default: psnr and ssim with a truth; mi, qg, qy and qcb for pairs; "
            "refocus for stacks.",
        ),
    ] = None,
    protocol: ProtocolOption = None,
    against: Annotated[
        str | None, _option("METHOD", "Test the others against it. Default: against the best.")
    ] = None,
    align: AlignFlag = False,
    layout: LayoutOption = "auto",
    check_scenes: Annotated[
        bool, typer.Option(help="Skip a case whose frames show different scenes.")
    ] = True,
    repeats: Annotated[
        int | None, _option("N", "Timed runs of each method. Default: 3, or fewer if it is slow.")
    ] = None,
    timeout: Annotated[
        float, _option("SECONDS", "The limit for one run of a solver or an end-to-end method.")
    ] = session.DEFAULT_TIMEOUT,
    report: Annotated[Path | None, _option("FILE.html", "Write a page with pictures.")] = None,
    csv: Annotated[Path | None, _option("FILE.csv", "Write the rows as CSV.")] = None,
    latex: Annotated[Path | None, _option("FILE.tex", "Write the ranking for a paper.")] = None,
    save: Annotated[Path | None, _option("FOLDER", "Write the fused images.")] = None,
    overwrite: options.OverwriteFlag = False,
    resume: ResumeFlag = True,
    as_json: options.JsonFlag = False,
) -> None:
    """Compare solvers and recipes by energy, time, memory and image quality."""
    changes = {} if noise is None else {"noise": noise}
    rows = session.bench(
        inputs or None,
        solvers=_joined(solvers),
        recipes=_joined(recipes),
        problem=problem,
        results=results or (),
        settings=changes | dict(map(options.split_setting, settings or ())),
        sweep=_sweeps(sweep or []),
        metrics=_joined(metrics),
        protocol=protocol,
        against=against,
        align=align,
        layout=cast(FolderLayout, layout),
        check_scenes=check_scenes,
        repeats=repeats,
        timeout=timeout,
        report=report,
        csv=csv,
        latex=latex,
        save=save,
        overwrite=overwrite,
        resume=resume,
    )
    if as_json:
        print_json(rows)
        for caveat in rows.caveats():
            log.info(caveat)
    else:
        stdout.print(rows)
    if written := [str(path) for path in (report, csv, latex, save) if path]:
        log.info(f"Wrote {', '.join(written)}.")


def _joined(lists: list[str] | None) -> str | None:
    """An option that is given twice adds to its list."""
    return ",".join(lists) if lists else None


def _sweeps(given: list[str]) -> dict[str, str]:
    """A key that is swept twice adds to its values."""
    sweeps: dict[str, str] = {}
    for sweep in given:
        if "=" not in sweep:
            raise RecipeError(f"--sweep takes SLOT.PARAM=A,B, but got '{sweep}'.")
        key, values = options.split_setting(sweep)
        sweeps[key] = f"{sweeps[key]},{values}" if key in sweeps else values
    return sweeps
