"""Fusing a part of the sweep."""

import numpy as np
import pytest

from fusekit import Editor, FusekitError, Recipe, fuse
from fusekit.synthetic import sections

FRAMES = sections(8, (48, 64), seed=3).frames


@pytest.mark.parametrize("given", ["2:5", (2, 5), range(2, 6)])
def test_a_range_gives_what_those_frames_give_and_keeps_their_numbers(given):
    part, alone = fuse(FRAMES, "sections", range=given), fuse(FRAMES[2:6], "sections")
    assert np.array_equal(part.image, alone.image)
    assert np.array_equal(part.labels, alone.labels + 2)
    assert 'range = "2:5"' in part.recipe.to_toml()


def test_the_editor_opens_a_range():
    with Editor(FRAMES, Recipe.load("auto").replace(range="5:")) as editor:
        assert np.array_equal(editor.image(), fuse(FRAMES[5:]).image)


@pytest.mark.parametrize("given", ["3", "a:b", "-1:4", "4:4", "5:2", "2:8", "7:", "1:2:3"])
def test_a_bad_range_is_refused(given):
    with pytest.raises(FusekitError, match="--range"):
        fuse(FRAMES, range=given)
