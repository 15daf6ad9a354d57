"""Checks on what components return, so that a fault is blamed on the one that made it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from numbers import Real
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from fusekit.arrays import Floats, Image, Ints
from fusekit.errors import ModelError
from fusekit.frames.frame import Frame
from fusekit.frames.patch import Patch
from fusekit.frames.stack import Stack
from fusekit.mrf import Energy, Solution, Term, TracePoint
from fusekit.registry.blame import blaming, broken
from fusekit.registry.component import Component

if TYPE_CHECKING:
    from fusekit.activity import Estimator
    from fusekit.prepare import Step
    from fusekit.priors import Prior, Totals
    from fusekit.solvers import Solver
    from fusekit.unary import Evidence, UnaryBuilder

Adapting = TypeVar("Adapting", "Estimator", "UnaryBuilder")


def checked_array(
    component: Component, result: object, shape: tuple[int, ...], *, may_forbid: bool = False
) -> Image:
    """`result`, if it is an array of finite numbers of this shape. Costs `may_forbid` with +∞."""
    array = _shaped(component, result, shape)
    if array.dtype.kind == "f":
        allowed = array > -np.inf if may_forbid else np.isfinite(array)
        if not allowed.all():
            raise broken(component, "returned NaN or infinite values.")
    return array


def _shaped(component: Component, result: object, shape: tuple[int, ...]) -> Image:
    if not isinstance(result, np.ndarray) or result.dtype.kind not in "buif":
        found = getattr(result, "dtype", type(result).__name__)
        raise broken(component, f"returned {found} instead of an array of real numbers.")
    if result.shape != shape:
        raise broken(component, f"returned an array of shape {result.shape} instead of {shape}.")
    return result


def checked_step(step: "Step", stack: Stack) -> Stack:
    """`step.apply`. A faulty frame shows only when it is read, and then names the step too."""
    result = step.apply(stack)
    if not isinstance(result, Stack):
        raise broken(step, f"returned {type(result).__name__} instead of a Stack.")
    if not result.frames:
        raise broken(step, "returned a stack without frames.")
    if any(frame.shape != result.shape for frame in result.frames):
        raise broken(step, "returned frames of different shapes.")
    old = {id(function) for frame in stack.frames for function in _functions(frame)}
    dtype, channels = result.format.dtype, result.format.channels

    def call(function: Callable[..., Image], shape: tuple[int, int] | None, *given: Any) -> Image:
        image = checked_array(step, function(*given), (*(shape or given[0].shape[:2]), channels))
        if image.dtype != dtype:
            raise broken(step, f"returned a frame of {image.dtype} in a stack of {dtype}.")
        return image

    def watched(function: Callable[..., Image], shape: tuple[int, int] | None = None) -> Any:
        return function if id(function) in old else partial(call, function, shape)

    def watched_frame(frame: Frame) -> Frame:
        photograph = replace(
            frame.photograph,
            decode=watched(frame.photograph.decode, frame.photograph.shape),
            corrections=tuple(map(watched, frame.photograph.corrections)),
        )
        curves = tuple(map(watched, frame.tone_curves))
        return replace(frame, photograph=photograph, tone_curves=curves)

    return replace(result, frames=tuple(map(watched_frame, result.frames)))


def _functions(frame: Frame) -> tuple[Callable[..., Image], ...]:
    return frame.photograph.decode, *frame.photograph.corrections, *frame.tone_curves


def checked_margin(component: "Estimator | UnaryBuilder | Prior") -> int:
    margin = component.margin
    if not isinstance(margin, int | np.integer) or margin < 0:
        raise broken(component, f"has a margin of {margin!r} instead of a whole number from 0.")
    return int(margin)


def checked_adaptation(component: Adapting, whole: Any) -> Adapting:
    """`component.adapted`, which must return a component of the same kind."""
    result = component.adapted(whole)
    if not isinstance(result, Component) or result.kind != component.kind:
        raise broken(
            component, f"adapted to {type(result).__name__}, which is no {component.kind}."
        )
    return result


def checked_costs(builder: "UnaryBuilder", evidence: "Evidence") -> Floats:
    """`builder.costs`, as float32 that the caller may change."""
    costs = checked_array(
        builder, builder.costs(evidence), evidence.activity.shape, may_forbid=True
    )
    costs = np.require(costs, np.float32, "W")
    if not np.isfinite(costs.min(axis=0)).all():
        raise broken(builder, "forbade every frame at some pixel.")
    return costs


def checked_motion(builder: "UnaryBuilder", evidence: "Evidence") -> Floats | None:
    if (motion := builder.motion(evidence)) is None:
        return None
    checked = checked_array(builder, motion, evidence.activity.shape[1:])
    return np.asarray(checked.clip(0, 1), np.float32)


def checked_statistics(prior: "Prior", patch: Patch, count: int | None = None) -> Sequence[Floats]:
    """`prior.statistics`. Without the `count` to expect, only their container is checked.

    `checked_terms` checks that their totals are finite.
    """
    result = prior.statistics(patch)
    if not (isinstance(result, Sequence) or getattr(result, "ndim", None) == 3):
        raise broken(prior, f"returned {type(result).__name__} instead of a list of statistics.")
    if count is None:
        return result
    if len(result) != count:
        raise broken(prior, "returned more statistics for some patches than for others.")
    return [_shaped(prior, values, patch.shape) for values in result]


def checked_terms(prior: "Prior", totals: "Totals") -> list[Term]:
    """`prior.terms`, which must fit the grid and the labels."""
    checked_array(prior, totals.sums, totals.sums.shape)
    blank = Energy(np.zeros((*totals.shape, totals.n_frames), np.float32))
    with blaming(prior):
        terms = prior.terms(totals)
        if not isinstance(terms, list | tuple) or not all(isinstance(t, Term) for t in terms):
            raise broken(prior, f"returned {type(terms).__name__} instead of a list of terms.")
        for term in terms:
            term.check(blank)
    return list(terms)


def checked_solve(solver: "Solver", energy: Energy, start: Ints | None = None) -> Solution:
    """Like `solver.solve`, but a faulty result is an error that names the solver."""
    try:
        solution = solver.solve(energy, start)
    except ModelError as error:
        if solver.refusal(energy):
            raise
        raise broken(solver, f"failed. {error}") from error
    solution = replace(solution, labels=np.asarray(solution.labels))
    with blaming(solver):
        energy.check_labels(solution.labels)
    bound = 0 if solution.lower_bound is None else solution.lower_bound
    for name, value in (("energy", solution.energy), ("lower bound", bound)):
        if not isinstance(value, Real):
            raise broken(solver, f"returned {type(value).__name__} as its {name}, not a number.")
        if math.isnan(value):
            raise broken(solver, f"returned NaN as its {name}.")
    if solution.persistent is not None:
        checked_array(solver, solution.persistent, energy.shape)
    if not all(isinstance(point, TracePoint) for point in solution.trace):
        raise broken(solver, "returned a trace that is not made of TracePoints.")
    return solution
