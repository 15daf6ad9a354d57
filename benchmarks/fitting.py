"""What `fit` gains on scenes that it never saw, and what a trial costs beside a whole run.

`python -m benchmarks.fitting gain` and `python -m benchmarks.fitting cost`
"""

import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.datasets import folder
from fusekit import Recipe, fuse
from fusekit.bench import fit
from fusekit.bench.cases import find_cases
from fusekit.bench.fitting.space import Space
from fusekit.bench.fitting.stages import Stages
from fusekit.metrics.psnr import Psnr

KEY, RANGE, WEIGHTS = "prior.weight", (0.1, 200), (0.5, 20)
START = Recipe.load("mfcrf").set(KEY, 200)
LEAST_GAIN, MOST_COST = 1.0, 0.5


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
    began = time.process_time()
    work()
    return time.process_time() - began


def cost() -> bool:
    """A trial, with its scoring, against `fuse` with the same parameters, in processor time."""
    print("| Recipe | Cases | A trial ÷ a whole run | The solver's share of a trial |")
    print("|---|---|---|---|")
    ratios = []
    for name, data in (("mfcrf", "lytro"), ("mfcrf", "rendered"), ("stack", "rendered")):
        space = Space.of(Recipe.load(name), {KEY: RANGE}, lambda recipe: recipe)
        seconds = []
        for case in find_cases(folder(data))[:4]:
            # The pairs have no truth, and any picture costs as much to compare with.
            case = replace(case, truth=case.truth or case.frames[0])
            with tempfile.TemporaryDirectory() as shelf:
                stages = Stages(case, Psnr(), False, Path(shelf), space.recurs)
                energies = {}
                for recipe in (space.to_run(((KEY, weight),)) for weight in WEIGHTS):
                    energies[recipe] = stages.fuse(recipe).energy
                stages.score(recipe)
                for recipe, energy in energies.items():
                    work = (
                        partial(stages.score, recipe),
                        partial(fuse, case.frames, recipe),
                        partial(recipe.solver.solve, energy),
                    )
                    seconds.append(list(map(processor_seconds, work)))
        trial, whole, solver = np.sum(seconds, axis=0)
        ratios.append(trial / whole)
        print(f"| `{name}` | `{data}` | {trial / whole:.2f} | {solver / trial:.0%} |", flush=True)
    return max(ratios) <= MOST_COST


if __name__ == "__main__":
    sys.exit(not {"gain": gain, "cost": cost}[sys.argv[1]]())
