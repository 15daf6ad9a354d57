"""RAW files whose values or tags do not mean what LibRaw's defaults take them for."""

import shutil
import struct
import subprocess
from pathlib import Path

import numpy as np
import pytest
import rawpy
import tifffile
from PIL import Image
from scipy import ndimage

from fusekit.io import profiles
from fusekit.io.reading import read_header, read_image

SHAPE, BLACK, WHITE = (64, 96), 2048, 16383
NEUTRAL = np.array([0.5, 1, 0.65])
Y, X = np.indices(SHAPE)
COLOURS = Y % 2 + X % 2
TEXTURE = 0.25 + 0.3 * ndimage.gaussian_filter(np.random.default_rng(0).normal(size=SHAPE), 2)
CFA = [(33421, "H", 2, (2, 2)), (33422, "B", 4, (0, 1, 1, 2))]
QUICK = ("--set", "prepare=none", "--set", "composer=select")
DNG = [
    (50706, "B", 4, (1, 4, 0, 0)),
    (50714, "H", 1, BLACK),
    (50717, "H", 1, WHITE),
    (50721, "2i", 9, [part for value in np.eye(3, dtype=int).flat for part in (value, 1)]),
    (50728, "2I", 3, (1, 2, 1, 1, 13, 20)),
]


def write_raw(path, gray=TEXTURE, clips=WHITE, more=DNG, camera=("Maker", "Model")):
    values = np.minimum(BLACK + gray * NEUTRAL[COLOURS] * (WHITE - BLACK), clips)
    tags = [(271, "s", 0, camera[0]), (272, "s", 0, camera[1]), *CFA, *more]
    Path(path).parent.mkdir(exist_ok=True)
    tifffile.imwrite(path, values.round().astype("u2"), photometric="cfa", extratags=tags)


def shown(path):
    """A result, or a frame as LibRaw develops it, from 0 to 1."""
    if str(path).endswith(".tif"):
        return tifffile.imread(path) / 65535
    plain = {"no_auto_bright": True, "adjust_maximum_thr": 0, "gamma": (2.4, 12.92)}
    with rawpy.imread(str(path)) as raw:
        return raw.postprocess(use_camera_wb=True, output_bps=16, **plain) / 65535


def write_small_sony(path):
    """One gray tile of lossless JPEG in YCbCr, to which the camera has applied its gains."""
    frame = bytes.fromhex("ffd8 ffc3 0011 0f 0040 0040 03 012100 021100 031100")
    table = bytes.fromhex("ffc4 0023 00 0000000010") + bytes(11) + bytes(range(16))
    scan = bytes.fromhex("ffda 000c 03 0100 0200 0300 010000")
    # The first value is 11,000 below the middle of 15 bits, and every other repeats its neighbour.
    bits = f"{14:05b}{2**14 - 1 - 11_000:014b}".ljust(8 * 5200, "0")
    tile = frame + table + scan + int(bits, 2).to_bytes(5200) + b"\xff\xd9"
    tags = [(271, "s", 0, "SONY"), (272, "s", 0, "ILCE-7RM5")]
    tags.append((29459, "h", 4, (2400, 1024, 1024, 1640)))
    layout = {"shape": (64, 128, 3), "dtype": "u2", "tile": (64, 64), "compression": "zlib"}
    Path(path).parent.mkdir(exist_ok=True)
    tifffile.imwrite(path, iter([tile] * 2), photometric="rgb", extratags=tags, **layout)
    with tifffile.TiffFile(path, mode="r+") as file:
        for tag, value in {258: (15, 15, 15), 259: 6, 262: 6}.items():
            file.pages.first.tags[tag].overwrite(value)


def test_values_that_the_camera_has_balanced(cli):
    for name in "ab":
        write_small_sony(f"in/{name}.arw")
    # The second run finds the first one's result among the frames.
    for result in ("in/0.dng", "out.dng", "out.tif"):
        cli.json("run", "in", "-o", result, *QUICK)
        assert shown(result).mean((0, 1)) == pytest.approx(shown("in/a.arw").mean(), rel=0.01)
    with tifffile.TiffFile("out.dng") as file:
        balance = file.pages.first.tags["AnalogBalance"].value[::2]
    assert np.divide(balance, balance[1]) == pytest.approx([2400 / 1024, 1, 1640 / 1024])


@pytest.mark.parametrize("suffix", ["tif", "dng"])
@pytest.mark.parametrize("glint", [0.95, 5], ids=["green clips", "all clip"])
def test_a_sensor_that_clips_below_its_white_level(cli, suffix, glint):
    lit = np.where((abs(Y - 30) < 12) & (abs(X - 30) < 12), glint, TEXTURE)
    write_raw("in/a.dng")
    write_raw("in/b.dng", lit, np.where((Y == 30) & (X == 31), WHITE, 13_200))
    Image.fromarray(np.full(SHAPE, 255, "u1")).save("all.png")
    cli.json("run", "in", "-o", f"out.{suffix}", *QUICK, "--pin", "1=all.png")
    assert shown(f"out.{suffix}")[22:38, 22:38].min() > 0.99
    # The frame without a highlight is on the same scale.
    cli.json("run", "in", "-o", f"other.{suffix}", *QUICK, "--pin", "0=all.png")
    np.testing.assert_array_equal(*(shown(f"{n}.{suffix}")[:, 60:] for n in ("out", "other")))


@pytest.mark.parametrize(("noise", "tint"), [(0, 1), (0.005, 1.2)])
def test_a_bright_backdrop_is_not_clipping(tmp_path, noise, tint):
    backdrop = np.random.default_rng(0).normal(0.7, noise * 0.7, SHAPE)
    write_raw(path := tmp_path / "a.dng", backdrop * np.where(COLOURS == 0, tint, 1))
    assert np.abs(read_image(path) / 65535 - shown(path)).max() < 0.001


def test_the_level_that_the_camera_states(tmp_path):
    # LibRaw gives a Nikon's as 7% under its 16 bits, and knows no black level for this file.
    write_raw(path := tmp_path / "a.nef", 3.9 * X / 95, 61_247, [], ("NIKON", "NIKON D850"))
    with rawpy.imread(str(path)) as raw:
        gain = raw.white_level / raw.camera_white_level_per_channel[0]
        plain = raw.postprocess(no_auto_bright=True, adjust_maximum_thr=0, gamma=(1, 1))
    light = profiles.srgb_curve(read_image(path) / 65535)
    assert light[:, 20:50].mean() / plain[:, 20:50].mean() * 255 == pytest.approx(gain, rel=0.02)


def opcodes(tag, *listed):
    packed = (struct.pack(">4I", code, 0x01030000, 1, len(body)) + body for code, body in listed)
    content = struct.pack(">I", len(listed)) + b"".join(packed)
    return [(tag, 7, len(content), content)]


def gain_map(top, left, planes, pitch, *corners):
    """Gains that run from 1 at the left to each plane's `corners` at the right."""
    area = struct.pack(">8I", top, left, *SHAPE, 0, planes, pitch, pitch)
    gains = np.array([np.ones(planes), corners], ">f4")
    return 9, area + struct.pack(">2I4dI", 1, 2, 1, 1, 0, 0, planes) + gains.tobytes()


EDGE = np.array([3.0, 2.4, 2.0])
RAMP = 1 + (EDGE[COLOURS] - 1) * (X + 0.5) / SHAPE[1]
SHADINGS = {
    "a map for each site": (
        RAMP,
        opcodes(51009, *(gain_map(y, x, 1, 2, EDGE[y + x]) for y, x in np.ndindex(2, 2))),
    ),
    "a map for each colour": (RAMP, opcodes(51022, (1, bytes(20)), gain_map(0, 0, 3, 1, *EDGE))),
    "radial": (
        1 + 1.5 * ((X + 0.5 - 24) ** 2 + (Y + 0.5 - 32) ** 2) / (72**2 + 32**2),
        opcodes(51022, (3, struct.pack(">7d", 1.5, 0, 0, 0, 0, 0.25, 0.5))),
    ),
}


@pytest.mark.parametrize("suffix", ["tif", "dng"])
@pytest.mark.parametrize("kind", SHADINGS)
def test_lens_shading_is_undone(cli, kind, suffix):
    gains, tags = SHADINGS[kind]
    write_raw("clean.dng")
    write_raw("a.dng", TEXTURE / gains, more=DNG + tags)
    cli.json("run", "a.dng", "a.dng", "-o", f"out.{suffix}", *QUICK)
    assert np.abs(shown(f"out.{suffix}") - shown("clean.dng")).mean() < 0.001


def test_an_unsupported_compression_is_not_called_damage(cli):
    write_raw("a.dng")
    with tifffile.TiffFile("a.dng", mode="r+") as file:
        file.pages.first.tags["Compression"].overwrite(52546)
    message = cli.error("run", "a.dng", "a.dng")
    assert "not supported" in message and "damaged" not in message


@pytest.mark.parametrize(
    ("make", "model", "name"),
    [
        ("NIKON CORPORATION", "NIKON D850", "Nikon D850"),
        ("NIKON CORPORATION", "NIKON Z 7_2", "Nikon Z 7 2"),
        ("OLYMPUS CORPORATION", "E-M5MarkII", "Olympus E-M5 Mark II"),
        ("OM Digital Solutions", "OM-1", "OM Digital Solutions OM-1"),
        ("RICOH IMAGING COMPANY, LTD.", "PENTAX K-1", "Pentax K-1"),
        ("SONY", "ILCE-7RM5", "Sony ILCE-7RM5"),
    ],
)
def test_a_dng_names_its_camera_as_adobe_does(cli, make, model, name):
    write_raw("a.dng", camera=(make, model))
    cli.json("run", "a.dng", "a.dng", "-o", "out.dng", *QUICK)
    with tifffile.TiffFile("out.dng") as file:
        assert file.pages.first.tags["UniqueCameraModel"].value == name


def test_developed_results_say_that_they_are_srgb(cli):
    write_raw("a.dng")
    cli.json("run", "a.dng", "a.dng", "-o", "out.tif", *QUICK)
    cli.json("run", "a.dng", "a.dng", "-o", "out.dng", "--aligned", "layers", *QUICK)
    for path in ("out.tif", "layers/0000-a.tif"):
        with tifffile.TiffFile(path) as file:
            assert file.pages.first.iccprofile == profiles.srgb()


@pytest.mark.parametrize("version", [b"*\0", b"RO"])
def test_an_orf_has_its_tags_outside_the_preview(tmp_path, version):
    write_raw(path := tmp_path / "a.orf", more=[*DNG, (33432, "s", 0, "Me")])
    path.write_bytes(b"II" + version + path.read_bytes()[4:])
    assert read_header(path)[0].metadata.exif[33432] == "Me"


def box(name, *parts):
    return struct.pack(">I4s", 8 + sum(map(len, parts)), name) + b"".join(parts)


def test_a_cr3_has_its_tags_in_boxes(tmp_path):
    from fusekit.io.raw.tags import own_tags

    def directory(name, tags):
        (exif := Image.Exif()).update(tags)
        return box(name, exif.tobytes().removeprefix(b"Exif\0\0"))

    canon = box(
        b"uuid",
        bytes.fromhex("85c0b687820f11e08111f4ce462b6a48"),
        box(b"CNCV", b"CanonCR3_001/00.09.00/00.00.00"),
        directory(b"CMT1", {271: "Canon", 33432: "Me"}),
        directory(b"CMT2", {36867: "2026:05:06 07:08:09", 42036: "RF100mm"}),
        directory(b"CMT4", {1: "N"}),
    )
    xmp = b"""<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF
    xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"><rdf:Description
    xmlns:xmp="http://ns.adobe.com/xap/1.0/" xmp:Rating="3"/></rdf:RDF></x:xmpmeta>"""
    content = box(b"ftyp", b"crx \0\0\0\1crx isom") + box(b"moov", canon)
    content += box(b"uuid", bytes.fromhex("be7acfcb97a942e89c71999491e3afac"), xmp)
    (path := tmp_path / "a.cr3").write_bytes(content + b"\0\0\0\0mdat")
    found = own_tags(path)
    assert (found.exif[33432], found.exif[0x8769][42036]) == ("Me", "RF100mm")
    assert (found.exif[0x8825], found.captured.year) == ({1: "N"}, 2026)
    assert found.captions["xmp:Rating"][0].text == "3"
    if shutil.which("exiftool"):
        asked = ["exiftool", "-s3", "-Copyright", "-LensModel", "-Rating", path]
        assert subprocess.check_output(asked).split() == [b"Me", b"RF100mm", b"3"]


def test_the_public_pairs(cli, data):
    made = data / "files/made"
    for name in ("sony-small-lossless", "early-clipping", "bare-preview"):
        cli.json("run", made / name, "-o", f"{name}.dng", "--no-align")
    frame = shown(made / "sony-small-lossless/a.arw")
    assert shown("sony-small-lossless.dng").mean() == pytest.approx(frame.mean(), rel=0.02)
    pink = np.ptp(shown(made / "early-clipping/a.dng"), axis=2) > 0.1
    assert np.median(np.ptp(shown("early-clipping.dng")[pink], axis=1)) < 0.02
    assert read_header(Path("bare-preview.dng"))[0].metadata.captured.year == 2026
