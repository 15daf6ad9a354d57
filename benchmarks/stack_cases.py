"""The default command on small stacks that trip focus stackers: `stack_cases [CASE ...]`."""

import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.datasets import tool

FUSEKIT = Path(sys.executable).with_name("fusekit")
MEASURES = {
    "wind": "A part sways by 4 px: percent of it that is off",
    "swimmer": "A small body crosses the picture: its copies",
    "deep_drift": "80 still frames: largest displacement, px",
    "hot_pixels": "40 hot pixels, with breathing: spoilt area over that in one frame",
    "bright_frame": "One frame a stop brighter: percent of pixels off",
    "blown_frame": "One frame two stops brighter: percent of pixels off",
    "see_through": "Opaque bars before grass: mean error inside them, levels",
    "see_through_reversed": "The same, shot from far to near",
    "confocal_cells": "70 nuclei in optical sections: those off by 15% in brightness",
    "saturated_speck": "A saturated patch in dim 16-bit data: percent change of contrast elsewhere",
    "false_spots": "Fluorescence: excess kurtosis of the noise on its ground",
    "brightfield": "Clear cells that grow fringes out of focus: RMS error, levels",
    "exposure_brackets": "Three exposures at each focus: percent of pixels off",
    "camera_composite": "The camera's cropped composite follows the frames: percent of area lost",
    "drifting_stars": "Stars moved between two frames: their area, over that in their own frame",
    "burned_in_scale_bar": "A scale bar in every frame, with breathing: percent of its corner off",
    "led_bands": "Bands from a flickering lamp: unevenness, percent",
    "finger_markers": "Fingers mark the start and the end: percent of pixels off",
    "phone_shading": "A phone's DNGs with a map of lens shading: percent of pixels off",
    "phone_twins": "A phone's JPEG and RAW under different names: percent of pixels off",
    "near_beads": "Twelve still beads that are sharp in one frame of three: those lost",
    "still_lamps": "Twenty small lamps under drifting stars: those put out",
    "wide_marks": "Hot pixels smeared to 8 px: spoilt area over that in one frame",
    "deep_gray": "A gray photograph in 16 bits: percent of pixels unlike those in 8",
    "shallow_sections": "Six faint spots in 8-bit sections: those under half their height",
}


def cases() -> dict[str, tuple[Callable[..., float], float, dict[str, Any] | None]]:
    """By name: the case, its limit, and the arguments that build it without its cause, if any."""
    shoots = tool("shoots")
    return {
        case.__name__: (case, limit, shoots.CONTROLS.get(case))
        for case, limit in (tool("faults").LIMITS | shoots.LIMITS).items()
    }


def main(names: list[str]) -> int:
    known = cases()
    if unknown := set(names) - set(known):
        raise SystemExit(f"There is no case {', '.join(unknown)}. Choose from {', '.join(known)}.")
    print("| Case | Measure | Result | Without the cause | Limit |\n|---|---|---|---|---|")
    missed = False
    for name in names or known:
        case, limit, control = known[name]
        with tempfile.TemporaryDirectory() as work:
            fused = partial(tool("faults").fuse, FUSEKIT, work)
            faults = [float(case(fused, **each)) for each in [{}] + [control] * bool(control)]
        missed |= max(faults) > limit
        cells = [f"{fault:.2f}" + " (missed)" * (fault > limit) for fault in faults] + [""]
        print(f"| `{name}` | {MEASURES[name]} | {' | '.join(cells[:2])} | {limit} |", flush=True)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
