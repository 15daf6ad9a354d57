"""`expansion` against bkgco's, in CPU time, from the same start and until no move helps."""

import sys
import time
from collections.abc import Iterator

import cv2
import numpy as np
from fusekit_gco.integers import integer_model

from benchmarks.datasets import folder, fusion_energy, load
from fusekit import Energy, Recipe
from fusekit.mrf import grid_energy
from fusekit.solvers.moves.expansion import Expansion

LEAST_RATIO, MAX_EXCESS = 3, 0.005


def models() -> Iterator[tuple[str, Energy]]:
    for stack, cost in (("amber9", "linear"), ("pcb7", "linear"), ("mcguinness6", "potts")):
        frames = load(folder(f"stacks/{stack}"), megapixels=0.15)
        yield (
            f"Fusion of `{stack}`, {cost}",
            fusion_energy(frames, Recipe.load("mfcrf").set("prior.cost", cost)),
        )
    left, right = (
        cv2.imread(str(folder("middlebury/tsukuba") / name)).astype(float)
        for name in ("imL.png", "imR.png")
    )
    steps = np.abs(np.subtract.outer(*[np.arange(16)] * 2))
    mismatch = np.dstack([np.abs(left - np.roll(right, d, axis=1)).mean(axis=2) for d in range(16)])
    for name, limit, weight in (("Potts", 1, 20), ("truncated linear", 4, 8)):
        yield f"Stereo, {name}", grid_energy(mismatch.clip(0, 30), steps.clip(0, limit), weight)
    noisy = left.mean(axis=2) / 17 + np.random.default_rng(0).normal(0, 1.5, left.shape[:2])
    yield "Denoising, linear", grid_energy((noisy[..., None] - np.arange(16)) ** 2, steps, 2.0)


def ours(energy: Energy) -> tuple[float, float]:
    began = time.process_time()
    found = Expansion().solve(energy, energy.unary.argmin(axis=-1))
    return time.process_time() - began, found.energy


def theirs(energy: Energy) -> tuple[float, float]:
    """Rounding the costs to integers is not timed."""
    from bkgco import GCO

    model = integer_model(energy)
    began = time.process_time()
    with GCO(*model.unary.shape, np.int32) as graph:
        graph.set_data_cost(model.unary).set_smooth_cost(model.cost)
        graph.set_neighbors(model.edges, model.weights)
        graph.set_labeling(energy.unary.argmin(axis=-1).ravel().astype(np.int32))
        graph.expansion()
        labels = graph.get_labeling().reshape(energy.shape)
    return time.process_time() - began, energy.evaluate(labels)


def main() -> int:
    print(
        "| Model | Labels | fusekit | bkgco | Ratio | Energy against bkgco's |\n" + "|---" * 6 + "|"
    )
    met = True
    for name, energy in models():
        (own, found), (peer, least) = (min(f(energy) for _ in range(2)) for f in (ours, theirs))
        met &= peer / own >= LEAST_RATIO and found / least - 1 <= MAX_EXCESS
        times = f"{own:.2f} s | {peer:.2f} s | {peer / own:.1f}"
        print(f"| {name} | {energy.n_labels} | {times} | {found / least - 1:+.2%} |", flush=True)
    return int(not met)


if __name__ == "__main__":
    sys.exit(main())
