"""The numbers of a bench as columns of text."""

import math
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple, TypeAlias

from fusekit.bench.paired import CONFIDENCE
from fusekit.bench.ranking import MetricSet, Standing, recipes_differ
from fusekit.bench.rows import Row, grouped, score_names
from fusekit.metrics import Metric

BLANK, REFERENCE, SIGNIFICANT = "-", "ref.", "*"
TOTAL_TIME, TOTAL_MEMORY = "total s", "total MB"
GLOSSARY = {
    "gap": "energy above the best lower bound",
    "excess": "energy above the lowest found",
    "seconds": "the solver's time, warm",
    "MB": "the solver's peak memory",
    TOTAL_TIME: "the whole method's time in seconds, warm",
    TOTAL_MEMORY: "the whole method's peak memory",
}

Values: TypeAlias = Sequence[float | None]
Format: TypeAlias = Callable[[float], str]


class Column(NamedTuple):
    heading: str
    cells: list[str]
    # The positions of the best cells.
    best: frozenset[int] = frozenset()
    # If there are any, what follows each cell: its places, or its margin.
    asides: Sequence[str] = ()
    metric: Metric | None = None


def legible(text: str) -> str:
    """The text with escapes for control characters, and for bytes that are no characters."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def effort_columns(rows: Sequence[Row], standings: Sequence[Standing]) -> list[Column]:
    """Energies, times and memory. `standings` go with the rows, unless those are not ranked."""

    def column(heading: str, name: str, form: Format | None = None, bold: bool = True) -> Column:
        values = [getattr(row, name) for row in rows]
        ranked = zip(standings, values, strict=False) if bold else ()
        merits = [None if value is None or not s.rank else -value for s, value in ranked]
        return _column(heading, values, form or _seconds(values), merits)

    whole = recipes_differ(rows) or not any(row.solver for row in rows)
    by_recipe = grouped(rows, lambda row: row.recipe).values()
    shared_energy = any(row.excess is not None for row in rows)
    several_solvers = any(len({row.solver for row in own}) > 1 for own in by_recipe) or (
        shared_energy and len({row.solver for row in rows} - {None}) > 1
    )
    columns = []
    if several_solvers or not whole:
        energy = _fixed([row.energy for row in rows], digits=8, most=4)
        columns += [
            column("energy", "energy", energy, bold=not whole),
            column("bound", "lower_bound", energy, bold=False),
            column("gap", "gap", _percent),
        ]
        # Where there is a bound, the gap says what the excess would.
        if any(row.gap is None and row.excess is not None for row in rows):
            columns.append(column("excess", "excess", _percent))
        columns.append(column("seconds", "seconds", bold=not whole))
    if whole:
        columns.append(column(TOTAL_TIME, "total_seconds"))
    memory = (TOTAL_MEMORY, "total_memory_mb") if whole else ("MB", "peak_memory_mb")
    columns.append(column(*memory, "{:.1f}".format))
    columns = _filled(columns)
    if any(row.skipped for row in rows):
        columns = columns or [Column("", [BLANK] * len(rows))]
        for at, row in enumerate(rows):
            if row.skipped:
                columns[0].cells[at] = "skipped"
    return columns


def score_columns(
    rows: Sequence[Row],
    standings: Sequence[Standing],
    metrics: MetricSet,
    hidden: Collection[str],
    places: bool = False,
) -> list[Column]:
    known, columns = {metric.name: metric for metric in metrics.shown}, []
    for name in (name for name in score_names(rows) if name not in hidden):
        values = [row.scores.get(name) for row in rows]
        merits = [standing.merits.get(name) for standing in standings]
        column = _column(legible(name), values, _fixed(values, digits=5, most=4), merits)
        counts = [standing.places.get(name) for standing in standings]
        if places and sum(map(bool, counts)) > 1:
            asides = [f"({own.first}, {own.second})" if own else "" for own in counts]
            column = column._replace(asides=asides)
        columns.append(column._replace(metric=known.get(name)))
    return _filled(columns)


def difference_columns(standings: Sequence[Standing], scores: Sequence[Column]) -> list[Column]:
    columns = []
    for metric, reference in _compared(standings, scores):
        found = [standing.differences.get(metric.name) for standing in standings]
        # A decimal more than the means, since close methods differ in the last one.
        form = _fixed([s.means.scores.get(metric.name) for s in standings], 6, most=5)
        cells = [form(own.mean) if own else BLANK for own in found]
        asides = [
            f"± {form(own.margin)}" if own and own.margin is not None else "" for own in found
        ]
        cells[reference], asides[reference] = REFERENCE, ""
        columns.append(Column(legible(metric.name), cells, asides=asides, metric=metric))
    return columns


def p_columns(standings: Sequence[Standing], scores: Sequence[Column]) -> list[Column]:
    columns = []
    for metric, reference in _compared(standings, scores):
        found = [standing.p_values.get(metric.name) for standing in standings]
        cells = [BLANK if p is None else f"{p:.4f}" if p >= 1e-4 else "<0.0001" for p in found]
        asides = [SIGNIFICANT if p is not None and p < 1 - CONFIDENCE else "" for p in found]
        cells[reference] = REFERENCE
        columns.append(Column(legible(metric.name), cells, asides=asides, metric=metric))
    return columns


def _compared(standings: Sequence[Standing], scores: Sequence[Column]) -> list[tuple[Metric, int]]:
    """The metrics in which methods were compared, each with the position of its reference."""
    metrics = [column.metric for column in scores if column.metric]
    return [
        (metric, at)
        for metric in metrics
        if any(metric.name in standing.p_values for standing in standings)
        for at, standing in enumerate(standings)
        if metric.name in standing.merits and metric.name not in standing.p_values
    ]


def _column(heading: str, values: Values, form: Format, merits: Values) -> Column:
    """Every cell that reads like the best one counts as best. A lone method is not marked."""
    cells = [BLANK if value is None else form(value) for value in values]
    known = {at: merit for at, merit in enumerate(merits) if merit is not None}
    top = cells[max(known, key=known.__getitem__)] if known else None
    best = frozenset(at for at in known if cells[at] == top)
    return Column(heading, cells, best if len(known) > 1 else frozenset())


def _filled(columns: list[Column]) -> list[Column]:
    return [column for column in columns if set(column.cells) != {BLANK}]


def _fixed(values: Values, digits: int, most: int) -> Format:
    """One format for a column: `digits` for the largest value, and at `most` so many decimals."""
    largest = max((abs(v) for v in values if v is not None and math.isfinite(v)), default=0)
    if largest >= 1e12 or 0 < largest < 1e-3:
        return f"{{:.{digits - 1}e}}".format
    return f"{{:.{min(most, max(0, digits - len(str(int(largest)))))}f}}".format


def _percent(fraction: float) -> str:
    if fraction == 0 or math.isinf(fraction):
        return f"{fraction:g}"
    return "<0.001%" if fraction < 1e-5 else f"{fraction:.{3 if fraction < 1 else 0}%}"


def _seconds(times: Values) -> Format:
    """Three decimals, or as many more as give the fastest two digits."""
    least = min((time for time in times if time), default=1)
    return f"{{:.{min(6, max(3, 1 - math.floor(math.log10(least))))}f}}".format
