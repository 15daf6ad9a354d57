"""Optical sections keep their values, and photographs are never taken for them."""

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image

from fusekit import Recipe, fuse, open_stack
from fusekit.imaging.values import cast
from fusekit.pipeline.preparation import prepare
from fusekit.synthetic import SCENES, render, scene, sections

SHAPE = (120, 160)


def subject(frames):
    return prepare(open_stack(frames), Recipe()).diagnosis.subject


def untouched(frames):
    stack = prepare(open_stack(frames), Recipe.load("auto"))
    images = [image.squeeze() for image in stack.images()]
    return stack.diagnosis.subject == "sections" and np.array_equal(images, frames)


@pytest.mark.parametrize("name", SCENES)
@pytest.mark.parametrize("count", [3, 8])
def test_rendered_photographs_are_of_a_surface_in_colour_and_in_gray(name, count):
    frames = render(scene(name, 7, (240, 320)), count, blur=8).frames
    assert subject(frames) == "surface"
    assert subject([frame[..., 1] * np.uint16(257) for frame in frames]) == "surface"


@pytest.mark.parametrize("ground", [0, 12])
@pytest.mark.parametrize(
    "settings",
    [{}, {"thickness": 3}, {"thickness": 5, "fading": 0.85}, {"blank": 6}, {"blank": 40}],
    ids=str,
)
def test_optical_sections_without_metadata_keep_their_values(settings, ground):
    made = sections(9, SHAPE, seed=43, **settings)
    assert untouched([cast((frame - made.ground) / 4 + ground, np.uint8) for frame in made.frames])


@pytest.mark.parametrize("thickness", [0.7, 1.5, 3])
def test_a_flat_layer_of_cells_keeps_its_brightest_section(thickness):
    made = sections(2, SHAPE, thickness=50, seed=44)
    profile = np.exp(-0.5 * ((np.arange(7) - 3.3) / thickness) ** 2)
    assert untouched([cast((made.truth - made.ground) / 4 * share, np.uint8) for share in profile])


@pytest.mark.parametrize("second", [(1, 0, 0), (1, 0, 1)], ids=["red", "magenta"])
def test_sections_of_two_dyes_keep_their_values(second):
    dyes = [sections(2, SHAPE, thickness=50, cells=60, seed=seed) for seed in (45, 46)]
    green, other = ((made.truth - made.ground)[..., None] / 4 for made in dyes)
    shares = [(0.7, 0.85), (0.9, 1), (1, 0.9), (0.9, 0.6), (0.5, 0.25)]
    assert untouched(
        [cast(a * green * (0, 1, 0) + b * other * second, np.uint8) for a, b in shares]
    )


@pytest.mark.parametrize("seed", range(3))
def test_gray_glints_are_told_from_overexposed_cells(seed):
    beads = render(scene("beads", seed, (150 * (seed + 1), 200 * (seed + 1))), 4, blur=4 + 3 * seed)
    assert subject([frame[..., 1] for frame in beads.frames]) == "surface"
    made = sections(8, SHAPE, seed=seed, cells=150, thickness=3 + seed)
    cells = np.array(made.frames) - made.ground
    assert subject(list(cast(cells * 255 / np.quantile(cells, 0.99), np.uint8))) == "sections"


def test_a_pixel_size_marks_sections_which_are_relit_only_when_asked(tmp_path):
    frames = render(scene("cards", 3, SHAPE), 5, blur=5).frames
    dimming = np.array([cast(f[..., 1] * 0.9**z, np.uint8) for z, f in enumerate(frames)])
    path, size = tmp_path / "deep.ome.tif", {"PhysicalSizeX": 0.2, "PhysicalSizeY": 0.2}
    tifffile.imwrite(path, dimming, metadata={"axes": "ZYX", **size})
    fusion = fuse(path)
    assert (fusion.recipe.name, fusion.diagnosis.grounds["subject"]) == ("sections", "metadata")
    assert np.array_equal(np.squeeze(list(fusion.stack.images())), dimming)
    relit = fuse(path, prepare="order+exposure").stack.images()
    assert np.ptp([image.mean() for image in relit]) < 3


def test_the_user_s_word_comes_first_and_a_camera_s_next(tmp_path):
    frames = [np.uint8(frame // 4) for frame in sections(5, SHAPE, thickness=3, seed=47).frames]
    exif = Image.Exif()
    exif.get_ifd(0x8769)[0x829D] = 5.6
    for number, frame in enumerate(frames):
        Image.fromarray(frame).save(tmp_path / f"{number}.jpg", exif=exif)
    assert (subject(frames), subject(tmp_path)) == ("sections", "surface")
    assert fuse(tmp_path, "sections").diagnosis.subject == "sections"
    assert fuse(tmp_path, subject="sections").recipe.name == "sections"
    assert fuse(frames, "stack").diagnosis.subject == "surface"


def test_a_misfire_does_not_make_a_subject_on_black_fade():
    frames = np.array(render(scene("specimen", 8, SHAPE), 5, blur=4).frames)
    frames[:, np.hypot(*(np.indices(SHAPE) - [[[60]], [[80]]])) > 35] = 0
    frames[2] = 0
    assert subject(list(frames)) == "surface"


def test_public_stacks_in_gray_and_without_metadata(data):
    def gray(image):
        small = cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        return np.atleast_3d(small).mean(axis=2).round().astype(image.dtype)

    dark = {"chimp10", "stamens9", "eye16", "fruit2", "bokeh3", "mito9", "tubules31"}
    found = {
        name: subject(list(map(gray, open_stack(data / "stacks" / name).images()))) for name in dark
    }
    assert {name for name in dark if found[name] == "sections"} == {"mito9", "tubules31"}
    for name in ("toxo.ome.tif", "epithelium.tif", "mitosis.tif"):
        assert (
            subject([image[..., 0] for image in open_stack(data / "microscopy" / name).images()])
            == "sections"
        )
