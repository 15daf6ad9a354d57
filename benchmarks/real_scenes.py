"""Depth, the near end and gaps in focus on real stacks: `real_scenes depth|gaps`."""

import argparse
import json
import statistics
import sys
import tempfile

from benchmarks.datasets import folder, tool
from benchmarks.stack_cases import FUSEKIT
from fusekit import fuse
from fusekit.io.finding import images_in

# Percent of patches at a wrong depth, on average and in any stack; and how many ends may be wrong.
MEAN_LIMIT, WORST_LIMIT, WRONG_ENDS = 2, 6, 1
DENSE, TAKEN_OUT = 10, 3


def depth() -> bool:
    depths, listed = tool("depths"), {path.stem: path for path in folder("patches").iterdir()}
    wrong, ends = {}, {}
    with tempfile.TemporaryDirectory() as work:
        for name in sorted({*depths.NEAREST, *listed}):
            report, out = depths.measured(FUSEKIT, work, frames := folder("stacks") / name)
            if name in listed:
                patches = json.loads(listed[name].read_bytes())
                wrong[name] = depths.percent_wrong(frames, patches, report, out)
            if name in depths.NEAREST:
                ends[name] = depths.nearest_is_right(report, depths.NEAREST[name])
    mean, worst = statistics.mean(wrong.values()), max(wrong, key=wrong.__getitem__)
    mistaken = [f"`{name}`" for name, right in ends.items() if not right]
    print("| Measure | Result |\n|---|---|")
    print(f"| Patches at a wrong depth, mean of {len(wrong)} stacks | {mean:.1f}% |")
    print(f"| In the worst stack, `{worst}` | {wrong[worst]:.1f}% |")
    print(f"| Wrong near ends, of {len(ends)} | {', '.join(mistaken) or 'None'} |")
    return mean <= MEAN_LIMIT and wrong[worst] <= WORST_LIMIT and len(mistaken) <= WRONG_ENDS


def gaps() -> bool:
    def reported(frames: list) -> list[set[int]]:
        return [set(each.facts["frames"]) for each in fuse(frames).notices if each.topic == "gap"]

    print(
        "| Stack | Gaps when whole | The gap that was made | Other gaps then |\n" + "|---" * 4 + "|"
    )
    false, found = 0, 0
    for each in sorted(folder("stacks").iterdir()):
        if len(frames := images_in(each)) < DENSE:
            continue
        whole = fuse(frames)
        if whole.diagnosis.subject != "surface":
            continue
        ordered = [frame.path for frame in whole.stack.frames]
        start = (len(ordered) - TAKEN_OUT) // 2
        later = reported(ordered[:start] + ordered[start + TAKEN_OUT :])
        right = {start - 1, start} in later
        false, found = false + len(whole.gaps) + len(later) - right, found + right
        cells = len(whole.gaps), "Found" if right else "Not found", len(later) - right
        print(f"| `{each.name}` | {' | '.join(map(str, cells))} |", flush=True)
    return found > 0 and not false


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["depth", "gaps"])
    sys.exit(int(not {"depth": depth, "gaps": gaps}[parser.parse_args().part]()))
