"""Options reach steps by their traits, so they serve a plugin's steps too."""

import inspect
from dataclasses import fields

import numpy as np
import pytest

import fusekit
from fusekit.cli.batch import batch
from fusekit.cli.edit import edit
from fusekit.cli.options import Stacking
from fusekit.cli.run import run
from fusekit.errors import RecipeError
from fusekit.registry import discovery


class Nudge(fusekit.Step):
    """Shift each frame by its position."""

    aligns = True

    def apply(self, stack):
        frames = [f.warped(fusekit.Warp.shift(1.5 * k, -k)) for k, f in enumerate(stack.frames)]
        return stack.with_frames(frames)


@pytest.fixture
def recipe(tmp_path, monkeypatch):
    entry = discovery.Entry(Nudge, discovery.UNPACKAGED)
    monkeypatch.setitem(discovery.installed().entries["step"], "nudge", entry)
    (tmp_path / "mine.toml").write_text('extends = "mfcrf"\nprepare = ["nudge"]')
    return str(tmp_path / "mine.toml")


@pytest.mark.parametrize("by_setting", [False, True])
def test_crop_follows_any_aligner_and_adds_no_other(recipe, striped, by_setting):
    source, settings = ("mfcrf", ["prepare=nudge"]) if by_setting else (recipe, [])
    cropping = Stacking(source, settings=settings, crop=True).resolved_recipe()
    assert [step.name for step in cropping.prepare] == ["nudge", "crop"]
    frames = striped(3)[0]
    stack = fusekit.fuse(frames, cropping).stack
    assert stack.shape == (48 - 2, 72 - 3)
    assert np.array_equal(stack.frames[0].read(), frames[0][2:, :-3])


def test_an_option_that_the_aligner_lacks_is_refused(recipe):
    with pytest.raises(RecipeError, match=r"--perspective.*'nudge'"):
        Stacking(recipe, perspective=True).resolved_recipe()


def test_a_setting_overrides_an_option():
    recipe = Stacking("stack", settings=["prepare.by=name"], order="given").resolved_recipe()
    assert recipe.prepare[0].by == "name"


@pytest.mark.parametrize("command", [run, batch, edit])
def test_each_command_has_every_shared_option(command):
    assert {field.name for field in fields(Stacking)} < set(inspect.signature(command).parameters)
