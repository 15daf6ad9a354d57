"""Checks of what a bench judges by: metrics and problems."""

import math
from collections.abc import Sequence
from itertools import islice
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from fusekit.frames.stack import Stack
from fusekit.metrics import Comparison, Metric, merit
from fusekit.mrf import Energy
from fusekit.pipeline.scoring import checked_score
from fusekit.problems import Instance, Problem
from fusekit.testing.checks import ComponentChecks, require
from fusekit.testing.stacks import BLUR, StackChecks, blurred, striped

# The first few instances stand for the rest.
INSTANCES = 3


class MetricChecks(StackChecks[Metric], ComponentChecks[Metric, Stack]):
    def run(self, sample: Stack) -> Sequence[Any]:
        frames = list(sample.images())
        comparisons = (Comparison(frames, frames[0], truth) for truth in (None, frames[-1]))
        return [checked_score(self.subject, comparison) for comparison in comparisons]

    def check_prefers_sharp(self) -> None:
        frames, truth, labels = striped(2)
        sharp, soft = (
            checked_score(self.subject, Comparison(frames, fused, truth, depth, labels))
            for fused, depth in ((truth, labels), (blurred(truth, 3 * BLUR), 0 * labels))
        )
        better = self.subject.better
        require(
            sharp is not None and soft is not None and merit(sharp, better) > merit(soft, better),
            f"{better} must be better, but the truth scores {sharp} and its blur {soft}",
        )


class ProblemChecks(ComponentChecks[Problem, Sequence[Path]]):
    def built_in_samples(self) -> dict[str, Sequence[Path]]:
        return {"no inputs": []}

    def contents(self, sample: Sequence[Path]) -> Sequence[Any]:
        return [Path(path).read_bytes() for path in sample if Path(path).is_file()]

    def instances(self, inputs: Sequence[Path] = ()) -> list[Instance]:
        return list(islice(self.subject.instances(list(map(Path, inputs))), INSTANCES))

    def run(self, sample: Sequence[Path]) -> Sequence[Any]:
        results: list[Any] = []
        for instance in self.instances(sample):
            valid = isinstance(instance, Instance) and isinstance(instance.energy, Energy)
            require(valid, f"it gave {type(instance).__name__}, not an Instance with an Energy")
            labels = instance.energy.unary.argmin(axis=-1)
            scores = dict(instance.score(labels))
            numbers = all(isinstance(x, Real) and not math.isnan(x) for x in scores.values())
            require(numbers, f"its scores must be numbers, not {scores}")
            results += [instance.energy.unary, instance.energy.evaluate(labels), scores]
        require(results, "it gave no instances")
        return results

    def check_names_instances(self) -> None:
        names = [instance.name for instance in self.instances()]
        require(len(set(names)) == len(names), f"instances need names of their own, not {names}")

    def check_pictures(self) -> None:
        for instance in self.instances():
            for title, picture in instance.pictures.items():
                drawable = picture.dtype == np.uint8 and picture.ndim in (2, 3)
                require(drawable, f"the picture '{title}' is not an 8-bit image")
