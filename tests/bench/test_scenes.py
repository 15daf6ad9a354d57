import numpy as np
import pytest
from skimage import data as photographs

from fusekit import open_stack
from fusekit.bench.cases import Case, find_cases
from fusekit.bench.evaluation import StackEvaluator
from fusekit.bench.scenes import other_scene
from fusekit.synthetic import sections


def odd(*images):
    frame = other_scene(open_stack(images))
    return frame and frame.number


def test_one_scene_may_be_shifted_inverted_or_blank():
    cat, cup = photographs.chelsea()[:, :400], photographs.coffee()[:300, :400]
    assert odd(cat, cup) == 1
    assert odd(cat, cat, cup, cat) == 2
    assert odd(cat, photographs.chelsea()[:, 50:450]) is None
    assert odd(cat, 255 - cat) is None
    assert odd(cat, np.zeros_like(cat)) is None


def test_optical_sections_need_no_detail_in_common():
    frames = [image[:200, :200] for image in (photographs.camera(), photographs.coins()) * 2]
    slices = sections(4, (200, 200), thickness=0.4, seed=1).frames
    photos, volume = (StackEvaluator(Case("c", each), [], draws=False) for each in (frames, slices))
    assert "different scenes" in photos.other_scene()
    assert volume.other_scene() is None


@pytest.mark.parametrize("folder", ["gray", "infrared", "medical"])
def test_public_pairs_are_one_scene_each(data, folder):
    cases = find_cases(data / folder)
    assert [odd(*case.frames) for case in cases] == [None] * len(cases)
