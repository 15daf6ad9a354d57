"""Projections, the best slice, slabs, and channels that go their own ways."""

import numpy as np
import pytest
import tifffile
from scipy import ndimage

from fusekit import FusekitError, PixelFormat, Recipe, StoredFrame, fuse, open_stack
from fusekit.io.opening import stack_of

Y, X = np.indices((64, 96))
NUCLEUS = np.hypot(Y - 32, X - 48) < 20
SPOT = np.exp(-((Y - 30) ** 2 + (X - 50) ** 2) / 4)


def saved(path, volume, names):
    """`volume` is (sections, channels, rows, columns)."""
    tifffile.imwrite(path, volume, metadata={"axes": "ZCYX", "Channel": {"Name": names}})
    return path


@pytest.fixture
def volume():
    """A nucleus in section 2, a spot over it in section 7, and a stain that is sharp in 5."""
    rng = np.random.default_rng(0)
    light = np.zeros((9, 3, *Y.shape))
    light[2, 0], light[7, 1] = 2000 * NUCLEUS, 300 * SPOT
    stain = ndimage.binary_dilation(rng.random(Y.shape) < 0.01) * 1500.0
    light[:, 2] = [2000 - ndimage.gaussian_filter(stain, 0.5 + abs(z - 5)) for z in range(9)]
    return np.uint16(100 + light + rng.normal(0, 4, light.shape))


@pytest.fixture
def cell(tmp_path, volume):
    return saved(tmp_path / "cell.ome.tif", volume, ["DAPI", "GFP", "BF"])


def test_each_channel_keeps_what_shines_in_it(tmp_path, volume):
    image = fuse(saved(tmp_path / "two.ome.tif", volume[:, :2], ["DAPI", "GFP"])).image
    assert np.array_equal(image[NUCLEUS, 0], volume[2, 0][NUCLEUS])
    assert image[30, 50, 1] == volume[7, 1, 30, 50]
    assert image[SPOT < 1e-6, 1].mean() == pytest.approx(99.5, abs=0.5)


def test_a_guiding_channel_decides_for_all(cell, volume):
    fusion = fuse(open_stack(cell, channel="GFP"))
    copied = np.take_along_axis(volume, fusion.labels[None, None].astype(int), axis=0)[0]
    assert np.array_equal(fusion.image, np.moveaxis(copied, 0, 2))
    assert fusion.labels[30, 50] == 7


def test_transmitted_light_is_taken_where_it_is_sharp_and_not_where_it_is_bright(cell, volume):
    fusion = fuse(open_stack(cell, channel="BF"))
    assert not fusion.diagnosis.glowing
    assert (fusion.labels == 5).mean() > 0.99


@pytest.mark.parametrize("way", ["max", "mean", "min"])
@pytest.mark.parametrize("dtype", ["uint16", "int16", "float32"])
def test_a_projection_is_exact(volume, way, dtype):
    planes = volume[:, 0].astype(dtype)
    wanted = getattr(planes.astype(float), way)(axis=0)
    image = fuse(list(planes), way).image
    assert image.dtype == dtype
    assert np.array_equal(image, (wanted if dtype == "float32" else wanted.round()).astype(dtype))


def test_a_projection_reads_each_plane_in_its_range_once(volume):
    reads = []
    form = PixelFormat.of(Y.shape, 1, "uint16")
    stored = [StoredFrame(form, lambda z=z: reads.append(z) or volume[z, 0]) for z in range(9)]
    image = fuse(stack_of(stored), "max", range="3:6").image
    assert reads == [3, 4, 5, 6]
    assert np.array_equal(image, volume[3:7, 0].max(axis=0))


def test_a_projection_refuses_nan(volume):
    planes = volume[:, 0].astype(np.float32)
    planes[4, 3, 3] = np.nan
    with pytest.raises(FusekitError, match="frame 4: some pixels are NaN"):
        fuse(list(planes), "max")


@pytest.mark.parametrize(("channel", "best"), [("DAPI", 2), ("GFP", 7), ("BF", 5)])
def test_the_best_slice_is_one_whole_section(cell, volume, channel, best):
    image = fuse(open_stack(cell, channel=channel), "best-slice").image
    assert np.array_equal(image, np.moveaxis(volume[best], 0, 2))


def test_channels_take_their_own_recipes_and_the_result_records_them(cell, volume, cli):
    output = cell.with_name("flat.tif")
    cli.json("run", cell, "-o", output, "--per-channel", "BF=best-slice", "--per-channel", "1=max")
    dapi, gfp, bright = tifffile.imread(output)
    assert np.array_equal(dapi[NUCLEUS], volume[2, 0][NUCLEUS])
    assert np.array_equal(gfp, volume[:, 1].max(axis=0))
    assert np.array_equal(bright, volume[5, 2])
    again = fuse(cell, Recipe.load(output)).image
    assert np.array_equal(again, np.dstack([dapi, gfp, bright]))


@pytest.mark.parametrize(
    ("channels", "message"),
    [({"RFP": "max"}, "Unknown channel 'RFP'"), ({"GFP": "max", 1: "min"}, "two recipes")],
)
def test_a_wrong_table_of_channels_is_refused(cell, channels, message):
    with pytest.raises(FusekitError, match=message):
        fuse(cell, channels=channels)


def test_other_channels_are_sampled_round_the_surface_of_one(tmp_path, cli):
    rng, heights = np.random.default_rng(1), 3 + X // 32
    depth = np.arange(12)[:, None, None]
    junctions = 100 + 900 * (depth == heights) * ((Y % 8 == 0) | (X % 8 == 0))
    other = rng.integers(100, 4000, junctions.shape)
    volume = np.uint16(np.stack([junctions + rng.normal(0, 3, other.shape), other], axis=1))
    path = saved(tmp_path / "sheet.ome.tif", volume, ["cadherin", "myosin"])
    cli.json(
        *("run", path, "-o", tmp_path / "flat.tif", "--channel", "cadherin", "--delta-z", "1"),
        *("--set", "composer.offsets=0,4"),
    )
    wanted = (other * (np.abs(depth - heights - 4) <= 1)).max(axis=0)
    away_from_steps = np.abs(X % 32 - 16) < 9
    assert (tifffile.imread(tmp_path / "flat.tif")[1] == wanted)[away_from_steps].all()
