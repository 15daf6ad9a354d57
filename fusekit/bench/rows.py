"""The rows of a bench, and how those that share an energy compare."""

import math
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from typing import Any, TypeAlias, TypeVar

from fusekit.mrf import TracePoint

K = TypeVar("K", bound=Hashable)
# The names of a recipe and a solver. Either may be missing.
MethodKey: TypeAlias = tuple[str | None, str | None]

# Relative differences in energy up to this are rounding: some solvers compute in float32.
ROUNDING = 1e-5
_FIELDS = (
    *("case", "recipe", "solver", "energy", "lower_bound", "gap", "excess"),
    *("seconds", "repeats", "peak_memory_mb", "total_seconds", "total_memory_mb"),
    *("solved_by", "lossy"),
)
# The fields that follow the scores.
_CONTEXT = ("dataset", "frames", "aligned", "protocol", "settings", "components")
UNALIGNED = "the frames are not aligned, which lowers every score; pass --align"


@dataclass(eq=False)
class Row:
    """One method on one case. docs/research/bench.md defines the fields."""

    case: str
    recipe: str | None
    solver: str | None
    energy: float | None = None
    lower_bound: float | None = None
    gap: float | None = None
    excess: float | None = None
    seconds: float | None = None
    repeats: int | None = None
    peak_memory_mb: float | None = None
    total_seconds: float | None = None
    total_memory_mb: float | None = None
    solved_by: str | None = None
    lossy: bool = False
    scores: dict[str, float | None] = field(default_factory=dict)
    skipped: str | None = None
    warnings: list[str] = field(default_factory=list)
    dataset: str | None = None
    frames: int | None = None
    aligned: bool = False
    protocol: str | None = None
    settings: str | None = None
    components: str | None = None
    # Equal for the rows of a case whose energies are the same, array for array.
    digest: str | None = None
    trace: tuple[TracePoint, ...] = ()

    @property
    def method(self) -> MethodKey:
        return self.recipe, self.solver


def grouped(rows: Iterable[Row], key: Callable[[Row], K]) -> dict[K, list[Row]]:
    groups: dict[K, list[Row]] = {}
    for row in rows:
        groups.setdefault(key(row), []).append(row)
    return groups


def by_energy(rows: Iterable[Row]) -> list[list[Row]]:
    """The solved rows, in groups that share one energy."""
    solved = (row for row in rows if row.energy is not None)
    return list(grouped(solved, lambda row: (row.case, row.digest)).values())


def score_names(rows: Iterable[Row]) -> list[str]:
    return list(dict.fromkeys(name for row in rows for name in row.scores))


def records(rows: list[Row]) -> list[dict[str, Any]]:
    """Flat dictionaries, all with the same keys."""
    taken = (*_FIELDS, "skipped", "warning", *_CONTEXT)
    scores = {f"score_{name}" if name in taken else name: name for name in score_names(rows)}
    return [
        {name: getattr(row, name) for name in _FIELDS}
        | {key: row.scores.get(name) for key, name in scores.items()}
        | {"skipped": row.skipped, "warning": "; ".join(row.warnings) or None}
        | {name: getattr(row, name) for name in _CONTEXT}
        for row in rows
    ]


def compare(rows: Iterable[Row]) -> None:
    """Fill in each row's gap and excess, and strike out bounds that a labelling disproves."""
    for group in by_energy(rows):
        energies = {row: row.energy for row in group if row.energy is not None}
        lowest = min(energies.values())
        for row in group:
            bound = row.lower_bound
            if bound is not None and bound > lowest and not agree(bound, lowest):
                row.warnings.append(f"its bound of {bound:.8g} is false: {lowest:.8g} was reached")
                row.lower_bound = None
        bounds = [row.lower_bound for row in group if row.lower_bound is not None]
        best_bound = max(bounds, default=-math.inf)
        for row, energy in energies.items():
            row.gap = above(energy, min(best_bound, lowest)) if math.isfinite(best_bound) else None
            row.excess = above(energy, lowest) if len(group) > 1 else None


def agree(a: float, b: float) -> bool:
    return math.isclose(a, b, rel_tol=ROUNDING, abs_tol=1e-9)


def above(energy: float, reference: float) -> float:
    """How far `energy` is above `reference`, as a fraction of the size of the reference."""
    if energy == reference:
        return 0.0
    return (energy - reference) / abs(reference) if reference else math.copysign(math.inf, energy)
