"""What mending outlines gains, on rendered scenes whose truth is known.

It fails unless scenes with large jumps gain enough, also as a camera's JPEGs, and no scene loses.
The gain is over this version without mending, or with `--against PROGRAM` over another version.
"""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from benchmarks.datasets import folder
from benchmarks.stack_quality import BORDER
from fusekit import fuse
from fusekit.arrays import Image
from fusekit.io.finding import images_in
from fusekit.io.reading import read_image
from fusekit.synthetic import SCENES, Scene, render, scene

# Seeds below 200 are for tuning. Each has its number of frames and its radius of blur.
SETTINGS = {200: (8, 12.0), 201: (12, 16.0), 202: (6, 10.0), 203: (10, 20.0), 204: (4, 14.0)}
CAMERA = ", as a camera's JPEGs"
# In dB: the least mean gains, and the most that any stack may lose.
GAINS, LOSS = {"cut-outs": 2.5, "cut-outs" + CAMERA: 1.5}, 0.2
# A camera's S-curve is this share of a smoothstep, on top of the usual power.
CONTRAST, QUALITY = 0.6, 92


def toned(image: Image) -> Image:
    values = image / 255
    curved = values + CONTRAST * (values**2 * (3 - 2 * values) - values)
    return np.rint(255 * curved).astype(np.uint8)


def written(frames: list[Image], suffix: str, root: Path) -> list[Path]:
    paths = [root / f"{number:02}.{suffix}" for number in range(len(frames))]
    options = [cv2.IMWRITE_JPEG_QUALITY, QUALITY] if suffix == "jpg" else []
    for path, frame in zip(paths, frames, strict=True):
        cv2.imwrite(str(path), frame[..., ::-1], options)
    return paths


def cut_outs(seed: int) -> Scene:
    """The cards, all in the first frame's plane, so that each jump spans the stack."""
    ground, *cards = (layered := scene("cards", seed)).surfaces
    near = [card._replace(depth=0 * card.depth) for card in cards]
    return layered._replace(surfaces=[ground, *near])


def cases(root: Path) -> Iterator[tuple[str, list[Path], Image]]:
    """The kind, the frames and the truth of each stack."""
    makers = {"cut-outs": cut_outs} | {name: partial(scene, name) for name in SCENES}
    for name, make in makers.items():
        has_jumps = name in ("cut-outs", "cards")
        for seed, (count, blur) in list(SETTINGS.items())[: None if has_jumps else 2]:
            stack = render(make(seed), count, blur=blur, seed=seed)
            yield name, written(stack.frames, "png", root), stack.truth
            if has_jumps:
                frames = [toned(frame) for frame in stack.frames]
                yield name + CAMERA, written(frames, "jpg", root), toned(stack.truth)
    for each in sorted(folder("rendered").iterdir()):
        yield each.name, images_in(each / "frames"), read_image(each / "truth.png")


def unmended(frames: list[Path], program: str | None, root: Path) -> Image:
    if not program:
        return fuse(frames, settings={"scene.outlines": False}).image
    (output := root / "fused.png").unlink(missing_ok=True)
    subprocess.run([program, "run", *frames, "-o", output], check=True, capture_output=True)
    return read_image(output)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", metavar="PROGRAM")
    program, inner = parser.parse_args().against, np.s_[BORDER:-BORDER, BORDER:-BORDER]
    scores: dict[str, list[list[float]]] = {}
    with tempfile.TemporaryDirectory() as root:
        for kind, frames, truth in cases(Path(root)):
            images = unmended(frames, program, Path(root)), fuse(frames).image
            pair = [cv2.PSNR(image[inner], truth[inner]) for image in images]
            scores.setdefault(kind, []).append(pair)
    print(
        "| Scene | Stacks | Before, dB | After | Mean gain | Least gain |\n|---" + "|--:" * 5 + "|"
    )
    met = True
    for kind, pairs in scores.items():
        before, after = np.transpose(pairs)
        mean, least = np.mean(after - before), np.min(after - before)
        means = f"{before.mean():.2f} | {after.mean():.2f}"
        print(f"| {kind} | {len(pairs)} | {means} | {mean:+.2f} | {least:+.2f} |")
        met &= mean >= GAINS.get(kind, -LOSS) and least >= -LOSS
    return int(not met)


if __name__ == "__main__":
    sys.exit(main())
