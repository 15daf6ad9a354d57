"""The tables of a bench, which the terminal, the report and the LaTeX file all show."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from fusekit.bench.columns import (
    BLANK,
    GLOSSARY,
    REFERENCE,
    SIGNIFICANT,
    Column,
    difference_columns,
    effort_columns,
    legible,
    p_columns,
    score_columns,
)
from fusekit.bench.paired import CONFIDENCE
from fusekit.bench.ranking import MetricSet, Standing, by_data_set, rank, unsuited
from fusekit.bench.rows import UNALIGNED, Row
from fusekit.metrics import Metric

LOSSY, TIED = "(lossy)", "="


class Table(NamedTuple):
    title: str
    # What names each line; its energy, time and memory; and its scores.
    labels: list[Column]
    effort: list[Column]
    scores: list[Column]
    rows: list[Row]
    # What a reader of the numbers must know, in whole sentences.
    caveats: Sequence[str] = ()
    # Why rows were skipped, and warnings.
    notes: Sequence[str] = ()
    # Whether a metric's direction holds for the numbers under its name, as it does not for p.
    directed: bool = True


def method_name(row: Row, among: Sequence[Row]) -> str:
    """The recipe and the solver, without what all the rows have in common."""
    recipe = row.recipe if len({other.recipe for other in among}) > 1 else None
    solver = row.solver if not recipe or len({other.solver for other in among} - {None}) > 1 else ""
    return legible(", ".join(filter(None, (recipe, solver))) or row.recipe or "")


def rows_table(rows: Sequence[Row], metrics: MetricSet) -> Table:
    """Every row. Those of a single case are ranked."""
    standings: list[Standing] = []
    criterion, caveats = "", list[str]()
    if len({row.case for row in rows}) == 1:
        ranked, _, criterion, caveats = rank(rows, metrics)
        standings, found = ranked if len(rows) > 1 else [], {row.method: row for row in rows}
        rows = [found[standing.means.method] for standing in ranked]
    shared, labels = _labels(rows, ("case", "recipe", "solver"))
    title = "; ".join(filter(None, [shared, *_conditions(rows, metrics)]))
    if any(standing.rank for standing in standings):
        title, labels = f"{title}; ranked by {criterion}", [_ranks(standings), *labels]
    effort = effort_columns(rows, standings)
    scores = score_columns(rows, standings, metrics, _hidden(rows, metrics))
    return Table(_capitalised(title), labels, effort, scores, list(rows), caveats, _notes(rows))


def summary_tables(rows: Sequence[Row], metrics: MetricSet) -> list[Table]:
    """If several cases have results: for each data set, the means and how far they differ."""
    if len({row.case for row in rows if not row.skipped}) < 2:
        return []
    return [table for own in by_data_set(rows).values() for table in _summaries(own, metrics)]


def _summaries(rows: Sequence[Row], metrics: MetricSet) -> list[Table]:
    standings, cases, criterion, caveats = rank(rows, metrics)
    means = [standing.means for standing in standings]
    shared, labels = _labels(means, ("recipe", "solver"))
    where = f" in {legible(rows[0].dataset)}" if rows[0].dataset else ""
    title = ", ".join(filter(None, (f"Means of {cases} case{'s' * (cases != 1)}{where}", shared)))
    title = "; ".join([title, *_conditions(rows, metrics)])
    if len(means) > 1:
        title, labels = f"{title}; ranked by {criterion}", [_ranks(standings), *labels]
    effort = effort_columns(means, standings)
    if not all(standing.rank for standing in standings):
        effort.insert(0, Column("cases", [str(len(standing.rows)) for standing in standings]))
        caveats.append("Methods that missed a case have no rank; their means are over fewer cases.")
    if moved := {row.case for row in rows if UNALIGNED in row.warnings}:
        caveats.append(f"In {len(moved)} of {cases} cases, {UNALIGNED}.")
    scores = score_columns(means, standings, metrics, _hidden(rows, metrics), places=True)
    tables = [Table(title, labels, effort, scores, means, caveats)]
    if differences := difference_columns(standings, scores):
        chosen = [s.means for s in standings if s.rank and s.means.method == metrics.against]
        reference = method_name(chosen[0], means) if chosen else "the best mean"
        intervals = f"with paired {CONFIDENCE:.0%} confidence intervals"
        title = f"Differences from {reference}{where}, {intervals}"
        tables.append(Table(title, labels, [], differences, means))
        test = "Wilcoxon's signed-rank test, two-sided, with Holm's correction"
        title = f"p-values against {reference}{where}: {test}"
        few = _too_few(cases, sum(bool(standing.rank) for standing in standings) - 1)
        p_values = p_columns(standings, scores)
        tables.append(Table(title, labels, [], p_values, means, few, directed=False))
    return tables


def _too_few(cases: int, comparisons: int) -> list[str]:
    # The least p, of one method that wins every case, is 2 / 2**cases.
    needed = math.floor(math.log2(2 * comparisons / (1 - CONFIDENCE))) + 1
    return [f"No difference can be significant on fewer than {needed} cases."] * (cases < needed)


def _conditions(rows: Sequence[Row], metrics: MetricSet) -> list[str]:
    aligned = "frames aligned" if any(row.aligned for row in rows) else ""
    return list(filter(None, (aligned, metrics.protocol.summary)))


def _hidden(rows: Sequence[Row], metrics: MetricSet) -> set[str]:
    """A metric that would mislead on these cases is in the tables only if the user named it."""
    return set() if metrics.named else {metric.name for metric in unsuited(metrics.shown, rows)}


def glossary(tables: Sequence[Table]) -> dict[str, str]:
    """What the tables' headings and marks mean."""
    scores = [column for table in tables for column in table.scores]
    terms = {column.heading: _meaning(column.metric) for column in scores if column.metric}
    headings = {column.heading for table in tables for column in table.effort}
    terms |= {heading: text for heading, text in GLOSSARY.items() if heading in headings}
    asides = {aside[:1] for column in scores for aside in column.asides}
    ranks = (c.cells for table in tables for c in table.labels if c.heading == "#")
    if any(cell.endswith(TIED) for cells in ranks for cell in cells):
        terms[TIED] = "shares its rank"
    if "(" in asides:
        terms["(m, n)"] = "best on m cases, second best on n"
    if any(REFERENCE in column.cells for column in scores):
        terms[REFERENCE] = "the method that the others are compared with"
    if SIGNIFICANT in asides:
        terms[SIGNIFICANT] = f"significant at {1 - CONFIDENCE:.0%}"
    if any(row.lossy for table in tables for row in table.rows):
        terms[LOSSY] = "stored with lossy compression, which lowers the scores"
    return terms


def _meaning(metric: Metric) -> str:
    summary = legible(metric.summary()).removesuffix(".")
    return "; ".join(
        filter(None, (summary[:1].lower() + summary[1:], f"{metric.better} is better"))
    )


def _ranks(standings: Sequence[Standing]) -> Column:
    return Column("#", [f"{s.rank or BLANK}{TIED * s.tied}" for s in standings])


def _capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def _labels(rows: Sequence[Row], names: Sequence[str]) -> tuple[str, list[Column]]:
    """A title of what all the rows share, and columns for the rest."""
    texts = {name: [legible(getattr(row, name) or BLANK) for row in rows] for name in names}
    marked = zip(texts["recipe"], rows, strict=True)
    texts["recipe"] = [f"{text} {LOSSY}" if row.lossy else text for text, row in marked]
    known = {name: set(cells) - {BLANK} for name, cells in texts.items() if set(cells) != {BLANK}}
    varying = [name for name in known if len(known[name]) > 1] or list(known)[-1:]
    shared = [
        f"{name} {texts[name][0]}"
        for name in known
        if name not in varying and BLANK not in texts[name]
    ]
    columns = [Column(name, texts[name]) for name in varying]
    settings = [legible(row.settings or BLANK) for row in rows]
    if len(set(settings)) > 1:
        columns.append(Column("settings", settings))
    elif settings[0] != BLANK:
        shared.append(f"with {settings[0]}")
    return ", ".join(shared), columns


def _notes(rows: Sequence[Row]) -> list[str]:
    """One line for each reason and warning, however many rows share it."""
    found: dict[tuple[str, str], list[str]] = {}
    for row in rows:
        for note in [f"skipped: {row.skipped}"] if row.skipped else row.warnings:
            found.setdefault((note, method_name(row, rows)), []).append(row.case)
    merged: dict[tuple[str, str], list[str]] = {}
    for (note, method), cases in found.items():
        everywhere = len(cases) == len({row.case for row in rows})
        merged.setdefault((note, "" if everywhere else f" on {', '.join(cases)}"), []).append(
            method
        )
    return [legible(f"{' / '.join(who)}{where}: {note}") for (note, where), who in merged.items()]
