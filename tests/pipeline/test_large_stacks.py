"""Cells, the memory budget and refinement."""

from dataclasses import replace

import numpy as np
import pytest

from fusekit import Recipe, fuse, open_stack
from fusekit.bench import memory
from fusekit.errors import InputError
from fusekit.frames.region import Region
from fusekit.imaging.resampling import reduce
from fusekit.pipeline import budget
from fusekit.pipeline import refinement as refining
from fusekit.pipeline.energy import EnergyBuilder
from fusekit.pipeline.preparation import prepare
from fusekit.synthetic import render, scene


@pytest.mark.parametrize("tile", [32, 256])
def test_refined_seams_come_close_to_the_exact_cut(monkeypatch, caplog, tile):
    caplog.set_level("INFO")
    monkeypatch.setattr(refining, "TILE", tile)
    frames = render(scene("cards", 3, (121, 163)), 4, blur=6).frames
    exact = fuse(frames, "mfcrf")
    coarse, refined = (fuse(frames, "mfcrf", cells={"size": 4, "refine": r}) for r in (False, True))
    gaps = [exact.energy.evaluate(f.labels) - exact.solution.energy for f in (coarse, refined)]
    assert 0 <= gaps[1] < gaps[0] / 4
    assert refined.solution.lower_bound is None
    assert "not certified optimal" in caplog.text
    assert np.array_equal(refined.image, np.choose(refined.labels[..., None], frames))


def test_seams_are_the_same_whether_or_not_the_frames_fit_in_memory(monkeypatch):
    frames = render(scene("cards", 3, (121, 163)), 4, blur=6).frames
    monkeypatch.setattr(refining, "TILE", 32)
    held = fuse(frames, "mfcrf", cells={"size": 4})
    monkeypatch.setattr(budget, "photographs_bytes", lambda _: 10**12)
    assert np.array_equal(fuse(frames, "mfcrf", cells={"size": 4}).labels, held.labels)


@pytest.mark.parametrize("n_frames", [2, 12, 300, 5000])
def test_the_energy_fits_the_budget_however_deep_the_stack(n_frames):
    frame = np.broadcast_to(np.uint8(0), (4000, 6000, 3))
    recipe = Recipe.load("mfcrf").replace(max_memory="1.5GB")
    stack = open_stack([frame] * min(n_frames, 300)).take([0] * n_frames)
    cell = budget.cell_size(replace(stack, spare_bytes=budget.spare_bytes(stack, recipe)), recipe)
    assert 0.3e9 < 24e6 / cell**2 * n_frames * budget.LABEL_BYTES < 1.5e9 - 4 * frame.size


def test_a_run_on_a_deep_stack_keeps_to_its_budget(monkeypatch):
    """Every frame is sharp in one stripe, so that one tile's seams involve them all."""
    # What each further thread holds counts as the program's memory.
    monkeypatch.setenv("FUSEKIT_THREADS", "1")
    sharpest = np.arange(256) // 6
    detail = np.random.default_rng(0).normal(0, 40, (256, 256))
    defocus = np.abs(sharpest - np.unique(sharpest)[:, None, None])
    frames = list((128 + detail / (1 + defocus / 8)).clip(0, 255).astype(np.uint8))
    # Loads the kernels, whose memory is the program's.
    fuse([frame[:16] for frame in frames[::2]], "mfcrf", prepare=[], cells={"size": 3})
    if (before := memory.reset_peak()) is None:
        pytest.skip("This system does not tell a run's peak memory.")
    fusion = fuse(frames, "mfcrf", prepare=[], max_memory=0.475)
    peak = (memory.peak() - before) * 1e6
    assert fusion.labelling.cell > 1
    assert peak < 0.475e9 - budget.PROGRAM_BYTES
    assert np.abs(fusion.labels - sharpest).mean() < 1


def test_skipping_the_decided_pixels_changes_no_label(monkeypatch):
    frames = render(scene("cards", 3, (96, 120)), 5, blur=6).frames
    skipping = fuse(frames, "mfcrf", align=False, cells={"size": 2})
    blank = EnergyBuilder.blank
    monkeypatch.setattr(EnergyBuilder, "blank", lambda *given: blank(*given[:3]))
    assert np.array_equal(
        skipping.labels, fuse(frames, "mfcrf", align=False, cells={"size": 2}).labels
    )


def test_too_small_a_budget_is_refused_with_one_that_works(striped):
    stack = open_stack(striped()[0])
    with pytest.raises(InputError, match=r"--max-memory 0\.5GB or more"):
        prepare(stack, Recipe().replace(max_memory="100MB"))
    assert prepare(stack, Recipe().replace(max_memory=0.5)).spare_bytes > 0


@pytest.mark.parametrize("shape", [(120, 160), (121, 161), (129, 167)])
def test_measuring_at_half_size_finds_much_the_same_labels(shape):
    frames = render(scene("cards", 3, shape), 4, blur=9, breathing=0.03, flicker=0.05).frames
    whole, half = (fuse(frames, cells={"size": 8, "halve_from": side}) for side in (0, 8))
    assert half.energy.shape == whole.energy.shape
    assert (half.labels == whole.labels).mean() > 0.85
    quick = half.stack.reduced(2)
    for frame, small in zip(half.stack.images(), quick.images(), strict=True):
        assert np.abs(reduce(frame, 2) - small).mean() < 2


def test_a_cropped_stack_needs_the_memory_of_its_photographs():
    stack = open_stack([np.zeros((40, 50, 3), np.uint16)] * 2)
    assert budget.photographs_bytes(stack.cropped(Region(0, 4, 0, 5))) == 2 * 40 * 50 * 3 * 2
