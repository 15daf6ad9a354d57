"""What each automatic rule gains and harms, by switching it off: `harm [real] [rendered] [cases]`.

It fails if a real stack, whole or thinned, loses more detail than it does with all rules off.
Sheets of the places that each one lost go to benchmarks/output/harm.
"""

import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from benchmarks.datasets import folder, tool
from benchmarks.stack_cases import FUSEKIT, cases
from benchmarks.stack_quality import BORDER, held_out
from fusekit import Recipe, open_stack
from fusekit.arrays import Floats, Image
from fusekit.frames.stack import Stack
from fusekit.io.finding import images_in
from fusekit.io.reading import read_image
from fusekit.pipeline.fusion import Fusion, fuse_prepared
from fusekit.pipeline.preparation import prepare
from fusekit.synthetic import SCENES

OUTPUT = Path(__file__).parent / "output" / "harm"
DEFAULT, PLAIN = "default", "all rules"
# What switches each rule off.
RULES: dict[str, dict[str, object]] = {
    DEFAULT: {},
    "reblur test": {"unary.strength": 0},
    "glints": {"unary.clipping": False},
    "occlusion": {"unary.occlusion": False},
    "movement": {"unary.movement": False},
    "marks": {"prepare": "order+align+exposure"},
    "exposure": {"prepare": "order+align+marks"},
    "strays": {"prepare.misfits": "keep"},
    "local flow": {"prepare.motion": "perspective"},
    "outlines": {"scene.outlines": False},
    PLAIN: {"prepare": "order+align", "unary": "ratio", "scene.outlines": False},
}
# Smaller differences are chance: in parts per thousand of the detailed area, and in dB.
LOSS, GAIN = 0.5, 0.05
# The side of a place on a sheet, and how many places a sheet has.
PLACE, PLACES = 192, 8


class Fuser:
    """Fuses one stack without each rule in turn, and repeats no preparation."""

    def __init__(self, frames: Sequence[Path]) -> None:
        self._frames, self._prepared = frames, dict[str, Stack]()

    def without(self, rule: str) -> Fusion:
        recipe = Recipe.load("auto").each(partial(_switched, RULES[rule]))
        steps = repr(recipe.chosen("surface").prepare)
        if steps not in self._prepared:
            self._prepared[steps] = prepare(open_stack(self._frames), recipe)
        return fuse_prepared(self._prepared[steps], recipe)


def _switched(settings: dict[str, object], recipe: Recipe) -> Recipe:
    for key, value in settings.items() if recipe.subject == "surface" else ():
        recipe = recipe.set(key, value)
    return recipe


def real_inputs() -> Iterator[tuple[str, list[Path]]]:
    """The photographed stacks: whole, and as every so many frames, leaving about three or five."""
    for each in sorted(folder("stacks").iterdir()):
        frames = images_in(each)
        if len(frames) > 1 and read_image(frames[0]).shape[-1] >= 3:
            for step in sorted({1, *(max((len(frames) - 1) // gaps, 1) for gaps in (2, 4))}):
                yield each.name + f":{step}" * (step > 1), frames[::step]


def lost_detail(fusion: Fusion, details: Floats, sheet: Path | None) -> float:
    """The measure of `lost.py`, in parts per thousand."""
    lost, best = tool("lost"), details.max(axis=0)
    rim = round(0.03 * max(best.shape))
    detailed = np.pad((best > lost.CLEAR)[rim:-rim, rim:-rim], rim)
    gone = (detailed & (2 * lost.detail(fusion.image[..., :3]) < best)).view(np.uint8)
    gone = cv2.morphologyEx(gone, cv2.MORPH_OPEN, np.ones((lost.SMALLEST,) * 2, np.uint8))
    if sheet and gone.any():
        _, _, boxes, centres = cv2.connectedComponentsWithStats(gone)
        columns = []
        for x, y in centres[1:][np.argsort(-boxes[1:, cv2.CC_STAT_AREA])[:PLACES]].tolist():
            frame = fusion.stack.frames[details[:, int(y), int(x)].argmax()].read()
            both = (np.ascontiguousarray(each[..., 2::-1]) for each in (fusion.image, frame))
            columns.append(np.vstack([cv2.getRectSubPix(a, (PLACE, PLACE), (x, y)) for a in both]))
        cv2.imwrite(str(sheet), np.hstack(columns))
    return 1000 * float(gone.sum() / max(detailed.sum(), 1))


def real() -> bool:
    OUTPUT.mkdir(parents=True, exist_ok=True)
    losses: dict[str, dict[str, float]] = {}
    for name, frames in real_inputs():
        fuser, details, losses[name] = Fuser(frames), dict[object, Floats](), {}
        sheet = OUTPUT / f"{name.replace(':', '-')}.png"
        sheet.unlink(missing_ok=True)
        for rule in RULES:
            fusion = fuser.without(rule)
            # The default's aligned frames serve every result that has the same frames and warps.
            view = len(fusion.stack), RULES[rule].get("prepare.motion")
            if view not in details:
                each = (tool("lost").detail(image[..., :3]) for image in fusion.stack.images())
                details[view] = np.array(list(each))
            if rule == DEFAULT:
                image = fusion.image
            elif np.array_equal(fusion.image, image):
                losses[name][rule] = losses[name][DEFAULT]
                continue
            own = sheet if rule == DEFAULT else None
            losses[name][rule] = lost_detail(fusion, details[view], own)
        print(name, *(f"{each:.2f}" for each in losses[name].values()), file=sys.stderr)
    print(f"Of {len(losses)} real inputs, those whose lost detail a rule changes by over {LOSS}:\n")
    print("| Rule | Loses less | Loses more |\n|---|---|---|")
    for rule in list(RULES)[1:]:
        changes = {name: row[DEFAULT] - row[rule] for name, row in losses.items()}
        cells = (
            ", ".join(f"`{name}` {by:+.1f}" for name, by in changes.items() if sign * by > LOSS)
            for sign in (-1, 1)
        )
        print(f"| {rule} | {' | '.join(cells)} |")
    return all(row[DEFAULT] - row[PLAIN] <= LOSS for row in losses.values())


def rendered() -> bool:
    gains: dict[str, dict[str, float]] = {rule: {} for rule in list(RULES)[1:]}
    with tempfile.TemporaryDirectory() as root:
        scenes = sorted(folder("rendered").iterdir()) + [held_out(n, Path(root)) for n in SCENES]
        for scene in scenes:
            fuser, truth = Fuser(images_in(scene / "frames")), read_image(scene / "truth.png")
            inner = np.s_[BORDER:-BORDER, BORDER:-BORDER]
            psnr = {
                rule: cv2.PSNR(fuser.without(rule).image[inner], truth[inner]) for rule in RULES
            }
            for rule, row in gains.items():
                row[scene.name] = psnr[DEFAULT] - psnr[rule]
    print("| Rule | Mean gain on rendered scenes, dB | Scenes that it harms |\n|---|---|---|")
    for rule, row in gains.items():
        harmed = ", ".join(f"{name} {by:+.2f}" for name, by in row.items() if by < -GAIN)
        print(f"| {rule} | {np.mean(list(row.values())):+.2f} | {harmed} |")
    return True


class CaseFuser:
    """What a case of `faults.py` calls, here without one rule."""

    def __init__(self, work: str, rule: str, fusers: dict[int, Fuser]) -> None:
        # A case that writes files of its own runs the command itself, with every rule.
        self.args = FUSEKIT, work
        self._rule, self._fusers = rule, fusers

    def __call__(self, frames: Sequence[Image], kind: str = "png") -> Floats:
        dtype = np.uint16 if kind == "tif" else np.uint8
        stored = [np.rint(each).clip(0, np.iinfo(dtype).max).astype(dtype) for each in frames]
        if (key := hash((kind, *(each.tobytes() for each in stored)))) not in self._fusers:
            paths = Path(tempfile.mkdtemp(dir=self.args[1]))
            for number, each in enumerate(stored):
                cv2.imwrite(str(paths / f"{number:03}.{kind}"), each)
            self._fusers[key] = Fuser(images_in(paths))
        image = self._fusers[key].without(self._rule).image.astype(np.float32)
        return image if image.ndim == 2 else np.ascontiguousarray(image[..., ::-1])


def known_faults() -> bool:
    needed: dict[str, list[str]] = {rule: [] for rule in list(RULES)[1:]}
    spoilt: dict[str, list[str]] = {rule: [] for rule in needed}
    for name, (case, limit, _) in cases().items():
        with tempfile.TemporaryDirectory() as work:
            fusers: dict[int, Fuser] = {}
            passes = {rule: case(CaseFuser(work, rule, fusers)) <= limit for rule in RULES}
        for rule in needed:
            if passes[rule] != passes[DEFAULT]:
                (needed if passes[DEFAULT] else spoilt)[rule].append(f"`{name}`")
    print("| Rule | Cases that fail without it | Cases that fail with it |\n|---|---|---|")
    for rule in needed:
        print(f"| {rule} | {', '.join(needed[rule])} | {', '.join(spoilt[rule])} |")
    return not any(spoilt.values())


PARTS: dict[str, Callable[[], bool]] = {"real": real, "rendered": rendered, "cases": known_faults}


def main(names: list[str]) -> int:
    if unknown := set(names) - set(PARTS):
        raise SystemExit(f"There is no part {', '.join(unknown)}. Choose from {', '.join(PARTS)}.")
    passed = True
    for name in names or PARTS:
        passed &= PARTS[name]()
        print()
    return int(not passed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
