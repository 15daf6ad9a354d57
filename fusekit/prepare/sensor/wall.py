"""Shadows of dust, from a photograph of a blank wall."""

import math
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from fusekit.arrays import Floats, Image
from fusekit.errors import InputError
from fusekit.frames.stack import Stack
from fusekit.frames.warp import Warp
from fusekit.imaging.blurring import blur
from fusekit.imaging.noise import SIGNIFICANT
from fusekit.imaging.resampling import reduce
from fusekit.imaging.values import weighted_sum
from fusekit.io.reading import read_single
from fusekit.io.stored import StoredFrame
from fusekit.prepare.sensor.spots import Spot, lifted
from fusekit.prepare.sensor.views import MAX_PIXELS, RADIUS, REACH, deviation, grown
from fusekit.runtime.notices import notify


def without_shadows(stack: Stack, path: Path) -> Stack:
    """The stack with the wall's shadows divided out of each photograph."""
    stored = read_single(path)
    rows, columns = stored.upright_format.shape
    for frame in stack.frames:
        if (shape := frame.unwarped().shape) != (rows, columns):
            raise InputError(
                f"{path}: the dust map is {columns}×{rows}, but {frame.name} is "
                f"{shape[1]}×{shape[0]}. Use the same camera, held the same way."
            )
    shadows = _shadows(stored, path)
    text = f"Divided out {len(shadows)} shadow{'s' * (len(shadows) != 1)} that {path.name} shows."
    notify("marks", text, shadows=len(shadows))
    correction = partial(lifted, shadows, stack.format.colours)
    return stack.with_frames([frame.corrected(correction) for frame in stack.frames])


def check_wall(path: Path) -> None:
    """Raises `InputError` unless the picture is blank."""
    _shadows(read_single(path), path)


def _shadows(stored: StoredFrame, path: Path) -> list[Spot]:
    scale = math.ceil(math.sqrt(math.prod(stored.format.shape) / MAX_PIXELS))
    wall = reduce(weighted_sum(stored.load(), stored.format.luma), scale)
    light = _unshaded(wall)
    taken = 1 - np.divide(wall, light, out=np.zeros_like(wall), where=light > 0)
    # Dust takes light and gives none, so what is brighter than the wall is its grain.
    if SIGNIFICANT * np.sqrt(np.mean(blur(taken, 1).clip(max=0) ** 2)) > 1 / SIGNIFICANT:
        raise InputError(
            f"{path}: the dust map is not blank. Photograph an evenly lit wall, out of focus."
        )
    shaded = np.zeros(wall.shape, bool)
    # Small shadows stand out of the noise at the first width, and broad faint ones at the second.
    for sigma in (1, REACH):
        smooth = blur(taken, sigma)
        # No picture in 8 bits shows less than one level.
        error = max(float(deviation(smooth[::REACH, ::REACH].ravel())), 1 / 255 / SIGNIFICANT)
        shaded |= grown(smooth > SIGNIFICANT * error, RADIUS * sigma)
    # The wall's own noise would be printed on every frame.
    smooth = blur(taken, 1)
    edges = np.abs(taken - smooth) > 2 * deviation((taken - smooth)[::REACH, ::REACH].ravel())
    taken = np.where(edges, taken, smooth).clip(0)
    _, numbers, boxes, _ = cv2.connectedComponentsWithStats(shaded.view(np.uint8))
    shadows = []
    for number, (x, y, width, height, _) in enumerate(boxes.tolist()[1:], 1):
        box = np.s_[y : y + height, x : x + width]
        warp = Warp.shift(-x, -y) @ Warp.scaling(1 / scale)
        shadows.append(Spot(taken[box] * (numbers[box] == number), warp))
    return shadows


def _unshaded(wall: Floats) -> Floats:
    """The light without the dust: a median that is a quarter as wide as the picture."""
    side = 2 * RADIUS + 1
    cell = max(min(wall.shape) // (4 * side), 1)
    size = wall.shape[1] // cell, wall.shape[0] // cell
    coarse: Image = cv2.resize(wall, size, interpolation=cv2.INTER_AREA)
    # Slopes are continued past the edges, so that vignetting is no shadow.
    rim = side * RADIUS
    coarse = cv2.medianBlur(np.pad(coarse, rim, "reflect", reflect_type="odd"), side)
    to_coarse = Warp.shift(rim, rim) @ Warp.scaling(*np.divide(size, wall.shape[::-1]))
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return np.asarray(
        cv2.warpAffine(coarse, to_coarse.homography[:2], wall.shape[::-1], flags=flags)
    )
