import cv2
import numpy as np
import pytest
from scipy import ndimage

from fusekit.registration.blocks import SIDE, WIDE, compare_blocks
from fusekit.registration.pyramid import blurred


def texture(seed):
    return ndimage.gaussian_filter(np.random.default_rng(seed).normal(128, 200, (70, 86)), 2)


def vectors(blocks):
    return np.einsum("rcd,rcdx->rcx", blocks.shifts, blocks.directions)


@pytest.mark.parametrize("shift", [(0, 0), (0.3, -0.5)])
@pytest.mark.parametrize(("sigma", "gain"), [(0, 1), (1.5, 1.2)])
def test_a_shift_is_found_whatever_the_blur_and_light(shift, sigma, gain):
    fixed = texture(0)
    moving = gain * ndimage.gaussian_filter(ndimage.shift(fixed, shift[::-1], mode="mirror"), sigma)
    found = vectors(compare_blocks(fixed.astype(np.float32), moving.astype(np.float32)))
    assert np.abs(found - shift).mean() < 0.04


def test_the_kernel_agrees_with_least_squares():
    fixed = texture(1).astype(np.float32)
    moving = (ndimage.shift(fixed, (0.2, 0.4), mode="mirror") + 0.1 * texture(2)).astype(np.float32)
    blocks, mean = compare_blocks(fixed, moving), (fixed + moving) / 2
    wide, laplacian = blurred(mean, WIDE), cv2.Laplacian(mean, -1)
    (gy, gx), (y, x) = np.gradient(mean), np.indices(mean.shape)
    terms = [np.ones_like(mean), mean, laplacian, gx**2 + gy**2, wide - mean]
    terms += [np.square(np.gradient(wide)).sum(axis=0), x * laplacian + gx, y * laplacian + gy]
    for block in np.ndindex(blocks.detail.shape):
        left, top = (blocks.centres[block] - (SIDE - 1) / 2).astype(int)
        part = np.s_[top : top + SIDE, left : left + SIDE]
        for used, found in (([], blocks.mismatch), ([gx, gy], blocks.residual)):
            design = np.array([term[part].ravel() for term in terms + used]).T
            squares = np.linalg.lstsq(design, (fixed - moving)[part].ravel().astype(float))[1]
            assert found[block] == pytest.approx(squares[0] / SIDE**2, rel=0.01)


def test_what_only_one_image_shows_says_nothing():
    blank = np.zeros((70, 86), np.float32)
    assert np.isinf(compare_blocks(blank, texture(3).astype(np.float32)).variances).all()
    assert np.isinf(compare_blocks(blank, blank).variances).all()
