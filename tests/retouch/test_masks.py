import numpy as np
import pytest
from PIL import Image

from fusekit import fuse
from fusekit.errors import InputError

MASK = np.zeros((48, 72), np.uint8)
MASK[11:20, 5:16] = 255


@pytest.mark.parametrize("recipe", ["stack", "mfcrf"])
def test_a_pin_forces_its_area_and_leaves_the_far_side_alone(striped, recipe):
    frames = striped(3)[0]
    free, pinned = fuse(frames, recipe), fuse(frames, recipe, pins={2: MASK})
    assert set(free.labels[MASK > 0]) == {0}
    assert set(pinned.labels[MASK > 0]) == {2}
    assert np.array_equal(pinned.image[MASK > 0], frames[2][MASK > 0])
    assert np.array_equal(pinned.labels[:, 36:], free.labels[:, 36:])


def test_the_solver_moves_the_seam_to_suit_a_pin(striped):
    frames = [frame.copy() for frame in striped()[0]]
    for frame in frames:
        frame[:, :30] = 100
    assert set(fuse(frames, "mfcrf").labels[:, :20].ravel()) == {0}
    wall = np.zeros_like(MASK)
    wall[:, 15] = 1
    assert set(fuse(frames, "mfcrf", pins={1: wall}).labels[:, :15].ravel()) == {1}


@pytest.mark.parametrize("mode", ["1", "L", "RGB", "P", "RGBA", "layer"])
def test_masks_as_editors_save_them(striped, tmp_path, mode):
    layer = Image.fromarray(np.dstack([0 * MASK] * 3 + [MASK]))
    (layer if mode == "layer" else Image.fromarray(MASK).convert(mode)).save(tmp_path / "m.png")
    frames = striped(3)[0]
    found, expected = (fuse(frames, pins={2: mask}) for mask in (tmp_path / "m.png", MASK))
    assert np.array_equal(found.image, expected.image)


@pytest.mark.parametrize("recipe", ["stack", "mfcrf"])
def test_a_label_map_changes_only_what_was_edited(striped, recipe):
    frames = striped(3)[0]
    first = fuse(frames, recipe)
    assert np.array_equal(fuse(frames, recipe, from_labels=first.labels).image, first.image)
    edited = np.where(MASK, 1, first.labels)
    second = fuse(frames, recipe, from_labels=np.dstack([edited] * 3))
    assert np.array_equal(second.labels, edited)
    assert np.array_equal(second.image[MASK > 0], frames[1][MASK > 0])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"pins": {3: MASK}}, "Cannot pin '3'"),
        ({"pins": {0: MASK[1:]}}, "72×47.*72×48"),
        ({"pins": {0: 0 * MASK}}, "nothing is painted"),
        ({"pins": {0: MASK, 1: MASK}}, "overlaps"),
        ({"pins": {0: "gone.png"}}, "gone.png"),
        ({"from_labels": MASK}, "names frame 255"),
        ({"from_labels": np.dstack([MASK, MASK, 0 * MASK])}, "gray"),
    ],
)
def test_mistakes_are_named(striped, options, message):
    with pytest.raises(InputError, match=message):
        fuse(striped(3)[0], **options)


def test_paint_on_a_label_map_leaves_no_flecks_where_it_equals_the_old_label(striped):
    rng = np.random.default_rng(0)
    frames = [frame + rng.normal(0, 4, frame.shape).astype(np.float32) for frame in striped(3)[0]]
    island = np.s_[12:28, 6:18]
    frames[0][island], frames[1][island] = frames[1][island].copy(), frames[0][island].copy()
    first, painted = fuse(frames, prepare=[]), np.s_[6:36, 2:22]
    assert 0 < (first.labels[painted] == 1).mean() < 0.5
    edited = first.labels.copy()
    edited[painted] = 1
    second = fuse(frames, prepare=[], from_labels=edited)
    assert np.array_equal(second.image[painted], frames[1][painted])
    assert np.array_equal(second.image[:, 40:], first.image[:, 40:])


def test_pins_need_no_measure_of_sharpness(striped):
    frames = striped(3)[0]
    pinned = fuse(frames, activity=[], pins={2: MASK})
    assert np.array_equal(pinned.image[MASK > 0], frames[2][MASK > 0])
