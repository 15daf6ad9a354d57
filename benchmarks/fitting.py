"""What `fit` gains on scenes that it never saw, and what a trial costs beside a whole run.

`python -m benchmarks.fitting gain|cost|stopping`
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np

from benchmarks.datasets import folder
from fusekit import Recipe, fuse
from fusekit.bench import Case, fit
from fusekit.bench.cases import find_cases
from fusekit.bench.fitting import folds
from fusekit.bench.fitting.space import Space
from fusekit.bench.fitting.stages import Stages
from fusekit.metrics.psnr import Psnr
from fusekit.synthetic import SCENES, render, scene

KEY, RANGE, WEIGHT, TRIALS = "prior.weight", (0.1, 200), 2, 30
START = Recipe.load("mfcrf").set(KEY, 200)
# In dB, and as a share of a whole run.
LEAST_GAIN, MOST_LOSS, MOST_COST = 1.0, 0.05, 0.5


def gain() -> bool:
    """Each of the four rendered scenes is held out in turn."""
    found = fit(folder("rendered"), {KEY: RANGE}, recipe=START, folds=4, trials=12, resume=False)
    print("| Held-out scene | Weight chosen on the others | Start, dB | Fitted, dB |")
    print("|---|---|---|---|")
    for chosen, [case], [start], [fitted] in sorted(found.folds, key=lambda fold: fold.cases):
        print(f"| {case} | {chosen.get(KEY, 200):g} | {start:.2f} | {fitted:.2f} |")
    start, fitted = found.held_out
    print(f"| **Mean** | | {start:.2f} | {fitted:.2f} |")
    return fitted - start > LEAST_GAIN


def processor_seconds(work: Callable[[], object]) -> float:
    """Those of child processes too."""
    began = sum(os.times()[:4])
    work()
    return sum(os.times()[:4]) - began


def trial_seconds(case: Case, name: str, shelf: Path) -> list[float]:
    """Of a trial with its scoring; then of the command, `fuse` and the solver, with its recipe."""
    space = Space.of(Recipe.load(name), {KEY: RANGE}, lambda recipe: recipe)
    stages = Stages(case, Psnr(), False, shelf, space.recurs)
    stages.score(space.start)
    recipe = space.to_run(((KEY, WEIGHT),))
    command = [sys.executable, "-m", "fusekit", "run", *case.frames, "--recipe", name]
    command += ["--set", f"{KEY}={WEIGHT}", "-o", shelf / "fused.png"]
    work = (
        partial(stages.score, recipe),
        partial(subprocess.run, command, check=True, capture_output=True),
        partial(fuse, case.frames, recipe),
        partial(recipe.solver.solve, stages.fuse(recipe).energy),
    )
    return list(map(processor_seconds, work))


def cost() -> bool:
    print("| Recipe | Cases | Trial ÷ `fusekit run` | Trial ÷ `fuse` | The solver's share |")
    print("|---|---|---|---|---|")
    met = True
    for name, data in (("mfcrf", "lytro"), ("mfcrf", "rendered"), ("stack", "rendered")):
        seconds = []
        for case in find_cases(folder(data))[:4]:
            # The pairs have no truth, and any picture costs as much to compare with.
            scored = replace(case, truth=case.truth or case.frames[0])
            with tempfile.TemporaryDirectory() as shelf:
                seconds.append(trial_seconds(scored, name, Path(shelf)))
        trial, command, call, solver = np.sum(seconds, axis=0)
        cells = f"{trial / command:.2f} | {trial / call:.2f} | {solver / trial:.0%}"
        print(f"| `{name}` | 4 of `{data}` | {cells} |", flush=True)
        met &= trial <= MOST_COST * call
    return met


def stopping() -> bool:
    """How many of its cases a trial fuses, where there are enough for it to stop early."""
    made = (render(scene(name, seed, (96, 128)), 4) for seed in range(6) for name in SCENES)
    cases = [Case(str(number), each.frames, each.truth) for number, each in enumerate(made)]
    options = {"recipe": START, "folds": 1, "trials": TRIALS, "resume": False}
    print(f"| Trials | Fusions, of {TRIALS * len(cases)} | Weight chosen | PSNR, dB |")
    print("|---|---|---|---|")
    scores = []
    for title, confidence in (("Stop early", folds.CONFIDENCE), ("Run to their end", 1)):
        with (
            patch.object(folds, "CONFIDENCE", confidence),
            patch.object(Stages, "score", autospec=True, side_effect=Stages.score) as scoring,
        ):
            final = fit(cases, {KEY: RANGE}, **options).final
        scores.append(np.mean(final.fitted))
        fusions = scoring.call_count - len(cases)
        print(f"| {title} | {fusions} | {final.parameters[KEY]:g} | {scores[-1]:.2f} |", flush=True)
    return bool(scores[0] > scores[1] - MOST_LOSS)


if __name__ == "__main__":
    sys.exit(not {"gain": gain, "cost": cost, "stopping": stopping}[sys.argv[1]]())
