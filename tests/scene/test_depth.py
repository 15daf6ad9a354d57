"""Depth and confidence against rendered scenes, and the kernels against plain formulas."""

import numpy as np
import pytest

from fusekit import fuse, open_stack
from fusekit.scene.kernels import spread
from fusekit.synthetic import render, scene

SHAPE = 150, 200


def measured(frames, **slots):
    """The depth map, and each pixel's depth in frames."""
    found = fuse(frames, prepare=[], **slots).depth_map
    return found, found.heights(np.arange(len(frames)))


@pytest.fixture(scope="module")
def slope():
    return render(scene("beads", 4, SHAPE), 6, blur=8)


@pytest.fixture(scope="module")
def cards():
    return render(scene("cards", 1, (240, 320)), 8, blur=8)


@pytest.mark.parametrize("recipe", ["stack", "mfcrf"])
def test_depth_falls_between_the_frames(slope, recipe):
    fusion = fuse(slope.frames, recipe, align=False)
    depth, confidence = fusion.depth(), fusion.confidence()
    assert (depth.dtype, confidence.dtype, depth.shape) == (np.uint16, np.uint8, SHAPE)
    assert np.median(np.abs(depth / 65535 * 5 - slope.depth)) < 0.08
    assert np.mean(np.abs(depth / 65535 * 5 - slope.depth)[confidence > 127] < 0.5) > 0.98


@pytest.mark.parametrize("cell", [1, 3, 4])
def test_edges_follow_the_picture_and_errors_are_doubted(cards, cell):
    found, depth = measured(cards.frames, cells={"size": cell})
    wrong = np.abs(depth - cards.depth) > 0.5
    assert found.cell == cell
    assert wrong.mean() < 0.04 * (cell + 1)
    assert (found.confidence()[wrong] < 128).mean() > 0.8
    if cell > 1:
        blocks = found.depths.repeat(cell, 0).repeat(cell, 1)[:240, :320]
        assert wrong.sum() < (np.abs(blocks - cards.depth) > 0.5).sum()


@pytest.mark.parametrize("step", [1, -1])
def test_a_backdrop_lies_behind_the_subject_in_either_order(step):
    backdrop, body, *_ = (specimen := scene("specimen", 5, SHAPE)).surfaces
    body = body._replace(depth=2 * body.depth - 1)
    hairs = specimen.surfaces[2]
    rendered = render(specimen._replace(surfaces=[backdrop, body, hairs]), 8, blur=8)
    found, depth = measured(rendered.frames[::step], nearest="first" if step == 1 else "last")
    beyond = rendered.depth > 7
    assert found.first_nearest == (step == 1)
    assert (depth[beyond] == (7 if step == 1 else 0)).mean() > 0.9
    assert (found.confidence()[beyond] < 128).mean() > 0.99


def test_a_plain_area_continues_the_slope_around_it():
    (ground,), border = scene("beads", 4, SHAPE)
    ground.colour[:, : border + 60] = np.median(ground.colour, axis=(0, 1))
    rendered = render(scene("beads", 4, SHAPE)._replace(surfaces=[ground]), 6, blur=8)
    found, depth = measured(rendered.frames)
    assert np.abs(depth - rendered.depth)[:, :50].mean() < 0.4
    assert (found.confidence()[:, :50] < 128).mean() > 0.95


def test_a_border_that_the_sharp_frames_miss_makes_no_wall(slope):
    stack, usable = open_stack(slope.frames), np.ones(SHAPE, bool)
    usable[:8] = usable[-8:] = usable[:, :8] = usable[:, -8:] = False
    frames = [frame if frame.number == 3 else frame.masked(usable) for frame in stack.frames]
    found, depth = measured(stack.with_frames(frames))
    assert np.abs(depth - slope.depth)[~usable].max() < 1
    assert found.confidence()[:3].max() < 128


@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (3, 2), (40, 40)])
def test_blank_and_tiny_frames_have_no_confidence(shape):
    blank = np.full(shape, 7, np.uint8)
    found, _ = measured([blank, blank])
    assert found.sixteen_bit().shape == shape
    assert not found.confidence().any()


def test_what_is_never_sharp_takes_in_a_blurred_background():
    wall, *_, card = (cards := scene("cards", 2, SHAPE)).surfaces
    rendered = render(
        cards._replace(surfaces=[wall._replace(depth=3 * wall.depth), card]), 4, blur=4
    )
    found, _ = measured(rendered.frames)
    beyond = (rendered.depth > 3)[:: found.cell, :: found.cell]
    assert found.never_sharp[beyond].mean() > 0.9
    assert found.never_sharp[~beyond].mean() < 0.1


def test_sections_have_heights_only_on_the_specimen():
    frames = np.random.default_rng(0).normal(100, 3, (9, 60, 80))
    for plane, left in ((2, 10), (6, 50)):
        spots = 200 * (np.random.default_rng(plane).random((20, 20)) > 0.7)
        frames[plane - 1 : plane + 2, 20:40, left : left + 20] += np.multiply.outer(
            [0.4, 1, 0.4], spots
        )
    _, heights = measured(list(frames.astype(np.uint16)), recipe="sections")
    assert np.abs(heights[22:38, 12:28] - 2).max() < 0.5
    assert np.abs(heights[22:38, 52:68] - 6).max() < 0.5
    assert np.isnan(heights[:12]).all()


def test_spread_sums_along_rows_and_then_columns():
    values, across, down = np.random.default_rng(0).random((3, 4, 5), np.float32)

    def along(line, links):
        count = range(len(line))
        return (
            np.array([[np.prod(0.8 * links[min(a, b) : max(a, b)]) for b in count] for a in count])
            @ line
        )

    rows = np.array(list(map(along, values, across)))
    expected = np.array(list(map(along, rows.T, down.T))).T
    spread(spreading := values[..., None].copy(), across, down, 0.8)
    np.testing.assert_allclose(spreading[..., 0], expected, rtol=1e-5)
