"""The reblur test: blurring the frame that is in focus gives the others, and not the reverse.

With e(k→j) the least error with which some blur of frame k gives frame j near a place, j is the
sharper one if e(k→j) exceeds e(j→k). Unlike activity, that is not fooled by the hard rim of a
blurred highlight, and it also ranks frames that are all blurred. The lead of j is

    log(1 + (e(k→j) − e(j→k)) / (ε + DOUBT · e(j→k))),

so it counts only as far as j really gives k. Haze from afar, which neither gives, decides nothing.
"""

from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np

from fusekit.arrays import Floats, Image, Mask
from fusekit.runtime import threads
from fusekit.unary import CLIPPED, Evidence

# The sides of the box blurs that are tried, in cells. 2 stands for the kernel (¼, ½, ¼).
SIDES = (1, 2, 3, 5, 9, 15)
# ε: errors below this many gray levels are noise.
TOLERANCE = 1.0
# An explanation's own error is uncertain by this many times its size.
DOUBT = 3
# A smaller lead can be chance. That of a frame in focus exceeds DOUBT times any loss by this much.
CLEAR = 0.15
# Gray is held in 16 bits, with this many steps to a level.
STEPS = 128


@dataclass(frozen=True, eq=False)
class BlurComparison:
    """Each frame against the others. All are (frames, rows, columns), for 2×2 cells together."""

    # The largest log ratio by which another frame is sharper; at least 0.
    blur: Floats
    # Whether it is clearly sharper than one of the nearer frames, and hardly less sharp than any.
    in_focus: Mask


def distances(count: int) -> tuple[int, ...]:
    """How many positions apart frames are compared. Deeper stacks have finer steps of focus."""
    spaced = np.geomspace(max(count / 16, 1), max(0.6 * count, 1), 3)
    return tuple(sorted({round(distance) for distance in spaced}))


def compare(evidence: Evidence, clipping: bool) -> BlurComparison:
    """With `clipping`, the brightest gray stands for any amount of light."""
    count, *shape = evidence.brightness.shape
    halved = (count, *(-(-side // 2) for side in shape))
    found = BlurComparison(np.zeros(halved, np.float32), np.zeros(halved, bool))
    apart, grays = distances(count), threads.parallel_map(_in_steps, evidence.brightness)
    errors = threads.parallel_map(partial(_errors, grays, apart, clipping), range(count))

    def judge(k: int) -> None:
        tolerance, (loss, lead) = (
            np.float32(TOLERANCE * STEPS),
            np.zeros((2, *halved[1:]), np.float32),
        )
        for j, error in errors[k].items():
            ratio = np.subtract(error, errors[j][k], dtype=np.float32)
            doubt = tolerance + np.float32(DOUBT) * np.minimum(error, errors[j][k])
            ratio = np.copysign(np.log1p(np.abs(ratio) / doubt), ratio)
            np.maximum(found.blur[k], ratio, out=found.blur[k])
            if abs(j - k) in apart[:2]:
                np.maximum(loss, ratio, out=loss)
                np.maximum(lead, -ratio, out=lead)
        found.in_focus[k] = lead - DOUBT * loss > CLEAR

    threads.parallel_map(judge, range(count))
    return found


def doubled(values: Floats, shape: tuple[int, ...]) -> Floats:
    """One plane of a `BlurComparison`, with a value for each cell."""
    return np.asarray(cv2.pyrUp(values, dstsize=(shape[1], shape[0])), np.float32)


def _in_steps(brightness: Floats) -> Image:
    return np.asarray(brightness.clip(0, 255) * STEPS, np.uint16)


def _errors(gray: list[Image], apart: tuple[int, ...], clipping: bool, k: int) -> dict[int, Image]:
    """e(k→j) for each frame j that k is compared with."""
    others = [j for distance in apart for j in (k - distance, k + distance) if 0 <= j < len(gray)]
    # Blur mixes light, which is near enough the square of gray.
    light = np.square(gray[k], dtype=np.float32)
    clipped = _glints(gray[k]) * np.uint16(clipping * np.iinfo(np.uint16).max)
    least: dict[int, Image] = {}
    for side in SIDES:
        blurred = gray[k] if side == 1 else np.sqrt(np.abs(_blur(light, side))).astype(np.uint16)
        # Within reach of clipped light, the other frame may be brighter by any amount.
        ceiling = cv2.max(blurred, cv2.dilate(clipped, np.ones((side // 2 * 2 + 3,) * 2, np.uint8)))
        for j in others:
            error = cv2.pyrDown(cv2.subtract(blurred, gray[j]) + cv2.subtract(gray[j], ceiling))
            least[j] = np.minimum(error, least.get(j, error))
    return least


def _glints(gray: Image) -> Mask:
    """White that stands out with twice the light of its ground. A broad white area is no glint."""
    ground = cv2.morphologyEx(gray, cv2.MORPH_OPEN, np.ones((SIDES[-1],) * 2, np.uint8))
    return np.asarray((gray > CLIPPED * STEPS) & (ground < CLIPPED * STEPS / np.sqrt(2)))


def _blur(light: Floats, side: int) -> Image:
    return cv2.GaussianBlur(light, (3, 3), 0) if side == 2 else cv2.blur(light, (side, side))
