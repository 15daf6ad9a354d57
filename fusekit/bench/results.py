"""What a bench returns."""

import csv
import io
from typing import Any

from rich.console import Console, ConsoleOptions, RenderResult

from fusekit.bench import latex, terminal
from fusekit.bench.columns import legible
from fusekit.bench.ranking import MetricSet, Standing, by_data_set, rank
from fusekit.bench.rows import Row, records
from fusekit.bench.tables import rows_table, summary_tables

# A spreadsheet takes a cell that begins with one of these as a formula.
_FORMULA_SIGNS = ("=", "+", "-", "@")


class Results(list[dict[str, Any]]):
    """The rows as dictionaries, as `--json` prints them. Printing it shows the tables."""

    def __init__(self, rows: list[Row], metrics: MetricSet) -> None:
        super().__init__(records(rows))
        self._rows, self._metrics = rows, metrics

    def summary(self) -> list[dict[str, Any]]:
        """Each method's rank, means, places and differences from the best; best first.

        Each data set is ranked by itself.
        """
        sets = by_data_set(self._rows).values()
        standings = [s for rows in sets for s in rank(rows, self._metrics).standings]
        means = records([standing.means for standing in standings])
        names = list(dict.fromkeys(name for standing in standings for name in standing.places))
        per_case: tuple[str, ...] = (
            "case",
            "frames",
            "energy",
            "lower_bound",
            "repeats",
            "solved_by",
        )
        per_case += ("skipped", "warning")
        return [
            {"rank": standing.rank, "cases": len(standing.rows)}
            | {key: value for key, value in record.items() if key not in per_case}
            | {key: value for name in names for key, value in _paired(standing, name).items()}
            for standing, record in zip(standings, means, strict=True)
        ]

    def caveats(self) -> list[str]:
        """What the rankings leave out, and why."""
        rankings = (rank(rows, self._metrics) for rows in by_data_set(self._rows).values())
        return list(dict.fromkeys(note for ranking in rankings for note in ranking.notes))

    def to_latex(self) -> str:
        """The means and differences of several cases, or else the rows of the one."""
        tables = summary_tables(self._rows, self._metrics)
        return latex.document(tables or [rows_table(self._rows, self._metrics)])

    def to_csv(self) -> str:
        text = io.StringIO()
        lines = [list(self[0]), *(list(record.values()) for record in self)]
        csv.writer(text).writerows(map(_inert, line) for line in lines)
        return text.getvalue()

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        tables = [rows_table(self._rows, self._metrics), *summary_tables(self._rows, self._metrics)]
        return terminal.render(tables, options.max_width)

    def __str__(self) -> str:
        text = io.StringIO()
        Console(file=text, force_jupyter=False, force_terminal=False).print(self)
        return text.getvalue().rstrip()

    __repr__ = __str__


def _paired(standing: Standing, metric: str) -> dict[str, float | None]:
    places = standing.places.get(metric, (None, None))
    difference = standing.differences.get(metric, (None, None))
    keys = (f"{metric}_{part}" for part in ("first", "second", "difference", "margin", "p"))
    return dict(zip(keys, (*places, *difference, standing.p_values.get(metric)), strict=True))


def _inert(value: object) -> object:
    """A leading apostrophe keeps text from being read as a formula. Numbers stay numbers."""
    if not isinstance(value, str):
        return value
    text = legible(value)
    return f"'{text}" if text.lstrip().startswith(_FORMULA_SIGNS) else text
