"""Gaps in focus, on rendered slopes from which frames are taken out."""

import numpy as np
import pytest

from fusekit import fuse
from fusekit.editor.doubts import doubts
from fusekit.synthetic import render, scene

SHAPE = 150, 200


def gaps(fusion):
    return [notice for notice in fusion.notices if notice.topic == "gap"]


@pytest.fixture(scope="module")
def slope():
    return render(scene("slope", 4, SHAPE), 12, blur=14)


def test_a_gap_is_named_and_shown_among_the_doubts(slope):
    fusion = fuse(slope.frames[:4] + slope.frames[7:], prepare=[])
    (notice,) = gaps(fusion)
    assert notice.warning and "between frame 3 and frame 4" in notice.text
    assert notice.facts["frames"] == [3, 4] and 3 <= notice.facts["steps"] <= 5
    first, second, *_ = doubts(fusion)
    assert (first.gap, first.frame, first.rival, second.gap) == (True, 3, 4, False)
    assert slope.depth[first.y, first.x] == pytest.approx(5, abs=0.7)


def test_an_even_sweep_has_none_even_if_it_stops_short(slope):
    assert not gaps(fuse(slope.frames, prepare=[]))
    assert not gaps(fuse(slope.frames[:5], prepare=[]))


def test_a_long_step_through_empty_space_is_no_gap():
    cards = scene("cards", 2, SHAPE)
    wall, *_, card = cards.surfaces
    sloping = card._replace(
        depth=card.depth + np.linspace(0, 0.2, card.depth.shape[1], dtype=np.float32)
    )
    frames = render(cards._replace(surfaces=[wall, sloping]), 12, blur=14).frames
    assert not gaps(fuse(frames[:4] + frames[-2:], prepare=[]))
