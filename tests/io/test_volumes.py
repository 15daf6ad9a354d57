from pathlib import Path

import numpy as np
import pytest

from fusekit import open_stack
from fusekit.io.volumes import calibration
from tests.io import microscope_files as made


@pytest.mark.skipif(not Path("/proc/self/fd").is_dir(), reason="counts open files as Linux does")
def test_a_folder_of_single_planes_keeps_few_files_open(tmp_path):
    planes = np.random.default_rng(0).integers(0, 255, (60, 8, 8), np.uint8)
    for number, plane in enumerate(planes):
        made.write_czi(tmp_path / f"{number}.czi", [({"Z": 0}, plane)], [0, 1])
    stack = open_stack(tmp_path)
    np.testing.assert_array_equal(np.squeeze(list(stack.images())), planes)
    held = [link for link in Path("/proc/self/fd").iterdir() if link.resolve().suffix == ".czi"]
    assert len(held) < 20


@pytest.mark.parametrize("recorded", [[], [7, 7, 7], [7, 7.01, 7.02], [7, 9, 8]])
def test_positions_that_do_not_follow_the_focus_give_way_to_the_step(recorded):
    assert calibration(1, 1, -2, 3, recorded).z_positions == (0, -2, -4)
