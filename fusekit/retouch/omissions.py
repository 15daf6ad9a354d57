"""Frames that the user leaves out after they were aligned, so that strokes keep their places."""

from collections.abc import Sequence
from dataclasses import dataclass

from fusekit.arrays import Mask
from fusekit.errors import InputError
from fusekit.frames.frame import Frame
from fusekit.frames.region import Region
from fusekit.frames.stack import Stack
from fusekit.retouch.edits import Edits, Stroke
from fusekit.retouch.seam import distance_to
from fusekit.retouch.stencils import Stencil, photographed, stroke_stencil
from fusekit.runtime.notices import notify

# Bare edges are looked for on cells of this side. A frame that fills one gets this share of the
# picture's longer side besides, as room for a seam.
CELL, SEAM_ROOM = 4, 0.02


@dataclass(frozen=True)
class Omissions:
    """Both hold frame numbers."""

    # In order of focus, with the missing frames for which strokes wait.
    order: Sequence[int]
    left_out: Sequence[int]

    @classmethod
    def of(cls, prepared: Stack, edits: Edits) -> "Omissions":
        if len({frame.number for frame in prepared.frames} - set(edits.left_out)) < 2:
            raise InputError("Fusion needs at least two frames, so no more can be left out.")
        return cls(edits.order, edits.left_out)

    def applied(self, prepared: Stack) -> Stack:
        """The stack to fuse. A frame stays along any edge of the picture that only it shows."""
        if not (gone := [frame for frame in prepared.frames if frame.number in self.left_out]):
            return prepared
        names = [frame.name for frame in gone]
        notify("left-out", f"Left out {', '.join(names)}, as you chose.", frames=names)
        kept = {frame.number: frame for frame in prepared.frames if frame not in gone}
        bare = ~_shown(list(kept.values()))
        for frame in sorted(gone, key=lambda frame: frame.number != prepared.reference.number):
            if (filled := bare & _shown([frame])).any():
                kept[frame.number] = frame.masked(distance_to(filled) < SEAM_ROOM * max(bare.shape))
                bare &= ~filled
                text = f"Only {frame.name} reaches a part of the edge, so it is still used there."
                notify("left-out", text, warning=True)
        return prepared.with_frames([kept[number] for number in self.order if number in kept])

    def positions(self, ends: Sequence[int], stack: Stack) -> range:
        """Those in the fused `stack` of the frames from one of these numbers to the other."""
        if not set(ends) <= set(self.order):
            return range(0)
        first, last = sorted(map(self.order.index, ends))
        numbers = set(self.order[first : last + 1]) - set(self.left_out)
        found = [place for place, frame in enumerate(stack.frames) if frame.number in numbers]
        return range(found[0], found[-1] + 1) if found else range(0)

    def stencil(self, stroke: Stroke, stack: Stack) -> Stencil | None:
        """None if the stroke misses the picture, or all of its source is left out."""
        source = None if stroke.frames is None else self.positions(stroke.frames, stack)
        return None if source == range(0) else stroke_stencil(stroke, stack, source)


def _shown(frames: Sequence[Frame]) -> Mask:
    reduced = [frame.reduced(CELL) for frame in frames]
    return photographed(reduced, Region.whole(reduced[0].shape))
