"""The public data that the benchmarks read, from FUSEKIT_DATA (default ../shared/data)."""

import importlib
import os
import sys
from pathlib import Path
from types import ModuleType

import cv2

from fusekit import Energy, Recipe, open_stack
from fusekit.arrays import Image
from fusekit.io.finding import natural_order
from fusekit.pipeline.energy import build_energy
from fusekit.pipeline.preparation import prepare

DATA = Path(os.environ.get("FUSEKIT_DATA", Path(__file__).parents[2] / "shared" / "data"))
GUIDE = "docs/evaluation/benchmarks.md"


def folder(name: str) -> Path:
    if not (DATA / name).is_dir():
        raise SystemExit(f"{DATA / name} is missing. Set FUSEKIT_DATA; see {GUIDE}.")
    return DATA / name


def tool(name: str) -> ModuleType:
    """A measuring script of the folder `tools`, which lies beside the data."""
    tools = DATA.parent / "tools"
    if not (tools / f"{name}.py").is_file():
        raise SystemExit(f"{tools / name}.py is missing. Set FUSEKIT_DATA; see {GUIDE}.")
    sys.path.append(str(tools))
    return importlib.import_module(name)


def groups(name: str) -> dict[str, list[Path]]:
    """The files of a folder such as `lytro`, by what comes before the last hyphen."""
    grouped: dict[str, list[Path]] = {}
    for path in sorted(folder(name).glob("*-*.*")):
        grouped.setdefault(path.stem.rpartition("-")[0], []).append(path)
    return grouped


def load(frames: Path | list[Path], megapixels: float | None = None) -> list[Image]:
    """Frames as arrays, reduced to about `megapixels` if that is given."""
    stack = open_stack(frames)
    if megapixels is None:
        return list(stack.images())
    scale = (megapixels * 1e6 / (stack.shape[0] * stack.shape[1])) ** 0.5
    return [
        cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        for image in stack.images()
    ]


def fusion_energy(frames: list[Image], recipe: Recipe | str = "mfcrf") -> Energy:
    """The energy that a recipe builds from unaligned frames, with one variable a pixel."""
    method = Recipe.load(recipe).unaligned()
    return build_energy(prepare(open_stack(frames), method), method)[0]


def resized_stack(name: str, size: tuple[int, int], target: Path, count: int | None = None) -> Path:
    """A real stack's first `count` frames as JPEGs of this (width, height), in a new folder."""
    target.mkdir()
    for number, path in enumerate(natural_order(folder(f"stacks/{name}").iterdir())[:count]):
        frame = cv2.imread(str(path))
        how = cv2.INTER_CUBIC if size[0] > frame.shape[1] else cv2.INTER_AREA
        frame = cv2.resize(frame, size, interpolation=how)
        cv2.imwrite(str(target / f"{number:04}.jpg"), frame, [cv2.IMWRITE_JPEG_QUALITY, 92])
    return target
