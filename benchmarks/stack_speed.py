"""Wall time beside focusweave on everyday stacks: `stack_speed [--repeats N] [STACK...]`."""

import argparse
import statistics
import sys
import tempfile
from pathlib import Path

from benchmarks import peers
from benchmarks.datasets import folder, resized_stack
from fusekit import open_stack

EVERYDAY = ("amber9", "eye16", "keyboard32", "mineral12", "pcb7", "pcb10", "wings6")
# Stacks on which start-up rules: the real stack, the size to reduce it to, and how many frames.
SMALL = {
    "keyboard-0.2": ("keyboard32", (600, 338), 32),
    "keyboard-0.4": ("keyboard32", (848, 477), 28),
    "amber-0.2": ("amber9", (548, 365), 9),
}
# The most that is allowed, as factors of focusweave's wall time.
MEAN_LIMIT, EVERYDAY_LIMIT, SMALL_LIMIT = 0.55, 1.0, 2.5


def usual_costs(frames: Path, output: Path, repeats: int) -> list[peers.Cost]:
    """The median costs of fusekit and of focusweave, which take turns."""
    rounds = [
        [peers.run(name, frames, output, align=True) for name in ("fusekit", "focusweave")]
        for _ in range(repeats)
    ]
    return [peers.median(costs) for costs in zip(*rounds, strict=True)]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stacks", nargs="*", help=f"Default: {', '.join([*SMALL, *EVERYDAY])}.")
    parser.add_argument("--repeats", type=int, default=5)
    args = parser.parse_args()
    ratios = {}
    print("| Stack | Frames | fusekit | focusweave | Ratio | Ratio of CPU time |")
    print("|---" * 6 + "|")
    with tempfile.TemporaryDirectory() as root:
        for name in args.stacks or [*SMALL, *EVERYDAY]:
            if name in SMALL:
                source, size, count = SMALL[name]
                frames = resized_stack(source, size, Path(root, name), count)
            else:
                frames = folder(f"stacks/{name}")
            ours, theirs = usual_costs(frames, Path(root, "fused.jpg"), args.repeats)
            stack, ratios[name] = open_stack(frames), ours.wall_seconds / theirs.wall_seconds
            print(
                f"| `{name}` | {len(stack)} × {stack.shape[0] * stack.shape[1] / 1e6:.1f} MP "
                f"| {ours.wall_seconds:.2f} s | {theirs.wall_seconds:.2f} s "
                f"| {ratios[name]:.2f} | {ours.cpu_seconds / theirs.cpu_seconds:.2f} |",
                flush=True,
            )
    met = all(r <= (SMALL_LIMIT if name in SMALL else EVERYDAY_LIMIT) for name, r in ratios.items())
    if set(EVERYDAY) <= set(ratios):
        mean = statistics.geometric_mean(ratios[name] for name in EVERYDAY)
        print(f"| Geometric mean, without the reduced stacks | | | | {mean:.2f} | |")
        met &= mean <= MEAN_LIMIT
    return int(not met)


if __name__ == "__main__":
    sys.exit(main())
