"""Other free focus stackers, and fusekit itself, each run as a process and measured alike.

FUSEKIT_PEERS names a folder with one virtual environment for each peer; see
docs/evaluation/benchmarks.md.
"""

import os
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

PEERS = Path(os.environ.get("FUSEKIT_PEERS", "peers")).resolve()
OUTPUT = Path(__file__).with_name("output")
FUSEKIT = sys.executable, "-m", "fusekit"
GUIDE = "docs/evaluation/benchmarks.md"

_SHINE_STACKER = """
import shutil, sys
from pathlib import Path
import shinestacker as shine
frames, output, align = sys.argv[1:]
Path("frames").symlink_to(frames)
job = shine.StackJob("job", ".", input_path="frames")
if align == "True":
    job.add_action(shine.CombinedActions("align", [shine.AlignFrames(), shine.BalanceFrames()]))
job.add_action(shine.FocusStack("stack", shine.PyramidStack()))
job.run()
shutil.copy(next(Path("stack").iterdir()), output)
"""
_ENFUSE = "enfuse --exposure-weight=0 --saturation-weight=0 --contrast-weight=1 --hard-mask"


def _fusekit(frames: Path, output: Path, align: bool) -> list:
    return [*FUSEKIT, "run", frames, "-o", output, *([] if align else ["--no-align"])]


def _focusweave(frames: Path, output: Path, align: bool) -> list:
    options = ["--keep-size"] if align else ["--no-align"]
    return [PEERS / "focusweave/bin/focusweave", frames, "--output", output, *options]


def _openfocus(method: str) -> Callable[[Path, Path, bool], list]:
    return lambda frames, output, align: [
        PEERS / "openfocus/bin/openfocus",
        *("-i", frames, "-o", output, "-m", method, "--align", "ecc" if align else "none", "--cpu"),
    ]


def _shine_stacker(frames: Path, output: Path, align: bool) -> list:
    return [PEERS / "shinestacker/bin/python", "-c", _SHINE_STACKER, frames, output, align]


def _enfuse(frames: Path, output: Path, align: bool) -> list:
    aligned = f'align_image_stack -m -a aligned "$@" && {_ENFUSE} -o "$0" aligned*.tif'
    return [
        "sh",
        "-c",
        aligned if align else f'{_ENFUSE} -o "$0" "$@"',
        output,
        *sorted(frames.iterdir()),
    ]


COMMANDS = {
    "fusekit": _fusekit,
    "focusweave": _focusweave,
    "openfocus-pyramid": _openfocus("openfocus_c"),
    "openfocus-guided": _openfocus("guided_filter"),
    "shinestacker": _shine_stacker,
    "enfuse": _enfuse,
}


class Cost(NamedTuple):
    wall_seconds: float
    cpu_seconds: float
    peak_gigabytes: float


def median(costs: Sequence[Cost]) -> Cost:
    return Cost(*map(statistics.median, zip(*costs, strict=True)))


def run(
    stacker: str,
    frames: Path,
    output: Path,
    align: bool,
    patience: float = 3600,
    options: Sequence[str] = (),
    environment: Mapping[str, str] = {},
) -> Cost | None:
    """Stack a folder; None if that takes over `patience` seconds. A failure stops the benchmark."""
    output.parent.mkdir(parents=True, exist_ok=True)
    output.unlink(missing_ok=True)
    command = [*COMMANDS[stacker](frames.resolve(), output.resolve(), align), *options]
    cost = measured(command, patience, environment)
    if cost and not output.exists():
        raise SystemExit(f"{stacker} wrote nothing for {frames}.")
    return cost


def measured(
    words: Sequence[object], patience: float = 3600, environment: Mapping[str, str] = {}
) -> Cost | None:
    """Run any command, in an empty folder."""
    command = list(map(str, words))
    # Users' installations have their bytecode saved.
    environment = {**os.environ, "PYTHONDONTWRITEBYTECODE": "", **environment}
    if not shutil.which(command[0]):
        raise SystemExit(f"{command[0]} is missing. Set FUSEKIT_PEERS; see {GUIDE}.")
    with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryFile("w+") as log:
        began = time.perf_counter()
        process = subprocess.Popen(
            command, cwd=scratch, env=environment, stdout=log, stderr=log, process_group=0
        )
        timer = threading.Timer(patience, os.killpg, [process.pid, signal.SIGKILL])
        timer.start()
        try:
            _, status, usage = os.wait4(process.pid, 0)
        except KeyboardInterrupt:
            os.killpg(process.pid, signal.SIGKILL)
            raise
        finally:
            timer.cancel()
        wall = time.perf_counter() - began
        if wall >= patience:
            return None
        if status:
            log.seek(0)
            raise SystemExit(f"{' '.join(command)} failed:\n{log.read()[-2000:]}")
    return Cost(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e9)
