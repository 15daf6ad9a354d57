"""Heights, meshes and views, of a card that floats before a wall."""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
import tifffile
import trimesh
from PIL import Image

from fusekit import FusekitError, Recipe, fuse, open_stack
from fusekit.outputs.job import Outputs, run_job, write_fusion
from fusekit.outputs.result import Options
from fusekit.scene.planes import focal_planes
from fusekit.synthetic import Scene, Surface, render

CARD = np.s_[30:90, 50:110]
QUICK = "--recipe", "mfcrf", "--no-align"


def grain(seed, colour):
    noise = cv2.GaussianBlur(np.random.default_rng(seed).normal(size=(120, 160)), (0, 0), 0.8)
    return ((1 + noise)[..., None].clip(0.1) * colour).astype(np.float32)


@pytest.fixture(scope="module")
def frames():
    ones, card = np.ones((120, 160), np.float32), np.zeros((120, 160), np.float32)
    card[CARD] = 1
    wall = Surface(grain(0, (0.1, 0.2, 0.4)), ones, ones)
    return render(
        Scene([wall, Surface(grain(1, (0.4, 0.2, 0.1)), card, 0 * ones)], 0), 5, blur=8
    ).frames


@pytest.fixture(scope="module")
def fusion(frames):
    return fuse(frames, align=False)


@pytest.fixture
def write(fusion, tmp_path):
    def write(kind, suffix, fusion=fusion, opened=None, **options):
        outputs = Outputs(tmp_path / "a.tif", {kind: tmp_path / f"b{suffix}"}, Options(**options))
        write_fusion(fusion, opened or fusion.stack, outputs, overwrite=True)
        return outputs.others[kind]

    return write


def card_and_wall(values):
    return np.median(values[CARD]), np.median(values[:20])


def test_heights_are_calibrated_by_the_file_or_the_option(cli, frames):
    fields = {"axes": "ZYX", "unit": "um", "spacing": 2.5}
    gray = np.array(frames)[..., 1]
    tifffile.imwrite("in.tif", gray, imagej=True, resolution=(2, 2), metadata=fields)
    for options, step in (((), 2.5), (("--z-step", "0.1 mm"), 100)):
        cli.json("run", "in.tif", *QUICK, "--depth", "d.tif", "--overwrite", *options)
        with tifffile.TiffFile("d.tif") as file:
            assert file.imagej_metadata["vunit"] == file.imagej_metadata["unit"] == "um"
            assert (file.pages[0].resolution, file.pages[0].dtype) == ((2, 2), np.float32)
            assert card_and_wall(file.asarray() / step) == pytest.approx((0, 4), abs=0.2)
    cli.json("run", "in.tif", *QUICK, "--depth", "d.png", "--confidence", "c.png")
    assert card_and_wall(np.array(Image.open("d.png")) / 65535) == pytest.approx((0, 1), abs=0.05)
    assert min(card_and_wall(np.array(Image.open("c.png")))) > 127


def test_a_left_out_frame_leaves_its_gap(frames, write):
    opened = open_stack(frames)
    fusion = fuse(opened.take([0, 1, 3, 4]), align=False)
    heights = tifffile.imread(write("depth", ".tif", fusion, opened, z_step=10.0))
    assert card_and_wall(heights) == pytest.approx((0, 40), abs=2)


@pytest.mark.parametrize(
    ("used", "planes"),
    [
        ([1, 2, 4], [1, 2, 4]),
        ([4, 1, 0], [0, 3, 4]),
        ([0, 3, 1], [0, 2, 3]),
        ([2, 0, 4], [0, 1, 2]),
    ],
)
def test_gaps_follow_the_input_or_the_names(frames, used, planes):
    stack = open_stack(frames)
    names = "1.png", "10.png", "2.png", "3.png", "11.png"
    stack = stack.with_frames(
        [replace(f, name=n) for f, n in zip(stack.frames, names, strict=True)]
    )
    assert focal_planes(stack.take(used), stack).tolist() == planes


def test_the_mesh_has_true_proportions_its_picture_and_no_skins(write, fusion):
    mesh = trimesh.load(write("mesh", ".glb", z_step=50.0, pixel_size=10.0), force="mesh")
    x, y, z = mesh.vertices.T * 1e6
    card = z > z.min() + 100
    assert (np.ptp(x), np.ptp(y)) == pytest.approx((1600, 1200), rel=0.03)
    assert np.median(z[card]) - np.median(z[~card]) == pytest.approx(200, abs=10)
    assert np.ptp(x[card]) == pytest.approx(600, abs=80)
    assert np.ptp(z[mesh.faces], axis=1).max() < 50
    assert np.median(mesh.face_normals[:, 2]) > 0.9
    colours = trimesh.visual.uv_to_color(mesh.visual.uv, mesh.visual.material.baseColorTexture)
    there = fusion.image[(60 - y / 10).astype(int), (80 + x / 10).astype(int)]
    assert np.median(np.abs(colours[:, :3] - there.astype(int))) < 12


def test_a_stack_without_a_surface_writes_nothing(write, tmp_path):
    blank = fuse([np.full((40, 40), 9, np.uint8)] * 2, "mfcrf", align=False)
    with pytest.raises(FusekitError, match="no surface"):
        write("mesh", ".glb", blank)
    assert not list(tmp_path.iterdir())


def disparity(left, right, part):
    """How far to the right the left view shows this part."""
    errors = [
        np.abs(np.roll(right, by, 1)[part] - left[part].astype(int)).mean() for by in range(-20, 21)
    ]
    return np.argmin(errors) - 20


@pytest.mark.parametrize(
    ("options", "expected"), [({}, 8), ({"stereo_layout": "cross"}, -8), ({"nearest": "last"}, -8)]
)
def test_the_left_eye_sees_what_is_near_farther_right(write, options, expected):
    views = np.hsplit(np.array(Image.open(write("stereo", ".png", relief=2.0, **options))), 2)
    card, wall = (disparity(*views, part) for part in (np.s_[40:80, 70:90], np.s_[:20, 30:130]))
    assert card - wall == pytest.approx(expected, abs=1)


def test_a_time_series_keeps_one_end_nearest(frames, tmp_path):
    outputs = Outputs(tmp_path / "a.tif", {"stereo": tmp_path / "b.tif"}, Options(relief=2.0))
    run_job(
        [open_stack(frames), open_stack(frames[::-1])], Recipe.load("mfcrf").unaligned(), outputs
    )
    pairs = (np.hsplit(pair, 2) for pair in tifffile.imread(tmp_path / "b.tif"))
    card = [disparity(*views, np.s_[40:80, 70:90]) for views in pairs]
    assert card == pytest.approx([8, -8], abs=1)


def test_an_anaglyph_has_the_left_view_in_red(write):
    left, right = np.hsplit(np.array(Image.open(write("stereo", ".png"))), 2)
    anaglyph = np.array(Image.open(write("stereo", ".png", stereo_layout="anaglyph")))
    assert np.array_equal(anaglyph[..., 1:], right[..., 1:])
    assert np.abs(anaglyph[..., 0] - left @ [0.299, 0.587, 0.114]).max() < 1


def test_a_view_shows_what_the_frames_show_behind_an_edge(write):
    left, _ = np.hsplit(np.array(Image.open(write("stereo", ".png", relief=3.0))), 2)
    # The card has moved right by 6 pixels, and the wall is where it was.
    opened = np.s_[35:85, 51:54, 1]
    hidden = 255 * grain(0, (0.1, 0.2, 0.4)) ** (1 / 2.2)
    assert np.corrcoef(left[opened].ravel(), hidden[opened].ravel())[0, 1] > 0.6


def test_the_animation_loops_there_and_back(write):
    with Image.open(write("rock", ".gif", relief=2.0)) as animation:
        assert (animation.n_frames, animation.info["loop"]) == (24, 0)
        pictures = [np.array(animation.seek(n) or animation.convert("RGB")) for n in range(24)]
    assert np.array_equal(pictures[1:12], pictures[:12:-1])
    assert disparity(pictures[0], pictures[12], np.s_[40:80, 70:90]) == pytest.approx(11, abs=1)


@pytest.mark.parametrize(
    ("convert", "mode"),
    [(lambda f: f[..., 1] * np.uint16(3), "L"), (lambda f: np.dstack([f, f[..., 0] | 255]), "RGB")],
)
def test_other_pixel_formats_are_shown(frames, write, convert, mode):
    fusion = fuse(list(map(convert, frames)), "mfcrf", align=False)
    pair = Image.open(write("stereo", ".png", fusion))
    assert pair.mode == mode and 60 < np.mean(pair) < 190
    assert Image.open(write("rock", ".gif", fusion)).size == (160, 120)
    assert len(trimesh.load(write("mesh", ".glb", fusion), force="mesh").faces) > 20_000


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--z-step 5", "such as 5um"),
        ("--z-step -5um", "above 0"),
        ("--pixel-size nanm", "--pixel-size"),
        ("--z-step 5um --depth d.png", "float TIFF"),
        ("--relief nan", "--relief"),
        ("--nearest top", "first or last"),
        ("--mesh m.obj", ".glb"),
        ("--rock r.mp4", ".gif"),
    ],
)
def test_bad_options(cli, options, message):
    assert message in cli.error("run", "--sample", *options.split())


def test_a_run_without_them_loads_none_of_their_code(cli, frames, imported):
    tifffile.imwrite("in.tif", np.array(frames[::4]))
    loaded = imported("run", "in.tif", *QUICK, "--json", "-o", "out.tif")
    assert Path("out.tif").exists() and "fusekit.outputs.kinds" in loaded
    for module in ("trimesh", "scene.depth", "outputs.scene", "outputs.views"):
        assert module not in " ".join(loaded)
