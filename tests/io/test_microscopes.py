"""The makers' formats and OME-Zarr give the frames, scale and channels that OME-TIFF gives."""

import pickle
from pathlib import Path

import numpy as np
import pytest
import tifffile
import zarr
from scipy import ndimage

import fusekit
from fusekit import FusekitError, open_stack
from fusekit.io.opening import open_series
from fusekit.io.reading import read_header, read_image
from fusekit.runtime.atomic import files_in
from fusekit.runtime.notices import collecting
from tests.io import microscope_files as made
from tests.io.microscope_files import COLOURS, INTERVAL, NAMES, PIXEL

# Scenes, time points, Z, channels, rows and columns.
DATA = np.random.default_rng(0).integers(100, 4000, (2, 2, 3, 2, 24, 32), np.uint16)
DOWN = [0.0, -1.5, -3.0]
QUICK = ("--recipe", "mfcrf", "--set", "prepare=none")


def write_ome(path, data, z):
    fields = {"axes": "TZCYX", "PhysicalSizeX": PIXEL, "PhysicalSizeY": PIXEL}
    fields |= {"PhysicalSizeZ": abs(z[1] - z[0]), "TimeIncrement": INTERVAL}
    fields["Channel"] = {"Name": list(NAMES), "Color": [0x0000FFFF, 0xFF00FFFF - 2**32]}
    heights = [z[plane] for _, plane, _ in np.ndindex(data.shape[1:4])]
    fields["Plane"] = {"PositionZ": heights, "PositionZUnit": ["µm"] * len(heights)}
    with tifffile.TiffWriter(path) as file:
        for scene in data:
            file.write(scene, photometric="minisblack", metadata=fields)


def write_plate(path, data, z, version=3):
    """One well for each scene. Zarr's version 3 goes with OME's 0.5, and 2 with 0.4."""

    def group(name, **attributes):
        return root.require_group(name).update_attributes(wrapped(attributes))

    def wrapped(attributes):
        return {"ome": attributes} if version == 3 else attributes

    wells = [f"B/{number + 3}" for number in range(len(data))]
    plate = wrapped({"plate": {"wells": [{"path": well} for well in wells]}})
    root = zarr.create_group(path, zarr_format=version, attributes=plate)
    axes = [{"name": "t", "unit": "minute"}, {"name": "ch", "type": "channel"}]
    axes += [{"name": name, "unit": "nanometer"} for name in "zyx"]
    scale = [INTERVAL / 60, 1, 1000 * (z[1] - z[0]), 1000 * PIXEL, 1000 * PIXEL]
    levels = [{"path": "s0", "coordinateTransformations": [{"type": "scale", "scale": scale}]}]
    shown = [{"label": name, "color": colour} for name, colour in zip(NAMES, COLOURS, strict=True)]
    for well, scene in zip(wells, data, strict=True):
        group(well, well={"images": [{"path": "0"}]})
        pyramid = {"axes": axes, "datasets": levels}
        image = group(f"{well}/0", multiscales=[pyramid], omero={"channels": shown})
        image.create_array("s0", data=scene.swapaxes(1, 2), chunks=(1, 1, 2, 16, 16))


WRITERS = {
    "a.czi": lambda path, data, z: made.write_czi(path, made.czi_blocks(data), z),
    "zstd.czi": lambda path, data, z: made.write_czi(path, made.czi_blocks(data), z, 6),
    "a.nd2": made.write_nd2,
    "a.lif": made.write_lif,
    "a.dv": lambda path, data, z: made.write_deltavision(path, data[-1], z),
    "a.ome.zarr": write_plate,
    "old.zarr": lambda path, data, z: write_plate(path, data, z, 2),
    "a.ome.tif": write_ome,
}
SCENES = {
    "a.czi": ["P1", "P2"],
    "a.nd2": ["P1", "P2"],
    "a.lif": ["Scan tile 0", "Scan tile 1"],
    "a.ome.zarr": ["B3 field 0", "B4 field 0"],
    "a.ome.tif": ["Image0", "Image1"],
}


def last_scene(name):
    return 0 if name == "a.dv" else 1


def planes_of(path, scene=None):
    series = open_series(path, scene=scene)
    return np.moveaxis([list(stack.images()) for stack in series], -1, 2)


@pytest.mark.parametrize("name", WRITERS)
def test_planes_scale_and_channels(tmp_path, name):
    WRITERS[name](path := tmp_path / name, DATA, DOWN)
    np.testing.assert_array_equal(planes_of(path, last_scene(name)), DATA[1])
    stack = pickle.loads(pickle.dumps(open_stack(path, time=1, scene=last_scene(name))))
    np.testing.assert_array_equal(stack.frames[2].read(), np.dstack(DATA[1, 1, 2]))
    found = stack.reference.metadata.microscopy
    assert (found.pixel_size, found.z_step, found.interval) == ((PIXEL, PIXEL), 1.5, INTERVAL)
    assert found.z_positions == pytest.approx(DOWN)
    wanted = (("435 nm", "679 nm"), ("0000FF", "FF00FF")) if name == "a.dv" else (NAMES, COLOURS)
    assert (found.channels, found.colours) == wanted


@pytest.mark.parametrize("name", SCENES)
def test_a_scene_is_chosen_by_name_or_number(cli, name):
    WRITERS[name](Path(name), DATA, DOWN)
    assert fusekit.scenes_in(name) == SCENES[name]
    for number, scene in enumerate(SCENES[name]):
        np.testing.assert_array_equal(planes_of(name, scene), DATA[number])
    message = cli.error("run", name)
    assert "--scene" in message and f"1: {SCENES[name][1]}" in message
    assert "none is '2'" in cli.error("run", name, "--scene", 2)


def test_a_file_of_one_stack_has_no_other_scene(cli):
    write_ome("a.ome.tif", DATA[:1], DOWN)
    assert fusekit.scenes_in("a.ome.tif") == [""]
    assert "no scene '1'" in cli.error("run", "a.ome.tif", "--scene", 1)


@pytest.mark.parametrize("name", ["a.czi", "a.nd2", "a.lif", "a.dv", "a.ome.zarr"])
def test_the_result_is_that_of_the_ome_tiff_twin(cli, name):
    for given, result in ((name, "own.ome.tif"), ("a.ome.tif", "twin.ome.tif")):
        WRITERS[given](Path(given), DATA, DOWN)
        cli.json("run", given, "--scene", last_scene(given), "-o", result, *QUICK)
    np.testing.assert_array_equal(tifffile.imread("own.ome.tif"), tifffile.imread("twin.ome.tif"))
    own, twin = (read_header(Path(f"{n}.ome.tif"))[0].metadata.microscopy for n in ("own", "twin"))
    assert (own.pixel_size, twin.channels, twin.colours) == ((PIXEL, PIXEL), NAMES, COLOURS)


@pytest.mark.parametrize("kept", [0.05, 0.5, 0.97])
@pytest.mark.parametrize("name", ["a.czi", "a.nd2", "a.lif", "a.dv", "a.ome.zarr"])
def test_a_truncated_file_gets_one_message(cli, name, kept):
    WRITERS[name](path := Path(name), DATA, DOWN)
    last = [file for file in files_in(path) if file.name != "zarr.json"][-1]
    last.write_bytes(last.read_bytes()[: round(kept * last.stat().st_size)])
    message = cli.error("run", name, "--scene", last_scene(name), *QUICK)
    assert name in message and "truncated or damaged" in message


@pytest.mark.parametrize("name", ["a.czi", "a.nd2"])
def test_an_acquisition_that_was_stopped(tmp_path, name):
    path = tmp_path / name
    if name == "a.czi":
        made.write_czi(path, made.czi_blocks(DATA)[:-2], DOWN)
    else:
        made.write_nd2(path, DATA, DOWN, taken=-1)
    np.testing.assert_array_equal(planes_of(path, 0), DATA[0])
    with collecting() as notices:
        np.testing.assert_array_equal(planes_of(path, 1), DATA[1, :1])
    assert "stopped early" in notices[0].text


def test_czi_tiles_are_apart_unless_they_were_stitched(tmp_path):
    for left in (28, 32):
        tiles = made.czi_blocks(DATA, "MTZC")
        blocks = [({"X": at["M"] * left - 7} | at, plane) for at, plane in tiles]
        made.write_czi(tmp_path / f"{left}.czi", blocks, DOWN)
    np.testing.assert_array_equal(planes_of(tmp_path / "28.czi", "tile 1"), DATA[1])
    np.testing.assert_array_equal(planes_of(tmp_path / "32.czi"), np.concatenate(DATA, axis=-1))


@pytest.mark.parametrize("compression", [0, 6])
def test_a_colour_camera_gives_a_photograph(tmp_path, compression):
    rgb = np.moveaxis(DATA[0, :, :, 0], 1, -1)
    made.write_czi(path := tmp_path / "a.czi", made.czi_blocks(rgb, "Z"), DOWN, compression)
    stack = open_stack(path)
    np.testing.assert_array_equal(list(stack.images()), rgb)
    assert not stack.reference.metadata.channel_names


@pytest.mark.parametrize("z", [[0, 4, 8, 9, 10], [50, 49, 48, 44, 40]], ids=["up", "down"])
def test_heights_follow_each_planes_position(cli, z):
    texture = ndimage.gaussian_filter(np.random.default_rng(0).normal(0, 900, (64, 96)), 0.7)
    planes = [ndimage.gaussian_filter(2000 + texture, 1.5 * abs(plane - 2)) for plane in range(5)]
    write_ome("a.ome.tif", np.repeat(np.uint16(planes)[None, None, :, None], 2, 3), z)
    cli.json("run", "a.ome.tif", "--depth", "own.tif", "--no-align")
    assert np.nanmedian(tifffile.imread("own.tif")) == pytest.approx(8, abs=0.3)
    cli.json("run", "a.ome.tif", "--depth", "given.tif", "--no-align", "--z-step", "1um")
    assert np.nanmedian(tifffile.imread("given.tif")) == pytest.approx(2, abs=0.1)


def test_imagej_keeps_its_colours(cli):
    ramp = np.arange(256, dtype=np.uint8)
    tables = [np.outer(colour, ramp).astype("u1") for colour in ((0, 0, 1), (1, 0, 1))]
    tifffile.imwrite("a.tif", DATA[0, 0], imagej=True, metadata={"axes": "ZCYX", "LUTs": tables})
    cli.json("run", "a.tif", "-o", "out.tif", *QUICK)
    with tifffile.TiffFile("out.tif") as file:
        np.testing.assert_array_equal(file.imagej_metadata["LUTs"], tables)


def test_an_independent_reader_opens_our_ome_zarr(cli):
    import ngff_zarr

    write_ome("a.ome.tif", np.tile(DATA[:1], (3, 5))[..., :-1], DOWN)
    for name in ("out.ome.zarr", "out.ome.tif"):
        cli.json("run", "a.ome.tif", "-o", name, *QUICK)
    wanted = tifffile.imread("out.ome.tif")
    pyramid = ngff_zarr.from_ngff_zarr("out.ome.zarr", validate=True)
    whole, half, _ = pyramid.images
    np.testing.assert_array_equal(np.asarray(whole.data)[:, :, 0], wanted)
    means = wanted[..., :-1].reshape(2, 2, 36, 2, 79, 2).mean(axis=(3, 5))
    np.testing.assert_allclose(np.asarray(half.data)[:, :, 0], means, atol=0.5)
    assert (whole.scale["x"], half.scale["y"], whole.scale["t"]) == (PIXEL, 2 * PIXEL, INTERVAL)
    assert whole.axes_units["x"] == "micrometer"
    channels = [(each.label, each.color) for each in pyramid.metadata.omero.channels]
    assert channels == list(zip(NAMES, COLOURS, strict=True))
    assert fusekit.Recipe.load("out.ome.zarr").name == "mfcrf"


def test_an_ome_zarr_is_replaced_only_if_it_is_all_ours(cli):
    write_ome("a.ome.tif", DATA[:1], DOWN)
    write_plate("plate.zarr", DATA, DOWN)
    asked = "run", "a.ome.tif", *QUICK, "-o"
    cli.json(*asked, "out.zarr")
    assert "--overwrite" in cli.error(*asked, "out.zarr")
    cli.json(*asked, "out.zarr", "--overwrite", "--time", 0)
    assert read_image(Path("out.zarr")).shape == (24, 32, 2)
    assert not Path("out.zarr/0/1").exists() and not list(Path().glob(".fusekit*"))
    Path("out.zarr/labels").mkdir()
    Path("folder.zarr").mkdir()
    for name in ("out.zarr", "plate.zarr"):
        assert "original" in cli.error(*asked, name, "--overwrite")
    assert "folder" in cli.error(*asked, "folder.zarr", "--overwrite")


def test_a_failed_run_leaves_no_ome_zarr(cli, monkeypatch):
    def fail(*_, **__):
        raise OSError(28, "No space left on device")

    write_ome("a.ome.tif", DATA[:1], DOWN)
    monkeypatch.setattr("fusekit.io.zarr.writing._pyramid", fail)
    assert "No space left" in cli.error("run", "a.ome.tif", *QUICK, "-o", "out.zarr")


def test_a_batch_reads_and_writes_stores(cli, in_process):
    Path("in").mkdir()
    write_plate("in/a.ome.zarr", DATA[:1], DOWN)
    made.write_deltavision(Path("in/b.dv"), DATA[0], DOWN)
    asked = "batch", "in", "-o", "out", "--format", "ome.zarr", *QUICK
    assert [each["outputs"] for each in cli.json(*asked)] == [["a.ome.zarr"], ["b.ome.zarr"]]
    assert {each["status"] for each in cli.json(*asked)} == {"skipped"}
    zarr.open_array("in/a.ome.zarr/B/3/0/s0")[0, 0, 0] = 7
    assert [each["status"] for each in cli.json(*asked, "--overwrite")] == ["fused", "skipped"]
    assert {each["status"] for each in cli.json(*asked, "--channel", 0)} == {"fused"}


def test_an_image_within_a_store_opens_by_its_path(tmp_path):
    write_plate(tmp_path / "a.zarr", DATA, DOWN)
    np.testing.assert_array_equal(planes_of(tmp_path / "a.zarr/B/4/0"), DATA[1])
    (tmp_path / "empty.zarr").mkdir()
    with pytest.raises(FusekitError, match=r"empty\.zarr"):
        open_stack(tmp_path / "empty.zarr")


@pytest.mark.parametrize(
    ("name", "twin"), [("toxo.dv", "toxo.ome.tif"), ("mitosis.ome.zarr", "mitosis.tif")]
)
def test_public_twins(data, name, twin):
    own, other = (open_stack(data / "microscopy" / each) for each in (name, twin))
    np.testing.assert_array_equal(list(own.images()), list(other.images()))
    own, other = (each.reference.metadata.microscopy for each in (own, other))
    assert (*own.pixel_size, own.z_step) == pytest.approx((*other.pixel_size, other.z_step), 1e-5)


@pytest.mark.parametrize(
    ("name", "scenes", "shape", "pixel", "step", "first"),
    [
        ("chromosomes.czi", 1, (3, 5, 2, 170, 240), 0.090577, 0.32, ("LED555", "FF7E00")),
        ("example-zstack.nd2", 1, (1, 11, 1, 128, 128), 0.32339, 6, ("FITC BP", "07FF00")),
        ("tiles.lif", 4, (2, 3, 2, 64, 64), 3.96825, -6.2276, ("", "00FF00")),
    ],
)
def test_public_files(data, name, scenes, shape, pixel, step, first):
    path = data / "microscopy" / name
    assert (len(fusekit.scenes_in(path)), planes_of(path, scenes - 1).shape) == (scenes, shape)
    found = open_stack(path, time=0, scene=0).reference.metadata.microscopy
    assert found.pixel_size == pytest.approx((pixel, pixel), 1e-5)
    assert np.diff(found.z_positions) == pytest.approx(step, 1e-4)
    assert (found.channels[0], found.colours[0]) == first
