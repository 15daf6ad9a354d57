"""Laying tables out in a terminal of any width without cutting a number."""

from collections.abc import Iterator, Sequence

import rich.table
from rich import box
from rich.cells import cell_len
from rich.console import RenderableType
from rich.text import Text

from fusekit.bench.columns import BLANK, TOTAL_MEMORY, TOTAL_TIME, Column
from fusekit.bench.tables import Table, glossary

GUTTER = 2
# Long names fold once they take this fraction of a line.
LABEL_FRACTION = 0.55


def render(tables: Sequence[Table], width: int) -> Iterator[RenderableType]:
    for table in tables:
        if table.title:
            yield Text(table.title, "bold")
        yield from _blocks(table, width)
        yield from (Text(note, "yellow") for note in (*table.caveats, *table.notes))
        if table.caveats or table.notes:
            yield Text()
    yield from (Text(f"{term}: {text}", "dim") for term, text in glossary(tables).items())


def _blocks(table: Table, width: int) -> Iterator[RenderableType]:
    """The table in one piece if it fits; otherwise in several, each with the labels."""
    widths = [_width(column) for column in table.labels]
    # Unless solvers are compared, the scores are the result and come before its cost.
    costs_only = {column.heading for column in table.effort} <= {TOTAL_TIME, TOTAL_MEMORY}
    first, second = (table.scores, table.effort) if costs_only else (table.effort, table.scores)
    if _span(table.labels + table.effort + table.scores) <= width + GUTTER:
        parts = [first + second]
    else:
        allowed = max(width - _span(table.effort), LABEL_FRACTION * width)
        while sum(widths) + GUTTER * len(widths) > allowed and max(widths) > 1:
            widths[widths.index(max(widths))] -= 1
        room = width - sum(widths) - GUTTER * (len(widths) - 1)
        parts = [*_packed(first, room), *_packed(second, room)]
    for numbers in parts:
        block = rich.table.Table(
            box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 0, 0, GUTTER - 1)
        )
        for column, allotted in zip(table.labels, widths, strict=True):
            block.add_column(Text(column.heading), width=allotted, overflow="fold")
        for column in numbers:
            # Rich's own alignment would drop the padding after an aside.
            block.add_column(_right(Text(column.heading), column), overflow="fold")
        for at in range(len(table.rows)):
            if len(parts) == 1 or any(column.cells[at] != BLANK for column in numbers):
                labels = (Text(column.cells[at]) for column in table.labels)
                block.add_row(*labels, *(_right(_cell(column, at), column) for column in numbers))
        yield block
        yield Text()


def _packed(columns: list[Column], room: int) -> list[list[Column]]:
    parts: list[list[Column]] = []
    for column in columns:
        if parts and _span([*parts[-1], column]) <= room:
            parts[-1].append(column)
        else:
            parts.append([column])
    return parts


def _width(column: Column) -> int:
    widest = max(map(cell_len, column.cells)) + _aside_width(column)
    return max(cell_len(column.heading), widest)


def _aside_width(column: Column) -> int:
    return max((1 + len(aside) for aside in column.asides), default=0)


def _cell(column: Column, at: int) -> Text:
    """Each aside is padded to one width, so that the decimal points line up."""
    aside = f" {column.asides[at]}".ljust(_aside_width(column)) if column.asides else ""
    return Text.assemble((column.cells[at], "bold" if at in column.best else ""), (aside, "dim"))


def _right(text: Text, column: Column) -> Text:
    return Text(" " * (_width(column) - text.cell_len)) + text


def _span(columns: list[Column]) -> int:
    return sum(_width(column) + GUTTER for column in columns)
