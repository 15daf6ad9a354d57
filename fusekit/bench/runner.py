"""Running every method on every case. A failure costs its own rows and no others."""

import hashlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeVar, cast

from fusekit.arrays import Image
from fusekit.bench import memory
from fusekit.bench.cases import Case
from fusekit.bench.evaluation import (
    Evaluation,
    Evaluator,
    K,
    ModelEvaluator,
    ProblemEvaluator,
    StackEvaluator,
    Variant,
)
from fusekit.bench.external import ExternalMethod
from fusekit.bench.journal import Journal, digest
from fusekit.bench.lossy import is_lossy
from fusekit.bench.names import numbered
from fusekit.bench.rows import UNALIGNED, MethodKey, Row, agree, compare
from fusekit.bench.saving import SUFFIXES
from fusekit.bench.timing import SolverTrial, Timing, measure
from fusekit.mrf import Solution
from fusekit.problems import Problem
from fusekit.registry.blame import explain
from fusekit.runtime import progress, threads
from fusekit.runtime.workers import Failure, Unreadable, Worker
from fusekit.solvers import Solver

R = TypeVar("R")


@dataclass
class CaseResult:
    """All that came of one case."""

    name: str
    # Of all that its rows depend on besides their methods.
    digest: str = ""
    rows: list[Row] = field(default_factory=list)
    evaluations: dict[Row, Evaluation] = field(default_factory=dict)
    # The inputs and the truth, if the runner draws.
    pictures: dict[str, Image] = field(default_factory=dict)
    # Why its files could not be read, if they could not.
    unreadable: Failure | None = None

    def add(self, recipe: str | None, solver: str | None, skipped: object = None) -> Row:
        self.rows.append(Row(self.name, recipe, solver, skipped=str(skipped) if skipped else None))
        return self.rows[-1]

    def accept(self, row: Row, evaluation: Evaluation) -> None:
        row.energy, row.scores = evaluation.energy, dict(evaluation.scores)
        row.warnings += evaluation.warnings
        self.evaluations[row] = evaluation


class Lineup(NamedTuple):
    """What is compared on stacks."""

    # Each recipe, and by name the solvers to try on its energy: none if it gets a single row.
    recipes: Sequence[tuple[Variant, Mapping[str, Solver]]]
    external: Sequence[ExternalMethod]

    @property
    def own_methods(self) -> list[MethodKey]:
        return [(v.name, name) for v, solvers in self.recipes for name in solvers or (None,)]

    @property
    def methods(self) -> list[MethodKey]:
        return [*self.own_methods, *((other.name, None) for other in self.external)]


class _SolvedRow(NamedTuple):
    row: Row
    solution: Solution
    energy_mb: float


class _Solved(NamedTuple):
    """What the journal keeps of one solver on one energy."""

    timing: Timing
    evaluation: Evaluation
    energy_digest: str
    energy_mb: float


@dataclass(frozen=True)
class Runner:
    """Solvers run in one worker and all else in another, and only one of them at a time."""

    solving: Worker
    evaluating: Worker
    repeats: int | None
    timeout: float
    draws: bool
    journal: Journal

    def run_stack(
        self, evaluator: StackEvaluator, lineup: Lineup, check_scenes: bool
    ) -> CaseResult:
        result = self._open(evaluator.case.name, evaluator)
        try:
            found = self._call(result, evaluator.inspect, check_scenes)
            fault: object = found.other_scene
        except Failure as failure:
            fault = result.unreadable = failure
        if fault:
            for key in lineup.methods:
                result.add(*key, fault)
            return result
        for variant, solvers in lineup.recipes:
            if solvers and not self._is_blank(evaluator, variant):
                solved = self._solve(result, variant.name, evaluator, variant, solvers)
                self._add_totals(result, solved, evaluator, variant)
            else:
                self._run_whole(result, evaluator, variant)
        for other in lineup.external:
            with _attempt(result.add(other.name, None)) as row:
                path = other.result(evaluator.case)
                depth = other.maps.get(path)
                result.accept(row, self._call(result, evaluator.evaluate_file, path, depth))
                row.lossy = is_lossy(path)
        for row in result.rows:
            row.frames = found.frames
            row.warnings += [UNALIGNED] if found.unaligned else []
        return self._close(result, evaluator.pictures, None)

    def run_model(self, case: Case, solvers: Mapping[str, Solver]) -> CaseResult:
        evaluator = ModelEvaluator(cast(Path, case.frames))
        result = self._open(case.name, evaluator)
        self._solve(result, None, evaluator, None, solvers)
        return self._close(result, evaluator.pictures, None)

    def run_problem(
        self, problem: Problem, suffix: str, inputs: Sequence[Path], solvers: Mapping[str, Solver]
    ) -> Iterator[CaseResult]:
        evaluator = ProblemEvaluator(problem, inputs, self.draws)
        with progress.step(f"Building {problem.name}{suffix}"):
            names = numbered(self.evaluating.call(evaluator.names))
        for position, name in enumerate(names):
            result = self._open(name + suffix, evaluator)
            self._solve(result, problem.name, evaluator, position, solvers)
            yield self._close(result, evaluator.pictures, position)

    def _open(self, name: str, evaluator: object) -> CaseResult:
        conditions = self.repeats, self.timeout, threads.thread_count()
        return CaseResult(name, digest(name, evaluator, conditions))

    def _call(self, result: CaseResult, method: Callable[..., R], *args: object) -> R:
        """Call a method of the case's evaluator, unless the journal has its answer."""
        key = digest(result.digest, method.__name__, args)
        return self.journal.kept(key, partial(self.evaluating.call, method, *args))

    def _is_blank(self, evaluator: StackEvaluator, variant: Variant) -> bool:
        try:
            return not variant.recipe.activity and self.evaluating.call(evaluator.is_blank, variant)
        except Failure:
            return False  # Each solver's row will give the cause.

    def _solve(
        self,
        result: CaseResult,
        recipe: str | None,
        evaluator: Evaluator[K],
        key: K,
        solvers: Mapping[str, Solver],
    ) -> list[_SolvedRow]:
        """Add a row for each solver on one of the evaluator's energies."""
        entries = {name: digest(result.digest, key, name, each) for name, each in solvers.items()}
        files = {name: _saved(evaluator, (recipe, name)) for name in solvers}
        kept = {name: self.journal.get(entries[name], files[name]) for name in solvers}
        try:
            with progress.step(f"{result.name}: building the energy"):
                needed = not all(kept.values())
                energy = self.evaluating.call(evaluator.pickled_energy, key) if needed else b""
        except Failure as failure:
            if isinstance(failure, Unreadable) and isinstance(evaluator, ModelEvaluator):
                result.unreadable = failure
            for name in solvers:
                result.add(recipe, name, failure)
            return []

        def solve(name: str) -> _Solved:
            trial = SolverTrial(solvers[name], energy)
            self.solving.call(trial.prepare)
            timing = measure(partial(self.solving.call, trial.run), self.repeats, self.timeout)
            evaluation = self.evaluating.call(evaluator.evaluate, key, timing.solution, name)
            made = _Solved(timing, evaluation, energy_digest, len(energy) / 1e6)
            self.journal.put(entries[name], made, files[name])
            return made

        energy_digest, solved = hashlib.sha256(energy).hexdigest(), []
        for name in solvers:
            with _attempt(result.add(recipe, name)) as row:
                timing, evaluation, row.digest, energy_mb = kept[name] or solve(name)
                found = cast(Solution, timing.solution)
                result.accept(row, evaluation)
                row.lower_bound, row.trace = found.lower_bound, found.trace
                row.seconds, row.peak_memory_mb, row.repeats, _ = timing
                row.solved_by = found.solver
                if row.energy is not None and not agree(found.energy, row.energy):
                    row.warnings.append(f"it claimed an energy of {found.energy:.8g}")
                solved.append(_SolvedRow(row, found, energy_mb))
        return solved

    def _add_totals(
        self,
        result: CaseResult,
        solved: Sequence[_SolvedRow],
        evaluator: StackEvaluator,
        variant: Variant,
    ) -> None:
        """Time the other stages once for all the solvers, so that no slow solver runs again."""
        if not solved:
            return
        run = partial(
            self.evaluating.call, evaluator.run_around_solver, variant, solved[0].solution
        )
        try:
            with progress.step(f"{result.name}: timing {variant.name}"):
                key = digest(result.digest, variant, "totals")
                rest = self.journal.kept(key, partial(measure, run, self.repeats, timeout=None))
        except Failure as failure:
            for row, _, _ in solved:
                row.warnings.append(f"the whole method was not timed: {failure}")
            return
        for row, _, energy_mb in solved:
            row.total_seconds = rest.seconds + (row.seconds or 0)
            if rest.peak_mb is not None and row.peak_memory_mb is not None:
                row.total_memory_mb = round(max(rest.peak_mb, energy_mb + row.peak_memory_mb), 2)

    def _run_whole(self, result: CaseResult, evaluator: StackEvaluator, variant: Variant) -> None:
        """Add the one row of a recipe that has no energy worth solving."""

        def fuse() -> tuple[Timing, Evaluation]:
            self.evaluating.call(evaluator.read)
            run = partial(self.evaluating.call, evaluator.run_whole, variant)
            timing = measure(run, self.repeats, self.timeout if variant.recipe.method else None)
            return timing, self.evaluating.call(evaluator.evaluate_whole, variant)

        with _attempt(result.add(variant.name, None)) as row:
            key, files = digest(result.digest, variant), _saved(evaluator, row.method)
            timing, evaluation = self.journal.kept(key, fuse, files)
            result.accept(row, evaluation)
            row.total_seconds, row.total_memory_mb, row.repeats, _ = timing

    def _close(
        self, result: CaseResult, pictures: Callable[..., dict[str, Image]], key: object
    ) -> CaseResult:
        compare(result.rows)
        if self.draws:
            with suppress(Failure):  # The rows already tell of it.
                result.pictures = self._call(result, pictures, key)
        return result


def _saved(evaluator: object, method: MethodKey) -> list[Path]:
    """The files that `--save` may write for a row."""
    target = evaluator.targets.get(method) if isinstance(evaluator, StackEvaluator) else None
    return [target.with_name(target.name + suffix) for suffix in SUFFIXES] if target else []


@contextmanager
def running(repeats: int | None, timeout: float, draws: bool, journal: Journal) -> Iterator[Runner]:
    """A runner whose processes end with the block, however that ends."""
    with (
        Worker(explain, memory.ENVIRONMENT) as solving,
        Worker(explain, memory.ENVIRONMENT) as evaluating,
    ):
        yield Runner(solving, evaluating, repeats, timeout, draws, journal)


@contextmanager
def _attempt(row: Row) -> Iterator[Row]:
    try:
        with progress.step(f"{row.case}: {', '.join(filter(None, row.method))}"):
            yield row
    except Failure as failure:
        row.skipped = str(failure)
