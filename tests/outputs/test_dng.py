"""RAW in, DNG out. The frames are mosaics that the tests make, and LibRaw develops the results."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import rawpy
import tifffile
from PIL import Image
from scipy import ndimage

from fusekit import Editor, open_stack
from fusekit.io.opening import undeveloped
from fusekit.io.reading import read_header, read_image
from fusekit.io.writing import write_image

BLACK, WHITE = 256, 4095
NEUTRAL = np.array([0.5, 1, 0.7])
FROM_XYZ = [6461, -1164, -857, -3825, 11597, 2534, -416, 1540, 6039]


def write_raw(path, light, orientation=1):
    """`light` is balanced, and 1 is where the green pixels clip."""
    y, x = np.indices(light.shape[:2])
    mosaic = np.take_along_axis(light * NEUTRAL, (y % 2 + x % 2)[..., None], 2)[..., 0]
    tags = [
        (271, "s", 0, "Maker"),
        (272, "s", 0, "Model"),
        (274, "H", 1, orientation),
        (33421, "H", 2, (2, 2)),
        (33422, "B", 4, (0, 1, 1, 2)),
        (50706, "B", 4, (1, 4, 0, 0)),
        (50714, "H", 1, BLACK),
        (50717, "H", 1, WHITE),
        (50721, "2i", 9, [part for value in FROM_XYZ for part in (value, 10_000)]),
        (50728, "2I", 3, [part for value in NEUTRAL for part in (round(10 * value), 10)]),
        (50730, "2i", 1, (1, 2)),
        (50735, "s", 0, "serial-4711"),
        (50778, "H", 1, 21),
    ]
    Path(path).parent.mkdir(exist_ok=True)
    stored = np.rint(BLACK + mosaic.clip(0, 1) * (WHITE - BLACK)).astype("u2")
    tifffile.imwrite(path, stored, photometric="cfa", extratags=tags, metadata=None)


def develop(path, **options):
    plain = {"no_auto_bright": True, "adjust_maximum_thr": 0, "gamma": (2.4, 12.92)}
    with rawpy.imread(str(path)) as raw:
        return raw.postprocess(use_camera_wb=True, output_bps=16, **plain, **options) / 65535


@pytest.fixture(scope="module")
def scene():
    """Two frames in linear light, each sharp in one half, and the sharp whole."""
    rng = np.random.default_rng(0)
    texture = ndimage.gaussian_filter(rng.normal(size=(96, 144, 1)), (1.2, 1.2, 0))
    tint = 1 + 0.3 * np.sin(np.arange(96)[:, None, None] / 15 + np.arange(3) * 2)
    sharp = (0.25 + 0.06 * texture / texture.std()) * tint
    blurred, left = ndimage.gaussian_filter(sharp, (3, 3, 0)), np.arange(144)[:, None] < 72
    return np.where(left, sharp, blurred), np.where(left, blurred, sharp), sharp


@pytest.fixture
def shots(cli, scene):
    for name, light in zip(("in/a.dng", "in/b.dng", "sharp.dng"), scene, strict=True):
        write_raw(name, light)


def test_a_raw_stack_comes_out_sharp_and_in_its_colours(cli, shots):
    cli.json("run", "in", "-o", "out.dng", "--aligned", "aligned")
    truth = develop("sharp.dng")
    assert np.abs(develop("out.dng") - truth).mean() < 0.004
    assert np.abs(develop("in/a.dng") - truth).mean() > 0.015
    with tifffile.TiffFile("out.dng") as file:
        thumbnail, tags = file.pages.first, file.pages.first.tags
        assert "ImageDescription" not in tags and b"<fusekit:Recipe>" in tags["XMP"].value
        assert (file.series[1].shape, file.series[1].keyframe.photometric) == (truth.shape, 34892)
        assert tags["ColorMatrix1"].value[::2] == tuple(FROM_XYZ)
        assert (tags["BaselineExposure"].value, tags["Model"].value) == ((1, 2), "Model")
        assert np.divide(tags["AsShotNeutral"].value[::2], 1e6) == pytest.approx(NEUTRAL)
        assert np.abs(thumbnail.asarray() / 255 - truth).mean() < 0.005
    assert b"serial-4711" not in Path("out.dng").read_bytes()
    assert read_header(Path("out.dng"))[0].metadata.is_result
    # The other outputs are developed.
    assert np.abs(tifffile.imread("aligned/0000-a.tif") / 65535 - develop("in/a.dng")).mean() < 2e-3


def test_highlights_keep_their_room_and_blown_ones_stay_white(cli, scene):
    for name, light, flicker in zip("ab", scene, (1, 1.15), strict=False):
        light = light * flicker
        light[8:40, 8:40], light[56:88, 8:40] = np.multiply((1.6, 0.6, 0.5), flicker), 5
        write_raw(f"in/{name}.dng", light, orientation=3)
    cli.json("run", "in", "-o", "out.dng", "--no-align")
    assert develop("out.dng")[::-1, ::-1][62:82, 14:34].min() > 0.99
    red, green, _ = tifffile.imread("out.dng", series=1)[::-1, ::-1][24, 24] / NEUTRAL / 65535
    assert red > 1.5 and red / green == pytest.approx(1.6 / 0.6, rel=0.03)


def test_the_matrix_that_libraw_knows_serves_without_a_profile(shots):
    frame = undeveloped(open_stack("in")).frames[0]
    metadata = replace(frame.metadata, sensor=replace(frame.metadata.sensor, profile=()))
    write_image(Path("out.dng"), frame.read(), metadata)
    assert np.abs(develop("out.dng") - develop("in/a.dng")).mean() < 0.001


def test_a_real_camera(cli, data):
    chart = data / "files/colour-chart.dng"
    cli.json("run", chart, chart, "-o", "out.dng", "--no-align", "--set", "composer=select")
    assert np.abs(develop("out.dng") - develop(chart)).mean() < 0.001


def test_a_dng_takes_the_raw_of_each_shot(cli, shots, in_process):
    for name in "ab":
        picture = Image.fromarray((read_image(Path(f"in/{name}.dng")) >> 8).astype("u1"))
        picture.save(f"in/{name}.jpg")
    for given in (["in"], sorted(Path("in").iterdir())):
        for suffix, used in (("tif", ".jpg"), ("dng", ".dng")):
            report = cli.json("run", *given, "-o", f"out.{suffix}", "--no-align", "--overwrite")
            assert [Path(name).suffix for name in report["frames"]] == [used] * 2
            assert f"Used the {used} files" in report["notices"][0]["text"]
    [outcome] = cli.json("batch", "in", "-o", "all", "--format", "dng", "--no-align")
    assert outcome["outputs"] == ["in.dng"]
    assert Path("all/in.dng").read_bytes() == Path("out.dng").read_bytes()

    assert "a.jpg is not camera RAW" in cli.error("run", "in/*.jpg", "-o", "new.dng")
    assert "only hold the fused image" in cli.error("run", "in/*.dng", "--depth-preview", "d.dng")


def test_the_editor_replays_its_strokes_for_a_dng(shots):
    with Editor("in") as editor:
        editor.paint(1, [(30, 48)], 20)
        editor.save("out.dng")
        shown = editor.image() / 65535
    assert np.abs(develop("out.dng") - shown).mean() < 0.003
    assert np.abs(develop("sharp.dng") - shown)[38:58, 20:40].mean() > 0.015
