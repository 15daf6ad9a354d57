"""The type and scale of the values do not change the picture."""

import numpy as np
import pytest
import tifffile

from fusekit import fuse, open_stack
from fusekit.errors import InputError


def noisy(frames):
    return frames + np.random.default_rng(0).normal(0, 5, np.shape(frames))


def test_signed_frames_have_the_noise_of_unsigned_ones(striped):
    frames = noisy(np.array(striped(shape=(96, 144))[0]) / 4).round()
    unsigned = fuse(list((frames + 500).astype("u2")), align=False).stack.noise
    assert unsigned > 2
    assert fuse(list((frames - 500).astype("i2")), align=False).stack.noise == pytest.approx(
        unsigned, rel=0.01
    )


@pytest.mark.parametrize("scale", [1e-16, 1e12])
def test_floats_fuse_alike_up_to_the_limits(striped, scale):
    frames = noisy(striped()[0]).astype("f4")
    plain, scaled = (fuse(list(frames * by), align=False).image / by for by in (1, scale))
    assert np.abs(plain - scaled).mean() < 0.1


@pytest.mark.parametrize(("scale", "advice"), [(1e-25, "Scale them up"), (1e20, "frames down")])
def test_floats_beyond_the_limits_are_refused(striped, scale, advice):
    with pytest.raises(InputError, match=advice):
        fuse([frame * scale for frame in striped()[0]])


def test_other_channels_do_not_change_the_guiding_one(striped, tmp_path):
    guide = noisy(np.array(striped(shape=(96, 144))[0])[..., 1]).astype("f4")
    planes = np.stack([guide, guide[:, ::-1], guide[::-1, :, ::-1], guide * 0.1], axis=1)
    tifffile.imwrite(tmp_path / "a.tif", planes, imagej=True, metadata={"axes": "ZCYX"})
    together = fuse(open_stack(tmp_path / "a.tif", channel=0), prepare=[]).image[..., 0]
    assert np.abs(together - fuse(list(guide), "sections", prepare=[]).image).mean() < 0.1
