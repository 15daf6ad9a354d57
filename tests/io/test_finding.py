from pathlib import Path

import pytest

from fusekit import FusekitError
from fusekit.io.finding import find_files, images_in


def found(folder, names, typed=""):
    folder.mkdir(exist_ok=True)
    for name in names:
        (folder / name).touch()
    return [path.name for path in find_files([folder / typed])]


def test_a_folder_as_it_really_is(tmp_path):
    frames = ["img1.jpg", "IMG2.JPG", "img3 [é].Jpeg", "img10.TIF"]
    clutter = [".hidden.jpg", "._img1.jpg", "img1.xmp", "img1.jpg.pp3", "Thumbs.db", "IMG1.CR2"]
    (tmp_path / "album.jpg").mkdir()
    assert found(tmp_path, clutter + frames[::-1]) == frames


def test_the_lossless_twin_is_used(tmp_path):
    assert found(tmp_path, ["a.JPG", "a.tif", "b.jpg", "b.tif"]) == ["a.tif", "b.tif"]


def test_an_export_named_after_one_frame_does_not_displace_it(tmp_path):
    assert found(tmp_path, ["a.NEF", "a.tif", "b.NEF"]) == ["a.NEF", "b.NEF"]


def test_twins_can_be_had_by_pattern(tmp_path):
    names = ["a.NEF", "a.JPG", "a.heic", "b.NEF", "b.JPG"]
    assert found(tmp_path, names) == ["a.JPG", "b.JPG"]
    assert found(tmp_path, names, "*.NEF") == ["a.NEF", "b.NEF"]


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("*", ["a2.png", "a10.png", "a[2].png"]),
        ("a?.png", ["a2.png"]),
        ("a[2].png", ["a[2].png"]),
        ("a[12]*", ["a2.png", "a10.png"]),
        ("**/a1*", ["a10.png"]),
    ],
)
def test_patterns_in_a_folder_with_brackets(tmp_path, typed, expected):
    assert (
        found(tmp_path / "trip [2]", ["a10.png", "a2.png", "a[2].png", "a2.xmp"], typed) == expected
    )


def test_a_relative_pattern(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a.png").touch()
    assert find_files([Path("*.png")]) == [Path("a.png")]


@pytest.mark.parametrize(("typed", "cause"), [("", "holds no images"), ("*.jpg", "no image match")])
def test_nothing_found(tmp_path, typed, cause):
    with pytest.raises(FusekitError, match=cause):
        found(tmp_path, ["notes.txt"], typed)


def test_a_microscopes_file_is_no_twin(tmp_path):
    for name in (names := ["a.czi", "a.nd2", "a.tif"]):
        (tmp_path / name).touch()
    assert [path.name for path in images_in(tmp_path)] == names


@pytest.mark.parametrize(
    "endings",
    [
        (".RAW-01.COVER.jpg", ".RAW-02.ORIGINAL.dng"),
        (".RAW-01.MP.COVER.jpg", ".RAW-02.ORIGINAL.dng"),
        (".MP.jpg", ".dng"),
    ],
)
def test_a_phones_twins_count_once(tmp_path, endings):
    shots = ["PXL_20240301_101500123", "PXL_20240301_101502456"]
    names = [shot + ending for shot in shots for ending in endings]
    assert found(tmp_path, names) == names[::2]


def test_names_that_differ_after_a_dot_are_no_twins(tmp_path):
    names = ["z100000.5.png", "z100000.7.tif", "z100000.a.jpg"]
    assert sorted(found(tmp_path, names)) == names
