"""What painting and stepping cost in `fusekit edit` on 24 MP, beside a whole run.

With --deep: its peak memory on 120 such frames. Both talk to a real server, as the page does.
"""

import argparse
import json
import multiprocessing
import os
import resource
import statistics
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

from benchmarks import peers
from benchmarks.datasets import folder
from benchmarks.stack_cost import make_stacks
from fusekit.runtime.threads import SERIAL_LIBRARIES

# The most that a stroke or a change of frame may take of a run, and the most memory in GB.
SHARE, MEMORY = 1 / 30, 2.0
# The tiles under a pane of 1400×1000 pixels, as (scale, column, row).
WHOLE = [(4, column, row) for column in range(3) for row in range(2)]
ACTUAL = [(1, column, row) for column in range(4, 8) for row in range(3, 6)]
# As many requests as the page has under way.
LOADING = 4
REPEATS = 6


class Page:
    """Opens a stack in a server on a thread of this process."""

    def __init__(self, frames: Path) -> None:
        from fusekit import Recipe
        from fusekit.editor.server import Server
        from fusekit.editor.shelf import Shelf

        shelf = Shelf(frames, (), frames.parent).found()
        server = Server(shelf, Recipe.load("stack"), port=0)
        threading.Thread(target=server.run, daemon=True).start()
        self._address, self._open = (
            server.address + "api/stacks/0",
            build_opener(ProxyHandler({})).open,
        )
        while (state := json.loads(self.ask("")))["status"] == "fusing":
            time.sleep(0.2)
        if state["status"] != "ready":
            raise SystemExit(state["error"])
        self.numbers = [frame["number"] for frame in state["frames"]]

    def ask(self, path: str, body: dict | None = None) -> bytes:
        with self._open(self._address + path, body and json.dumps(body).encode()) as response:
            return response.read()

    def paint(self, radius: int, count: int, turn: int) -> None:
        """A snapped stroke, 300 pixels long, across the subject; each turn from other frames."""
        first = turn * (len(self.numbers) - count) // (REPEATS - 1)
        x, y = 1800 + 400 * turn, 1400 + 3 * radius + 200 * count
        points = [(x + 24 * step, y + 18 * step) for step in range(11)]
        frames = self.numbers[first], self.numbers[first + count - 1]
        stroke = {"frames": frames, "radius": radius, "points": points}
        self.ask("/strokes", {"stroke": stroke, "key": f"{radius} {count} {turn}"})

    def show(self, tiles: Iterable[tuple[int, int, int]], layer: int | str) -> None:
        paths = [f"/tiles/{layer}/{scale}/{column}/{row}" for scale, column, row in tiles]
        with ThreadPoolExecutor(LOADING) as pool:
            list(pool.map(self.ask, paths))


def timed(action: Callable[[int], object], turns: Iterable[int]) -> tuple[float, float, float]:
    """The median wall and CPU time, and the longest wall time. The first turn counts too."""
    walls, cpus = [], []
    for turn in turns:
        wall, cpu = time.perf_counter(), time.process_time()
        action(turn)
        walls.append(time.perf_counter() - wall)
        cpus.append(time.process_time() - cpu)
    return statistics.median(walls), statistics.median(cpus), max(walls)


def peak() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9


def use(frames: Path) -> tuple[dict[str, tuple[float, float, float]], float, float]:
    """Times by action, and the peak memory in GB until the stack is fused and until the end."""
    page, turns = Page(frames), range(REPEATS)
    fusing, frames_seen = peak(), page.numbers[:: len(page.numbers) // 12]
    times = {
        "A stroke 300 px long, 80 px wide": timed(partial(page.paint, 40, 1), turns),
        "A stroke 300 px long, 300 px wide": timed(partial(page.paint, 150, 1), turns),
        "Another frame, whole picture": timed(partial(page.show, WHOLE), frames_seen),
        "Another frame, at 100%": timed(partial(page.show, ACTUAL), frames_seen),
        "The first stroke from a range of 3": timed(partial(page.paint, 40, 3), turns),
    }
    page.show(WHOLE, "depth")
    page.ask("/export", {"name": "exported.tif", "kinds": ["labels"]})
    return times, fusing, peak()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--deep", action="store_true")
    deep = parser.parse_args().deep
    # As the command does.
    os.environ.update(SERIAL_LIBRARIES)
    with tempfile.TemporaryDirectory() as root:
        frames, output = make_stacks(Path(root))[deep], Path(root, "fused.jpg")
        # Compiles the kernels, which happens once in the life of an installation.
        peers.run("fusekit", folder("stacks/pcb7"), output, align=True)
        run = None if deep else peers.run("fusekit", frames, output, align=True)
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            times, fusing, most = pool.submit(use, frames).result()
    memory = f"memory peaks at {fusing:.2f} GB while fusing, and at {most:.2f} GB in all."
    if run is None:
        print(f"On 120 such frames, {memory}")
        return int(most > MEMORY)
    print("| Action | Wall time | Longest | CPU time |\n|---|---|---|---|")
    print(f"| `fusekit run` | {run.wall_seconds:.1f} s | | {run.cpu_seconds:.1f} s |")
    for name, (wall, cpu, longest) in times.items():
        print(
            f"| {name} | {1000 * wall:.0f} ms (1/{run.wall_seconds / wall:.0f}) "
            f"| {1000 * longest:.0f} ms | {1000 * cpu:.0f} ms (1/{run.cpu_seconds / cpu:.0f}) |"
        )
    print(f"\nWith these actions, the depth overlay and an export, {memory}")
    # A range is solved and composed first, so the target is for single frames.
    *single, _ = times.values()
    return int(most > MEMORY or any(wall > SHARE * run.wall_seconds for wall, _, _ in single))


if __name__ == "__main__":
    sys.exit(main())
