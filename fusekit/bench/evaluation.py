"""Building energies and scoring what solvers make of them. These methods run in a worker.

An evaluator keeps its own copy of the energy, out of the solvers' reach.
"""

import contextlib
import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from fusekit.arrays import Image, Ints
from fusekit.bench import timing
from fusekit.bench.cases import Case
from fusekit.bench.rows import MethodKey
from fusekit.bench.saving import save
from fusekit.errors import InputError
from fusekit.frames.diagnosis import Subject
from fusekit.frames.format import PixelFormat
from fusekit.frames.stack import Stack
from fusekit.imaging.values import cast, rescale
from fusekit.io.opening import FilePath, Frames, open_stack
from fusekit.metrics import Metric
from fusekit.mrf import Energy, Solution
from fusekit.pipeline import fusion as pipeline
from fusekit.pipeline.budget import kept_scales
from fusekit.pipeline.preparation import prepare
from fusekit.pipeline.scoring import ColourMismatch, checked_score, open_comparison, open_depth
from fusekit.pipeline.survey import survey
from fusekit.problems import Instance, Problem
from fusekit.recipes.recipe import METHOD_HOST, Recipe
from fusekit.registry.blame import broken, explain
from fusekit.runtime import threads
from fusekit.runtime.workers import dumps

K = TypeVar("K")

# The report shows at most this many frames of a stack, evenly spaced.
SHOWN_FRAMES = 4
# Frames count as unaligned if alignment would move a point by so many pixels.
MISALIGNED = 1.0


@dataclass(frozen=True)
class Evaluation:
    """A result's scores, and if the evaluator `draws`, its 8-bit pictures."""

    energy: float | None = None
    scores: Mapping[str, float | None] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()
    image: Image | None = None
    # From 0 for the first label to 255 for the last.
    labels: Image | None = None
    # What the stack was taken to be, which decides among a recipe's choices.
    subject: Subject | None = None


class Evaluator(ABC, Generic[K]):
    """Holds some energies, which callers name by a key."""

    draws: bool

    @abstractmethod
    def energy(self, key: K) -> Energy: ...

    def pickled_energy(self, key: K) -> bytes:
        return dumps(self.energy(key))

    def evaluate(self, key: K, solution: Solution, solver: str) -> Evaluation:
        energy = self.energy(key)
        shown = self.draws and solution.labels.ndim == 2
        return Evaluation(
            energy.evaluate(solution.labels),
            labels=_shades(solution.labels, energy.n_labels) if shown else None,
        )

    def pictures(self, key: K) -> dict[str, Image]:
        """What to show beside the results."""
        return {}


def _shades(labels: Ints, count: int) -> Image:
    return np.linspace(0, 255, count).round().astype(np.uint8)[labels]


@dataclass
class ModelEvaluator(Evaluator[None]):
    """Evaluates labellings of a UAI model."""

    path: Path
    draws: bool = False

    @cached_property
    def _energy(self) -> Energy:
        from fusekit.mrf.uai import read_uai

        return read_uai(self.path)

    def energy(self, key: None) -> Energy:
        return self._energy


@dataclass
class ProblemEvaluator(Evaluator[int]):
    """Evaluates labellings of a problem's instances. A key is an instance's position."""

    problem: Problem
    inputs: Sequence[Path]
    draws: bool

    @cached_property
    def _instances(self) -> list[Instance | Exception]:
        """All that the problem gave, and last the error that ended it early, if any did."""
        found: list[Instance | Exception] = []
        try:
            for instance in self.problem.instances(self.inputs):
                if not isinstance(instance, Instance):
                    raise broken(self.problem, f"gave {type(instance).__name__}, not an Instance.")
                if not isinstance(instance.energy, Energy):
                    kind = type(instance.energy).__name__
                    raise broken(self.problem, f"gave an instance with {kind} as its Energy.")
                found.append(instance)
        except Exception as error:
            if not found:
                raise
            found.append(error)
        if not found:
            raise broken(self.problem, "gave no instances.")
        return found

    def names(self) -> list[str]:
        return [str(getattr(found, "name", "the rest")) for found in self._instances]

    def _instance(self, key: int) -> Instance:
        found = self._instances[key]
        if isinstance(found, Exception):
            raise found
        return found

    def energy(self, key: int) -> Energy:
        return self._instance(key).energy

    def evaluate(self, key: int, solution: Solution, solver: str) -> Evaluation:
        scores = self._instance(key).score(solution.labels)
        try:
            plain = {str(name): float(value) for name, value in scores.items()}
        except (AttributeError, TypeError, ValueError) as error:
            raise broken(self.problem, "gave scores that are not named numbers.") from error
        if any(map(math.isnan, plain.values())):
            raise broken(self.problem, "gave a score of NaN.")
        return replace(super().evaluate(key, solution, solver), scores=plain)

    def pictures(self, key: int) -> dict[str, Image]:
        pictures = self._instance(key).pictures.items()
        return {str(name): _rgb(np.atleast_3d(picture)) for name, picture in pictures}


class Variant(NamedTuple):
    """A recipe under its name in the bench."""

    name: str
    recipe: Recipe


class Inspection(NamedTuple):
    """What is found of a case's frames before any method runs."""

    frames: int
    # Which frames show different scenes, if any do.
    other_scene: str | None
    # Whether they need an alignment that they will not get.
    unaligned: bool


@dataclass
class StackEvaluator(Evaluator[Variant]):
    """Fuses one case, and scores the results."""

    case: Case
    metrics: Sequence[Metric]
    draws: bool
    align: bool = False
    gray: bool = False
    # By recipe and solver: where to save each fused image, without the suffix.
    targets: Mapping[MethodKey, Path] = field(default_factory=dict)
    # The last model built, and its evaluations by labelling, since solvers often agree.
    _built: tuple[str, pipeline.Model] | None = None
    _evaluations: dict[bytes, Evaluation] = field(default_factory=dict)
    # The result of the last `run_whole`.
    _fusion: pipeline.Fusion | None = None

    @cached_property
    def _stack(self) -> Stack:
        return survey(stack := open_stack(self.case.frames), kept_scales(stack))

    def read(self) -> None:
        """Raise `InputError` unless all the frames can be read."""
        timing.watch_compilation()
        assert self._stack

    def inspect(self, check_scenes: bool) -> Inspection:
        self.read()
        other_scene = self.other_scene() if check_scenes else None
        unaligned = not (other_scene or self.align) and self._motion() >= MISALIGNED
        return Inspection(len(self._stack), other_scene, unaligned)

    def _aligned(self) -> Stack:
        return prepare(self._stack, Recipe.load(METHOD_HOST))

    def _motion(self) -> float:
        """The farthest that alignment would move a point of a frame, in pixels."""
        try:
            frames = self._aligned().frames
        except InputError:
            return 0.0  # Each recipe says for itself whether it takes such frames.
        x, y = np.meshgrid(*(np.linspace(0, side - 1, 9) for side in self._stack.shape[::-1]))
        return max(float(np.hypot(*np.subtract(f.warp(x, y), (x, y))).max()) for f in frames)

    @cached_property
    def _scored_against(self) -> Stack:
        """The same frames for every method, whatever a recipe's own steps make of them."""
        return self._aligned() if self.align else self._stack

    def other_scene(self) -> str | None:
        """Which frames show different scenes, if any do."""
        from fusekit.bench.scenes import other_scene

        if (odd := other_scene(self._stack)) is None:
            return None
        first, other = (frame.path or frame.name for frame in (self._stack.frames[0], odd))
        return f"{first} and {other} show different scenes"

    def _model(self, key: Variant) -> pipeline.Model:
        if not self._built or self._built[0] != key.name:
            self._forget()
            self._built = key.name, self._build(key.recipe)
        return self._built[1]

    def _build(self, recipe: Recipe) -> pipeline.Model:
        return pipeline.build_model(prepare(self._stack, recipe), recipe)

    def _forget(self) -> None:
        self._built, self._evaluations, self._fusion = None, {}, None

    def energy(self, key: Variant) -> Energy:
        return self._model(key).energy

    def is_blank(self, key: Variant) -> bool:
        return self._model(key).blank

    def run_whole(self, key: Variant) -> timing.Run:
        self._forget()
        self._fusion, run = timing.timed(key.name, lambda: pipeline.fuse(self._stack, key.recipe))
        return run

    def run_around_solver(self, key: Variant, solution: Solution) -> timing.Run:
        """Every stage but the solver, whose `solution` is given."""
        warm = self._built is not None
        self._forget()
        _, run = timing.timed(
            key.name, lambda: pipeline.render(self._build(key.recipe), solution), warm
        )
        return run

    def evaluate_whole(self, key: Variant) -> Evaluation:
        """Score the result of `run_whole`."""
        assert self._fusion
        self._save(self._fusion, (key.name, None))
        return self._evaluate(self._fusion)

    def evaluate(self, key: Variant, solution: Solution, solver: str) -> Evaluation:
        model, labelling = self._model(key), solution.labels.astype(np.int32).tobytes()
        if labelling not in self._evaluations or self.targets:
            fusion = pipeline.render(model, solution)
            self._save(fusion, (key.name, solver))
        if labelling not in self._evaluations:
            energy = model.energy.evaluate(solution.labels)
            self._evaluations[labelling] = replace(self._evaluate(fusion), energy=energy)
        return self._evaluations[labelling]

    def evaluate_file(self, path: Path, depth: Path | None) -> Evaluation:
        """Score another program's result."""
        if self.align:
            return self._score(list(self._scored_against.images()), path, self._truth, depth)
        return self._score(self.case.frames, path, self.case.truth, depth)

    def _save(self, fusion: pipeline.Fusion, method: MethodKey) -> None:
        if target := self.targets.get(method):
            save(fusion, target)

    def _evaluate(self, fusion: pipeline.Fusion) -> Evaluation:
        own, common, warnings = fusion.stack, self._scored_against, []
        if len(own) < len(common):
            warnings.append(f"it fused only {len(own)} of the {len(common)} frames")
        other_view = self.align and own.reference.number != common.reference.number
        if moved := own.shape != common.shape or (other_view and _is_warped(own, common)):
            warnings.append("it has a view of its own, so it is scored against its own frames")
        scores_depth = fusion.has_labels and self.case.depth is not None
        depth = fusion.labelling.pixels if scores_depth else None
        sources = list((own if moved else common).images())
        scored = self._score(sources, fusion.image, self._truth, depth)
        warnings += scored.warnings
        scored = replace(scored, warnings=tuple(warnings), subject=fusion.diagnosis.subject)
        if self.draws and fusion.has_labels and fusion.recipe.composer.uses_labels:
            return replace(scored, labels=_shades(fusion.labels, len(self._stack)))
        return scored

    @cached_property
    def _truth(self) -> FilePath | Image | None:
        """In the frames' own format. One that does not fit stays as it is, for `_score` to tell."""
        if self.case.truth is not None:
            with contextlib.suppress(InputError):
                return open_comparison(self.case.frames, self.case.truth, None).fused
        return self.case.truth

    def _score(
        self,
        sources: Frames,
        fused: FilePath | Image,
        truth: FilePath | Image | None,
        depth: FilePath | Image | None,
    ) -> Evaluation:
        warnings = []
        try:
            comparison = open_comparison(sources, fused, truth, self.gray)
        except ColourMismatch:
            raise
        except InputError as error:
            comparison = open_comparison(sources, fused, None, self.gray)
            warnings.append(f"the truth is not used: {error}")
        if depth is not None and self.case.depth is not None:
            try:
                comparison.true_depth = open_depth(self.case.depth, comparison.format.shape)
                comparison.depth = open_depth(depth, comparison.format.shape)
            except InputError as error:
                warnings.append(f"depth is not scored: {error}")

        def score(metric: Metric) -> float | None:
            try:
                return checked_score(metric, comparison)
            except Exception as error:
                warnings.append(explain(error))
                return None

        values = threads.parallel_map(score, self.metrics)
        return Evaluation(
            scores={metric.name: value for metric, value in zip(self.metrics, values, strict=True)},
            warnings=tuple(sorted(warnings)),
            image=self._drawn(comparison.fused) if self.draws else None,
        )

    def pictures(self, key: object) -> dict[str, Image]:
        stack = self._stack
        positions = np.unique(np.linspace(0, len(stack) - 1, SHOWN_FRAMES).round().astype(int))
        shown = {f"frame {at}": self._drawn(stack.frames[at].read()) for at in positions}
        if isinstance(truth := self._truth, np.ndarray) and truth.shape[:2] == stack.shape:
            shown["truth"] = self._drawn(truth)
        if self.gray:
            luma = PixelFormat.of(stack.shape, 3, np.dtype(np.uint8)).luma
            return {name: _rgb((rgb @ luma)[..., None]) for name, rgb in shown.items()}
        return shown

    def _drawn(self, image: Image) -> Image:
        """8-bit RGB. Deeper images all get one stretch, over the range that the stack uses."""
        image = np.atleast_3d(image)
        if self._stack.format.dtype == np.uint8 or (self.gray and image.dtype == np.uint8):
            return _rgb(rescale(image, np.uint8))
        levels = self._stack.levels
        image = rescale(image, self._stack.format.dtype).astype(np.float32)
        return _rgb((image - levels.black) * levels.gain)


def _is_warped(*stacks: Stack) -> bool:
    return any(frame.warp.offset != (0, 0) for stack in stacks for frame in stack.frames)


def _rgb(image: Image) -> Image:
    return cast(image[..., [0, 1, 2] if image.shape[2] >= 3 else [0, 0, 0]], np.uint8)
