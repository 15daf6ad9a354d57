"""Whether the metrics that need no truth rank methods as the truth does, and on real stacks.

`python -m benchmarks.ranking truth` and `python -m benchmarks.ranking real [MEGAPIXELS [NAME...]]`
"""

import sys
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np
from scipy.stats import kendalltau

from benchmarks.datasets import folder, load
from fusekit import Comparison, Recipe, fuse, open_stack, score
from fusekit.arrays import Image
from fusekit.imaging.values import cast
from fusekit.io.reading import read_image
from fusekit.metrics.refocus import Refocus
from fusekit.pipeline.preparation import prepare
from fusekit.synthetic import SCENES, render, scene

METHODS = (
    *("stack", "mfcrf", "mfcrf-plus", "guided-filter"),
    *("laplacian-pyramid", "wavelet", "ica", "sml-only"),
)
BLIND = ("refocus", "qg", "mi")
LEAST_TAU = 0.7
# `refocus` was designed on other seeds than these.
SEEDS, SHAPE = range(8000, 8006), (240, 320)

Known = tuple[list[Image], Image]


def rendered(seeds: Sequence[int], flicker: float = 0.0) -> Iterator[Known]:
    for seed in seeds:
        for number, name in enumerate(SCENES):
            rng = np.random.default_rng([seed, number])
            frames, blur, noise = rng.integers(3, 13), rng.uniform(5, 18), rng.uniform(0.5, 4)
            made = render(
                scene(name, seed, SHAPE), frames, blur=blur, noise=noise, flicker=flicker, seed=seed
            )
            yield made.frames, made.truth


def from_another_renderer() -> Iterator[Known]:
    for case in sorted(folder("rendered").iterdir()):
        yield load(case / "frames"), read_image(case / "truth.png")


def layered_photographs() -> Iterator[Known]:
    """As StackMFF makes its stacks: a Gaussian blur for each layer of depth, saved as JPEG."""
    scenes = [
        (p / "imL.png", p / "groundtruth.png") for p in sorted(folder("middlebury").iterdir())
    ]
    for photograph in sorted(folder("segmentation").glob("*/*-image.*")):
        if photograph.parent.name != "grabcut":
            [mask] = set(photograph.parent.glob(photograph.stem[:-5] + "*")) - {photograph}
            scenes.append((photograph, mask))
    for number, (photograph, layers) in enumerate(scenes):
        sharp, count = read_image(photograph)[..., :3], 6 + 2 * (number % 4)
        depth = read_image(layers).sum(axis=2, dtype=float)
        depth = np.rint((depth - depth.min()) / np.ptp(depth) * (count - 1)).astype(int)
        blurs = np.stack([cv2.GaussianBlur(sharp, (2 * k + 1,) * 2, 0) for k in range(count)])
        frames = (blurs[abs(depth - k), *np.indices(depth.shape)] for k in range(count))
        yield [cv2.imdecode(cv2.imencode(".jpg", f)[1], cv2.IMREAD_COLOR) for f in frames], sharp


def mean_of(frames: list[Image]) -> Image:
    return cast(np.mean(frames, axis=0), frames[0].dtype)


def refocus(frames: list[Image], image: Image) -> float:
    return Refocus().score(Comparison(frames, np.atleast_3d(image)))


class Agreement(NamedTuple):
    # Kendall's τ with PSNR of each of `BLIND`; and of `refocus` among the methods alone.
    taus: list[float]
    # Whether the truth is above the mean and every frame; whether `stack` is; and is so by PSNR.
    above_unfused: tuple[bool, bool, bool]
    # How many places higher `stack` is than by PSNR.
    favour: int
    # Whether sharpening `stack`'s result raises `refocus` and lowers PSNR.
    fooled: bool


def agreement(frames: list[Image], truth: Image) -> Agreement:
    images = [fuse(frames, method, align=False).image for method in METHODS]
    images += [mean_of(frames), frames[len(frames) // 2]]
    scores = [score(frames, image, truth, [*BLIND, "psnr"]) for image in images]
    found = {name: np.array([each[name] for each in scores]) for name in scores[0]}
    ours, psnr = found["refocus"], found["psnr"]
    taus = [kendalltau(found[name], psnr).statistic for name in BLIND]
    taus.insert(1, kendalltau(ours[: len(METHODS)], psnr[: len(METHODS)]).statistic)
    unfused = [scores[-2], *(score(frames, frame, truth, "refocus,psnr") for frame in frames)]
    best = {name: max(each[name] for each in unfused) for name in ("refocus", "psnr")}
    above = np.array([refocus(frames, truth), ours[0]]) > best["refocus"]
    sharpened = cv2.addWeighted(images[0], 2, cv2.GaussianBlur(images[0], (0, 0), 1), -1, 0)
    after = score(frames, sharpened, truth, "refocus,psnr")
    return Agreement(
        taus,
        (*above, psnr[0] > best["psnr"]),
        int((psnr > psnr[0]).sum() - (ours > ours[0]).sum()),
        after["refocus"] > ours[0] and after["psnr"] < psnr[0],
    )


def with_truth() -> bool:
    sets = {
        "Rendered, a quarter with glints": rendered(SEEDS),
        "Rendered, with 5% flicker": rendered([SEEDS.stop], flicker=0.05),
        "`rendered`: other scenes, another renderer": from_another_renderer(),
        "Photographs, blurred as StackMFF does": layered_photographs(),
    }
    print(
        "| Stacks | τ of `refocus` | Among the methods alone | τ of `qg` | τ of `mi` "
        "| Truth above all unfused | `stack` above all unfused (by PSNR) "
        "| Places that `stack` gains | Rewards sharpening |"
    )
    print("|---" * 9 + "|")
    met = True
    for name, stacks in sets.items():
        taus, above, favour, fooled = zip(*(agreement(*known) for known in stacks), strict=True)
        means, count = np.mean(taus, axis=0), len(taus)
        truth, ours, by_psnr = np.array(above).T
        cells = [*(f"{tau:.2f}" for tau in means), f"{truth.sum()} of {count}"]
        cells += [f"{ours.sum()} ({by_psnr.sum()}) of {count}"]
        cells += [f"{np.mean(favour):+.2f}", f"{sum(fooled)} of {count}"]
        print(f"| {name} | {' | '.join(cells)} |".replace(" -", " −"), flush=True)
        met &= means[0] >= LEAST_TAU and truth.all() and ours.all()
    return met


def real(megapixels: float, names: Sequence[str]) -> bool:
    """The frames are aligned once. Every method and every unfused image is scored against them."""
    methods, aligning = METHODS[:5], Recipe.load("mfcrf")
    print(f"| Stack | {' | '.join(f'`{name}`' for name in methods)} | Mean | Best frame |")
    print("|---" * (len(methods) + 3) + "|")
    lines = []
    for path in [folder(f"stacks/{name}") for name in names] or sorted(folder("stacks").iterdir()):
        if len(stack := open_stack(path)) < 3:
            continue
        larger = np.prod(stack.shape) > megapixels * 1e6
        frames = load(path, megapixels if larger else None)
        frames = list(prepare(open_stack(frames), aligning).images())
        images = [*(fuse(frames, method, align=False).image for method in methods), mean_of(frames)]
        line = [refocus(frames, image) for image in images]
        line.append(max(refocus(frames, frame) for frame in frames))
        lines.append(line)
        print(f"| {path.name} | {' | '.join(f'{value:.1f}' for value in line)} |", flush=True)
    means = np.mean(lines, axis=0)
    print(f"| **Mean** | {' | '.join(f'{value:.1f}' for value in means)} |")
    last = sum(min(line[:-2]) > max(line[-2:]) for line in lines)
    print(f"\nThe mean and every frame are below every method on {last} of {len(lines)} stacks.")
    return bool(min(means[:-2]) > max(means[-2:]))


if __name__ == "__main__":
    kind, size, *chosen = [*sys.argv[1:], *["truth", "0.3"][len(sys.argv) - 1 :]]
    sys.exit(not (real(float(size), chosen) if kind == "real" else with_truth()))
