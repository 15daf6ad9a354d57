"""`--aligned`, `--bits 16` and `--quality`."""

from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image

from fusekit.io import profiles
from fusekit.io.reading import read_image
from fusekit.synthetic import render, scene


def save(frames, **options):
    Path("in").mkdir()
    for name, frame in zip("abcdefgh", frames, strict=False):
        Image.fromarray(frame).save(f"in/{name}.png", **options)


def test_aligned_frames_lie_under_the_result(cli, in_process):
    stack = render(scene("cards", shape=(120, 160)), 3, blur=1, shake=3, flicker=0.1)
    save(stack.frames, icc_profile=profiles.adobe_rgb())
    options = "--set", "composer=select", "--crop"
    cli.json("run", "in", "-o", "out.png", "--labels", "l.png", "--aligned", "layers", *options)
    files = sorted(Path("layers").iterdir())
    assert [file.name for file in files] == ["0000-a.tif", "0001-b.tif", "0002-c.tif"]
    layers, result = np.array([tifffile.imread(file) for file in files]), Image.open("out.png")
    np.testing.assert_array_equal(np.choose(read_image(Path("l.png")), layers), result)
    assert np.std(layers, axis=0).mean() < np.std(stack.frames, axis=0).mean() / 2
    assert Image.open(files[0]).info["icc_profile"] == profiles.adobe_rgb()

    [outcome] = cli.json("batch", "in", "-o", "all", "--aligned", *options)
    assert outcome["outputs"] == ["in.png", *(f"in-aligned/{file.name}" for file in files)]
    assert Path("all/in-aligned", files[0].name).read_bytes() == files[0].read_bytes()
    assert cli.json("batch", "in", "-o", "all", "--aligned", *options)[0]["status"] == "skipped"


def test_aligned_frames_are_written_with_the_rest_or_not_at_all(cli, striped, monkeypatch):
    def fail(*_, **__):
        raise OSError(28, "No space left on device")

    save(striped()[0])
    asked = "run", "in", "--no-align", "--aligned", "layers"
    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_text", fail)
        assert "No space left" in cli.error(*asked, "--save-recipe", "r.toml")
    cli.json(*asked)
    assert "0000-a.tif" in cli.error(*asked)


@pytest.mark.parametrize(("recipe", "error"), [("stack", 0.85), ("laplacian-pyramid", 1)])
def test_sixteen_bits_keep_what_blending_gains(cli, recipe, error):
    ramp = np.broadcast_to(np.linspace(100, 104, 128)[:, None], (96, 128, 3))
    noise = np.random.default_rng(0).normal(0, 0.8, (8, *ramp.shape))
    save(np.rint(ramp + noise).astype("u1"))
    options = "--recipe", recipe, "--set", "prepare=none"
    cli.json("run", "in", "-o", "narrow.png", *options)
    assert cli.json("run", "in", "--bits", 16, *options)["output"] == "fused.tif"
    narrow, wide = np.asarray(Image.open("narrow.png")), tifffile.imread("fused.tif")
    np.testing.assert_array_equal(np.rint(wide / 257), narrow)
    assert np.std(wide / 257 - ramp) < error * np.std(narrow - ramp)


def test_sixteen_bits_follow_a_retouch_and_need_a_format_for_them(cli, striped, in_process):
    frames = striped()[0]
    save(frames)
    Image.fromarray(np.pad(np.full((20, 20), 255, "u1"), ((8, 20), (6, 46)))).save("mask.png")
    options = "--no-align", "--pin", "1=mask.png"
    cli.json("run", "in", "-o", "narrow.png", *options)
    cli.json("run", "in", "-o", "wide.png", "--bits", 16, *options)
    wide = read_image(Path("wide.png"))
    np.testing.assert_array_equal(np.rint(wide / 257), Image.open("narrow.png"))
    assert "cannot hold 16 bits" in cli.error("run", "in", "-o", "a.jpg", "--bits", 16)
    cli.json("batch", "in", "-o", "all", "--bits", 16, "--no-align")
    assert tifffile.imread("all/in.tif").dtype == np.uint16


def test_a_jpeg_has_the_quality_that_was_asked_for(cli, striped):
    for number, frame in enumerate(striped()[0]):
        Image.fromarray(frame).save(f"{number}.png")

    def tables(name):
        with Image.open(name) as image:
            return image.quantization

    for quality, options in [(95, ()), (60, ("--quality", 60))]:
        cli.json("run", "0.png", "1.png", "-o", f"{quality}.jpg", *options)
        Image.new("RGB", (8, 8)).save("twin.jpg", quality=quality)
        assert tables(f"{quality}.jpg") == tables("twin.jpg")
    assert "1 to 100" in cli.error("run", "0.png", "1.png", "-o", "a.jpg", "--quality", 0)
    assert "not a JPEG" in cli.error("run", "0.png", "1.png", "-o", "a.png", "--quality", 80)
