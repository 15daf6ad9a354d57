"""The time of each way in, each kind of input and each output, from the worst to the best.

It fails if ten times the pixels or the frames take over 12 times as long.
"""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks import peers
from benchmarks.path_inputs import WRITERS, sweep

SIZES = {"small": (8, (948, 534)), "large": (8, (3000, 1688)), "deep": (80, (948, 534))}
GROWTH, REPEATS = 12, 2
PEER_READS = ("JPEG", "16-bit TIFF", "PNG")
OUTPUTS = (
    *("-o a.png", "-o a.tif --bits 16", "--labels b.png", "--depth b.png", "--mesh b.glb"),
    *("--stereo b.jpg", "--rock b.gif", "--aligned b", "--stages b.png", "--background last"),
    "--recipe mfcrf",
)
# Programs that take the input as their argument.
READING = "import fusekit, sys\nfor _ in fusekit.open_stack(sys.argv[1]).images(): pass"
PROGRAMS = {
    "Python": "import fusekit, sys; fusekit.fuse(sys.argv[1])",
    "The editor, until it is ready": f"""
import os, pathlib, sys
sys.path.append({str(Path(__file__).parents[1])!r})
from benchmarks.editor_cost import Page
Page(pathlib.Path(sys.argv[1]))
os._exit(0)""",
    "`watch`, until its result": """
import glob, signal, subprocess, sys, time
words = "-m fusekit watch -o out --format jpg --wait 0.1".split()
watcher = subprocess.Popen([sys.executable, *words, sys.argv[1]])
while not glob.glob("out/*.jpg"):
    assert watcher.poll() is None
    time.sleep(0.02)
watcher.terminate()""",
}


def seconds(*command: object) -> float:
    return min(peers.measured(command).wall_seconds for _ in range(REPEATS))


def commands(kind: str, source: Path) -> Iterator[tuple[str, list[object]]]:
    """The first is a plain run. All other work is done on JPEGs."""
    run = [*peers.FUSEKIT, "run", source]
    yield f"`run` on {kind}", [*run, "-o", "a.jpg" if kind in ("JPEG", "Video") else "a.tif"]
    if kind == "JPEG":
        yield "`batch`", [*peers.FUSEKIT, "batch", source, "-o", "out", "--format", "jpg"]
        for name, program in PROGRAMS.items():
            yield name, [sys.executable, "-c", program, source]
        for words in OUTPUTS:
            yield f"`{words}`", [*run, "-o", "a.jpg", *words.split()]


def main() -> int:
    # For each size of a row: its seconds, those of reading the input, and those of the peer.
    rows: dict[str, dict[str, tuple[float, float, float | None]]] = {}
    for size, (count, shape) in SIZES.items():
        frames = sweep(count, shape)
        for kind, write in WRITERS.items():
            with tempfile.TemporaryDirectory() as scratch:
                (target := Path(scratch, "in")).mkdir()
                source, peer = write(target, frames), None
                reading = seconds(sys.executable, "-c", READING, source)
                if kind in PEER_READS and size != "deep":
                    output = Path("a.jpg" if kind == "JPEG" else "a.tif")
                    peer = seconds(*peers.COMMANDS["focusweave"](source, output, True))
                for name, command in list(commands(kind, source))[: 1 if size == "deep" else None]:
                    rows.setdefault(name, {})[size] = seconds(*command), reading, peer
    print(
        "| Work | Small | Large | Large, over reading | Small, over focusweave | Large, over it |"
    )
    print("|---" * 6 + "|")
    for name in sorted(rows, key=lambda name: rows[name]["large"][1] / rows[name]["large"][0]):
        small, large = rows[name]["small"], rows[name]["large"]
        shares = " | ".join(f"{own / peer:.2f}" if peer else "" for own, _, peer in (small, large))
        times = f"{small[0]:.1f} s | {large[0]:.1f} s | {large[0] / large[1]:.1f}"
        print(f"| {name} | {times} | {shares} |")
    print("\n| Time, over that of the small stack | Ten times the pixels | Ten times the frames |")
    print("|---|---|---|")
    growths = {
        name: [row[size][0] / row["small"][0] for size in ("large", "deep")]
        for name, row in rows.items()
        if "deep" in row
    }
    for name, (pixels, frames) in growths.items():
        print(f"| {name} | {pixels:.1f} | {frames:.1f} |")
    return int(max(map(max, growths.values())) > GROWTH)


if __name__ == "__main__":
    sys.exit(main())
