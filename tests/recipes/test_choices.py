"""The stored recipe is the one that ran, and a setting either acts or is refused."""

import numpy as np
import pytest

from fusekit import Recipe, fuse
from fusekit.errors import RecipeError
from fusekit.registry import discovery
from fusekit.synthetic import render, scene, sections

BUILT_IN = [
    name
    for name, (_, package) in discovery.installed().entries["recipe"].items()
    if package == discovery.OWN_PACKAGE
]
STACKS = {
    "surface": render(scene("cards", 1, (48, 64)), 3, blur=3).frames,
    "sections": sections(3, (48, 64), seed=1).frames,
}


@pytest.mark.parametrize("subject", STACKS)
@pytest.mark.parametrize("name", BUILT_IN)
def test_the_stored_recipe_gives_the_same_bytes(tmp_path, quick_ica, name, subject):
    first = fuse(STACKS[subject], name, align=False)
    (tmp_path / "stored.toml").write_text(first.recipe.to_toml())
    again = fuse(STACKS[subject], tmp_path / "stored.toml")
    assert not first.recipe.choices
    assert again.recipe == first.recipe
    assert again.image.tobytes() == first.image.tobytes()


@pytest.mark.parametrize(("subject", "name"), [("surface", "stack"), ("sections", "sections")])
def test_auto_chooses_before_the_settings_apply(subject, name):
    fusion = fuse(STACKS[subject], settings={"unary.weight": 0.01})
    assert fusion.recipe == Recipe.load(name).set("unary.weight", 0.01)
    assert not np.array_equal(fusion.image, fuse(STACKS[subject]).image)


def test_a_setting_that_the_chosen_recipe_lacks_is_refused():
    settings = {"prepare.exposure.tolerance": 0.5}
    assert fuse(STACKS["surface"], settings=settings).recipe.prepare[-1].tolerance == 0.5
    with pytest.raises(RecipeError, match=r"'sections'.*Unknown parameter"):
        fuse(STACKS["sections"], settings=settings)
    with pytest.raises(RecipeError, match="scientific"):
        Recipe.load("auto").set("composer.scientific", True)


def test_a_setting_of_alignment_is_refused_without_alignment(cli):
    with pytest.raises(RecipeError, match="alignment"):
        fuse(STACKS["surface"], align=False, settings={"prepare.motion": "shift"})
    assert "alignment" in cli.error("run", "--sample", "--no-align", "--set", "prepare.crop=true")
    kept = fuse(STACKS["surface"], align=False, settings={"prepare.align.misfits": "keep"})
    assert kept.recipe.prepare[1].misfits == "keep"


def test_auto_is_listed_with_its_choices(cli):
    assert "surface=stack sections=sections" in cli("list", "recipes").stdout


def test_a_recipe_with_choices_is_saved_whole(tmp_path):
    recipe = Recipe.load("auto").set("unary.weight", 2).replace(noise=3)
    (tmp_path / "both.toml").write_text(recipe.to_toml())
    assert Recipe.load(tmp_path / "both.toml") == recipe


def test_the_command_line_reports_and_stores_what_ran(cli):
    report = cli.json(
        "run", "--sample", "--nearest", "last", "--noise", 3, "--save-recipe", "r.toml"
    )
    assert report["recipe"] == "stack"
    assert report["diagnosis"] == {"subject": "surface", "nearest": "last", "noise": 3}
    assert Recipe.load("r.toml") == Recipe.load("stack").replace(nearest="last", noise=3)
