"""Arrays with named axes."""

from itertools import permutations

import numpy as np
import pytest
import zarr

from fusekit import FusekitError, fuse, open_stack
from fusekit.synthetic import sections

CZYX = np.array([sections(6, (40, 56), seed=seed).frames for seed in range(4)])
PROJECTED = np.moveaxis(CZYX.max(axis=1), 0, 2)


class Labelled:
    """As much of an xarray DataArray as fusekit asks for. It notes what is read."""

    def __init__(self, values, dims, coords=None):
        self._values, self.dims, self.coords, self.read = values, dims, coords or {}, []
        self.shape, self.dtype = values.shape, values.dtype

    def __getitem__(self, index):
        self.read.append(self._values[index].shape)
        return self._values[index]


@pytest.mark.parametrize("order", list(permutations(range(4)))[::5])
def test_axes_in_any_order(order):
    axes = "".join("CZYX"[axis] for axis in order)
    assert np.array_equal(fuse(CZYX.transpose(order), "max", axes=axes).image, PROJECTED)


@pytest.mark.parametrize("count", [2, 3, 4])
def test_channels_last_are_neither_alpha_nor_colour(count):
    volume = np.moveaxis(CZYX[:count], 0, 3).copy()
    volume[::2, :8, :, -1] = 0
    fusion = fuse(volume, axes="ZYXC" if count > 2 else None)
    assert (fusion.diagnosis.subject, fusion.stack.format.alpha) == ("sections", False)
    assert (volume == fusion.image).any(axis=0).all()
    assert np.array_equal(fuse(list(volume), axes="ZYXC").image, fusion.image)


def test_named_axes_and_channels_are_read_a_plane_at_a_time():
    array = Labelled(CZYX[None], ("time", "channel", "z", "y", "x"), {"channel": list("abcd")})
    stack = open_stack(array, channel="c")
    assert (array.read, stack.format.guide_channels) == ([], [2])
    assert np.array_equal(fuse(stack, "max").image, PROJECTED)
    assert array.read == [(4, 40, 56)] * 6


def test_a_zarr_array():
    array = zarr.array(CZYX, chunks=(1, 1, 16, 16))
    assert np.array_equal(fuse(array, axes="CZYX").image, fuse(CZYX, axes="CZYX").image)


def test_a_dask_array():
    array = pytest.importorskip("dask.array").from_array(CZYX, chunks=(1, 1, 20, 20))
    assert np.array_equal(fuse(array, "max", axes="czyx").image, PROJECTED)


def test_a_time_point_is_chosen():
    assert np.array_equal(
        fuse(open_stack(CZYX, time=2, axes="TZYX"), "max").image, PROJECTED[..., 2]
    )
    with pytest.raises(FusekitError, match="4 time points"):
        fuse(CZYX, axes="TZYX")


@pytest.mark.parametrize(
    ("array", "axes"),
    [
        (CZYX, None),
        (CZYX.swapaxes(0, 1), None),
        (CZYX[None], None),
        (np.moveaxis(CZYX, 0, 3), None),
        (list(CZYX), None),
        (Labelled(CZYX, ("tile", "z", "y", "x")), None),
        (CZYX, "ZYX"),
        (CZYX, "ZZYX"),
        (CZYX, "CTYX"),
        (CZYX, "CZQX"),
        ("frames.tif", "ZYX"),
    ],
)
def test_axes_in_doubt_are_refused(array, axes):
    with pytest.raises(FusekitError, match="axes="):
        fuse(array, axes=axes)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
def test_a_fourth_dye_is_not_taken_for_alpha(dtype):
    dyes = np.random.default_rng(0).integers(10, 200, (3, 16, 20, 4)).astype(dtype)
    with pytest.raises(FusekitError, match="axes="):
        fuse(dyes)
    np.testing.assert_array_equal(fuse(dyes, "max", axes="ZYXC").image, dyes.max(axis=0))
