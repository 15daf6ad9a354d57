"""Planes in separate files are put together by their names."""

from pathlib import Path

import numpy as np
import pytest
import tifffile

from fusekit import FusekitError, fuse, open_stack
from fusekit.io.opening import open_series
from tests.io import microscope_files as made
from tests.io.test_microscopes import DOWN, write_ome, write_plate

# Sites, time points, Z, channels, rows and columns.
DATA = np.random.default_rng(0).integers(100, 4000, (2, 2, 3, 2, 24, 32), np.uint16)
GUID = "1E94C24B-45E4-450A-9919-257C7142{s}{t}{z}{c}"
NAMES = {
    "ImageJ": "cell{s}_t00{t}_z0{z}_c00{c}.tif",
    "ZEN": "Snap-2066-Image Export-01_s{s}t{t}z{z}c{c}_ORG.tif",
    "ZEN with bounds": "scan_b0s{s}t{t}z{z}c{c}x0-32y0-24.tif",
    "Leica": "lab_Series00{s}_t{t}_z{z}_ch0{c}.tif",
    "Operetta": "r01c01f0{s}p0{z}-ch{c}sk{t}fk1fl1.tiff",
    "Opera Phenix": "r03c05f0{s}p0{z}-ch0{c}t0{t}.tiff",
    "Yokogawa": "plate_B03_T000{t}F00{s}L01A0{c}Z0{z}C0{c}.tif",
    "ImageXpress": "TimePoint_{t}/ZStep_{z}/Screen_E07_s{s}_w{c}" + GUID + ".tif",
    "ScanR": "--W0000{s}--P00001--Z0000{z}--T0000{t}--Cy{c}.tif",
    "Micro-Manager 1": "img_00000000{t}_Cy{c}_00{z}.tif",
    "Micro-Manager 2": "img_channel00{c}_position00{s}_time00000000{t}_z00{z}.tif",
    "Keyence": "T000{t}/Image_T000{t}_XY01_0000{s}_Z00{z}_CH{c}.tif",
}


def save(form, data=DATA, folder="in", **options):
    for s, t, z, c in np.ndindex(data.shape[:4]):
        path = Path(folder, form.format(s=s + 1, t=t + 1, z=z + 1, c=c + 1))
        path.parent.mkdir(parents=True, exist_ok=True)
        tifffile.imwrite(path, data[s, t, z, c], **options)


def planes(folder="in", **how):
    series = open_series(folder, **how)
    return np.moveaxis([list(stack.images()) for stack in series], -1, 2)


@pytest.mark.parametrize("maker", NAMES)
def test_each_makers_names(cli, in_process, maker):
    data = DATA if "{s}" in NAMES[maker] else DATA[:1]
    save(NAMES[maker], data)
    np.testing.assert_array_equal(planes(scene=len(data) - 1), data[-1])
    done = cli.json("batch", "in", "-o", "out", "--recipe", "max")
    results = [tifffile.imread(Path("out", each["outputs"][0])) for each in done]
    np.testing.assert_array_equal(results, data.max(axis=2))
    assert {each["status"] for each in cli.json("batch", "in", "-o", "out", "--recipe", "max")} == {
        "skipped"
    }


def test_two_fields_are_never_one(cli):
    save(NAMES["Operetta"])
    message = cli.error("run", "in")
    assert all(part in message for part in ("2 stacks", "r01c01f02", "batch", "--scene"))
    cli.json("run", *Path("in").iterdir(), "--scene", "r01c01f02", "--recipe", "min", "-o", "a.tif")
    np.testing.assert_array_equal(tifffile.imread("a.tif"), DATA[1].min(axis=1))


@pytest.mark.parametrize("form", ["toxo_z{z:02}_c{c}.tif", "r01c01f01p{z:02}-ch{c}sk1fk1fl1.tiff"])
def test_separate_files_give_what_the_ome_tiff_gives(cli, data, form):
    whole = data / "microscopy/toxo.ome.tif"
    save(form, np.moveaxis(list(open_stack(whole).images()), -1, 1)[None, None])
    np.testing.assert_array_equal(fuse("in").image, fuse(whole).image)


def test_a_real_imagexpress_well(cli, in_process, data):
    done = cli.json("batch", data / "microscopy/imagexpress", "-o", "out", "--recipe", "max")
    assert [each["name"] for each in done] == [f"Projection-Mix_E07_s{n}" for n in (1, 2)]
    assert [len(each["frames"]) for each in done] == [10, 10]
    result = tifffile.imread("out/Projection-Mix_E07_s2.tif")
    files = (data / "microscopy/imagexpress").glob("ZStep_*/*_s2_w2[0-9A-F]*")
    np.testing.assert_array_equal(result[1], np.max([tifffile.imread(f) for f in files], axis=0))
    found = open_stack(data / "microscopy/imagexpress", scene=0).reference.metadata.microscopy
    assert (found.channels[0], found.pixel_size) == ("FITC_05", (1.3668, 1.3668))
    assert found.z_step == pytest.approx(5, abs=0.1)


@pytest.mark.parametrize("form", ["{row}0{{s}}_z{{z}}.tif", "plate_{row}0{{s}}_s1_z{{z}}.tif"])
def test_the_wells_of_row_c_are_no_channels(cli, in_process, form):
    for row in "BC":
        save(form.format(row=row), DATA[:, :1, :, :1])
    done = cli.json("batch", "in", "-o", "out", "--recipe", "max")
    results = [tifffile.imread(Path("out", each["outputs"][0])) for each in done]
    np.testing.assert_array_equal(results, [*DATA[:, 0, :, 0].max(axis=1)] * 2)


@pytest.mark.parametrize(
    ("form", "pattern"), [("C{}-cell.tif", "C{channel}-*"), ("a_w{}GFP_s1.tif", "a_w{channel}_*")]
)
def test_a_file_for_each_channel_is_not_joined_along_z(cli, form, pattern):
    files = [form.format(number) for number in (1, 2)]
    for channel, file in enumerate(files):
        tifffile.imwrite(file, DATA[0, 0, :, channel], photometric="minisblack")
    assert "--pattern" in cli.error("run", *files)
    np.testing.assert_array_equal(planes(files, pattern=pattern), DATA[0, :1])


def test_a_makers_files_are_not_joined_along_z(cli):
    for name in "ab":
        made.write_nd2(Path(f"{name}.nd2"), DATA[:1], DOWN)
    assert "fusekit batch" in cli.error("run", "a.nd2", "b.nd2")


def test_a_name_that_two_channels_share_chooses_neither(cli):
    fields = {"axes": "ZCYX", "Channel": {"Name": ["FITC", "FITC"]}}
    tifffile.imwrite("a.ome.tif", DATA[0, 0], metadata=fields)
    assert "0 and 1" in cli.error("run", "a.ome.tif", "--channel", "FITC")


def test_thumbnails_projections_and_overlays_are_no_frames(cli):
    save("ZStep_{z}/A01_s1_w{c}.tif", DATA[:1, :1])
    for form in ("ZStep_{z}/A01_s1_w{c}_thumb.tif", "ZStep_0/A01_s1_w{c}.tif", "A01_s1_w{c}.tif"):
        save(form, DATA[1:, :1, ..., :9])
    np.testing.assert_array_equal(planes(), DATA[0, :1])
    save("a_Z00{z}_CH{c}.tif", DATA[:1, :1], "keyence")
    save("a_Z00{z}_Overlay.tif", DATA[1:, :1], "keyence")
    np.testing.assert_array_equal(planes("keyence"), DATA[0, :1])


def test_channels_in_false_colour_are_one_value_each(cli):
    values = np.uint8(DATA[:1, :1] // 16)
    tinted = values[..., None] * np.uint8([[0, 0, 1], [0, 1, 1]])[:, None, None]
    save("a_Z00{z}_CH{c}.tif", tinted, photometric="rgb")
    np.testing.assert_array_equal(planes(), values[0])
    assert open_stack("in").reference.metadata.microscopy.colours == ("0000FF", "00FFFF")


@pytest.mark.parametrize("form", ["a{c}_{z}.tif", "{z}-dye{c}.png.tif"])
def test_names_that_vary_in_two_unknown_ways_are_refused(cli, in_process, form):
    save(form, DATA[:1, :1])
    assert "--pattern" in cli.error("run", "in")
    assert "--pattern" in cli("batch", "in", "-o", "out").stderr
    assert len(open_stack("in", pattern="{z}")) == 6


@pytest.mark.parametrize(
    ("form", "pattern"),
    [
        ("w{s} {c}-{z}.{t}.tif", "{well} {channel}-{z}.{time}"),
        ("w{s} {c}-{z}.{t}.tif", "* {c}-{z}.{t}.tif"),
        ("w{s} {c}-{z}.{t}.tif", r" (?P<channel>\d)-(?P<z>\d)\.(?P<time>\d)"),
        ("dye{c}/w{s}_{t}_{z}_{z}{c}.tif", "{channel}/{site}_{time}_{z}_{ignore}"),
    ],
)
def test_a_pattern_of_ones_own(cli, in_process, form, pattern):
    save(form)
    np.testing.assert_array_equal(planes(scene="w2", pattern=pattern), DATA[1])
    done = cli.json("batch", "in", "-o", "out", "--recipe", "max", "--pattern", pattern)
    assert [each["outputs"] for each in done] == [["w1.tif"], ["w2.tif"]]


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [
        ("{depth}", "no field 'depth'"),
        ("{well}", "must have"),
        ("x{z}", "No file"),
        ("(?P<z", "read"),
    ],
)
def test_a_bad_pattern(cli, pattern, cause):
    save(NAMES["ImageJ"])
    assert cause in cli.error("run", "in", "--pattern", pattern)


def test_a_missing_plane_is_named(cli):
    save("a_z{z}_c{c}.tif", DATA[:1, :1])
    Path("in/a_z2_c2.tif").unlink()
    with pytest.raises(FusekitError, match="plane 2 is missing in the channel c2"):
        open_stack("in")


def test_no_channels_file_is_overwritten(cli):
    save("a_z{z}_c{c}.tif", DATA[:1, :1])
    assert "a_z2_c2.tif" in cli.error("run", "in", "-o", "in/a_z2_c2.tif", "--overwrite")


@pytest.mark.parametrize(
    "form", ["Z6_000{z}.tif", "IMG_2024_12{z}0{z}.tif", "fly_z{z}.tif", "C{z}.tif", "{z}.5mm.tif"]
)
def test_numbered_files_are_plain_frames(cli, form):
    save(form, DATA[:1, :1, :, :1])
    stack = open_stack("in")
    assert (len(stack), stack.reference.metadata.microscopy) == (3, None)


WHOLE_FILES = {
    "a.czi": (lambda path: made.write_czi(path, made.czi_blocks(DATA), DOWN), "P1 P2"),
    "a.nd2": (lambda path: made.write_nd2(path, DATA, DOWN), "P1 P2"),
    "a.lif": (lambda path: made.write_lif(path, DATA, DOWN), "Scan-tile-0 Scan-tile-1"),
    "a.ome.tif": (lambda path: write_ome(path, DATA, DOWN), "Image0 Image1"),
    "a.ome.zarr": (lambda path: write_plate(path, DATA, DOWN), "B3-field-0 B4-field-0"),
}


@pytest.mark.parametrize("name", WHOLE_FILES)
def test_a_batch_fuses_every_scene_of_a_file(cli, in_process, name):
    write, scenes = WHOLE_FILES[name]
    Path("in").mkdir()
    write(Path("in", name))
    asked = "batch", "in", "-o", "out", "--recipe", "max"
    assert [each["name"] for each in cli.json(*asked)] == [f"a-{each}" for each in scenes.split()]
    results = [tifffile.imread(f"out/a-{each}.tif") for each in scenes.split()]
    np.testing.assert_array_equal(results, DATA.max(axis=2))
    assert {each["status"] for each in cli.json(*asked)} == {"skipped"}
    alone = cli.json("batch", Path("in", name), "-o", "alone", "--recipe", "max")
    assert [each["name"] for each in alone] == [f"a-{each}" for each in scenes.split()]


def test_a_batch_names_what_it_cannot_read(cli, in_process):
    save("a_z{z}_c{c}.tif", DATA[:1, :1])
    for name in ("scan.oir", "broken.czi", "notes.txt"):
        Path("in", name).write_text("x")
    result = cli("batch", "in", "-o", "out", "--recipe", "max")
    assert result.exit_code and Path("out/in.tif").exists()
    assert "scan.oir" in result.stderr and "broken.czi" in result.stderr
    assert "notes.txt" not in result.stderr
