"""Strokes, what they were painted on, and each change that can be made to them."""

import zlib
from collections.abc import Collection
from typing import Annotated, Any, Literal, Self, TypeAlias

import numpy as np
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, Strict, ValidationError

from fusekit.errors import InputError

MAX_POINTS, MAX_RADIUS = 20_000, 2000

Brush: TypeAlias = Literal["snap", "copy", "erase"]
Number: TypeAlias = Annotated[int, Field(ge=0, le=10**9)]
Coordinate: TypeAlias = Annotated[float, Strict(), Field(ge=-1e6, le=1e6)]
Point: TypeAlias = tuple[Coordinate, Coordinate]
Key: TypeAlias = Annotated[str, Field(max_length=64)]


def _enclosing(corners: tuple[Point, ...]) -> tuple[Point, ...]:
    sides = np.diff([*corners, *corners[:2]], axis=0)
    turns = sides[:-1, 0] * sides[1:, 1] - sides[:-1, 1] * sides[1:, 0]
    if not ((turns > 0).all() or (turns < 0).all()):
        raise ValueError("they enclose no picture")
    return corners


# Those of the picture, in a frame's photograph, clockwise from top left.
Corners: TypeAlias = Annotated[tuple[Point, Point, Point, Point], AfterValidator(_enclosing)]
Side: TypeAlias = Annotated[int, Field(ge=1, le=10**9)]


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @classmethod
    def checked(cls, fields: Any, name: str) -> Self:
        """The record with these fields, or an error that begins with `name`."""
        try:
            return cls.model_validate(fields)
        except ValidationError as error:
            fault = error.errors()[0]
            place = ".".join(map(str, fault["loc"])) or "as a whole"
            raise InputError(f"{name}: {place}: {fault['msg']}.") from None


class Stroke(Record):
    brush: Brush = "snap"
    # The numbers in the input of the frames at the two ends of the source. Erasing has none.
    frames: tuple[Number, Number] | None = None
    radius: Annotated[float, Strict(), Field(ge=0.5, le=MAX_RADIUS)]
    points: Annotated[tuple[Point, ...], Field(min_length=1, max_length=MAX_POINTS)]
    # It tells this stroke from all others, however alike they are.
    key: Key = ""


class Original(Record):
    """One frame. It is known by its checksum, so files may be renamed."""

    name: str
    checksum: str
    # They place the strokes once the view's own frame is gone.
    corners: Corners | None = None


class View(Record):
    """Where the picture lay in one frame's photograph, which depends on alignment and cropping."""

    frame: Number
    # The picture's width and height.
    size: tuple[Side, Side]
    corners: Corners


class Edits(Record):
    """A change that is made twice has the effect of one, so it is safe to send it again."""

    # The input, and after it the missing frames for which strokes wait.
    frames: tuple[Original, ...]
    # In TOML.
    recipe: str
    view: View
    # The order of focus, which tells what lies between the ends of a range.
    order: tuple[Number, ...] = ()
    left_out: tuple[Number, ...] = ()
    # The frame that supplies whatever is never sharp.
    background: Number | None = None
    strokes: tuple[Stroke, ...] = ()
    # What can be redone; the last comes first.
    undone: tuple[Stroke, ...] = ()

    def identity(self) -> str:
        """The same for all edits whose strokes are interchangeable."""
        checksums = [(n, frame.checksum) for n, frame in enumerate(self.frames) if frame.corners]
        return f"{zlib.crc32(repr((checksums, self.view)).encode()):08x}"

    def painted(self, stroke: Stroke) -> Self:
        if any(each.key == stroke.key for each in (*self.strokes, *self.undone)):
            return self
        return self.model_copy(update={"strokes": (*self.strokes, stroke), "undone": ()})

    def undoing(self, key: str) -> Self:
        strokes, taken = _parted(self.strokes, key)
        return self.model_copy(update={"strokes": strokes, "undone": (*self.undone, *taken)})

    def redoing(self, key: str) -> Self:
        undone, taken = _parted(self.undone, key)
        return self.model_copy(update={"strokes": (*self.strokes, *taken), "undone": undone})

    def omitting(self, out: Collection[int], back: Collection[int]) -> Self:
        left_out = sorted({*self.left_out, *out} - set(back))
        return self.model_copy(update={"left_out": tuple(left_out)})

    def named(self) -> set[int]:
        """The frames that are left out, the background, and the ends of each stroke's source."""
        sources = (n for stroke in (*self.strokes, *self.undone) for n in stroke.frames or ())
        return {*self.left_out, *sources, *([] if self.background is None else [self.background])}

    def check_numbers(self, name: str) -> None:
        for stroke in (*self.strokes, *self.undone):
            if (stroke.frames is None) != (stroke.brush == "erase"):
                raise InputError(f"{name}: a stroke has `frames` unless its brush is 'erase'.")
        if (highest := max((self.view.frame, *self.order, *self.named()))) >= len(self.frames):
            last = len(self.frames) - 1
            raise InputError(f"{name}: there is no frame {highest}; they run from 0 to {last}.")


def _parted(strokes: tuple[Stroke, ...], key: str) -> tuple[tuple[Stroke, ...], tuple[Stroke, ...]]:
    """The others, and the one with this key."""
    others = tuple(each for each in strokes if each.key != key)
    return others, tuple(each for each in strokes if each.key == key)
