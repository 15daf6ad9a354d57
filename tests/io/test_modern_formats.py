import imagecodecs
import numpy as np
import OpenEXR
import pytest
from PIL import Image

from fusekit import FusekitError, open_stack
from fusekit.io import profiles
from fusekit.io.reading import read_image, read_single

RGB = np.random.default_rng(0).integers(256, size=(40, 56, 3), dtype=np.uint8)
LIGHT = RGB / np.float32(100)


def write_avif(path, image=RGB, **options):
    path.write_bytes(imagecodecs.avif_encode(image, 100, speed=10, **options))
    return path


def write_jxl(path, image=RGB, **options):
    pyjpegxl = pytest.importorskip("pyjpegxl")
    path.write_bytes(pyjpegxl.encode_from_numpy(image, **{"lossless": True} | options))
    return path


def write_exr(path, channels=None, **header):
    channels = {name: each.copy() for name, each in (channels or {"RGB": LIGHT}).items()}
    OpenEXR.File(header, channels).write(str(path))
    return path


@pytest.mark.parametrize("channels", [1, 3, 4])
@pytest.mark.parametrize("bits", [8, 10, 12])
def test_avif_fills_the_range_of_its_type(tmp_path, bits, channels):
    values = np.dstack([RGB, RGB[..., 0]])[..., :channels] / 255
    stored = np.rint(values * (2**bits - 1)).astype("u1" if bits == 8 else "u2")
    image = read_image(write_avif(tmp_path / "a.avif", stored.squeeze(), bitspersample=bits))
    assert image.dtype == stored.dtype
    assert np.abs(image / np.iinfo(image.dtype).max - values).max() < 1 / 255


def test_avif_is_upright_and_has_its_tags_and_named_colours(tmp_path):
    exif = Image.Exif()
    exif[0x0112], exif[0x0110] = 6, "Model"
    Image.fromarray(RGB).save(tmp_path / "a.avif", exif=exif, quality=100, subsampling="4:4:4")
    frame = read_single(tmp_path / "a.avif")
    assert np.abs(frame.load() - np.rot90(RGB, -1).astype(int)).max() <= 3
    assert frame.metadata.exif[0x0110] == "Model"
    wide = write_avif(tmp_path / "b.avif", primaries=12, transfer=13)
    assert read_single(wide).metadata.icc == profiles.from_code_points(12, 13)


@pytest.mark.parametrize("image", [RGB, RGB[..., :1].copy(), RGB * np.uint16(257), LIGHT])
def test_jpeg_xl_keeps_its_values(tmp_path, image):
    np.testing.assert_array_equal(
        read_image(write_jxl(tmp_path / "a.jxl", image)), image, strict=True
    )


def test_jpeg_xl_made_from_a_jpeg_is_turned_once(tmp_path):
    pytest.importorskip("pyjpegxl")
    exif = Image.Exif()
    exif[0x0112], exif[0x0110] = 6, "Model"
    Image.fromarray(RGB[..., 0]).save(tmp_path / "a.jpg", exif=exif)
    content = imagecodecs.jpegxl_encode_jpeg((tmp_path / "a.jpg").read_bytes())
    (tmp_path / "a.jxl").write_bytes(content)
    frame = read_single(tmp_path / "a.jxl")
    assert np.abs(frame.load() - read_image(tmp_path / "a.jpg").astype(int)).mean() < 2
    assert frame.metadata.exif[0x0110] == "Model"


@pytest.mark.parametrize("lossless", [True, False])
def test_jpeg_xl_keeps_the_colours_of_its_profile(tmp_path, lossless):
    flat = np.full((16, 16, 3), (20, 120, 90), np.uint8)[..., ::-1].copy()
    own = profiles.adobe_rgb()
    frame = read_single(write_jxl(tmp_path / "a.jxl", flat, icc=own, lossless=lossless))
    shown = profiles.converted(frame.load(), frame.metadata.icc, profiles.srgb())
    expected = profiles.converted(flat, own, profiles.srgb())
    assert np.abs(shown * (255 / np.iinfo(shown.dtype).max) - expected).mean() < 1


@pytest.mark.parametrize("dtype", ["f2", "f4"])
def test_exr_is_linear_light_beyond_white(tmp_path, dtype):
    frame = read_single(write_exr(tmp_path / "a.exr", {"RGB": LIGHT.astype(dtype)}))
    np.testing.assert_array_equal(frame.load(), LIGHT.astype(dtype).astype("f4"), strict=True)
    gray = profiles.converted(np.full((1, 1, 3), 55, "u1"), frame.metadata.icc, profiles.srgb())
    assert np.abs(gray - 128.0).max() <= 1


def test_exr_layers_alpha_and_primaries(tmp_path):
    half = np.full(LIGHT.shape[:2], 0.5, "f4")
    planes = dict(zip("RGBA", [*(LIGHT / 2).transpose(2, 0, 1), half], strict=True))
    layers = {f"View.Combined.{name}": each for name, each in planes.items()} | {
        "View.Depth.Z": half
    }
    wide = (0.708, 0.292, 0.170, 0.797, 0.131, 0.046, 0.3127, 0.3290)
    frame = read_single(write_exr(tmp_path / "a.exr", layers, chromaticities=wide))
    np.testing.assert_array_equal(frame.load(), np.dstack([LIGHT, half]))
    assert not profiles.differ(frame.metadata.icc, profiles.from_code_points(9, 8), 3)
    with pytest.raises(FusekitError, match="its channels are Z"):
        read_single(write_exr(tmp_path / "b.exr", {"Z": half}))


@pytest.mark.parametrize(
    ("suffix", "write"), [("avif", write_avif), ("jxl", write_jxl), ("exr", write_exr)]
)
def test_a_folder_opens_and_a_truncated_file_is_named(tmp_path, capfd, suffix, write):
    path, _ = (write(tmp_path / f"{name}.{suffix}") for name in ("cut", "whole"))
    assert len(open_stack(tmp_path)) == 2
    content = path.read_bytes()
    for share in (0.002, 0.5, 0.95):
        path.write_bytes(content[: int(share * len(content))])
        with pytest.raises(FusekitError, match=r"cut\.\w+: .*(truncated|not a readable)"):
            read_image(path)
    assert capfd.readouterr() == ("", "")
