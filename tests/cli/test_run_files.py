"""`run` and `score` on files as people have them. Results are read with other libraries."""

import shutil
from datetime import datetime
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageCms
from PIL.TiffImagePlugin import IFDRational

from fusekit import Recipe, __version__, fuse
from fusekit.activity.ica import SHIPPED_FILTERS
from fusekit.io.captions import recipe_in

QUICK = ("--recipe", "mfcrf", "--no-align")
ICC = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()


def save(frames, folder="in", suffix="png", **options):
    Path(folder).mkdir(exist_ok=True)
    for number, frame in enumerate(frames):
        Image.fromarray(frame).save(f"{folder}/{number}.{suffix}", **options)


def camera_exif():
    exif = Image.Exif()
    exif.update({271: "Maker", 272: "Model", 274: 6, 33432: "© Owner".encode()})
    exif[0x8769] = {33434: IFDRational(1, 200), 34855: 400, 36867: "2001:05:06 07:08:09"}
    exif[0x8769] |= {
        42036: "100mm Macro",
        40962: 72,
        40963: 48,
        42032: "Jo Private",
        42033: "SN-4711",
    }
    exif[0x8825] = {1: "N", 2: (48.0, 8.0, 15.0)}
    return exif.tobytes()


@pytest.mark.parametrize("source", ["jpg", "png", "tif"])
@pytest.mark.parametrize("target", ["jpg", "png", "tif"])
def test_metadata_survives(cli, striped, source, target):
    save(striped()[0], suffix=source, exif=camera_exif(), icc_profile=ICC, dpi=(300, 150))
    options = "--save-recipe", "r.toml", "--private-exif"
    cli.json("run", "in", *QUICK, "-o", name := f"out.{target}", *options)
    with Image.open(name) as image:
        tags, info = image.getexif(), image.info
        camera, place = (tags.get_ifd(tag) for tag in (0x8769, 0x8825))
        assert (*image.size, tags.get(274, 1)) == (48, 72, 1)
    assert (tags[271], tags[272], tags[305]) == ("Maker", "Model", f"fusekit {__version__}")
    # Pillow writes a TIFF's own tags in ASCII.
    assert tags[33432].encode("latin-1") == ("?? Owner" if source == "tif" else "© Owner").encode()
    assert (camera[33434], camera[34855]) == (IFDRational(1, 200), 400)
    assert (camera[36867], camera[42036]) == ("2001:05:06 07:08:09", "100mm Macro")
    assert place[2] == (48, 8, 15)
    # EXIF forbids these in a TIFF.
    assert (camera.get(40962), camera.get(40963)) == ((None, None) if target == "tif" else (48, 72))
    assert info["icc_profile"] == ICC
    assert tuple(map(float, info["dpi"])) == pytest.approx((150, 300), abs=0.1)
    recipe = info.get("comment", b"").decode() or info.get("Description") or recipe_in(tags[700])
    assert recipe.strip() == Path("r.toml").read_text().strip()
    assert f"{datetime.now():%Y:%m:%d}".encode() not in Path(name).read_bytes()


@pytest.mark.parametrize("kind", ["jpg", "png", "tif"])
def test_private_exif_is_copied_only_on_request(cli, striped, kind):
    save(striped()[0], suffix="jpg", exif=camera_exif())
    for options in ((), ("--private-exif",)):
        cli.json("run", "in", *QUICK, "-o", f"in.{kind}", "--overwrite", *options)
        written = Path(f"in.{kind}").read_bytes()
        with Image.open(f"in.{kind}") as image:
            place = image.getexif().get_ifd(0x8825)
        assert [bool(place), b"Jo Private" in written, b"SN-4711" in written] == [bool(options)] * 3
        assert b"100mm Macro" in written


def test_a_result_names_no_folder(cli, striped):
    save(striped()[0])
    filters = Path(shutil.copy(SHIPPED_FILTERS, "mine.npy")).absolute()
    cli.json("run", "in", *QUICK, "--set", f"activity.filters={filters}", "--save-recipe", "r.toml")
    assert 'filters = "mine.npy"' in Image.open("fused.png").info["Description"]
    assert Recipe.load("r.toml").activity[0].filters == str(filters)


@pytest.mark.parametrize("text", ["x" * 70_000, "caf\udce9"], ids=["long", "not UTF-8"])
def test_an_awkward_recipe_does_not_cost_the_image(cli, striped, text):
    save(striped()[0])
    cli.json("run", "in", *QUICK, "--set", f"description={text}", "-o", "out.jpg")
    assert Image.open("out.jpg").size == (72, 48)


def test_a_gray_reference_does_not_cost_the_colour_profile(cli, striped):
    save(striped()[0], icc_profile=ICC)
    Image.fromarray(striped(colour=False)[0][0]).save("in/0.png")
    assert Image.open(cli.json("run", "in", *QUICK)["output"]).info["icc_profile"] == ICC


def test_pixels_too_small_for_a_resolution_tag(cli, striped):
    fields = {"axes": "ZYX", "PhysicalSizeX": 2, "PhysicalSizeXUnit": "pm"}
    tifffile.imwrite("stem.tif", np.array(striped(colour=False)[0]), ome=True, metadata=fields)
    with tifffile.TiffFile(cli.json("run", "stem.tif", *QUICK)["output"]) as file:
        assert (
            tifffile.xml2dict(file.ome_metadata)["OME"]["Image"]["Pixels"]["PhysicalSizeX"] == 2e-6
        )


def test_alpha_survives_or_its_loss_is_told(cli, striped):
    frames = [np.dstack([frame, np.full((48, 72), 77, "u1")]) for frame in striped()[0]]
    save(frames)
    expected = fuse(striped()[0], "mfcrf", align=False).image
    for name in ("out.png", "out.tif"):
        cli.json("run", "in", *QUICK, "-o", name)
        np.testing.assert_array_equal(Image.open(name), np.dstack([expected, frames[0][..., 3]]))
    assert "cannot hold the frames' alpha" in cli("run", "in", *QUICK, "-o", "out.jpg").stderr


@pytest.mark.parametrize(
    ("image", "labels", "stages"), [("out.jpg", "l.png", "s.jpg"), ("0a.bmp", "l.tif", "s.png")]
)
def test_earlier_products_are_not_frames(cli, striped, image, labels, stages):
    save(striped()[0])
    products = ("-o", f"in/{image}", "--labels", f"in/{labels}")
    first = cli.json("run", "in", *QUICK, *products, "--stages", f"in/{stages}")
    written = Path("in", image).read_bytes()
    for typed in (["in"], ["in/*"], sorted(Path("in").iterdir())):
        again = cli.json("run", *typed, *QUICK, *products, "--overwrite")
        assert again["frames"] == first["frames"]
        assert Path("in", image).read_bytes() == written
    assert "--overwrite" in cli.error("run", "in", *QUICK, *products)
    assert "also an input" in cli.error("run", "in", *QUICK, "-o", "in/0.png", "--overwrite")


@pytest.mark.parametrize(
    "form",
    [
        lambda frame, n: frame.astype("u2") * 16,
        lambda frame, n: frame.astype("u2") + 30_000,
        lambda frame, n: frame.astype("f4") / 1e6,
        lambda frame, n: frame.astype("u2") * 257 if n else frame,
    ],
    ids=["12 bits", "dim", "float", "mixed"],
)
@pytest.mark.parametrize("colour", [False, True])
def test_the_default_recipe_treats_each_type_alike(cli, striped, form, colour):
    frames = striped(colour=colour)[0]
    for number, frame in enumerate(frames):
        tifffile.imwrite(
            f"{number}.tif", form(frame, number), photometric="rgb" if colour else None
        )
    black, white = form(np.array([0, 255]), 1).astype(float)
    fused = (tifffile.imread(cli.json("run", ".")["output"]) - black) / (white - black) * 255
    # Mono beyond 8 bits is scientific data, which is composed otherwise than a photograph.
    expected = fuse(frames).image if colour else fuse(np.array(frames, "u2") * 257).image / 257
    assert np.abs(fused - expected).mean() < 0.5


def test_results_can_be_fused_again(cli, striped):
    save(striped()[0])
    Path("slabs").mkdir()
    for name in "ab":
        cli.json("run", "in", *QUICK, "-o", f"slabs/{name}.png")
    assert len(cli.json("run", "slabs", *QUICK)["frames"]) == 2
    named = cli("run", "in", "slabs/a.png", *QUICK).stderr
    assert "Fused 3 frames" in named and "a.png was made by fusekit" in named


@pytest.fixture
def hyperstack(striped):
    """TZCYX. Time point 1, and the weak channel 1, have their sharp bands the other way round."""
    frames = np.array(striped(colour=False)[0], np.uint16)
    point = np.stack([frames * 8, frames[::-1]], axis=1)
    return np.stack([point, point[::-1]])


def save_hyperstack(kind, data):
    if kind == "ome":
        fields = {"Channel": {"Name": ["DAPI", "α-tubulin"]}, "TimeIncrement": 30}
        fields |= {f"PhysicalSize{axis}": 250 for axis in "XY"}
        fields |= {f"PhysicalSize{axis}Unit": "nm" for axis in "XY"}
    else:
        fields = {"Labels": ["DAPI", "α-tubulin"] * 4, "unit": "micron", "finterval": 30}
    options = {kind: True, "resolution": (4, 4), "metadata": {"axes": "TZCYX", **fields}}
    tifffile.imwrite("cells.tif", data, **options)


@pytest.mark.parametrize("kind", ["ome", "imagej"])
def test_a_hyperstack_is_fused_at_each_time_point(cli, striped, hyperstack, kind):
    save_hyperstack(kind, hyperstack)
    assert cli.json("run", "cells.tif", *QUICK, "--labels", "l.tif")["output"] == "fused.tif"
    labels, truth = tifffile.imread("l.tif"), striped()[2]
    assert (labels == [truth, 1 - truth]).mean() > 0.9
    with tifffile.TiffFile("fused.tif") as file:
        assert (file.series[0].kind, file.series[0].axes) == (kind, "TCYX")
        chosen = np.take_along_axis(hyperstack, labels[:, None, None].astype(int), 1)[:, 0]
        np.testing.assert_array_equal(file.asarray(), chosen, strict=True)
        if kind == "ome":
            image = tifffile.xml2dict(file.ome_metadata)["OME"]["Image"]
            pixels, recipe = image["Pixels"], image["Description"]
            names = [channel["Name"] for channel in pixels["Channel"]]
            scale = pixels["PhysicalSizeX"], pixels["TimeIncrement"]
        else:
            fields = file.imagej_metadata
            names, recipe = fields["Labels"][:2], fields["Info"]
            scale = 1 / file.pages.first.resolution[0], fields["finterval"]
            assert fields["unit"] == "um"
    assert names == ["DAPI", "α-tubulin"] and scale == (0.25, 30) and '"mfcrf"' in recipe
    assert cli.json("run", "cells.tif", *QUICK)["output"] == "fused-2.tif"
    assert Path("fused.tif").read_bytes() == Path("fused-2.tif").read_bytes()
    assert len(cli.json("run", ".", *QUICK)["frames"]) == 2


def test_a_chosen_channel_and_time_point(cli, striped, hyperstack):
    save_hyperstack("ome", hyperstack)
    cli.json("run", "cells.tif", *QUICK, "--time", 0, "--channel", "α-Tubulin", "--labels", "l.png")
    assert (np.asarray(Image.open("l.png")) == 1 - striped()[2]).mean() > 0.9
    assert tifffile.imread("fused.tif").shape == (2, 48, 72)
    assert "Did you mean 'dapi'" in cli.error("run", "cells.tif", "--channel", "dappi")
    assert "2 time points" in cli.error("run", "cells.tif", "-o", "a.png")
    assert "2 separate channels" in cli.error("run", "cells.tif", "--time", 1, "-o", "a.png")
    assert "--time" in cli.error("run", "cells.tif", "--stages", "s.png")


def test_score_names_the_odd_file_and_skips_the_fused_one(cli, striped):
    frames, sharp, _ = striped()
    save(frames)
    Image.fromarray(sharp).save("sharp.png")
    Image.fromarray(sharp[:40]).save("small.png")
    for odd in (("--fused", "small.png"), ("--fused", "sharp.png", "--truth", "small.png")):
        assert "small.png is 72×40 pixels, but in/0.png is 72×48" in cli.error("score", "in", *odd)
    expected = cli.json("score", "in", "--fused", "sharp.png")
    assert cli.json("score", "in", "--fused", shutil.move("sharp.png", "in")) == expected


@pytest.mark.parametrize(
    ("name", "count", "shape", "dtype"),
    [("mito9", 9, (800, 512), "u2"), ("edf_skeleton", 3, (116, 170, 3), "u1")],
)
def test_microscope_stacks(cli, data, name, count, shape, dtype):
    report = cli.json("run", data / "stacks" / name, "--solver", "argmin", "-o", "out.tif")
    with tifffile.TiffFile("out.tif") as file:
        [page] = file.pages
        assert (len(report["frames"]), page.shape, page.dtype) == (count, shape, dtype)
