"""Carrying edits over to a stack that has other frames, or is aligned or cropped otherwise."""

import math
import tomllib
from collections.abc import Mapping, Sequence

import cv2
import numpy as np

from fusekit.arrays import Floats
from fusekit.errors import ForeignEditsError, InputError
from fusekit.frames.frame import Frame
from fusekit.frames.stack import Stack
from fusekit.frames.warp import Warp
from fusekit.recipes.migration import successors
from fusekit.recipes.recipe import Recipe
from fusekit.retouch.edits import MAX_RADIUS, Corners, Edits, Stroke, View
from fusekit.retouch.provenance import Match, Provenance
from fusekit.retouch.twins import twin_warp
from fusekit.runtime.notices import notify

# Corners that are this close, in pixels, belong to the same view.
SAME_VIEW = 0.5


def blank_edits(provenance: Provenance, prepared: Stack, recipe: Recipe) -> Edits:
    """No strokes yet, on this prepared stack."""
    size = prepared.shape[::-1]
    corners = {frame.number: _corners_in(frame, size) for frame in prepared.frames}
    anchor = prepared.reference.number
    anchor = anchor if anchor in corners else prepared.frames[0].number
    return Edits(
        frames=tuple(
            each.model_copy(update={"corners": corners.get(number)})
            for number, each in provenance.originals().items()
        ),
        recipe=recipe.to_toml(folders=False),
        view=View(frame=anchor, size=size, corners=corners[anchor]),
        order=tuple(corners),
    )


def fitted(stored: Edits, now: Edits, provenance: Provenance, prepared: Stack, name: str) -> Edits:
    """The stored edits on the prepared stack, of which `now` are the blank ones.

    Nothing is dropped. A missing frame gets a number after the input's, and its strokes wait.
    """
    if not (matches := provenance.matches(stored.frames)):
        raise ForeignEditsError(
            f"{name}: these edits were made for other frames: {_names(stored)}."
        )
    missing = sorted(stored.named() - matches.keys())
    numbers = {old: match.number for old, match in matches.items()}
    numbers |= {old: number for number, old in enumerate(missing, len(now.frames))}
    motion = _motion(stored, matches, prepared, name) if stored.strokes or stored.undone else None
    if stored.strokes:
        _tell_changes(stored, now, matches, name)

    def carried(stroke: Stroke) -> Stroke:
        ends = stroke.frames and tuple(numbers[end] for end in stroke.frames)
        stroke = stroke.model_copy(update={"frames": ends})
        return _moved(stroke, *motion, name) if motion else stroke

    order = [numbers[old] for old in stored.order or sorted(numbers) if old in numbers]
    waiting = (stored.frames[old].model_copy(update={"corners": None}) for old in missing)
    changes = {
        "frames": (*now.frames, *waiting),
        "order": _merged(now.order, order),
        "left_out": tuple(sorted(numbers[old] for old in stored.left_out)),
        "background": None if stored.background is None else numbers[stored.background],
        "strokes": tuple(map(carried, stored.strokes)),
        "undone": tuple(map(carried, stored.undone)),
    }
    return now.model_copy(update=changes)


def _tell_changes(stored: Edits, now: Edits, matches: Mapping[int, Match], name: str) -> None:
    def warn(text: str) -> None:
        notify("edits", text, warning=True)

    sources = {end for stroke in stored.strokes for end in stroke.frames or ()}
    if missing := sorted(sources - matches.keys()):
        warn(f"{name} has strokes that wait for missing frames: {_names(stored, missing)}.")
    if new := sorted(set(range(len(now.frames))) - {each.number for each in matches.values()}):
        warn(f"{name} was painted without {_names(now, new)}, so check the result.")
    if unsure := [old for old, match in matches.items() if not match.sure]:
        warn(f"{name} knows {_names(stored, unsure)} only by name, as the bytes have changed.")
    if any(match.twin for match in matches.values()):
        warn(f"{name} was painted on these shots in another format, so check the strokes' places.")
    if _is_other_recipe(stored.recipe, now.recipe):
        warn(f"{name} was made with another recipe or other options, so check the result.")


def _is_other_recipe(stored: str, current: str) -> bool:
    try:
        then, now = tomllib.loads(stored), tomllib.loads(current)
    except (ValueError, RecursionError):
        return True
    if then.get("format") != now["format"]:
        # The defaults changed with the format, and cannot be told from what the user set.
        return now["name"] not in successors(str(then.get("name")))
    return _differ(then, {key: now[key] for key in now.keys() - {"name", "description"}})


def _differ(then: object, now: object) -> bool:
    """In a value that both state. Releases add and drop parameters, which the user did not set."""
    if isinstance(then, dict) and isinstance(now, dict):
        return any(_differ(then[key], now[key]) for key in then.keys() & now.keys())
    if isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        return any(map(_differ, then, now))
    return then != now


def _names(edits: Edits, numbers: Sequence[int] | None = None, most: int = 5) -> str:
    names = [edits.frames[number].name for number in numbers or range(len(edits.frames))]
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if names[most:] else "")


def _merged(order: Sequence[int], earlier: Sequence[int]) -> tuple[int, ...]:
    """`order`, and each frame that only the `earlier` one has, beside its old neighbour."""
    merged = list(order)
    places = [merged.index(number) for number in earlier if number in merged]
    place = 0
    for number in reversed(earlier) if places and places[0] > places[-1] else earlier:
        if number not in merged:
            merged.insert(place, number)
        place = merged.index(number) + 1
    return tuple(merged)


def _motion(
    stored: Edits, matches: Mapping[int, Match], prepared: Stack, name: str
) -> tuple[Warp, float] | None:
    """From the picture that was painted to today's, and by how much it grew; None if it stayed."""
    view, frames = stored.view, {frame.number: frame for frame in prepared.frames}
    known = {old: each.corners for old, each in enumerate(stored.frames) if each.corners}
    known[view.frame] = view.corners
    usable = [old for old in known if old in matches and matches[old].number in frames]
    if not usable:
        # Format 1 has the corners in one frame alone. A neighbour frames nearly the same picture.
        text = f"{name}: the strokes are placed by {stored.frames[view.frame].name}, which is "
        if view.size != prepared.shape[::-1]:
            raise InputError(f"{text}not among the frames. Bring it back.")
        notify("edits", f"{text}not among the frames, so check their places.", warning=True)
        return None
    anchor = min(usable, key=lambda old: abs(old - view.frame))
    frame, twin = frames[matches[anchor].number], matches[anchor].twin
    x, y = np.array(known[anchor]).T
    if twin:
        x, y = twin_warp(twin.unwarped(), frame.unwarped())(x, y)
    then, there = _corners(view.size), np.stack(frame.warp.invert(x, y), axis=1)
    if np.abs(there - then).max() <= SAME_VIEW:
        return None
    homography = cv2.getPerspectiveTransform(then.astype(np.float32), there.astype(np.float32))
    zoom = math.dist(there[0], there[2]) / math.dist(then[0], then[2])
    return Warp(np.asarray(homography, np.float64)), zoom


def _moved(stroke: Stroke, warp: Warp, zoom: float, name: str) -> Stroke:
    points = np.stack(warp(*np.array(stroke.points).T), axis=1).round(1).tolist()
    radius = float(np.clip(round(stroke.radius * zoom, 1), 0.5, MAX_RADIUS))
    fields = stroke.model_dump() | {"points": points, "radius": radius}
    return Stroke.checked(fields, f"{name}: a stroke does not fit this view")


def _corners_in(frame: Frame, size: Sequence[int]) -> Corners:
    a, b, c, d = map(tuple, np.stack(frame.warp(*_corners(size).T), axis=1).round(2).tolist())
    return a, b, c, d


def _corners(size: Sequence[int]) -> Floats:
    right, bottom = size[0] - 0.5, size[1] - 0.5
    return np.array([[-0.5, -0.5], [right, -0.5], [right, bottom], [-0.5, bottom]])
