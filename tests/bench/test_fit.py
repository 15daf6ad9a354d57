import math
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from fusekit import Estimator, Method, Recipe, Step, fuse, score
from fusekit.bench import Case, fit
from fusekit.bench.fitting.stages import Stages
from fusekit.composers.select import Select
from fusekit.io.writing import write_image
from fusekit.metrics.psnr import Psnr
from fusekit.priors.seam import Seam
from fusekit.solvers.argmin import Argmin
from fusekit.synthetic import render, scene
from fusekit.unary.softmax import Softmax

pytestmark = pytest.mark.usefixtures("journal")


class Level(Method):
    """A flat picture, so the best `level` is that of the truths."""

    level: float = 0.0
    step: int = 0

    def fuse(self, frames):
        if self.level > 250:
            raise ValueError("too bright")
        return np.full_like(frames[0], round(self.level) + self.step)


def flat(*levels):
    frames = [np.zeros((8, 8), np.uint8)] * 2
    return [Case(f"c{at}", frames, frames[0] + level) for at, level in enumerate(levels)]


def test_held_out_cases_cannot_influence_their_folds_choice():
    cases, options = flat(40, 50, 60, 70), {"recipe": Level, "folds": 2, "trials": 15}
    first = fit(cases, {"method.level": (10, 240)}, **options)
    for at, fold in enumerate(first.folds):
        changed = [replace(c, truth=c.truth + 150) if c.name in fold.cases else c for c in cases]
        again = fit(changed, {"method.level": (10, 240)}, **options)
        assert again.folds[at].parameters == fold.parameters
        assert max(again.folds[at].fitted) < min(fold.fitted) - 5
        # The other fold is fitted on those cases, and follows them.
        assert again.folds[1 - at].parameters["method.level"] > 150
    assert sorted(name for fold in first.folds for name in fold.cases) == [c.name for c in cases]


def test_it_is_seeded_and_searches_numbers_whole_numbers_and_choices():
    search = {"method.level": [100, 255, 0], "method.step": "1:5"}
    one, same, other = (fit(flat(103, 103), search, recipe=Level, seed=seed) for seed in (1, 1, 2))
    assert one == same
    for found in (one, other):
        assert found.recipe.method == Level(level=100, step=3)
        assert found.held_out == (pytest.approx(20 * math.log10(255 / 103)), math.inf)
    once = (
        fit(flat(99), {"method.level": "1:200"}, recipe=Level, trials=1, seed=s) for s in (1, 2)
    )
    assert len({found.recipe.method.level for found in once}) == 2


def test_a_starting_recipe_that_nothing_beats_is_kept():
    found = fit(flat(5, 6), {"method.level": (100, 200)}, recipe=Level(level=5), trials=3)
    assert (found.recipe.method.level, found.final.parameters) == (5, {})


def test_a_trial_that_is_clearly_behind_stops_early_and_a_better_one_does_not(monkeypatch):
    levels, scoring = Counter(), Stages.score

    def counted(self, recipe):
        levels[recipe.method.level] += 1
        return scoring(self, recipe)

    monkeypatch.setattr(Stages, "score", counted)
    search, start = {"method.level": [55, 200]}, Level(level=20)
    found = fit(flat(*range(50, 60)), search, recipe=start, folds=1, trials=9)
    assert (found.recipe.method.level, levels) == (55, {20: 10, 55: 10, 200: 6})


def test_an_interrupted_fit_resumes_and_repeats_no_trial(monkeypatch, journal):
    calls, scoring = [], Stages.score

    def counted(self, recipe):
        if len(calls) == stop:
            raise KeyboardInterrupt
        calls.append((self.digest, recipe))
        return scoring(self, recipe)

    def run(**options):
        return fit(flat(40, 50, 60), {"method.level": (9, 99)}, recipe=Level, trials=6, **options)

    monkeypatch.setattr(Stages, "score", counted)
    stop = None
    whole, everything = run(), calls.copy()
    assert len(set(everything)) == len(everything)
    for resume, repeated in ((True, 0), (False, 12)):
        calls.clear()
        stop = 12
        with pytest.raises(KeyboardInterrupt):
            run()
        stop = None
        assert run(resume=resume) == whole
        assert calls == everything[:repeated] + everything
        assert not list(journal.iterdir())


RAN = Counter()


def counting(base, method, slot):
    """A subclass with a parameter `knob`, which counts the calls of its method."""

    def counted(self, *args):
        RAN[slot] += 1
        return getattr(base, method)(self, *args)

    members = {method: counted, "knob": 1.0, "__annotations__": {"knob": float}}
    cls = type(slot.title(), (base,), members | {"__module__": __name__})
    # By its name, so that a stage which is read back counts in the same place.
    globals()[cls.__name__] = cls
    return cls


class Idle(Step):
    def apply(self, stack):
        return stack


class Gray(Estimator):
    def measure(self, patch):
        return np.abs(patch.gray - 128)


@pytest.mark.parametrize(
    ("slot", "repeated"),
    [
        ("composer", "composer"),
        ("solver", "solver composer"),
        ("prior", "prior solver composer"),
        ("unary", "unary solver composer"),
        ("activity", "activity unary solver composer"),
    ],
)
def test_a_trial_repeats_only_the_stages_that_its_parameters_change(striped, slot, repeated):
    ran = {}
    for trials in (1, 3):
        RAN.clear()
        case = Case("c", *striped()[:2])
        fit(case, {f"{slot}.knob": (2, 9)}, recipe=COUNTED, trials=trials)
        ran[trials] = RAN.copy()
    assert len(ran[1]) == 6
    assert set(ran[3] - ran[1]) == set(repeated.split())


def test_only_a_parameter_that_statistics_may_read_repeats_a_priors_pass(striped):
    recipe, passes = COUNTED.replace(prior=counting(Seam, "statistics", "gathering")), {}
    for name in ("weight", "knob"):
        RAN.clear()
        fit(Case("c", *striped()[:2]), {f"prior.{name}": (2, 9)}, recipe=recipe, trials=2)
        passes[name] = RAN["gathering"]
    assert passes["knob"] == 3 * passes["weight"] > 0


COUNTED = Recipe().replace(
    prepare=counting(Idle, "apply", "prepare"),
    activity=counting(Gray, "measure", "activity"),
    unary=counting(Softmax, "costs", "unary"),
    prior=counting(Seam, "terms", "prior"),
    solver=counting(Argmin, "minimise", "solver"),
    composer=counting(Select, "compose", "composer"),
)


@pytest.mark.parametrize(
    ("name", "settings"), [("auto", {}), ("mfcrf-plus", {}), ("mfcrf", {"cells": {"size": 2}})]
)
def test_stages_that_are_read_back_give_the_image_of_a_whole_run(tmp_path, name, settings):
    frames = render(scene("cards", seed=1, shape=(72, 96)), 3, blur=5, breathing=0.03).frames
    stages = Stages(Case("c", frames), Psnr(), False, tmp_path, lambda *_: True)
    for weight in (0.3, 6, 0.3):
        asked = Recipe.load(name).set("prior.weight", weight).replace(**settings)
        whole = fuse(frames, asked)
        np.testing.assert_array_equal(stages.fuse(asked).image, whole.image)


@pytest.fixture
def cases(cli):
    for seed in (1, 2):
        made = render(scene("cards", seed, (64, 80)), 3, blur=4)
        Path(f"set/s{seed}").mkdir(parents=True)
        for name, image in [*enumerate(made.frames), ("truth", made.truth)]:
            write_image(Path(f"set/s{seed}/{name}.png"), image)


def test_the_saved_recipe_gains_on_a_scene_that_the_fit_never_saw(cli, cases):
    command = ["fit", "set", "--set", "prior.weight=200", "--search", "prior.weight=0.1:200"]
    command += ["--folds", "2", "--trials", "4"]
    found = cli.json(*command, "--save-recipe", "mine.toml")
    assert found["held_out"]["fitted"] > found["held_out"]["start"] + 1
    weight = found["final"]["parameters"]["prior.weight"]
    start = Recipe.load("mfcrf").set("prior.weight", 200)
    saved = Recipe.load("mine.toml")
    assert (saved.prior[0].weight, saved.prepare) == (weight, start.prepare)
    new = render(scene("specimen", 3, (64, 80)), 4, blur=4)
    before, after = (
        score(new.frames, fuse(new.frames, r).image, new.truth) for r in (start, saved)
    )
    assert after["psnr"] > before["psnr"] + 1
    printed = cli(*command)
    assert f"{found['held_out']['fitted']:.4f}" in printed.stdout
    assert "Fold 2 of 2" in printed.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("set --search prior.weight", "--search takes"),
        ("set --search prior.weight=5:1", "low first"),
        ("set --search prior.weight=a:b", "LOW:HIGH"),
        ("set --search prior.weight=-1:5", "greater than or equal to 0"),
        ("set --search prior.wieght=1:5", "Did you mean 'weight'"),
        ("set --search prior.weight=3", "two values"),
        ("set --search prepare.motion=shift,affine", "--align"),
        ("set --search prior.weight=1:5 --folds 3", "2 cases"),
        ("set --search prior.weight=1:5 --trials 0", "trials"),
        ("set --search prior.weight=1:5 --metric depth-corr", "No case has a true depth"),
        ("set --search prior.weight=1:5 --metric qy", "qy has no value"),
        ("set --search prior.weight=1:5 --save-recipe set/s1/0.png --overwrite", "also an input"),
        ("set/s1/0.png set/s1/1.png --search prior.weight=1:5", "No case has a truth"),
    ],
)
def test_bad_requests_are_refused(cli, cases, arguments, message):
    assert message in cli.error("fit", *arguments.split())
