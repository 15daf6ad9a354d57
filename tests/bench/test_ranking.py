"""Which metrics vote, data sets, and tests of significance, from rows that are made up."""

import math

import numpy as np
import pytest
from scipy import stats

from fusekit.bench import Results
from fusekit.bench.experiments import _metric_set
from fusekit.bench.rows import Row


def rows(metric, frames=2, dataset=None, **methods):
    return [
        Row(f"{dataset}{case}", name, None, scores={metric: x}, frames=frames, dataset=dataset)
        for name, scores in methods.items()
        for case, x in enumerate(scores)
    ]


def by_recipe(results):
    return {line["recipe"]: line for line in results.summary()}


def disputed(frames, metrics=None):
    """The metrics for pairs prefer an unfused frame, and `refocus` the fusion."""
    made = rows("refocus", frames, frame=[25.0, 26.0], fused=[40.0, 41.0])
    for row in made:
        row.scores |= dict.fromkeys(("mi", "qg"), float(row.recipe == "frame")) | {"psnr": None}
    return Results(made, _metric_set(metrics))


@pytest.mark.parametrize("metrics", [None, "all", "mi,qg,refocus"])
def test_the_metrics_for_pairs_vote_only_on_pairs(metrics):
    pairs, stacks = disputed(2, metrics), disputed(3, metrics)
    assert [each.summary()[0]["recipe"] for each in (pairs, stacks)] == ["frame", "fused"]
    assert "left out of the ranking of stacks: mi, qg" in stacks.caveats()[0]
    assert "left out of the ranking of stacks" in stacks.to_latex()
    assert ("MI" in stacks.to_latex()) == bool(metrics)
    assert stacks[0]["mi"] == 1


def test_a_metric_for_pairs_that_is_named_alone_ranks_stacks_with_a_caveat():
    results = disputed(3, "qg")
    assert results.summary()[0]["recipe"] == "frame"
    assert "may rank stacks wrongly: qg" in results.caveats()[0]


def test_a_metric_that_some_cases_lack_is_said_to_be_left_out():
    made = rows("psnr", a=[30.0, None, 31.0], b=[32.0, None, 33.0])
    caveats = Results(made, _metric_set(None)).caveats()
    assert caveats == ["psnr is left out of the ranking: it has no value on 1 of 3 cases."]


def test_each_data_set_has_its_own_table_and_no_mean_is_pooled():
    made = rows("psnr", dataset="Road", a=[30.0, 32.0], b=[20.0, 22.0])
    made += rows("psnr", dataset="Things", a=[40.0, 42.0], b=[50.0, 52.0])
    results = Results(made, _metric_set(None))
    found = [(x["dataset"], x["rank"], x["recipe"], x["psnr"]) for x in results.summary()]
    assert found == [
        *(("Road", 1, "a", 31), ("Road", 2, "b", 21)),
        *(("Things", 1, "b", 51), ("Things", 2, "a", 41)),
    ]
    for text in (str(results), results.to_latex()):
        assert "Means of 2 cases in Road" in text
        assert "Means of 2 cases in Things" in text
        assert "4 cases" not in text


def test_wilcoxon_with_holms_correction_against_a_chosen_method():
    rng = np.random.default_rng(0)
    ours = rng.normal(30, 3, 12)
    shifts = {"better": 2, "worse": -0.7, "alike": 0}
    others = {name: ours + rng.normal(shift, 1, 12) for name, shift in shifts.items()}
    made = rows("psnr", ours=ours, **others)
    results = Results(made, _metric_set(None)._replace(against=("ours", None)))
    lines, least = by_recipe(results), 0
    raw = sorted((stats.wilcoxon(own, ours).pvalue, name) for name, own in others.items())
    for factor, (p, name) in zip((3, 2, 1), raw, strict=True):
        assert lines[name]["psnr_p"] == pytest.approx(least := max(least, factor * p))
        assert lines[name]["psnr_difference"] == pytest.approx((others[name] - ours).mean())
    assert lines["ours"]["psnr_p"] is None
    assert f"{lines['better']['psnr_p']:.4f} *" in str(results)
    assert f"{lines['alike']['psnr_p']:.4f} *" not in str(results)
    assert "p-values against ours" in results.to_latex()


@pytest.mark.parametrize("cases", [5, 6])
def test_too_few_cases_for_any_significance_are_said_to_be_so(cases):
    results = Results(rows("psnr", a=np.arange(cases) + 1.0, b=[0.0] * cases), _metric_set(None))
    assert (by_recipe(results)["b"]["psnr_p"] < 0.05) == (cases == 6)
    assert ("fewer than 6 cases" in str(results)) == (cases == 5)


def test_one_infinite_psnr_neither_removes_a_column_nor_wins_the_ranking():
    made = rows("psnr", lucky=[math.inf, 20.0, 21.0, 25.0], good=[50.0, 30.0, 32.0, 37.0])
    results = Results(made, _metric_set(None))
    good, lucky = results.summary()
    assert (good["recipe"], good["psnr"], lucky["psnr"]) == ("good", 33, 22)
    assert (lucky["psnr_first"], lucky["psnr_difference"]) == (1, -11)
    assert lucky["psnr_p"] == pytest.approx(stats.wilcoxon([99, -10, -11, -12]).pvalue)
    assert f"-11.0000 ± {lucky['psnr_margin']:.4f}" in str(results)
    assert "psnr is infinite on None0" in results.caveats()[0]


def test_methods_that_never_differ_have_a_p_of_1():
    results = Results(rows("psnr", a=[math.inf] * 3, b=[math.inf] * 3), _metric_set(None))
    assert [(x["rank"], x["psnr_p"]) for x in results.summary()] == [(1, None), (1, 1)]
