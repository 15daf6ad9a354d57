"""A bench from start to end: check the request, run it, write the files."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fusekit.bench import plan
from fusekit.bench.cases import Inputs
from fusekit.bench.experiments import Experiment, ProblemExperiment, StackExperiment
from fusekit.bench.external import Folders
from fusekit.bench.journal import digest, journalling
from fusekit.bench.parallel import FolderLayout
from fusekit.bench.privacy import without_folders
from fusekit.bench.results import Results
from fusekit.bench.rows import Row
from fusekit.bench.runner import Runner, running
from fusekit.errors import InputError, OutputError, RecipeError
from fusekit.io.opening import FilePath
from fusekit.outputs.originals import check_outputs
from fusekit.recipes.recipe import RecipeSpec
from fusekit.recipes.specs import Spec
from fusekit.runtime.atomic import write_text

if TYPE_CHECKING:
    from fusekit.bench.report import Section

DEFAULT_RECIPE = "mfcrf"
DEFAULT_TIMEOUT = 120.0
# Longer timeouts overflow the clocks of some systems.
MAX_TIMEOUT = 1e6


def bench(
    inputs: Inputs = None,
    *,
    solvers: Spec | Iterable[Spec] | None = None,
    recipes: RecipeSpec | Iterable[RecipeSpec] | None = None,
    problem: Spec | None = None,
    results: Folders = (),
    settings: Mapping[str, Any] | None = None,
    sweep: Mapping[str, Iterable[Any]] | None = None,
    metrics: Spec | Iterable[Spec] | None = None,
    protocol: str | None = None,
    against: str | None = None,
    align: bool = False,
    layout: FolderLayout = "auto",
    check_scenes: bool = True,
    repeats: int | None = None,
    timeout: float = DEFAULT_TIMEOUT,
    report: FilePath | None = None,
    csv: FilePath | None = None,
    latex: FilePath | None = None,
    save: FilePath | None = None,
    overwrite: bool = False,
    resume: bool = True,
    **slots: Any,
) -> Results:
    """Run every solver with every recipe on every case, and return a row for each.

    `inputs` is what `fusekit bench` takes, the frames of one stack as arrays, a dictionary of
    stacks by name, or a list of `Case`. The keywords are that command's options. Wherever a
    component is named, one of your own can be given, and keywords such as `activity=` replace a
    part of every recipe, as in `fuse`.

    >>> rows = bench(solvers=["argmin", "grid"], repeats=1)
    >>> [(row["solver"], row["gap"] == 0) for row in rows]
    [('argmin', False), ('grid', True)]
    """
    if repeats is not None and repeats < 1:
        raise RecipeError(f"The number of repeats must be 1 or more, not {repeats}.")
    if not timeout > 0:
        raise RecipeError(f"The timeout must be more than 0 seconds, not {timeout}.")
    if report and Path(report).suffix.lower() not in (".html", ".htm"):
        raise OutputError(f"{report}: the report is a web page, so its name must end in .html.")
    variations = plan.Variations({**slots, **(settings or {})}, sweep or {})
    experiment: Experiment
    if problem is None:
        experiment = StackExperiment.of(
            inputs,
            variations,
            solvers=solvers,
            recipes=DEFAULT_RECIPE if recipes is None else recipes,
            results=results,
            metrics=metrics,
            protocol=protocol,
            against=against,
            align=align,
            layout=layout,
            check_scenes=check_scenes,
            save=Path(save) if save else None,
        )
    elif any((recipes is not None, metrics is not None, results, protocol, against, align, save)):
        raise RecipeError("A problem has its own energy and scores, so it takes only solvers.")
    else:
        experiment = ProblemExperiment.of(inputs, solvers, problem, variations)
    files = experiment.paths
    check_outputs([Path(path) for path in (report, csv, latex) if path], files, overwrite)
    with journalling(resume) as journal:
        if saving := experiment.saving:
            # The images of an unfinished bench are its own to keep or replace.
            begun = digest(saving.root.resolve(), saving)
            saving.check(files, overwrite or bool(journal.get(begun)))
            journal.put(begun, True)
        with running(repeats, min(timeout, MAX_TIMEOUT), bool(report), journal) as runner:
            rows, sections = _run(experiment, runner)
        table = Results(rows, experiment.metrics)
        if csv:
            write_text(Path(csv), table.to_csv())
        if latex:
            write_text(Path(latex), table.to_latex())
        if report:
            from fusekit.bench.report import page

            write_text(Path(report), page(rows, sections, experiment.metrics))
    return table


def _run(experiment: Experiment, runner: Runner) -> tuple[list[Row], list["Section"]]:
    """The rows; and if the runner draws, each case's part of the report."""
    rows, sections, unreadable, files = [], [], [], experiment.paths
    for result in experiment.run(runner):
        for row in result.rows:
            row.skipped = row.skipped and without_folders(row.skipped, files)
            row.warnings = [without_folders(warning, files) for warning in row.warnings]
        rows += result.rows
        unreadable.append(result.unreadable)
        if runner.draws:
            from fusekit.bench.report import section

            sections.append(section(result, experiment.metrics))
    if all(unreadable):
        raise InputError(str(unreadable[0]))
    return rows, sections
