"""`fusekit fit`."""

from pathlib import Path
from statistics import fmean
from typing import Annotated, cast

import typer
from rich import box
from rich.table import Table
from rich.text import Text

from fusekit.bench import fitting
from fusekit.bench.columns import legible
from fusekit.bench.fitting.folds import Fit, in_words
from fusekit.bench.parallel import FolderLayout
from fusekit.cli import options
from fusekit.cli.bench import AlignFlag, LayoutOption, ResumeFlag
from fusekit.cli.console import stdout
from fusekit.cli.score import ProtocolOption
from fusekit.cli.terminal import print_json
from fusekit.errors import RecipeError
from fusekit.runtime.progress import log

# The table gives only the size of a larger fold.
NAMED_CASES = 3


def fit(
    inputs: Annotated[
        list[Path],
        typer.Argument(metavar="CASES...", help="Stacks with their truths, as `bench` takes them."),
    ],
    search: Annotated[
        list[str],
        typer.Option(
            metavar="SLOT.PARAM=LOW:HIGH", help="A parameter and its range, or its choices: A,B."
        ),
    ],
    recipe: Annotated[
        str, typer.Option(metavar="NAME|FILE", help="The recipe, method or .py file to start from.")
    ] = fitting.DEFAULT_RECIPE,
    settings: options.SetOption = None,
    metric: Annotated[str, typer.Option(metavar="NAME", help="The score to improve.")] = "psnr",
    protocol: ProtocolOption = None,
    folds: Annotated[
        int | None,
        typer.Option(
            metavar="K", help=f"Hold out each of K parts in turn. Default: {fitting.DEFAULT_FOLDS}."
        ),
    ] = None,
    trials: Annotated[
        int, typer.Option(metavar="N", help="The trials of each search.")
    ] = fitting.DEFAULT_TRIALS,
    seed: Annotated[int, typer.Option(metavar="N", help="Decides the folds and the trials.")] = 0,
    align: AlignFlag = False,
    layout: LayoutOption = "auto",
    save_recipe: Annotated[
        Path | None, typer.Option(metavar="FILE.toml", help="Write the fitted recipe.")
    ] = None,
    overwrite: options.OverwriteFlag = False,
    resume: ResumeFlag = True,
    as_json: options.JsonFlag = False,
) -> None:
    """Fit a recipe's parameters to cases with a truth, and score it on held-out cases."""
    if odd := [text for text in search if "=" not in text]:
        raise RecipeError(f"--search takes SLOT.PARAM=LOW:HIGH, but got '{odd[0]}'.")
    found = fitting.fit(
        inputs,
        dict(map(options.split_setting, search)),
        recipe=recipe,
        settings=dict(map(options.split_setting, settings or ())),
        metric=metric,
        protocol=protocol,
        folds=folds,
        trials=trials,
        seed=seed,
        align=align,
        layout=cast(FolderLayout, layout),
        save_recipe=save_recipe,
        overwrite=overwrite,
        resume=resume,
    )
    if as_json:
        held_out = found.held_out and dict(zip(("start", "fitted"), found.held_out, strict=True))
        outcomes = {"folds": [f._asdict() for f in found.folds], "final": found.final._asdict()}
        print_json({"metric": found.metric.name, "held_out": held_out, **outcomes})
    else:
        _print(found)
    if save_recipe:
        log.info(f"Wrote {save_recipe}.")


def _print(found: Fit) -> None:
    def numbers(start: float, fitted: float) -> list[str]:
        return [f"{start:.4f}", f"{fitted:.4f}", f"{fitted - start:+.4f}"]

    metric, final = found.metric, found.final
    if found.held_out:
        stdout.print(Text(f"{metric.name} on held-out cases; {metric.better} is better", "bold"))
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        for heading in ("held out", "chosen on the other cases"):
            table.add_column(heading, overflow="fold")
        for heading in ("start", "fitted", "change"):
            table.add_column(heading, justify="right", no_wrap=True)
        for fold in found.folds:
            count = len(fold.cases)
            held = ", ".join(fold.cases) if count <= NAMED_CASES else f"{count} cases"
            texts = (Text(legible(text)) for text in (held, in_words(fold.parameters)))
            table.add_row(*texts, *numbers(fmean(fold.start), fmean(fold.fitted)))
        table.add_row("mean", "", *numbers(*found.held_out), style="bold")
        stdout.print(table, "")
    else:
        stdout.print("With one fold, no case is held out, so the gain on other cases is unknown.")
    start, fitted, _ = numbers(fmean(final.start), fmean(final.fitted))
    stdout.print(Text(legible(f"Fitted on all the cases: {in_words(final.parameters)}")))
    stdout.print(Text(f"On those same cases, {metric.name} goes from {start} to {fitted}."))
