"""The default recipe on optical sections."""

import cv2
import numpy as np
import pytest

from fusekit import fuse
from fusekit.synthetic import sections

SHAPE = (100, 140)


def kept(image, stack):
    """Each cell's brightness above the ground, against the truth."""
    return [
        (image[cell.mask].mean() - stack.ground) / (stack.truth[cell.mask].mean() - stack.ground)
        for cell in stack.cells
    ]


@pytest.mark.parametrize(("blank", "zeroed"), [(0, False), (150, False), (40, True)])
def test_every_cell_keeps_its_brightness_however_many_slices_are_blank(blank, zeroed):
    stack = sections(14, SHAPE, fading=0.9, blank=blank, seed=211)
    frames = np.array(stack.frames)
    frames[14:] *= not zeroed
    image = fuse(list(frames)).image
    assert kept(image, stack) == pytest.approx([1] * len(stack.cells), abs=0.1)
    assert np.median(image[stack.truth < stack.ground + 1]) == pytest.approx(stack.ground, abs=2)


def test_a_cell_keeps_its_brightness_beside_a_brighter_one_in_another_section():
    rng, (y, x) = np.random.default_rng(215), np.indices(SHAPE)
    cells = [np.hypot(y - 50, x - column) < 9 for column in (60, 76)]
    volume = np.zeros((12, *SHAPE))
    volume[3][cells[0]], volume[9][cells[1]] = 300, 220
    image = fuse(list(np.uint16(100 + rng.poisson(volume + 4)))).image - 104.0
    assert image[cells[1]].mean() > 0.9 * 220
    assert image[cells[0]].mean() > 0.9 * 300


def test_cells_in_eight_bits_keep_their_brightness_too():
    stack = sections(14, SHAPE, thickness=0.5, blank=40, seed=212)
    image = fuse([np.uint8(frame // 4) for frame in stack.frames]).image * 4.0 + 1.5
    assert kept(image, stack) == pytest.approx([1] * len(stack.cells), abs=0.15)


def test_faint_spots_stay_and_noisy_pixels_do_not_become_spots():
    rng, (y, x) = np.random.default_rng(213), np.indices(SHAPE)
    # A camera's noise has long tails.
    volume = 200 + 3 * rng.standard_t(7, (30, *SHAPE))
    places = [(row, column) for row in (20, 50, 80) for column in (15, 45)]
    for section, (row, column) in zip(range(1, 30, 5), places, strict=True):
        volume[section] += 20 * np.exp(-((y - row) ** 2 + (x - column) ** 2) / 4.5)
    image = fuse(list(np.rint(volume).astype(np.uint16))).image - 200.0
    assert min(cv2.blur(image, (3, 3))[place] for place in places) > 11

    def kurtosis(ground):
        return np.mean(ground**4) / np.mean(ground**2) ** 2

    assert kurtosis(image[:, 60:]) < 1.25 * kurtosis(volume - 200)
