"""Each method's means over the cases, best first."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import NamedTuple

import numpy as np

from fusekit.bench import paired
from fusekit.bench.rows import MethodKey, Row, by_energy, grouped, score_names
from fusekit.metrics import Metric, merit
from fusekit.metrics.protocols import Protocol

# Excesses that agree to this many decimals tie; smaller differences come from rounding.
TIE_DECIMALS = 7
_AVERAGED = ("gap", "excess", "seconds", "peak_memory_mb", "total_seconds", "total_memory_mb")
# What a method's rows in one data set have in common.
_SHARED = ("dataset", "aligned", "protocol", "settings", "components")


class MetricSet(NamedTuple):
    """The metrics of a bench, and those of them that may decide its ranking."""

    shown: Sequence[Metric] = ()
    deciding: Sequence[Metric] = ()
    # Whether the user named them.
    named: bool = False
    protocol: Protocol = Protocol()
    # The method that the others are compared with. By default it is the best in each metric.
    against: MethodKey | None = None


@dataclass(eq=False)
class Standing:
    """How one method did. One that missed a case has only its means, which are over fewer cases."""

    rows: list[Row]
    means: Row
    rank: int | None = None
    # By metric. A merit is the mean score on a scale where higher is better.
    merits: dict[str, float] = field(default_factory=dict)
    places: dict[str, paired.Places] = field(default_factory=dict)
    differences: dict[str, paired.Difference] = field(default_factory=dict)
    # With Holm's correction. The method that the others are compared with has none.
    p_values: dict[str, float] = field(default_factory=dict)
    # Whether another method has the same rank.
    tied: bool = False


class Ranking(NamedTuple):
    standings: list[Standing]
    # The number of cases that any method finished.
    cases: int
    # What the order is by, in words.
    criterion: str
    # What was left out, and why.
    notes: list[str]


def recipes_differ(rows: Iterable[Row]) -> bool:
    """If they do, the solver's time says little, and the whole method's is compared."""
    return len({row.recipe for row in rows} - {None}) > 1


def by_data_set(rows: Iterable[Row]) -> dict[str | None, list[Row]]:
    return grouped(rows, lambda row: row.dataset)


def unsuited(metrics: Iterable[Metric], rows: Iterable[Row]) -> list[Metric]:
    """Those that cannot rank these cases. One stack among pairs calls for the stacks' metrics."""
    kind = "stacks" if any((row.frames or 0) > 2 for row in rows) else "pairs"
    return [metric for metric in metrics if metric.made_for not in (kind, "any")]


def rank(rows: Sequence[Row], metrics: MetricSet) -> Ranking:
    """Rank the methods on the cases of one data set."""
    finished = [row for row in rows if not row.skipped]
    cases = len({row.case for row in finished})
    standings = [_standing(own) for own in grouped(rows, lambda row: row.method).values()]
    complete = [standing for standing in standings if cases and len(standing.rows) == cases]
    notes = [note for m in metrics.shown for note in _compare(complete, m, metrics.against)]
    badness: dict[Standing, tuple[float, ...]]
    if _only_solvers_differ(complete, cases):
        criterion, badness = _by_energy(complete, whole=recipes_differ(rows))
    else:
        criterion, badness = _by_quality(complete, _voters(metrics, finished))
    complete.sort(key=badness.__getitem__)
    for standing in complete:
        standing.rank = 1 + sum(other < badness[standing] for other in badness.values())
        standing.tied = list(badness.values()).count(badness[standing]) > 1
    unranked = [standing for standing in standings if standing.rank is None]
    if metrics.against and all(s.means.method != metrics.against for s in complete):
        notes.append("The method to compare with missed a case, so the best takes its place.")
    notes = [*_left_out(metrics, finished), *notes]
    return Ranking(complete + unranked, cases, criterion or "nothing", notes)


def _voters(metrics: MetricSet, rows: Sequence[Row]) -> Sequence[Metric]:
    """Metrics that do not suit the cases decide only if the user named no others."""
    others = unsuited(metrics.deciding, rows)
    return [metric for metric in metrics.deciding if metric not in others] or others


def _left_out(metrics: MetricSet, rows: Sequence[Row]) -> list[str]:
    notes, voters = [], _voters(metrics, rows)
    if for_pairs := [m for m in unsuited(metrics.deciding, rows) if m.made_for == "pairs"]:
        names = ", ".join(metric.name for metric in for_pairs)
        notes.append(
            f"Made for pairs, and may rank stacks wrongly: {names}. Add refocus to --metrics."
            if for_pairs[0] in voters
            else f"Made for pairs, so left out of the ranking of stacks: {names}."
        )
    cases = {row.case for row in rows if row.scores}
    for metric in metrics.shown:
        lacking = {row.case for row in rows if row.scores.get(metric.name, 0) is None}
        if lacking and metric in voters and (metrics.named or lacking != cases):
            count = f"{len(lacking)} of {len(cases)} cases" if len(cases) > 1 else "this case"
            notes.append(f"{metric.name} is left out of the ranking: it has no value on {count}.")
    return notes


def _by_energy(
    standings: Sequence[Standing], whole: bool
) -> tuple[str, dict[Standing, tuple[float, ...]]]:
    """Of solvers that reach the same energy, the quicker is the better."""
    times = {s: s.means.total_seconds if whole else s.means.seconds for s in standings}
    badness: dict[Standing, tuple[float, ...]] = {
        s: (round(s.means.excess or 0, TIE_DECIMALS), math.inf if time is None else time)
        for s, time in times.items()
    }
    return f"energy, then {'total time' if whole else 'time'}", badness


def _only_solvers_differ(standings: Sequence[Standing], cases: int) -> bool:
    rows = [row for standing in standings for row in standing.rows]
    one_energy = len(by_energy(rows)) == cases and all(row.digest for row in rows)
    return bool(rows) and one_energy and len({s.means.solver for s in standings}) == len(standings)


def _by_quality(
    standings: Sequence[Standing], metrics: Sequence[Metric]
) -> tuple[str, dict[Standing, tuple[float, ...]]]:
    """The first metric that compares with a truth decides alone. Otherwise each has a vote."""
    shared = [metric for metric in metrics if all(metric.name in s.merits for s in standings)]
    names = [metric.name for metric in [m for m in shared if m.full_reference][:1] or shared]
    beaten: dict[Standing, tuple[float, ...]] = {
        own: (sum(other.merits[n] > own.merits[n] for n in names for other in standings),)
        for own in standings
    }
    return ("mean place in " if len(names) > 1 else "") + ", ".join(names), beaten


def _compare(standings: Sequence[Standing], metric: Metric, against: MethodKey | None) -> list[str]:
    """Compare those that have this score on every case. Return a note if means leave cases out."""
    name = metric.name
    scored = [standing for standing in standings if standing.means.scores.get(name) is not None]
    if not scored:
        return []
    scores = np.array([[row.scores[name] for row in standing.rows] for standing in scored])
    merits = np.array([[merit(score, metric.better) for score in own] for own in scores])
    averaged = paired.finite_cases(merits)
    means, methods = merits[:, averaged].mean(axis=1), [s.means.method for s in scored]
    reference = methods.index(against) if against in methods else int(means.argmax())
    # Differences are in the metric's own direction.
    signed = merits[:, averaged] * (1 if metric.better == "higher" else -1)
    for at, (standing, counts) in enumerate(zip(scored, paired.places(merits), strict=True)):
        standing.means.scores[name] = fmean(scores[at, averaged])
        standing.merits[name], standing.places[name] = float(means[at]), counts
    if len(averaged) < 2:
        return []
    for standing, own in zip(scored, signed, strict=True):
        if difference := paired.paired_difference(own, signed[reference]):
            standing.differences[name] = difference
    others = [at for at in range(len(scored)) if at != reference]
    p_values = paired.holm([paired.wilcoxon_p(merits[at], merits[reference]) for at in others])
    for at, p_value in zip(others, p_values, strict=True):
        scored[at].p_values[name] = p_value
    left = ", ".join(
        row.case for row, kept in zip(scored[0].rows, averaged, strict=True) if not kept
    )
    return [f"{name} is infinite on {left}, which all its means leave out."] if left else []


def _standing(rows: list[Row]) -> Standing:
    done = sorted((row for row in rows if not row.skipped), key=lambda row: row.case)
    means = Row("", *rows[0].method, lossy=any(row.lossy for row in done))
    for name in _SHARED:
        setattr(means, name, getattr(rows[0], name))
    if not done:
        means.skipped = "all cases"
        return Standing([], means)
    for name in _AVERAGED:
        setattr(means, name, _mean(getattr(row, name) for row in done))
    means.scores = {name: _mean(row.scores.get(name) for row in done) for name in score_names(done)}
    return Standing(done, means)


def _mean(values: Iterable[float | None]) -> float | None:
    """None unless every case has a value, so that all means are over the same cases."""
    every = list(values)
    known = [value for value in every if value is not None]
    return fmean(known) if len(known) == len(every) else None
