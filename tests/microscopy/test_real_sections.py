"""The default recipe on the files of real microscopes."""

import numpy as np
import pytest
import tifffile
from scipy import ndimage
from skimage.registration import phase_cross_correlation

from fusekit import fuse, open_stack


def fused_beside_volume(path, **choice):
    stack = open_stack(path, **choice)
    image, volume = np.atleast_3d(fuse(stack).image), np.array(list(stack.images()))
    assert (volume == image).any(axis=0).all()
    return image, volume


def test_puncta_keep_their_peaks(data):
    image, volume = fused_beside_volume(data / "microscopy/toxo.ome.tif")
    top = volume[..., 0].max(axis=0)
    peaks = top == ndimage.maximum_filter(top, 5)
    peaks &= top >= np.sort(top[peaks])[-35]
    assert (image[..., 0][peaks] >= 0.8 * top[peaks]).all()


@pytest.mark.parametrize("time", range(3))
def test_chromosomes_keep_whole_arms(data, time):
    image, volume = fused_beside_volume(data / "microscopy/chromosomes.czi", time=time)
    top = volume[..., 0].max(axis=0)
    arms = top > 0.25 * top.max()
    assert (image[..., 0][arms] < 0.5 * top[arms]).mean() < 0.005


def test_an_epithelium_matches_its_published_projection(data):
    image, _ = fused_beside_volume(data / "microscopy/epithelium.tif")
    published = tifffile.imread(data / "microscopy/epithelium-projected.tif")
    assert np.corrcoef(image.ravel(), published.ravel())[0, 1] >= 0.99


def test_a_still_specimen_stays_still_while_the_focus_drifts(data):
    path = data / "microscopy/focus-drift.ome.tif"
    first, *later = (fuse(open_stack(path, time=time)).image for time in range(4))
    for image in later:
        shift = phase_cross_correlation(first, image, upsample_factor=100, normalization=None)[0]
        assert np.hypot(*shift) < 0.1


def test_the_ground_is_as_dark_and_as_calm_as_one_section(data):
    image, volume = fused_beside_volume(data / "stacks/tubules31")
    image, volume = image[..., 0].astype(float), volume[..., 0].astype(np.float32)
    glow = ndimage.gaussian_filter(volume, (0, 3, 3)).max(axis=0)
    ground = ndimage.minimum_filter(glow < np.percentile(glow, 25), 15)
    assert image[ground].mean() < volume[:, ground].mean() + 0.5
    assert image[ground].std() < 1.1 * volume[:, ground].std()


def test_heights_follow_uneven_steps(data, cli):
    uneven = data / "microscopy/uneven-steps.ome.tif"
    cli.json("run", uneven, "--depth", "heights.tif")
    heights = tifffile.imread("heights.tif")
    assert np.nanmedian(heights) == pytest.approx(20, abs=2)
    np.testing.assert_allclose(fuse(uneven).heights(), heights, atol=1e-3)


def test_heights_are_on_the_cell_and_nowhere_else(data):
    fusion = fuse(data / "stacks/tubules31")
    heights, glow = fusion.heights(0.2), ndimage.gaussian_filter(fusion.image.astype(float), 2)
    on_cell = heights[glow > np.percentile(glow, 99)]
    assert np.isfinite(on_cell).mean() > 0.9 and np.nanstd(on_cell) > 0.2
    assert np.isnan(heights[glow < np.percentile(glow, 25)]).mean() > 0.95
