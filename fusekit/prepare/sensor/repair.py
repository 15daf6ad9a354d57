"""All the marks of one sensor, and their removal from the frames."""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from fusekit.arrays import Image, Mask
from fusekit.frames.frame import Coverage
from fusekit.frames.stack import Stack
from fusekit.frames.warp import Warp
from fusekit.prepare.sensor.evidence import Sighting
from fusekit.prepare.sensor.interpolation import Interpolation
from fusekit.prepare.sensor.overlay import Overlay
from fusekit.prepare.sensor.spots import Spot, lifted, measure_spot
from fusekit.prepare.sensor.strokes import Ink
from fusekit.prepare.sensor.views import RADIUS, Views, extremes, grown


class Marks:
    """The extent of each mark that was sighted, which decides its repair."""

    def __init__(self, views: Views, sightings: list[Sighting]) -> None:
        self._views = views
        self._least, self._most = extremes(views.images(1))
        self._halo = math.ceil(RADIUS / views.scale)
        self._spots: list[Spot] = []
        # Over the views: what is interpolated; what only other frames can supply; what was burnt
        # in; and what is accounted for.
        self._stuck, self._hidden, self._ink, self._taken = np.zeros((4, *views.shape), bool)
        # The x and y in the photograph of each mark, by kind.
        self.places: dict[str, list[list[float]]] = {"stuck": [], "dust": [], "overlays": []}
        for sighting in sightings:
            cell = sighting.around(sighting.step // 2, views.shape)
            if not self._taken[cell.slices].any() and (kind := self._add(sighting)):
                place = Warp.scaling(views.scale)(*sighting.point)
                self.places[kind].append(list(map(float, place)))

    def _add(self, sighting: Sighting) -> str | None:
        ink = Ink(sighting, self._least, self._most)
        wide = ink.leaves_patch()
        if wide and (strokes := ink.strokes()) is not None:
            return self._add_strokes(strokes, sighting.step)
        if (wide or sighting.step > 1) and (spot := measure_spot(self._views, sighting)):
            return self._add_spot(spot)
        if sighting.step > 1:
            return None
        box = sighting.around(self._halo, self._views.shape)
        self._stuck[box.slices] = self._taken[box.slices] = True
        return "stuck"

    def _add_strokes(self, strokes: Mask, step: int) -> str:
        # A fault in a photosite is read out along its column or row, to the edge of the sensor.
        columns, rows = ((a.mean(axis=0) > 1 / 2) & (a[0] | a[-1]) for a in (strokes, strokes.T))
        if columns.any() or rows.any():
            lines = columns | rows[:, None]
            self._stuck |= grown(lines, 1)
            self._taken |= grown(lines, RADIUS)
            return "stuck"
        self._ink |= grown(strokes, self._halo)
        self._taken |= grown(strokes, RADIUS * step)
        return "overlays"

    def _add_spot(self, spot: Spot) -> str:
        views = self._views
        box, pattern = spot.over(views.shape, views.scale)
        hidden = spot.hides(pattern, self._least[box.slices], views.stack.levels.white)
        self._hidden[box.slices] |= grown(hidden, self._halo)
        self._taken[box.slices] |= pattern > 0
        self._spots.append(spot)
        return "stuck" if spot.glow else "dust"

    def removed(self) -> Stack:
        """The stack without its defects, and with any overlay as the reference frame has it."""
        stack, scale = self._views.stack, self._views.scale
        numbers = {frame.number: frame for frame in stack.frames}
        reference = numbers.get(stack.reference.number, stack.frames[0])
        overlays = Overlay.cut(reference, self._ink, scale) if self._ink.any() else []
        hidden = self._hidden | self._ink
        interpolation = Interpolation(self._stuck | hidden, scale)
        correct = partial(_correct, self._spots, interpolation, overlays, stack.format.colours)
        visible, frames = ~hidden, []
        for frame in stack.frames:
            masks = frame.masks
            if hidden.any():
                to_mask = Warp.scaling(1 / scale) @ frame.warp
                masks += (Coverage(to_mask, ~self._hidden if frame is reference else visible),)
            frames.append(replace(frame.corrected(partial(correct, frame.warp)), masks=masks))
        return stack.with_frames(frames)


def _correct(
    spots: list[Spot],
    interpolation: Interpolation,
    overlays: list[Overlay],
    colours: int,
    warp: Warp,
    image: Image,
    scale: int,
) -> Image:
    image = lifted(spots, colours, image, scale)
    interpolation.repair(image, scale)
    for overlay in overlays:
        overlay.paste(image, scale, warp)
    return image
