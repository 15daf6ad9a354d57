"""Title, keywords, rating and copyright survive, and private notes do not."""

import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, IptcImagePlugin

from fusekit import FusekitError, Recipe
from fusekit.frames.metadata import Metadata, Text
from fusekit.io.captions import read_captions
from fusekit.io.reading import read_header
from fusekit.io.writing import write_image
from fusekit.runtime.notices import collecting

RGB = np.zeros((8, 8, 3), np.uint8)
QUICK = ("--recipe", "mfcrf", "--no-align")
XMP = """<x:xmpmeta xmlns:x="adobe:ns:meta/">
<r:RDF xmlns:r="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<r:Description xmlns:d="http://purl.org/dc/elements/1.1/" xmlns:xap="http://ns.adobe.com/xap/1.0/"
 xmlns:p="http://ns.adobe.com/photoshop/1.0/" xmlns:aux="http://ns.adobe.com/exif/1.0/aux/"
 xap:Rating="4" p:City="Secret City" aux:SerialNumber="Hidden">
<d:title><r:Alt><r:li xml:lang="x-default">Bee &amp; &lt;eye&gt;</r:li>
<r:li xml:lang="de">Bienenäugchen</r:li></r:Alt></d:title>
<d:subject><r:Bag><r:li>macro</r:li><r:li>蜂</r:li></r:Bag></d:subject>
<p:Ancestors><r:Description><d:rights>Hidden</d:rights></r:Description></p:Ancestors>
</r:Description></r:RDF></x:xmpmeta>""".encode()
CAPTIONS = {
    "dc:title": (Text("Bee & <eye>", "x-default"), Text("Bienenäugchen", "de")),
    "dc:subject": (Text("macro"), Text("蜂")),
    "xmp:Rating": (Text("4"),),
    "photoshop:City": (Text("Secret City"),),
}


def exiftool(*words):
    return subprocess.check_output(["exiftool", "-q", *map(str, words)], encoding="utf-8")


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif"])
def test_one_frames_captions_reach_the_result(cli, striped, suffix):
    Path("in").mkdir()
    for frame, xmp in zip(striped(3)[0], (b"<broken", b"", XMP), strict=True):
        Image.fromarray(frame).save(f"in/{len(xmp):03}.jpg", xmp=xmp)
    cli.json("run", "in", "-o", public := Path(f"a.{suffix}"), *QUICK)
    cli.json("run", "in", "-o", private := Path(f"b.{suffix}"), *QUICK, "--private-exif")
    assert read_header(private)[0].metadata.captions == CAPTIONS
    assert CAPTIONS.keys() - read_header(public)[0].metadata.captions.keys() == {"photoshop:City"}
    assert b"Secret" not in public.read_bytes() and b"Hidden" not in private.read_bytes()


@pytest.mark.skipif(not shutil.which("exiftool"), reason="needs exiftool")
def test_as_exiftool_writes_and_reads_them(tmp_path):
    paths = [tmp_path / f"a.{suffix}" for suffix in ("jpg", "tif", "png")]
    for path in paths:
        Image.fromarray(RGB).save(path)
    iptc = "-IPTC:ObjectName=Old", "-IPTC:Keywords=a", "-IPTC:Keywords=é", "-CopyrightNotice=© Me"
    exiftool("-m", *iptc, "-XMP:Title=New", "-XMP:Rating=5", *paths)
    for path in paths:
        write_image(path, RGB, read_header(path)[0].metadata)
    fields = "-XMP:all", "-IPTC:all", "-validate", "-warning"
    for found in json.loads(exiftool("-j", *fields, *paths)):
        assert (found["Title"], found["Rating"], found["Rights"]) == ("New", 5, "© Me")
        assert found["Subject"] == ["a", "é"]
        if not found["SourceFile"].endswith("png"):
            assert (found["ObjectName"], found["Keywords"]) == ("New", ["a", "é"])
        assert found["Validate"] == "OK" or "Compression" in found["Warning"]


def test_long_text_is_cut_only_where_it_must_be(tmp_path):
    captions = {"dc:title": (Text("é" * 40, "x-default"),)}
    write_image(path := tmp_path / "a.jpg", RGB, Metadata(captions=captions))
    assert read_header(path)[0].metadata.captions == captions
    with Image.open(path) as image:
        assert IptcImagePlugin.getiptcinfo(image)[2, 5].decode() == "é" * 32
    with collecting() as notices:
        write_image(path, RGB, Metadata(captions={"dc:subject": (Text("keyword"),) * 9000}))
    assert "too long for a JPEG" in notices[0].text


@pytest.mark.parametrize(
    "saved",
    [
        XMP,
        b"\xef\xbb\xbf" + XMP,
        XMP.replace(b"\n", b"\r\n"),
        XMP.decode().encode("utf-16"),
    ],
)
def test_a_sidecar_counts_over_the_file(tmp_path, saved):
    Image.fromarray(RGB).save(path := tmp_path / "a.jpg", xmp=XMP.replace(b'"4"', b'"1"') + b"\0")
    assert read_header(path)[0].metadata.captions["xmp:Rating"] == (Text("1"),)
    (tmp_path / "a.jpg.xmp").write_bytes(saved)
    assert read_header(path)[0].metadata.captions == CAPTIONS


def test_damaged_iptc_gives_what_it_has():
    assert read_captions(None, b"\x1c\x02\x05\x00\x09Ti\x01t") == {"dc:title": (Text("Tit"),)}


def packet(attributes="", **bags):
    spaces = {
        "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
        "dc": "http://purl.org/dc/elements/1.1/",
        "xmp": "http://ns.adobe.com/xap/1.0/",
        "lr": "http://ns.adobe.com/lightroom/1.0/",
        "ps": "http://ns.adobe.com/photoshop/1.0/",
        "ext": "http://iptc.org/std/Iptc4xmpExt/2008-02-29/",
        "rs": "http://www.metadataworkinggroup.com/schemas/regions/",
    }
    body = "".join(
        "<{0}><rdf:Bag><rdf:li>{1}</rdf:li></rdf:Bag></{0}>".format(
            name.replace("_", ":"), "</rdf:li><rdf:li>".join(items)
        )
        for name, items in bags.items()
    )
    declared = " ".join(f'xmlns:{prefix}="{uri}"' for prefix, uri in spaces.items())
    description = f"<rdf:Description {attributes}>{body}</rdf:Description>"
    return f"<rdf:RDF {declared}>{description}</rdf:RDF>".encode()


def captions_of_result(cli, striped, packets, *options):
    Path("in").mkdir(exist_ok=True)
    for name, frame, xmp in zip("abc", striped(len(packets))[0], packets, strict=False):
        Image.fromarray(frame).save(f"in/{name}.jpg", xmp=xmp)
    cli.json("run", "in", "-o", "out.tif", "--overwrite", *QUICK, *options)
    captions = read_header(Path("out.tif"))[0].metadata.captions
    return {name: [each.text for each in texts] for name, texts in captions.items()}


def test_keywords_that_repeat_people_and_places_are_private(cli, striped):
    keywords = ["bee", "JO DOE", "Zürich", "Elm Street", "Al Roe", "Bern", "Reed Pond"]
    paths = ["Animals|bee", "People|Jo Doe", "Places|Zürich|Elm Street"]
    packets = [
        packet('ps:City="Bern"', dc_subject=keywords, lr_hierarchicalSubject=paths),
        packet('ps:City="Zu\u0308rich"', ext_PersonInImage=["Jo Doe"]),
        packet(
            rs_RegionList=['<rdf:Description rs:Name="Al Roe"/>'],
            ext_LocationShown=["<ext:Sublocation>Reed Pond</ext:Sublocation>"],
        ),
    ]
    found = captions_of_result(cli, striped, packets)
    assert found == {"dc:subject": ["bee"], "lr:hierarchicalSubject": ["Animals|bee"]}
    assert b"Elm" not in Path("out.tif").read_bytes()
    assert captions_of_result(cli, striped, packets, "--private-exif")["dc:subject"] == keywords


@pytest.mark.parametrize(("other", "wanted"), [(0, None), (3, ["3"])])
def test_a_rejected_frame_does_not_reject_the_result(cli, striped, other, wanted):
    packets = [packet(f'xmp:Rating="{rating}"') for rating in (-1, -1, other)]
    assert captions_of_result(cli, striped, packets).get("xmp:Rating") == wanted


@pytest.mark.parametrize("sidecar", ["b.xmp", "b.CR2.xmp", "b.dng"])
def test_a_jpeg_has_the_captions_of_its_raw_twin(cli, striped, sidecar):
    Path("in").mkdir()
    Path("in/b.CR2").write_bytes(b"never read")
    xmp = packet(dc_subject=["bee"])
    Path("in", sidecar).write_bytes(xmp)
    if sidecar.endswith("dng"):
        Image.fromarray(RGB).save(f"in/{sidecar}", "TIFF", tiffinfo={700: xmp})
    assert captions_of_result(cli, striped, [b""] * 3) == {"dc:subject": ["bee"]}


def test_the_recipe_is_no_caption(cli, striped):
    packets = [packet(dc_description=["A bee"])] * 2
    options = "--set", "description=<a & b>", "--save-recipe", "r.toml"
    assert captions_of_result(cli, striped, packets, *options) == {"dc:description": ["A bee"]}
    with Image.open("out.tif") as image:
        assert 270 not in image.getexif()
    if shutil.which("exiftool"):
        assert exiftool("-use", "MWG", "-s3", "-MWG:Description", "out.tif") == "A bee\n"
        assert exiftool("-b", "-Recipe", "out.tif") == Path("r.toml").read_text()


def test_the_recipe_is_read_from_results_new_and_old(tmp_path):
    recipe = Recipe.load("mfcrf").replace(description="<é>").to_toml()
    Image.fromarray(RGB).save(tmp_path / "old.tif", description=recipe.encode())
    for name in ("a.tif", "a.ome.tif", "a.png", "a.jpg"):
        write_image(tmp_path / name, RGB, Metadata(software="fusekit", recipe=recipe))
    assert {Recipe.load(path).to_toml() for path in tmp_path.iterdir()} == {recipe}
    Image.fromarray(RGB).save(tmp_path / "photo.tif", description="A bee")
    with pytest.raises(FusekitError, match="holds no recipe"):
        Recipe.load(tmp_path / "photo.tif")
