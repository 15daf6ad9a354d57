"""Multi-page, ImageJ and OME-TIFF."""

import numpy as np
import pytest
import tifffile
from PIL import Image

from fusekit import FusekitError, open_stack
from fusekit.io.opening import open_series

# Time, Z, channel, rows, columns.
DATA = np.random.default_rng(0).integers(0, 4096, (2, 5, 4, 9, 11), np.uint16)
PAGES = DATA[0, :, 0]


def pixels(frames):
    return np.array([list(stack.images()) for stack in open_series(frames)])


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"metadata": None},
        {"compression": "lzw", "bigtiff": True},
        {"imagej": True, "metadata": {"axes": "ZYX"}},
        {"imagej": True, "metadata": {"axes": "TYX"}},
        {"imagej": True, "metadata": {"axes": "ZYX"}, "truncate": True, "byteorder": ">"},
        {"ome": True, "metadata": {"axes": "ZYX"}},
    ],
    ids=str,
)
def test_the_pages_are_the_stack_and_none_may_be_missing(tmp_path, options):
    tifffile.imwrite(path := tmp_path / "a.tif", PAGES, **options)
    np.testing.assert_array_equal(pixels(path)[0, ..., 0], PAGES, strict=True)
    whole = path.read_bytes()
    for share in (0.3, 0.5, 0.7):
        path.write_bytes(whole[: int(share * len(whole))])
        with pytest.raises(FusekitError, match=r"a\.tif.*(truncated|not a readable)"):
            pixels(path)


@pytest.mark.parametrize("metadata", [None, {}])
def test_loose_pages_keep_their_order_and_thumbnails_are_not_frames(tmp_path, metadata):
    with tifffile.TiffWriter(path := tmp_path / "a.tif") as file:
        for number, page in enumerate(PAGES):
            file.write(page, compression=[None, "zlib"][number % 2], metadata=metadata)
        file.write(PAGES[0, :4, :7], subfiletype=1, metadata=metadata)
    np.testing.assert_array_equal(pixels(path)[0, ..., 0], PAGES)


def test_a_later_page_cannot_escape_the_limits(tmp_path):
    tifffile.imwrite(path := tmp_path / "a.tif", PAGES, imagej=True, metadata={"axes": "ZYX"})
    with tifffile.TiffFile(path, mode="r+") as file:
        file.pages[3].tags["ImageLength"].overwrite(2**31)
    with pytest.raises(FusekitError, match=r"frame 3: .*damaged"):
        pixels(path)


def test_colour_pages_of_unequal_size(tmp_path):
    pages = [Image.new("RGB", (8, rows)) for rows in (6, 7, 6)]
    pages[0].save(tmp_path / "a.tif", save_all=True, append_images=pages[1:])
    with pytest.raises(FusekitError, match=r"a\.tif, frame 1 is 8×7"):
        open_stack(tmp_path)


@pytest.mark.parametrize(
    ("kind", "axes"), [("imagej", "TZCYX"), ("ome", "TZCYX"), ("ome", "CTZYX"), ("ome", "ZCTYX")]
)
def test_hyperstacks(tmp_path, kind, axes):
    stored = DATA.transpose(["TZCYX".index(axis) for axis in axes])
    tifffile.imwrite(path := tmp_path / "a.tif", stored, metadata={"axes": axes}, **{kind: True})
    np.testing.assert_array_equal(pixels(path), np.moveaxis(DATA, 2, 4))
    stack = open_stack(path, time=1)
    assert stack.format.luma == (0.25,) * 4 and not stack.format.alpha
    assert open_stack(path, channel=2, time=0).format.luma == (0, 0, 1, 0)
    with pytest.raises(FusekitError, match="2 time points"):
        open_stack(path)
    with pytest.raises(FusekitError, match="no time point 2"):
        open_stack(path, time=2)


def test_a_data_set_with_a_file_for_each_channel(tmp_path):
    entries = "".join(
        f'<TiffData FirstC="{c}" FirstZ="{z}" IFD="{z}" PlaneCount="1">'
        f'<UUID FileName="c{c}.ome.tif">urn:uuid:{c}</UUID></TiffData>'
        for c, z in np.ndindex(2, 5)
    )
    for c in range(2):
        xml = (
            '<?xml version="1.0"?><OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06" '
            f'UUID="urn:uuid:{c}"><Image ID="Image:0"><Pixels ID="Pixels:0" Type="uint16" '
            'DimensionOrder="XYZCT" SizeX="11" SizeY="9" SizeZ="5" SizeC="2" SizeT="1">'
            f"{entries}</Pixels></Image></OME>"
        )
        tifffile.imwrite(tmp_path / f"c{c}.ome.tif", DATA[0, :, c], description=xml, metadata=None)
    np.testing.assert_array_equal(pixels(tmp_path)[0], np.moveaxis(DATA[0, :, :2], 1, 3))
    (tmp_path / "c1.ome.tif").unlink()
    with pytest.raises(FusekitError, match="missing"):
        open_stack(tmp_path)


def test_a_folder_of_frames_with_channels(tmp_path):
    for z, frame in enumerate(DATA[0]):
        tifffile.imwrite(tmp_path / f"{z}.tif", frame, imagej=True, metadata={"axes": "CYX"})
    np.testing.assert_array_equal(pixels(tmp_path)[0], np.moveaxis(DATA[0], 1, 3))
    with pytest.raises(FusekitError, match="4 planes are marked as channels"):
        open_stack(tmp_path / "0.tif")
    tifffile.imwrite(tmp_path / "gray.tif", PAGES[0])
    with pytest.raises(FusekitError, match=r"gray\.tif has 1 channel"):
        open_stack(tmp_path)


def test_two_stacks_are_joined_only_when_named(tmp_path):
    for name in "ab":
        tifffile.imwrite(tmp_path / f"{name}.tif", PAGES)
    assert len(open_stack([tmp_path / "a.tif", tmp_path / "b.tif"])) == 10
    with pytest.raises(FusekitError, match=r"a\.tif is a stack of its own.*fusekit batch"):
        open_stack(tmp_path)


def test_layouts_that_cannot_be_guessed(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", DATA[:, :, 0])
    with pytest.raises(FusekitError, match="which of the axes"):
        open_stack(tmp_path / "a.tif")
    with tifffile.TiffWriter(tmp_path / "b.ome.tif") as file:
        for position in DATA[:, :, 0]:
            file.write(position, metadata={"axes": "ZYX"})
    with pytest.raises(FusekitError, match="2 separate images"):
        open_stack(tmp_path / "b.ome.tif")


def ome_set(folder, described_in):
    """A file for each Z. Only `described_in` has the description, and the rest point to it."""
    root = '<?xml version="1.0"?><OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06" '
    entries = "".join(
        f'<TiffData FirstZ="{z}" IFD="0" PlaneCount="1">'
        f'<UUID FileName="z{z}.ome.tif">urn:uuid:{z}</UUID></TiffData>'
        for z in range(5)
    )
    whole = (
        '<Image ID="Image:0"><Pixels ID="Pixels:0" Type="uint16" DimensionOrder="XYZCT" '
        'SizeX="11" SizeY="9" SizeZ="5" SizeC="1" SizeT="1" PhysicalSizeX="0.5" '
        f'PhysicalSizeZ="2000" PhysicalSizeZUnit="nm">{entries}</Pixels></Image></OME>'
    )
    (folder / described_in).write_text(f'{root}UUID="urn:uuid:9">{whole}')
    for z, page in enumerate(PAGES):
        pointer = f'<BinaryOnly MetadataFile="{described_in}" UUID="urn:uuid:0"/></OME>'
        name = f"z{z}.ome.tif"
        xml = f'{root}UUID="urn:uuid:{z}">{whole if name == described_in else pointer}'
        tifffile.imwrite(folder / name, page, description=xml, metadata=None)


@pytest.mark.parametrize("described_in", ["z0.ome.tif", "z.companion.ome"])
def test_a_data_set_with_a_master_or_a_companion(tmp_path, described_in):
    ome_set(tmp_path, described_in)
    for given in (tmp_path, tmp_path / "z3.ome.tif", tmp_path / described_in):
        np.testing.assert_array_equal(pixels(given)[0, ..., 0], PAGES)
    found = open_stack(sorted(tmp_path.iterdir())).reference.metadata.microscopy
    assert (found.pixel_size, found.z_step) == ((0.5, 0.5), 2)
    (tmp_path / described_in).unlink()
    with pytest.raises(FusekitError, match=f"{described_in}, which describes this data set"):
        open_stack(tmp_path)


def test_stage_positions_are_not_focus(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", PAGES, metadata={"axes": "RYX"})
    with pytest.raises(FusekitError, match="5 stage positions"):
        open_stack(tmp_path)


def test_micro_manager_counts_pixels_to_the_centimetre(tmp_path):
    fields = {"axes": "ZYX", "unit": "um"}
    scale = {"resolution": (2000, 2000), "resolutionunit": "centimeter"}
    tifffile.imwrite(tmp_path / "a.tif", PAGES, imagej=True, metadata=fields, **scale)
    assert open_stack(tmp_path).reference.metadata.microscopy.pixel_size == (5, 5)


@pytest.mark.parametrize(("kind", "field"), [("imagej", "finterval"), ("ome", "TimeIncrement")])
def test_a_time_lapse_is_fused_only_on_request(cli, kind, field):
    tifffile.imwrite("a.tif", PAGES, metadata={"axes": "TYX", field: 5}, **{kind: True})
    assert "--time-as-focus" in cli.error("run", "a.tif")
    report = cli.json("run", "a.tif", "--time-as-focus", "--recipe", "mfcrf", "--no-align")
    assert len(report["frames"]) == 5


@pytest.mark.parametrize("byteorder", "<>")
def test_a_mapped_plane_has_its_values_and_must_be_whole(tmp_path, monkeypatch, byteorder):
    monkeypatch.setattr("fusekit.io.tiff.planes._MAPPED_BYTES", 0)
    frames = np.random.default_rng(0).integers(0, 2**16, (2, 20, 30, 3), np.uint16)
    for number, frame in enumerate(frames):
        tifffile.imwrite(tmp_path / f"{number}.tif", frame, byteorder=byteorder)
    np.testing.assert_array_equal(list(open_stack(tmp_path).images()), frames)
    (tmp_path / "1.tif").write_bytes((tmp_path / "1.tif").read_bytes()[:-10])
    with pytest.raises(FusekitError, match="truncated"):
        list(open_stack(tmp_path).images())
