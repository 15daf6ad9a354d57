"""Every stage gives, on a region, the crop of what it gives on the whole."""

import pickle
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

from fusekit import Recipe, Region, fuse, open_stack
from fusekit.errors import InputError
from fusekit.pipeline.composition import compose
from fusekit.pipeline.fusion import build_model, render
from fusekit.pipeline.preparation import prepare
from fusekit.registry import discovery
from fusekit.synthetic import render as photograph
from fusekit.synthetic import scene
from fusekit.testing.regions import require_cropped_energy, require_cropped_image

BUILT_IN = [
    name
    for name, entry in sorted(discovery.installed().entries["recipe"].items())
    if entry.package == discovery.OWN_PACKAGE
]
CELLS = [{"size": 1}, {"size": 3, "halve_from": 0}, {"size": 4, "halve_from": 4}]


@pytest.mark.parametrize("name", [name for name in BUILT_IN if Recipe.load(name).method])
def test_a_projection_of_a_region_is_the_crop_of_the_whole(name):
    frames = np.random.default_rng(0).integers(0, 4000, (4, 30, 40), np.uint16)
    part = np.s_[..., 3:19, 7:30]
    np.testing.assert_array_equal(fuse(frames[part], name).image, fuse(frames, name).image[part])


@pytest.mark.parametrize("name", [name for name in BUILT_IN if not Recipe.load(name).method])
@pytest.mark.parametrize("seed", range(len(CELLS)))
def test_a_region_is_the_crop_of_the_whole(name, seed):
    rng = np.random.default_rng([seed, len(name)])
    shape = tuple(rng.integers(130, 190, 2).tolist())
    kind = ("beads", "cards", "specimen")[seed]
    frames = photograph(scene(kind, seed, shape), 3, blur=4, breathing=0.05, flicker=0.05).frames
    recipe = Recipe.load(name).replace(cells=CELLS[seed] | {"refine": False}, solver="argmin")
    recipe = recipe.set("prepare.reference", "first") if name == "stack" else recipe
    model = build_model(prepare(open_stack(frames), recipe), recipe)
    require_cropped_energy(model.energy, model.builder, seed)
    labels = render(model, recipe.solver.solve(model.energy)).labelling
    require_cropped_image(recipe.composer, model.stack, labels, seed)


@pytest.mark.parametrize(
    "recipe", ["stack", "guided-filter", "laplacian-pyramid", "wavelet", "ica"]
)
def test_tiles_keep_to_the_budget_and_change_nothing(striped, recipe, monkeypatch):
    monkeypatch.setenv("FUSEKIT_THREADS", "2")
    composer = Recipe.load(recipe).composer
    frames = [frame.astype(np.float32) for frame in striped(2, (1500, 64))[0]]
    whole = fuse(frames, recipe, align=False, cells={"size": 2, "refine": False})
    spare = int(750 * 64 * composer.footprint(whole.stack, whole.labelling).bytes_per_pixel)
    tracemalloc.start()
    tiled = compose(composer, replace(whole.stack, spare_bytes=spare), whole.labelling)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    # The pyramid's threads each hold a tile of their own, which the program's share pays for.
    assert peak <= spare + tiled.nbytes + (2e6 if recipe == "stack" else 0)
    np.testing.assert_allclose(tiled, whole.image, atol=1e-2)
    with pytest.raises(InputError, match="--max-memory"):
        compose(composer, replace(whole.stack, spare_bytes=1000), whole.labelling)


def test_a_composer_without_a_footprint_is_cropped(striped):
    from fusekit import Composer

    class Stretched(Composer):
        def compose(self, stack, labels):
            first = next(stack.images())
            return first * (200 / first.max())

    fusion, region = fuse(striped()[0], composer=Stretched), Region(3, 9, 20, 27)
    part = compose(Stretched(), fusion.stack, fusion.labelling, region)
    assert np.array_equal(part, fusion.image[region.slices])


def test_a_fusion_pickles_with_its_frames_and_notices():
    frames = photograph(
        scene("cards", 1, (120, 160)), 4, blur=4, breathing=0.05, flicker=0.1
    ).frames
    fusion = fuse([np.dstack([frame, np.full((120, 160), 255, "u1")]) for frame in frames])
    again = pickle.loads(pickle.dumps(fusion))
    assert np.array_equal(again.image, fusion.image)
    assert np.array_equal(again.depth(), fusion.depth())
    assert np.array_equal(list(again.stack.images()), list(fusion.stack.images()))
    assert again.notices == fusion.notices
    assert {"motion", "exposure"} <= {notice.topic for notice in again.notices}
