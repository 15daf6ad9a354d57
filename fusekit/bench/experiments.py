"""A checked request: which methods run on which cases."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self, TypeAlias

from fusekit.bench import plan
from fusekit.bench.cases import Case, Inputs, data_sets, find_cases
from fusekit.bench.evaluation import StackEvaluator, Variant
from fusekit.bench.external import Folders, find_external, named_folders
from fusekit.bench.parallel import FolderLayout
from fusekit.bench.ranking import MetricSet
from fusekit.bench.rows import UNALIGNED, MethodKey, Row
from fusekit.bench.runner import CaseResult, Lineup, Runner
from fusekit.bench.saving import SavePlan
from fusekit.errors import RecipeError, suggest
from fusekit.metrics import STANDARD_METRICS
from fusekit.metrics.protocols import protocol_named
from fusekit.pipeline.scoring import choose_metrics
from fusekit.problems import Problem
from fusekit.recipes.recipe import Recipe
from fusekit.recipes.specs import Spec
from fusekit.registry.blame import naming_culprits
from fusekit.runtime import progress
from fusekit.runtime.notices import notify
from fusekit.solvers import Solver


@dataclass(frozen=True)
class StackExperiment:
    """A bench of stacks, or of UAI models."""

    cases: list[Case]
    lineup: Lineup
    model_solvers: dict[str, Solver]
    metrics: MetricSet
    check_scenes: bool
    saving: SavePlan | None
    align: bool
    variations: plan.Variations

    @classmethod
    def of(
        cls,
        inputs: Inputs,
        variations: plan.Variations,
        *,
        solvers: Any,
        recipes: Any,
        results: Folders,
        metrics: Any,
        protocol: str | None,
        against: str | None,
        align: bool,
        layout: FolderLayout,
        check_scenes: bool,
        save: Path | None,
    ) -> Self:
        tuning, rest = variations.split("solver.")
        solvers = None if solvers is None else plan.listed(solvers)
        if solvers is not None and "solver" in rest.keys:
            raise RecipeError("Name the solvers in a list, or set or sweep 'solver', but not both.")
        planned = plan.plan_recipes(recipes, rest, align)
        solving = {
            name: plan.plan_solvers(recipe.solver if solvers is None else solvers, tuning)
            for name, recipe in planned.items()
        }
        plan.check_solver_settings([s for own in solving.values() for s in own.values()], tuning)
        model_solvers = plan.plan_solvers("auto" if solvers is None else solvers, tuning)

        folders = named_folders(results)
        cases = find_cases(inputs, layout, [path for _, path in folders] + ([save] if save else []))
        depth = any(case.depth is not None for case in cases)
        chosen = _metric_set(metrics, protocol, depth, all(case.is_pair for case in cases))
        only_models = all(case.is_model for case in cases)
        if against is not None and only_models:
            raise RecipeError("--against tests the scores of images, and a UAI model has none.")
        if rest.keys and only_models:
            raise RecipeError(f"A UAI model has no '{rest.keys[0]}'; only solver.PARAM applies.")
        external = find_external(folders, cases, taken=planned)
        if not planned and not external:
            raise RecipeError("There is nothing to bench: give a recipe, or a folder of results.")
        single = [name for name, recipe in planned.items() if not plan.needs_solver(recipe)]
        if single and (solvers or tuning.keys) and not only_models:
            names = ", ".join(single)
            notify("solvers", f"No solver changes the image of {names}, so each gets one row.")
        entries = [(Variant(n, r), {} if n in single else solving[n]) for n, r in planned.items()]
        lineup = Lineup(entries, external)
        saving = SavePlan.of(save, lineup.own_methods, cases) if save else None
        if against is not None:
            chosen = chosen._replace(against=_method_named(against, lineup.methods))
        return cls(cases, lineup, model_solvers, chosen, check_scenes, saving, align, variations)

    @property
    def paths(self) -> list[Path]:
        """The files that it reads."""
        recipes = (variant.recipe for variant, _ in self.lineup.recipes)
        return [
            *(path for case in self.cases for path in case.paths),
            *(match.file for method in self.lineup.external for match in method.matches),
            *(path for method in self.lineup.external for path in method.maps.values()),
            *(path for recipe in recipes for path in (*recipe.sources, *recipe.files())),
        ]

    def run(self, runner: Runner) -> Iterator[CaseResult]:
        names, warned = data_sets(self.cases), False
        for case in progress.track(self.cases, "Benching", len(self.cases)):
            result = (
                self._run_model(runner, case) if case.is_model else self._run_stack(runner, case)
            )
            for row in result.rows:
                row.dataset = names[case.name]
            if not warned and (warned := UNALIGNED in result.rows[0].warnings):
                notify("motion", f"In {case.name}, {UNALIGNED}.", warning=True)
            yield result

    def _run_model(self, runner: Runner, case: Case) -> CaseResult:
        result = runner.run_model(case, self.model_solvers)
        for row in result.rows:
            _say_what_ran(row, self.variations, None, self.model_solvers[str(row.solver)])
        return result

    def _run_stack(self, runner: Runner, case: Case) -> CaseResult:
        targets = self.saving.targets(case.name) if self.saving else {}
        shown, protocol = self.metrics.shown, self.metrics.protocol
        evaluator = StackEvaluator(case, shown, runner.draws, self.align, protocol.gray, targets)
        result = runner.run_stack(evaluator, self.lineup, self.check_scenes)
        own = {variant.name: (variant.recipe, solvers) for variant, solvers in self.lineup.recipes}
        for row in result.rows:
            row.aligned, row.protocol = self.align, protocol.name
            if row.recipe in own:
                recipe, solvers = own[row.recipe]
                if (scored := result.evaluations.get(row)) and scored.subject:
                    recipe = recipe.chosen(scored.subject)
                _say_what_ran(row, self.variations, recipe, solvers.get(str(row.solver)))
        return result


def _metric_set(
    metrics: Any, protocol: str | None = None, depth: bool = False, pairs: bool = False
) -> MetricSet:
    """A plugin's metric is shown by default, but decides the ranking only if the user names it."""
    named, rules = [] if metrics is None else plan.listed(metrics), protocol_named(protocol)
    deciding = choose_metrics(named or STANDARD_METRICS, rules)
    return MetricSet(choose_metrics(named, rules, depth, pairs), deciding, bool(named), rules)


def _method_named(name: str, methods: Sequence[MethodKey]) -> MethodKey:
    """By its recipe or its solver where that is enough, or else by both."""
    full = {", ".join(filter(None, method)): method for method in methods}
    found = [method for text, method in full.items() if name in (text, *method)]
    if len(found) != 1:
        raise RecipeError(f"--against must name one method, not '{name}'. {suggest(name, full)}")
    return found[0]


@dataclass(frozen=True)
class ProblemExperiment:
    """A bench of a problem's instances."""

    paths: list[Path]
    variants: dict[str, Problem]
    solvers: dict[str, Solver]
    variations: plan.Variations
    metrics = MetricSet()
    saving = None

    @classmethod
    def of(cls, inputs: Any, solvers: Any, problem: Spec, variations: plan.Variations) -> Self:
        tuning, rest = variations.split("solver.")
        variants = plan.plan_problems(problem, rest)
        given = [inputs] if isinstance(inputs, str | os.PathLike) else inputs or []
        paths = list(map(Path, given))
        if solvers is None:
            with naming_culprits():
                solvers = next(iter(variants.values())).solvers(paths)
        planned = plan.plan_solvers(solvers, tuning)
        plan.check_solver_settings(list(planned.values()), tuning)
        return cls(paths, variants, planned, variations)

    def run(self, runner: Runner) -> Iterator[CaseResult]:
        for suffix, problem in self.variants.items():
            for result in runner.run_problem(problem, suffix, self.paths, self.solvers):
                for row in result.rows:
                    _say_what_ran(row, self.variations, problem, self.solvers[str(row.solver)])
                yield result


def _say_what_ran(
    row: Row, variations: plan.Variations, model: Recipe | Problem | None, solver: Solver | None
) -> None:
    def has(key: str) -> bool:
        if key.startswith("solver."):
            return solver is not None and plan.has_parameter(solver, key)
        return plan.takes(model, key) if isinstance(model, Recipe) else model is not None

    parts: dict[str, Any] = {"problem": model} if isinstance(model, Problem) else {}
    if isinstance(model, Recipe):
        parts = {key: getattr(model, key) for key in (*plan.SETTINGS, *model.slots)}
    row.settings = variations.received(has)
    row.components = plan.components(parts | ({"solver": solver} if solver else {}))


Experiment: TypeAlias = StackExperiment | ProblemExperiment
