import pytest

from fusekit import Method, Metric, Recipe
from fusekit.bench import experiments, plan
from fusekit.errors import RecipeError
from fusekit.registry import discovery
from fusekit.solvers.messages.trws import Trws

NOTHING = plan.Variations({}, {})


def test_sweeps_cross_and_name_their_values():
    sweep = {"activity": "sml,dct", "unary.temperature": [8, 16]}
    recipes = plan.plan_recipes("mfcrf", plan.Variations({"noise": 2}, sweep), align=False)
    assert len(recipes) == 4
    recipe = recipes["mfcrf activity=dct temperature=8"]
    assert (recipe.activity[0].name, recipe.unary.temperature, recipe.noise) == ("dct", 8, 2)


def test_namesakes_are_told_apart_and_repeats_dropped():
    solvers = plan.plan_solvers([Trws(iterations=5), "trws", Trws, "icm"], NOTHING)
    assert list(solvers) == ["trws iterations=5", "trws iterations=100", "icm"]
    base = Recipe.load("mfcrf").replace(activity="sml")
    recipes = plan.plan_recipes([base, base.set("unary.temperature", 8)], NOTHING, align=False)
    assert list(recipes) == [f"mfcrf unary=softmax{tail}" for tail in ("", "(temperature=8.0)")]


def test_a_solver_setting_goes_to_the_solvers_that_have_it():
    tuning = plan.Variations({}, {"solver.tolerance": "0,0.1"})
    solvers = plan.plan_solvers("argmin,trws", tuning)
    assert list(solvers) == ["argmin", "trws tolerance=0", "trws tolerance=0.1"]
    assert solvers["trws tolerance=0.1"].tolerance == 0.1
    with pytest.raises(RecipeError, match=r"solver\.tolerance"):
        plan.check_solver_settings([solvers["argmin"]], tuning)


def test_frames_are_aligned_only_on_request():
    for align in (False, True):
        for recipe in plan.plan_recipes("mfcrf,stack", NOTHING, align).values():
            assert any(step.aligns for step in recipe.prepare) == align


def test_a_setting_goes_to_the_recipes_that_can_use_it():
    class Net(Method):
        depth: int = 1

        def fuse(self, frames):
            return frames[0]

    sweep = plan.Variations({}, {"activity": "sml,dct", "method.depth": "2,3"})
    names = list(plan.plan_recipes(["mfcrf", Net], sweep, align=False))
    assert names == ["mfcrf activity=sml", "mfcrf activity=dct", "net depth=2", "net depth=3"]
    with pytest.raises(RecipeError, match="no `activity`"):
        plan.plan_recipes(Net, sweep, align=False)


def test_an_ablation_stands_beside_baselines_that_lack_its_parameter():
    sweep = plan.Variations({}, {"prior.weight": "1,4"})
    recipes = plan.plan_recipes("mfcrf,guided-filter", sweep, align=False)
    assert list(recipes) == ["mfcrf weight=1", "mfcrf weight=4", "guided-filter"]
    assert recipes["guided-filter"] == Recipe.load("guided-filter").unaligned()
    with pytest.raises(RecipeError, match="Did you mean 'weight'"):
        plan.plan_recipes("guided-filter,mfcrf", plan.Variations({}, {"prior.wieght": "1"}), False)


def test_a_parameter_is_swept_only_for_the_swept_components_that_have_it():
    sweep = plan.Variations({}, {"prior": "seam,potts", "prior.stability": "2,3"})
    expected = ["prior=seam stability=2", "prior=seam stability=3", "prior=potts"]
    assert list(plan.plan_recipes("mfcrf", sweep, False)) == [f"mfcrf {x}" for x in expected]


def test_a_plugins_metric_is_shown_but_decides_only_if_named(monkeypatch):
    class Mine(Metric):
        def score(self, comparison):
            return 0.0

    monkeypatch.setitem(discovery.installed().entries["metric"], "mine", discovery.Entry(Mine, "p"))
    default, named = experiments._metric_set(None), experiments._metric_set("qg,mine")
    assert Mine() in default.shown
    standard = ["mi", "qg", "qy", "qcb", "psnr", "ssim", "refocus"]
    assert [metric.name for metric in default.deciding] == standard
    assert [metric.name for metric in named.deciding] == ["qg", "mine"]


def test_a_swept_file_is_named_without_its_folders(tmp_path):
    variants = plan.Variations({}, {"a.filters": [tmp_path / "f.npy"]}).of("r", 0, lambda *_: 0)
    assert list(variants) == ["r filters=f.npy"]


def test_a_setting_of_alignment_is_refused_where_nothing_aligns():
    setting = plan.Variations({"prepare.motion": "shift"}, {})
    assert plan.plan_recipes("mfcrf", setting, align=True)["mfcrf"] != Recipe.load("mfcrf")
    with pytest.raises(RecipeError, match="part of alignment"):
        plan.plan_recipes("mfcrf", setting, align=False)
