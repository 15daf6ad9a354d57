"""Keeping a canvas in step with a list of strokes, however that list changes."""

from collections import deque
from collections.abc import Sequence

from fusekit.frames.region import Region
from fusekit.retouch.canvas import Canvas, Piece
from fusekit.retouch.edits import Stroke
from fusekit.retouch.omissions import Omissions
from fusekit.retouch.stencils import Stencil
from fusekit.runtime import progress


class Painting:
    """It keeps `room` bytes of what strokes painted over.

    To take back an older stroke, it paints the ones before it again.
    """

    def __init__(self, canvas: Canvas, omissions: Omissions, room: float = 0) -> None:
        self.canvas, self.omissions, self._room = canvas, omissions, room
        self._latest: tuple[Stroke, Stencil | None] | None = None
        # The part of the picture that each change touched.
        self.changes: list[Region] = []
        self._shown: list[Stroke] = []
        # What the latest strokes painted over; None for a stroke that changed nothing.
        self._covered: deque[Piece | None] = deque()

    def stencil(self, stroke: Stroke) -> Stencil | None:
        # The latest is kept, since a stroke is looked at before it is saved, and painted after.
        if not self._latest or self._latest[0] is not stroke:
            self._latest = stroke, self.omissions.stencil(stroke, self.canvas.stack)
        return self._latest[1]

    def show(self, strokes: Sequence[Stroke]) -> None:
        while self._shown != list(strokes[: len(self._shown)]):
            self._take_back()
        new = strokes[len(self._shown) :]
        for stroke in progress.track(new, "Painting", len(new)) if len(new) > 1 else new:
            self._covered.append(self._paint(stroke))
            self._shown.append(stroke)
            held = sum(each.size for each in self._covered if each)
            while held > self._room:
                held -= oldest.size if (oldest := self._covered.popleft()) else 0

    def _take_back(self) -> None:
        if not self._covered:
            self.canvas.clear()
            self._shown.clear()
            self.changes.append(Region.whole(self.canvas.stack.shape))
            return
        self._shown.pop()
        if piece := self._covered.pop():
            self.canvas.restore(piece)
            self.changes.append(piece.region)

    def _paint(self, stroke: Stroke) -> Piece | None:
        if (stencil := self.stencil(stroke)) is None:
            return None
        piece = self.canvas.piece(stencil.region)
        try:
            self.canvas.apply(stencil)
        except BaseException:
            self.canvas.restore(piece)
            raise
        self.changes.append(stencil.region)
        return piece
