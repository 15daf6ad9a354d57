"""Pictures that are fused by regions. The limits are lowered, so that small ones are."""

import numpy as np
import pytest
import tifffile
from scipy import ndimage

from fusekit import fuse
from fusekit.pipeline import budget


@pytest.fixture(scope="module")
def sheet():
    """Junctions on a wavy sheet that has a wide hole, over a ground that brightens with depth."""
    rng, (y, x) = np.random.default_rng(2), np.indices((620, 700))
    heights = 2 + 2 * np.sin(x / 40) * np.cos(y / 55)
    lines = ((y % 14 == 0) | (x % 14 == 0)) & (np.hypot(y - 310, x - 350) > 150)
    junctions = 600 * ndimage.gaussian_filter(lines.astype(float), 0.8)
    planes = [100 + z + junctions * np.exp(-((z - heights) ** 2)) for z in range(5)]
    return np.uint16(planes + rng.normal(0, 4, (5, *y.shape))), lines


@pytest.fixture
def slide(sheet, tmp_path, monkeypatch):
    tifffile.imwrite(tmp_path / "slide.tif", sheet[0], metadata={"axes": "ZYX"})
    monkeypatch.setattr(budget, "SLIDE_PIXELS", 100_000)
    monkeypatch.setattr(budget, "KEPT_BYTES", 0)
    monkeypatch.setattr(budget, "REGION_SIDE", 512)
    return tmp_path / "slide.tif"


def test_regions_keep_the_junctions_and_leave_no_seam(sheet, slide):
    (volume, lines), fusion = sheet, fuse(slide, "sections")
    [facts] = [notice.facts for notice in fusion.notices if notice.topic == "regions"]
    assert facts == {"regions": 6, "cell": 6}
    assert np.array_equal(fusion.image, np.choose(fusion.labels, volume))
    assert (fusion.image < 0.7 * volume.max(axis=0))[lines].mean() < 0.001
    # The regions meet in the hole, where nothing but their neighbours holds the labels.
    cells = fusion.labelling.cells
    down, across = (np.abs(np.diff(cells, axis=axis)).mean(axis=1 - axis) for axis in (0, 1))
    assert down[51] <= np.quantile(down, 0.9)
    assert across[[38, 77]].max() <= np.quantile(across, 0.9)
    assert fusion.energy.shape == cells.shape


@pytest.mark.parametrize("way", ["max", "mean"])
def test_a_slide_is_projected_exactly(sheet, slide, way):
    assert np.array_equal(fuse(slide, way).image, getattr(sheet[0], way)(axis=0).round())


def test_the_best_slice_of_a_slide_is_still_one_section(slide):
    assert len(np.unique(fuse(slide, "best-slice").labels)) == 1


def test_a_slide_of_photographs_is_blended_by_regions_too(sheet, slide):
    fusion = fuse(slide, "stack", align=False)
    assert "regions" in {notice.topic for notice in fusion.notices}
    assert np.corrcoef(fusion.image.ravel(), sheet[0].max(axis=0).ravel())[0, 1] > 0.97
