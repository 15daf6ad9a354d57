"""Camera RAW and HEIC. The files in heic/ hold RAMP, encoded without loss by libheif."""

import io
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageCms

from fusekit import FusekitError, open_stack
from fusekit.io.reading import read_header, read_image

HEIC = Path(__file__).with_name("heic")
Y, X = np.mgrid[:48, :64]
RAMP = np.dstack([X * 4, Y * 5, X + Y]).astype(np.uint8)
MOSAIC = (200 + 12 * X + 5 * Y).astype(np.uint16)


def write_dng(path, mosaic, red=2, orientation=1, preview=None, more=()):
    tags = [
        (271, "s", 0, "Maker"),
        (272, "s", 0, "Model"),
        (274, "H", 1, orientation),
        (306, "s", 0, "2024:05:06 07:08:09"),
        (50706, "B", 4, (1, 4, 0, 0)),
        (50721, "2i", 9, [part for value in np.eye(3, dtype=int).flat for part in (value, 1)]),
        (50728, "2I", 3, (1, red, 1, 1, 2, 3)),
        *more,
    ]
    sensor = [(33421, "H", 2, (2, 2)), (33422, "B", 4, (0, 1, 1, 2)), (50717, "I", 1, 4095)]
    with tifffile.TiffWriter(path) as file:
        file.write(mosaic, photometric="cfa", extratags=tags + sensor, metadata=None)
        if preview:
            layout = {"shape": RAMP.shape, "dtype": "u1", "compression": "jpeg", "subfiletype": 1}
            file.write(iter([preview]), metadata=None, **layout)


def test_all_frames_get_one_development(tmp_path):
    lit = MOSAIC.copy()
    lit[:12] = 3900
    write_dng(tmp_path / "a.DNG", MOSAIC)
    write_dng(tmp_path / "b.DNG", lit, red=3)
    stack = open_stack(tmp_path)
    first, second = stack.images()
    assert first.dtype == np.uint16 and first.std() > 1000
    np.testing.assert_array_equal(first[24:], second[24:])
    assert (read_image(tmp_path / "b.DNG")[24:] != second[24:]).any()
    assert stack.reference.metadata.exif[271] == "Maker"
    assert stack.reference.metadata.captured.year == 2024


@pytest.mark.parametrize(("orientation", "turns"), [(3, 2), (6, -1), (8, 1)])
def test_raw_is_turned_once(tmp_path, orientation, turns):
    write_dng(tmp_path / "a.dng", MOSAIC)
    write_dng(tmp_path / "b.dng", MOSAIC, orientation=orientation)
    expected = np.rot90(read_image(tmp_path / "a.dng"), turns)
    np.testing.assert_array_equal(read_image(tmp_path / "b.dng"), expected)


@pytest.mark.parametrize(("scale", "shape"), [((2, 1, 1, 1), (48, 128)), ((2, 1, 3, 1), (72, 64))])
def test_raw_pixels_are_made_square(tmp_path, scale, shape):
    for name in "ab":
        write_dng(tmp_path / f"{name}.dng", MOSAIC, more=[(50718, "2I", 2, scale)])
    assert [image.shape for image in open_stack(tmp_path).images()] == [(*shape, 3)] * 2


def test_other_raw_formats_take_exif_from_their_preview(tmp_path):
    # LibRaw itself puts the camera's data into a preview that has none.
    Image.fromarray(RAMP).save(preview := io.BytesIO(), "JPEG")
    write_dng(tmp_path / "a.raf", MOSAIC, preview=preview.getvalue())
    write_dng(tmp_path / "b.raf", MOSAIC)
    makers = [frame.metadata.exif.get(271) for frame in open_stack(tmp_path).frames]
    assert makers == ["Maker", None]


def test_heic_is_turned_once_and_keeps_its_metadata():
    np.testing.assert_array_equal(read_image(HEIC / "portrait.heic"), np.rot90(RAMP, -1))
    metadata = read_header(HEIC / "portrait.heic")[0].metadata
    assert (metadata.exif[271], metadata.captured.year, len(metadata.icc)) == ("Maker", 2024, 128)


def test_heic_takes_the_commonest_orientation(tmp_path):
    portrait = (HEIC / "portrait.heic").read_bytes()
    # The turn is stored twice: in a box of the container, and in EXIF.
    tag = b"\x01\x12\0\x03\0\0\0\x01\0"
    level = portrait.replace(b"irot\x03", b"irot\0").replace(tag + b"\x06", tag + b"\x01")
    for name, content in zip("abc", (portrait, level, level), strict=True):
        (tmp_path / f"{name}.heic").write_bytes(content)
    np.testing.assert_array_equal(list(open_stack(tmp_path).images()), [RAMP] * 3)


def test_heic_names_its_colours_by_code(tmp_path):
    content = (HEIC / "deep.heic").read_bytes()
    start = content.index(b"nclx") + 4
    (path := tmp_path / "p3.heic").write_bytes(content[:start] + b"\0\x0c" + content[start + 2 :])
    assert read_header(HEIC / "deep.heic")[0].metadata.icc is None
    profile = ImageCms.ImageCmsProfile(io.BytesIO(read_header(path)[0].metadata.icc)).profile
    # Display P3's red, adapted to D50.
    assert profile.red_colorant[0] == pytest.approx((0.5151, 0.2412, -0.0011), abs=0.001)


def test_ten_bit_heic_fills_sixteen_bits():
    np.testing.assert_allclose(read_image(HEIC / "deep.heic") / 257, RAMP, atol=0.3)


@pytest.mark.parametrize("name", ["cut.dng", "cut.heic"])
def test_truncation(tmp_path, name):
    write_dng(whole := tmp_path / "a.dng", MOSAIC)
    content = (whole if name.endswith("dng") else HEIC / "deep.heic").read_bytes()
    (tmp_path / name).write_bytes(content[: len(content) * 2 // 3])
    with pytest.raises(FusekitError, match=rf"{name}: .*(truncated|not a readable)"):
        read_image(tmp_path / name)
