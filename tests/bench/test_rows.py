"""Gaps, ranks, tables and CSV, from rows that are made up."""

import csv
import io
import math
import shutil
import subprocess

import pytest
from rich.console import Console
from scipy import stats

from fusekit.bench import Results
from fusekit.bench.ranking import MetricSet
from fusekit.bench.rows import Row, compare
from fusekit.pipeline.scoring import choose_metrics


def row(solver, energy, bound=None, case="c", recipe="r", digest="e", seconds=1.0, **scores):
    return Row(case, recipe, solver, energy, bound, seconds=seconds, digest=digest, scores=scores)


def compared(*rows, metrics="all"):
    compare(rows)
    return Results(list(rows), MetricSet(choose_metrics("all"), choose_metrics(metrics)))


def scored(metric, **methods):
    """Rows without an energy, from each method's scores on the cases."""
    return [
        Row(str(case), name, None, scores={metric: score}, total_seconds=1.0)
        for name, scores in methods.items()
        for case, score in enumerate(scores)
    ]


def order(results):
    return [(line["rank"], line["solver"] or line["recipe"]) for line in results.summary()]


def test_gaps_compare_only_rows_that_share_an_energy():
    results = compared(
        row("a", 110, 80),
        row("b", 120, 100, recipe="same energy"),
        row("a", 5, recipe="other", digest="f"),
        row("a", -90, -100, case="d"),
    )
    assert [r["gap"] for r in results] == pytest.approx([0.1, 0.2, None, 0.1])
    assert [r["excess"] for r in results] == pytest.approx([0, 1 / 11, None, None])


def test_a_false_bound_is_struck_out_but_rounding_is_not():
    false, rounded, best = compared(row("a", 20, 20), row("b", 10.00001, 10.00001), row("c", 10))
    assert (false["lower_bound"], false["gap"]) == (None, 1)
    assert "false" in false["warning"]
    assert (rounded["warning"], best["gap"]) == (None, 0)


def test_zero_and_infinite_energies():
    results = compared(row("a", 0, 0), row("b", 1, -math.inf), row("c", math.inf))
    assert [r["gap"] for r in results] == [0, math.inf, math.inf]
    assert "inf" in str(results)


def test_solvers_rank_by_energy_then_time_and_a_missed_case_has_no_rank():
    rows = [row("best but once", 1), Row("d", "r", "best but once", skipped="timed out")]
    for case in "cd":
        rows += [row("poor", 9, case=case, seconds=0.1, qg=1), row("slow", 2, case=case, qg=0)]
        rows += [row("fast", 2, case=case, seconds=0.5, qg=0)]
    expected = [(1, "fast"), (2, "slow"), (3, "poor"), (None, "best but once")]
    assert order(compared(*rows)) == expected


@pytest.mark.parametrize(("psnr", "winner"), [((None, None), "b"), ((40, 30), "a")])
def test_different_energies_rank_by_quality(psnr, winner):
    a = row("a", 1, recipe="x", mi=9, qg=0.5, qy=0.5, psnr=psnr[0])
    b = row("b", 99, recipe="y", digest="f", mi=1, qg=0.6, qy=0.6, psnr=psnr[1])
    assert order(compared(a, b))[0] == (1, winner)


def test_recipes_that_share_an_energy_and_a_solver_rank_by_quality():
    rows = row("s", 1, recipe="x", seconds=1, qg=0.5), row("s", 1, recipe="y", seconds=2, qg=0.6)
    assert compared(*rows).summary()[0]["recipe"] == "y"


def test_where_recipes_differ_the_whole_time_is_shown_but_breaks_no_tie():
    slow, fast = row("s", 1, recipe="net", seconds=0.01, qg=1), row("s", 2, digest="f", qg=1)
    slow.total_seconds, fast.total_seconds = 20.0, 1.5
    results = compared(slow, fast)
    assert [line["rank"] for line in results.summary()] == [1, 1]
    assert str(results).count("1= ") == 2
    assert "20.000" in str(results)
    assert "0.010" not in str(results)


@pytest.mark.parametrize(("metric", "winner"), [("qg", "high"), ("qcv", "low"), ("qsf", "small")])
def test_each_metric_ranks_in_its_own_direction(metric, winner):
    rows = scored(metric, high=[0.5, 0.5], low=[-0.4, -0.4], small=[0.1, 0.1], mixed=[0.3, -0.3])
    best, *others = compared(*rows).summary()
    assert (best["recipe"], best[f"{metric}_first"]) == (winner, 2)
    assert all((line[f"{metric}_difference"] < 0) == (metric == "qg") for line in others)


def test_only_the_deciding_metrics_rank():
    rows = scored("qg", a=[0.6], b=[0.5])
    rows[0].scores |= {"en": 1, "sd": 1}
    rows[1].scores |= {"en": 2, "sd": 2}
    assert order(compared(*rows, metrics="qg"))[0] == (1, "a")
    assert order(compared(*rows))[0] == (1, "b")


def test_places_and_paired_intervals():
    a, b, c = [9.0, 5.1, 7.3, 2.0], [8.9, 5.0, 7.0, 2.0], [1.0, 5.2, 1.0, 1.0]
    results = compared(*scored("mi", c=c, b=b, a=a, partial=[9.9]))
    lines = {line["recipe"]: line for line in results.summary()}
    places = [(line["mi_first"], line["mi_second"]) for line in lines.values()]
    assert places == [(3, 1), (1, 2), (1, 0), (None, None)]
    low, high = stats.ttest_rel(b, a).confidence_interval(0.95)
    mean, margin = lines["b"]["mi_difference"], lines["b"]["mi_margin"]
    assert (mean - margin, mean + margin) == pytest.approx((low, high))
    assert "5.8500 (3, 1)" in str(results)
    assert f"-0.12500 ± {margin:.5f}" in str(results)
    assert r"\textbf{5.8500} & (3, 1)" in results.to_latex()
    assert r"\textbf{9.9" not in results.to_latex()


def test_a_perfect_score_has_no_interval():
    results = compared(*scored("psnr", exact=[math.inf] * 2, other=[30.0, 31.0]))
    assert [line["psnr_margin"] for line in results.summary()] == [None, None]
    assert order(results) == [(1, "exact"), (2, "other")]


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
@pytest.mark.parametrize("main", ["table.tex", "paper.tex"])
def test_latex_compiles_alone_and_in_a_paper_whatever_the_names(tmp_path, main):
    names = ["[a]_b&c%d#e$", "*\\input{x}~^}", '<|>"`--', "é α λ ß 花 \udcff\n", "word " * 30]
    rows = scored("qsf", **{name: [at, -2.0 * at] for at, name in enumerate(names)})
    for each in rows:
        each.scores |= {metric.name: 1.5 for metric in choose_metrics("all")[:9]} | {"a_b": 1}
    (tmp_path / "table.tex").write_text(compared(*rows).to_latex(), "ascii")
    paper = r"\documentclass{article}\textwidth=17cm\begin{document}\input{table}\typeout{AFTER}"
    (tmp_path / "paper.tex").write_text(paper + r"\end{document}")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", main]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout
    assert "Overfull" not in done.stdout
    assert ("AFTER" in done.stdout) == (main == "paper.tex")


@pytest.mark.parametrize("width", [60, 80, 120])
@pytest.mark.parametrize("case", ["01", "a very long name of a case " * 4])
def test_no_number_is_cut_at_any_width(width, case):
    scores = {"mi": 8.1234, "qg": 0.7654, "qy": 0.9876, "qcb": 0.8012, "psnr": 41.234, "ssim": 0.99}
    rows = [
        row(solver, energy, 1234567.8, case=case + tail, recipe=recipe, seconds=12.345, **scores)
        for tail in "xy"
        for recipe in ("mfcrf", "mfcrf activity=ica+sml temperature=16")
        for solver, energy in (("dual-decomposition", 2345678.9), ("swap", 1234567.8))
    ]
    text = io.StringIO()
    Console(file=text, width=width).print(compared(*rows))
    assert max(map(len, text.getvalue().splitlines())) <= width
    words = text.getvalue().split()
    assert (words.count("2345678.9"), words.count("90.000%")) == (4, 4 + 2)
    for number in ("12.345", "8.1234", "0.8012", "41.234", "0.9900"):
        assert words.count(number) == 8 + 4


def test_names_stay_text():
    names = ["[bold]x[/bold] :cat:", "=1+1", " @SUM(A1)", "-2,\n+3", "\x1b[31m\udcff"]
    results = compared(*(row("s", -1.5, case=name) for name in names))
    assert "[bold]x[/bold] :cat:" in str(results)
    assert "\x1b" not in str(results)
    lines = list(csv.DictReader(io.StringIO(results.to_csv().encode().decode())))
    expected = [names[0], "'=1+1", "' @SUM(A1)", "'-2,\\n+3", "\\x1b[31m\\udcff"]
    assert [line["case"] for line in lines] == expected
    assert lines[0]["energy"] == "-1.5"


def test_a_score_cannot_replace_a_field():
    solved = row("s", 2)
    solved.scores["energy"] = 7
    (record,) = compared(solved)
    assert (record["energy"], record["score_energy"]) == (2, 7)
