"""Depth and confidence against rendered scenes, and the kernels against plain formulas."""

import itertools
from dataclasses import replace

import numpy as np
import pytest

from fusekit import Recipe, fuse, open_stack
from fusekit.pipeline.depth import measure_depth
from fusekit.pipeline.depth.kernels import spread
from fusekit.pipeline.depth.layers import JUMP_STEPS, Links, solve
from fusekit.pipeline.preparation import prepare
from fusekit.synthetic import render, scene

SHAPE = 150, 200


def measured(rendered, frames=None, **changes):
    """The depth map, and each pixel's depth in frames."""
    stack = replace(prepare(open_stack(frames or rendered.frames), Recipe()), **changes)
    found = measure_depth(stack, rendered.truth)
    return found, found.heights(np.arange(len(stack)))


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


@pytest.mark.parametrize(("spare_bytes", "cell"), [(10**9, 1), (3_500_000, 3), (2_000_000, 4)])
def test_edges_follow_the_picture_and_errors_are_doubted(cards, spare_bytes, cell):
    found, depth = measured(cards, spare_bytes=spare_bytes)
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
    found, depth = measured(rendered, rendered.frames[::step])
    beyond = rendered.depth > 7
    assert found.first_nearest == (step == 1)
    assert (depth[beyond] == (7 if step == 1 else 0)).mean() > 0.9
    assert (found.confidence()[beyond] < 128).mean() > 0.99


def test_a_plain_area_continues_the_slope_around_it():
    (ground,), border = scene("beads", 4, SHAPE)
    ground.colour[:, : border + 60] = np.median(ground.colour, axis=(0, 1))
    rendered = render(scene("beads", 4, SHAPE)._replace(surfaces=[ground]), 6, blur=8)
    found, depth = measured(rendered)
    assert np.abs(depth - rendered.depth)[:, :50].mean() < 0.4
    assert (found.confidence()[:, :50] < 128).mean() > 0.95


def test_a_border_that_the_sharp_frames_miss_makes_no_wall(slope):
    stack, usable = open_stack(slope.frames), np.ones(SHAPE, bool)
    usable[:8] = usable[-8:] = usable[:, :8] = usable[:, -8:] = False
    frames = [frame if frame.number == 3 else frame.masked(usable) for frame in stack.frames]
    found = measure_depth(stack.with_frames(frames), slope.truth)
    assert np.abs(found.depths - slope.depth)[~usable].max() < 1
    assert found.confidences[:3].max() < 0.5


@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (3, 2), (40, 40)])
def test_blank_and_tiny_frames_have_no_confidence(shape):
    blank = np.full(shape, 7, np.uint8)
    found = measure_depth(open_stack([blank, blank]), blank)
    assert found.sixteen_bit().shape == shape
    assert not found.confidence().any()


@pytest.mark.parametrize("seed", range(10))
def test_a_chain_is_solved_exactly(seed):
    rng = np.random.default_rng(seed)
    costs, weights = rng.random((1, 4, 6), np.float32), 2 * rng.random((1, 4), np.float32)

    def energy(labels):
        penalties = np.clip((np.abs(np.diff(labels)) - 0.5) / (JUMP_STEPS - 0.5), 0, 1)
        return costs[0, range(4), labels].sum() + penalties @ weights[0, :3]

    least = min(energy(list(each)) for each in itertools.product(range(6), repeat=4))
    assert energy(solve(costs, Links(weights, weights), 1.0)[0]) == pytest.approx(least)
    turned = solve(costs.reshape(4, 1, 6), Links(weights.T.copy(), weights.T.copy()), 1.0)
    assert energy(turned[:, 0]) == pytest.approx(least)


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
