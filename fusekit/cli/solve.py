"""`fusekit solve`."""

import math
from concurrent.futures import wait
from pathlib import Path
from typing import Annotated

import typer

from fusekit.cli.options import JsonFlag, OverwriteFlag, SolverOption, split_setting
from fusekit.cli.terminal import print_json
from fusekit.errors import RecipeError
from fusekit.mrf import Energy, Solution
from fusekit.outputs.originals import check_outputs
from fusekit.recipes.specs import build, updated
from fusekit.runtime import progress, threads
from fusekit.runtime.atomic import write_text
from fusekit.runtime.deadline import Deadline, limited_to
from fusekit.solvers import Solver

# How long an interrupted solver may take to return what it has.
ANSWER_SECONDS = 3


def solve(
    model: Annotated[
        Path,
        typer.Argument(metavar="MODEL", help="A .uai or .LG model, which may be .gz or .xz."),
    ],
    solver: SolverOption = None,
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="solver.PARAM=VALUE", help="Change a parameter."),
    ] = None,
    evidence: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The observed labels. By default MODEL.evid, if any."),
    ] = None,
    no_evidence: Annotated[bool, typer.Option("--no-evidence", help="Ignore MODEL.evid.")] = False,
    time_limit: Annotated[
        float | None,
        typer.Option(metavar="SECONDS", min=0, help="Then give the best so far, as Ctrl-C does."),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="Write the labels as a UAI result."),
    ] = None,
    overwrite: OverwriteFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Minimise the energy of a graphical model: the sum of −ln of its factors."""
    from fusekit.mrf.uai import evidence_beside, read_uai

    if evidence and no_evidence:
        raise RecipeError("Give --evidence or --no-evidence, not both.")
    with limited_to(time_limit) as deadline:
        method = _configured(build(Solver, solver or "auto"), settings or [])
        evidence = evidence or (None if no_evidence else evidence_beside(model))
        inputs = [model, evidence] if evidence else [model]
        check_outputs([output] if output else [], inputs, overwrite)
        with progress.step("Reading"):
            energy = read_uai(model, evidence or False)
        with progress.step("Solving"):
            solution = _solved(method, energy, deadline)
    if solution.lower_bound == math.inf:
        progress.log.warning("The model is infeasible: every labelling has a factor of 0.")
    elif solution.energy == math.inf:
        progress.log.warning(
            "The labels found have a factor of 0. 'auto' or 'milp' may find others."
        )
    labels = solution.labels.tolist()
    if output:
        write_text(output, f"MPE\n{' '.join(map(str, [len(labels), *labels]))}\n")
    report = _report(solution) | {"evidence": str(evidence) if evidence else None}
    if as_json:
        print_json(report | {"labels": labels})
        return
    for field, value in report.items():
        if value is not None:
            text = (
                value if isinstance(value, str) else f"{value:.{3 if field == 'seconds' else 10}g}"
            )
            print(f"{field.replace('_', ' '):12} {text}")


def _solved(solver: Solver, energy: Energy, deadline: Deadline) -> Solution:
    """Ctrl-C ends the solver's time. It stops the command only if the solver does not answer."""
    from fusekit.registry.contracts import checked_solve

    running = threads.in_background(lambda: checked_solve(solver, energy))
    try:
        return threads.result(running)
    except KeyboardInterrupt:
        deadline.expire()
        if not wait([running], ANSWER_SECONDS).done:
            raise
    progress.log.warning("Interrupted. These are the best labels so far.")
    return running.result()


def _configured(solver: Solver, settings: list[str]) -> Solver:
    for key, value in map(split_setting, settings):
        slot, _, parameter = key.partition(".")
        if slot != "solver" or not parameter:
            raise RecipeError(f"--set takes solver.PARAM=VALUE here, but got '{key}'.")
        solver = updated(solver, {parameter: value})
    return solver


def _report(solution: Solution) -> dict[str, str | float | None]:
    bounded = solution.lower_bound is not None and solution.lower_bound < math.inf
    return {
        "solver": solution.solver,
        "energy": solution.energy,
        "lower_bound": solution.lower_bound,
        "gap": solution.energy - (solution.lower_bound or 0) if bounded else None,
        "persistent": None if solution.persistent is None else int(solution.persistent.sum()),
        "seconds": solution.seconds,
    }
