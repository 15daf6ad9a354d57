"""The report: one HTML page that holds all its pictures and needs no script."""

from collections.abc import Sequence
from typing import NamedTuple

import jinja2

from fusekit import __version__
from fusekit.bench import tables
from fusekit.bench.columns import legible
from fusekit.bench.ranking import MetricSet
from fusekit.bench.report.chart import Chart, draw_charts
from fusekit.bench.report.gallery import Gallery, make_gallery
from fusekit.bench.rows import Row
from fusekit.bench.runner import CaseResult
from fusekit.runtime import threads

ARROWS = {"higher": "↑", "lower": "↓", "nearer zero": "→0"}


class Section(NamedTuple):
    """One case, with its pictures already encoded, which takes far less memory."""

    name: str
    table: tables.Table
    charts: list[Chart]
    gallery: Gallery


def section(result: CaseResult, metrics: MetricSet) -> Section:
    table = tables.rows_table(result.rows, metrics)
    evaluations = {
        tables.method_name(row, result.rows): result.evaluations[row]
        for row in table.rows
        if row in result.evaluations
    }
    gallery = make_gallery(result.pictures, evaluations)
    return Section(legible(result.name), table, draw_charts(result.rows), gallery)


def page(rows: Sequence[Row], sections: Sequence[Section], metrics: MetricSet) -> str:
    summaries = tables.summary_tables(rows, metrics)
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__name__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["legible"] = legible
    return environment.get_template("page.html").render(
        version=__version__,
        threads=threads.thread_count(),
        arrows=ARROWS,
        summaries=summaries,
        sections=sections,
        glossary=tables.glossary([*summaries, *(section.table for section in sections)]),
    )
