"""The changes that a page sends. Each has a key, and is made once however often it arrives."""

import secrets
from collections.abc import Mapping
from typing import Any

from pydantic import Field

from fusekit.editor.engine import Editor
from fusekit.errors import InputError
from fusekit.retouch.edits import Edits, Key, Number, Record, Stroke
from fusekit.retouch.masks import frame_number


class Change(Record):
    # It begins with the identity of the edits that the page showed, and a colon.
    key: Key = Field(default_factory=lambda: secrets.token_hex(8), min_length=1)

    def make(self, editor: Editor, earlier: Mapping[str, Edits]) -> dict[str, Any]:
        """Return what the page should tell of it. `earlier` has past versions of the stack."""
        raise NotImplementedError

    def _carried(self, editor: Editor, earlier: Mapping[str, Edits], **parts: Any) -> Edits:
        """Edits with these parts alone, in the frame numbers and pixels of today's stack."""
        parts = {"strokes": (), "undone": (), "left_out": (), "background": None} | parts
        then = earlier.get(self.key.split(":")[0])
        if then is None or then.identity() == editor.edits.identity():
            return editor.edits.model_copy(update=parts)
        edits = then.model_copy(update=parts)
        edits.check_numbers("A change was not made")
        edits = editor.fitted(edits)
        if missing := edits.frames[len(editor.opened) :]:
            raise InputError(f"A change was not made, as {missing[0].name} is missing.")
        return edits


class Paint(Change):
    stroke: Stroke

    def make(self, editor: Editor, earlier: Mapping[str, Edits]) -> dict[str, Any]:
        stroke = self.stroke.model_copy(update={"key": self.key})
        return {
            "missed": not editor.add(*self._carried(editor, earlier, strokes=(stroke,)).strokes)
        }


class Undo(Change):
    # The key of the stroke; by default, the last.
    target: Key | None = None

    def make(self, editor: Editor, earlier: Mapping[str, Edits]) -> dict[str, Any]:
        return _moved(editor, editor.edits.undone[-1]) if editor.undo(self.target) else {}


class Redo(Undo):
    def make(self, editor: Editor, earlier: Mapping[str, Edits]) -> dict[str, Any]:
        return _moved(editor, editor.edits.strokes[-1]) if editor.redo(self.target) else {}


class LeaveOut(Change):
    frame: Number
    out: bool

    def make(self, editor: Editor, earlier: Mapping[str, Edits]) -> dict[str, Any]:
        [number] = self._carried(editor, earlier, left_out=(self.frame,)).left_out
        frames = {frame_number(editor.opened, number, "leave out")}
        editor.omit(frames if self.out else set(), back=set() if self.out else frames)
        return {}


class Keep(Change):
    """Fuse these frames, and no others."""

    frames: tuple[Number, ...]

    def make(self, editor: Editor, earlier: Mapping[str, Edits]) -> dict[str, Any]:
        numbers = self._carried(editor, earlier, left_out=self.frames).left_out
        kept = {frame_number(editor.opened, number, "keep") for number in numbers}
        editor.omit({frame.number for frame in editor.stack.frames} - kept, back=kept)
        return {}


class Background(Change):
    """Take whatever is never sharp from this frame, or from all."""

    frame: Number | None

    def make(self, editor: Editor, earlier: Mapping[str, Edits]) -> dict[str, Any]:
        editor.take_background(self._carried(editor, earlier, background=self.frame).background)
        return {}


def _moved(editor: Editor, stroke: Stroke) -> dict[str, Any]:
    """With its source by name, if the stroke does not show."""
    ends = dict.fromkeys(stroke.frames or ()) if editor.waits(stroke) else {}
    names = " to ".join(editor.edits.frames[end].name for end in ends)
    return {"stroke": stroke.model_dump(), "waits_for": names}
