from functools import cache

import numpy as np
import pytest
import tifffile

from fusekit import Recipe, open_stack
from fusekit.errors import InputError
from fusekit.pipeline.preparation import prepare
from fusekit.prepare.screen import Screen
from fusekit.synthetic import render, scene, sections


@cache
def frames_of(name, **camera):
    return list(render(scene(name, 12, (120, 160)), 3, blur=4, **camera).frames)


def prepared(frames, name="auto", align=False):
    recipe = Recipe.load(name).replace(noise=0)
    return prepare(open_stack(frames), recipe if align else recipe.unaligned())


@pytest.mark.parametrize("align", [True, False])
@pytest.mark.parametrize("name", ["stack", "mfcrf"])
def test_two_stacks_are_refused_by_name(name, align):
    with pytest.raises(InputError, match=r"frame 0 to frame 2 .*frame 3 to frame 5 .*batch"):
        prepared(frames_of("cards") + frames_of("specimen"), name, align)


def test_two_stacks_are_found_when_their_files_alternate():
    mixed = [
        f for pair in zip(frames_of("cards"), frames_of("specimen"), strict=True) for f in pair
    ]
    with pytest.raises(InputError, match="2 different stacks"):
        prepared(mixed)


@pytest.mark.parametrize("position", [0, 2, 3])
def test_a_stray_is_left_out_without_alignment(position, caplog):
    frames = list(frames_of("cards"))
    frames.insert(position, frames_of("specimen")[1])
    stack = prepared(frames)
    assert {frame.number for frame in stack.frames} == {0, 1, 2, 3} - {position}
    assert stack.reference.number != position
    assert f"frame {position} does not fit" in caplog.text


def test_shaken_frames_are_one_stack_and_stay_unmoved():
    stack = Screen().apply(open_stack(frames_of("cards", shake=8)))
    assert [frame.warp.offset for frame in stack.frames] == [(0, 0)] * 3


@pytest.mark.parametrize(("name", "align"), [("mfcrf", True), ("mfcrf", False), ("stack", False)])
@pytest.mark.parametrize("count", [2, 3])
def test_pictures_of_different_kinds_are_all_kept_as_they_are(name, align, count):
    frames = [frames_of(each)[1] for each in ("cards", "specimen", "beads")[:count]]
    stack = prepared(frames, name, align)
    assert [frame.warp.offset for frame in stack.frames] == [(0, 0)] * count


@pytest.mark.parametrize("align", [True, False])
def test_the_pages_of_one_file_are_one_stack(tmp_path, align):
    pages = np.array(frames_of("cards") + frames_of("specimen"))
    tifffile.imwrite(tmp_path / "pages.tif", pages, photometric="rgb")
    assert len(prepared(tmp_path / "pages.tif", align=align)) == 6


@pytest.mark.parametrize("align", [True, False])
@pytest.mark.parametrize(("count", "seed"), [(3, 171), (7, 173), (14, 174)])
@pytest.mark.parametrize("bits", [8, 16])
def test_optical_sections_are_never_split_dropped_or_moved(count, seed, bits, align):
    frames = list(sections(count, (120, 160), blank=4, seed=seed).frames)
    if bits == 8:
        frames = [(frame / np.max(frames) * 255).astype(np.uint8) for frame in frames]
    stack = prepared(frames, align=align)
    assert [frame.warp.offset for frame in stack.frames] == [(0, 0)] * len(frames)


def test_two_focus_stacks_of_scientific_data_are_refused():
    frames = [frame[..., 1] * np.uint16(9) for frame in frames_of("cards") + frames_of("specimen")]
    with pytest.raises(InputError, match="2 different stacks"):
        prepared(frames)
