"""Whatever is never sharp comes from the frame that the user names."""

from functools import cache

import cv2
import numpy as np
import pytest

from fusekit import Editor, FusekitError, Recipe, fuse
from fusekit.synthetic import render, scene

UNALIGNED = Recipe.load("stack").replace(prepare=[])


@cache
def shot():
    """A card before a wall that lies far beyond the sweep."""
    wall, *_, card = (cards := scene("cards", 2, (200, 280))).surfaces
    return render(cards._replace(surfaces=[wall._replace(depth=3 * wall.depth), card]), 4, blur=4)


def test_the_background_is_that_frames_and_the_subject_keeps_its_outline():
    frames, beyond = shot().frames, shot().depth > 3
    away = cv2.distanceTransform(beyond.view(np.uint8), cv2.DIST_L2, 5)
    plain, chosen = fuse(frames, UNALIGNED), fuse(frames, UNALIGNED, background="first")
    same = (chosen.image == frames[0]).all(axis=2)
    assert same[away > 16].mean() > 0.9 > 0.2 > (plain.image == frames[0]).all(axis=2).mean()
    assert (chosen.labels[away > 16] == 0).mean() > 0.9
    assert (chosen.image == plain.image)[away < 2].mean() > 0.97
    assert 'background = "first"' in chosen.recipe.to_toml()


def test_the_editor_keeps_it_with_the_strokes(tmp_path):
    frames, edits = shot().frames, tmp_path / "edits.json"
    wanted = fuse(frames, UNALIGNED, background=1).image
    with Editor(frames, UNALIGNED, edits=edits) as editor:
        plain = editor.image()
        editor.take_background(1)
        assert np.array_equal(editor.image(), wanted)
        assert np.array_equal(fuse(frames, UNALIGNED, edits=edits).image, wanted)
        editor.leave_out([1])
        assert [each.warning for each in editor.plain.notices if each.topic == "background"] == [
            True
        ]
        editor.take_background(None)
        editor.leave_out([])
        assert np.array_equal(editor.image(), plain)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"background": 4}, "--background takes"),
        ({"background": "none.jpg"}, "'none.jpg' is not among"),
        ({"background": 3, "range": "0:2"}, "'3' is not among"),
        ({"background": 0, "recipe": "max"}, "no background"),
    ],
)
def test_a_frame_that_cannot_supply_it_is_refused(options, cause):
    with pytest.raises(FusekitError, match=cause):
        fuse(shot().frames, **options)
