"""Which shots show the same thing as those just before them."""

from collections.abc import Sequence

import cv2
import numpy as np

from fusekit.arrays import Floats, Image
from fusekit.diagnosis.card.shots import GLIMPSE, KEPT, Shot, toned_like
from fusekit.io.matching import SIZE_SLACK
from fusekit.io.stored import turned
from fusekit.registration.correlation import Thumbnail, correlation
from fusekit.registration.link import link
from fusekit.registration.pyramid import SIDE, levels_of
from fusekit.runtime import threads

# Once registered, neighbours in real stacks correlate by 0.86 or more, even hand-held ones with
# parallax. Unrelated photographs stay below 0.7.
SAME_SCENE = 0.8
# A scene goes on after up to so many other shots, such as markers and misfires.
STRAYS = 3
# The noise that is assumed in a kept picture, in levels of 255.
NOISE = 2.0
# A change of light by this many stops is one of exposure. Flashes and defocus stay below it.
EXPOSURE_STEP = 0.55


def scenes_of(shots: Sequence[Shot]) -> list[list[int]]:
    """Chains of positions, in order of their first. Each shot is in one."""

    def earlier_view(at: int) -> int | None:
        before = range(at - 1, max(at - STRAYS - 2, -1), -1)
        fitting = [each for each in before if _could_be_stacked(shots[each], shots[at])]
        alike = (each for each in fitting if likeness(shots[each], shots[at]) >= SAME_SCENE)
        if (found := next(alike, None)) is None and fitting:
            return fitting[0] if match_once_moved(shots[fitting[0]], shots[at]) else None
        return found

    scenes: list[list[int]] = []
    scene_at: list[list[int]] = []
    for at, earlier in enumerate(threads.stream(earlier_view, range(len(shots)), 16)):
        if earlier is None:
            scenes.append([])
        scene_at.append(scenes[-1] if earlier is None else scene_at[earlier])
        scene_at[at].append(at)
    return scenes


def likeness(first: Shot, second: Shot) -> float:
    """The correlation of their coarse detail, as they lie."""
    if first.size[0] < 2 * SIDE:
        return 1.0
    views = [(first.glimpse, second.glimpse)]
    if first.orientation != second.orientation:
        a, b = (turned(each.glimpse[..., None], each.orientation) for each in (first, second))
        views.append((a[..., 0], b[..., 0]))
    pairs = (_exposed_alike(first, second, *view) for view in views)
    return max(correlation(_thumbnail(a), _thumbnail(b)) for a, b in pairs)


def _thumbnail(glimpse: Floats) -> Thumbnail:
    """As the coarsest level of a kept picture."""
    shrinking = KEPT // GLIMPSE
    own = Thumbnail.of([glimpse], NOISE)
    return own._replace(level=shrinking.bit_length() - 1)


def _exposed_alike(first: Shot, second: Shot, a: Image, b: Image) -> tuple[Floats, Floats]:
    """A picture of each, from 0 to 255."""
    white = max(first.white, second.white)
    a, b = a * np.float32(first.white / white), b * np.float32(second.white / white)
    if second.light - first.light > EXPOSURE_STEP:
        return toned_like(a, b), b
    return (a, toned_like(b, a)) if first.light - second.light > EXPOSURE_STEP else (a, b)


def _could_be_stacked(first: Shot, second: Shot) -> bool:
    # An editor may have dropped the camera's name from one frame.
    one_camera = len({first.camera, second.camera} - {""}) < 2
    sides = zip(first.size, second.size, strict=True)
    return one_camera and all(abs(a - b) <= 2 * SIZE_SLACK for a, b in sides)


def match_once_moved(first: Shot, second: Shot) -> bool:
    a, b = _exposed_alike(first, second, first.picture, second.picture)
    b = np.asarray(cv2.resize(b, a.shape[::-1]))
    if min(a.shape) < 2 * SIDE:
        return True
    return link(levels_of(a), levels_of(b), [], NOISE).correlation >= SAME_SCENE
