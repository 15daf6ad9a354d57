"""What dividing a card costs, beside decoding its files once and as the card grows.

Each card repeats a few scenes under new names, with a single shot after every stack. Each
measurement runs in a process of its own, and counts the processor time of all its threads.
"""

import argparse
import itertools
import os
import resource
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import simplejpeg

from benchmarks.datasets import resized_stack
from fusekit.batch.grouping import Search
from fusekit.runtime.allocator import reuse_freed_memory
from fusekit.runtime.threads import SERIAL_LIBRARIES, parallel_map

STACKS, SINGLES = ("mineral12", "pcb7", "pcb10"), ("table7", "stamens9", "lake3")
MAX_BYTES, MAX_GROWTH = 10**9, 12


def shots(scratch: Path, size: tuple[int, int]) -> list[Path]:
    files = []
    for stack, single in zip(STACKS, SINGLES, strict=True):
        for name, count in ((stack, None), (single, 1)):
            files += sorted(resized_stack(name, size, scratch / f"{name}{size}", count).iterdir())
    return files


def card(root: Path, files: list[Path], count: int) -> Path:
    root.mkdir()
    for number, file in zip(range(count), itertools.cycle(files)):
        os.link(file, root / f"shot{number}.jpg")
    return root


def divide(root: Path) -> int:
    return len(Search().survey(root, root / "out").groups)


def decode(root: Path) -> int:
    files = list(root.iterdir())
    return len(parallel_map(lambda file: simplejpeg.decode_jpeg(file.read_bytes()).size, files))


def _timed(work: Callable[[Path], int], root: Path) -> tuple[float, int, int]:
    reuse_freed_memory()
    began = time.process_time()
    count = work(root)
    return (
        time.process_time() - began,
        1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss,
        count,
    )


def measured(title: str, work: Callable[[Path], int], root: Path) -> tuple[float, int]:
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        seconds, peak, count = process.submit(_timed, work, root).result()
    stacks = count if work is divide else ""
    print(f"| {title} | {seconds:.1f} s | {peak / 1e6:.0f} MB | {stacks} |", flush=True)
    return seconds, peak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=1000)
    count = parser.parse_args().count
    os.environ.update(SERIAL_LIBRARIES)
    print("| | Processor time | Peak memory | Stacks |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        large = card(scratch / "large", shots(scratch, (6000, 4000)), count)
        decoding, _ = measured(f"Decoding {count:,} JPEGs of 24 MP", decode, large)
        dividing, peak = measured("Dividing them", divide, large)
        small = shots(scratch, (320, 213))
        few, many = (
            measured(f"Dividing {n:,} of 320×213", divide, card(scratch / str(n), small, n))[0]
            for n in (count, 10 * count)
        )
    print(
        f"\nDividing takes {dividing / decoding:.2f} of the time of decoding, and ten times as "
        f"many files take {many / few:.1f} times as long."
    )
    if dividing >= decoding or peak > MAX_BYTES or many > MAX_GROWTH * few:
        raise SystemExit("Dividing a card costs more than its target.")


if __name__ == "__main__":
    main()
