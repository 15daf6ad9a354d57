"""Time and memory on 12 frames of 24 MP, beside focusweave: `stack_cost [--repeats N]`."""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import tifffile

from benchmarks import peers
from benchmarks.datasets import resized_stack

SIZE, COPIES = (6000, 4000), 10


class Row(NamedTuple):
    stacker: str
    frames: str
    # The name of the output, and any other options.
    words: str
    # The row whose wall time it is set against, the most that it may take of that, and of memory.
    against: str = ""
    share: float = np.inf
    gigabytes: float = np.inf


ROWS = {
    "focusweave, JPEG": Row("focusweave", "short", "a.jpg"),
    "JPEG": Row("fusekit", "short", "a.jpg", "focusweave, JPEG", 0.30, 1.0),
    "focusweave, 16-bit TIFF": Row("focusweave", "wide", "a.tif"),
    "16-bit TIFF": Row("fusekit", "wide", "a.tif", "focusweave, 16-bit TIFF", 0.33, 1.1),
    "`--recipe mfcrf`": Row("fusekit", "short", "a.jpg --recipe mfcrf", "focusweave, JPEG", 1.0),
    "`--depth`": Row("fusekit", "short", "a.jpg --depth b.png", "JPEG", 1.2),
    "`--bits 16`": Row("fusekit", "short", "a.tif --bits 16", "JPEG", 1.2),
    "`--stereo`": Row("fusekit", "short", "a.jpg --stereo b.jpg", "JPEG", 1.5),
}


def short_stack(root: Path) -> Path:
    return resized_stack("mineral12", SIZE, root / "short")


def make_stacks(root: Path) -> tuple[Path, Path]:
    """The mineral stack enlarged, and the same with each frame ten times over."""
    short, deep = short_stack(root), root / "deep"
    deep.mkdir()
    for path in short.iterdir():
        for copy in range(COPIES):
            shutil.copyfile(path, deep / f"{path.stem}-{copy}.jpg")
    return short, deep


def widen(short: Path, wide: Path) -> None:
    """Uncompressed, and with noise in the low bits, as a developed RAW file has."""
    wide.mkdir()
    rng = np.random.default_rng(0)
    for path in sorted(short.iterdir()):
        frame = cv2.imread(str(path))[..., ::-1] * np.uint16(256)
        frame += rng.integers(0, 256, frame.shape, np.uint8)
        tifffile.imwrite(wide / f"{path.stem}.tif", frame)


def cost_of(row: Row, root: Path) -> peers.Cost:
    name, *options = row.words.split()
    return peers.run(row.stacker, root / row.frames, root / name, True, options=options)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=5)
    repeats = parser.parse_args().repeats
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        widen(make_stacks(root)[0], root / "wide")
        rounds = [[cost_of(row, root) for row in ROWS.values()] for _ in range(repeats)]
        costs = dict(zip(ROWS, map(peers.median, zip(*rounds, strict=True)), strict=True))
        rows = ROWS | {"120 JPEGs, once": Row("fusekit", "deep", "a.jpg", "JPEG", 12, 2)}
        costs |= {name: cost_of(row, root) for name, row in rows.items() if name not in costs}
    print("| Work | Wall time | CPU time | Peak memory | Against | Ratio | Target |")
    print("|---" * 7 + "|")
    met = True
    for name, row in rows.items():
        wall, cpu, peak = costs[name]
        verdict = "| |"
        if row.against:
            ratio = wall / costs[row.against].wall_seconds
            met &= (passed := ratio <= row.share and peak <= row.gigabytes)
            verdict = f"{row.against} | {ratio:.2f} | {row.share}{'' if passed else ' (missed)'}"
        print(f"| {name} | {wall:.1f} s | {cpu:.1f} s | {peak:.2f} GB | {verdict} |")
    return int(not met)


if __name__ == "__main__":
    sys.exit(main())
