"""Recipe files of format 1 open whole, though they name what has been replaced."""

from pathlib import Path

import numpy as np
import pytest

from fusekit import Recipe, fuse
from fusekit.composers.pyramid import Pyramid
from fusekit.errors import RecipeError
from fusekit.synthetic import sections
from fusekit.unary.reblur import Reblur

# As `--save-recipe` of release 0.1.0 wrote it, and as its images hold it.
SAVED = Path(__file__).with_name("stack-0.1.0.toml")


def load(tmp_path, text):
    (tmp_path / "old.toml").write_text(text)
    return Recipe.load(tmp_path / "old.toml")


def test_the_saved_default_opens_and_runs(striped):
    recipe = Recipe.load(SAVED)
    assert recipe.unary == Reblur()
    assert [step.name for step in recipe.prepare] == ["order", "align", "exposure"]
    frames = striped()[0]
    assert np.array_equal(fuse(frames, recipe).image, fuse(frames).image)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('unary = "spill"', Reblur()),
        ('unary = {name = "spill", weight = 2, charge = 0}', Reblur(weight=2, strength=0)),
        ('unary = {name = "spill", charge = 1e6}', Reblur(strength=15e6)),
        ('extends = "stack"\nunary = {charge = 0.5, floor = 2}', Reblur(floor=2, strength=7.5)),
        ('extends = "stack"\nunary.spill.charge = 0.5', Reblur(strength=7.5)),
    ],
)
def test_spill_becomes_reblur(tmp_path, text, expected):
    assert load(tmp_path, text).unary == expected


def test_other_unaries_keep_their_names_and_charges(tmp_path):
    assert load(tmp_path, 'extends = "mfcrf-plus"\nunary.charge = 0.5').unary.charge == 0.5
    with pytest.raises(RecipeError, match="their-plugin"):
        load(tmp_path, 'unary = {name = "spill", from = "their-plugin"}')


def test_a_saved_default_of_the_second_release_treats_each_subject_as_it_did():
    recipe = Recipe.load(SAVED.with_name("stack-0.2.0.toml"))
    surface, volume = recipe.chosen("surface"), recipe.chosen("sections")
    assert (surface.unary, surface.composer) == (Reblur(), Pyramid())
    assert [step.name for step in surface.prepare] == ["order", "align", "marks", "exposure"]
    assert [step.name for step in volume.prepare] == ["order", "align", "marks"]
    assert (volume.composer.denoise, volume.composer.levels, volume.unary.occlusion) == (
        0,
        0,
        False,
    )
    assert fuse(sections(4, (64, 96), seed=1).frames, recipe).recipe == volume


def test_scientific_true_keeps_its_meaning(tmp_path):
    text = SAVED.with_name("stack-0.2.0.toml").read_text().replace("fic = false", "fic = true")
    volume = load(tmp_path, text).chosen("sections")
    assert (volume.composer, volume.prepare[-1].name) == (Pyramid(), "exposure")


@pytest.mark.parametrize(
    "text",
    [
        "composer.scientific = true",
        "prepare.exposure.scientific = true",
        "prepare.scientific = true",
    ],
)
def test_a_written_file_that_names_scientific_opens(tmp_path, text):
    recipe, plain = load(tmp_path, f'extends = "stack"\n{text}'), Recipe.load("stack")
    assert (recipe.prepare, recipe.composer) == (plain.prepare, plain.composer)
