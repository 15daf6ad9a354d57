"""A part of the sweep, written A:B. Both ends are included, and frames count from 0."""

import re
from dataclasses import replace

from fusekit.errors import InputError, RecipeError
from fusekit.frames.stack import Stack
from fusekit.runtime.notices import notify

_FORM = re.compile(r"\s*([0-9]{0,9})\s*:\s*([0-9]{0,9})\s*")


def range_text(given: object) -> str:
    """The range as a recipe holds it, from text, a pair of numbers or a Python range.

    >>> range_text(" 2 : 5"), range_text((2, None)), range_text(range(2, 6)), range_text(None)
    ('2:5', '2:', '2:5', '')
    """
    text = "" if given is None else given
    if isinstance(text, range) and text.step == 1:
        text = text.start, text.stop - 1
    if isinstance(text, tuple | list):
        text = ":".join("" if end is None else str(end) for end in text)
    if not (found := _FORM.fullmatch(str(text) or ":")):
        raise RecipeError(f"--range takes A:B, two frame numbers from 0, but got {given!r}.")
    first, last = found.groups()
    if last and int(last) <= int(first or 0):
        raise RecipeError(
            f"--range {first}:{last} must end after it starts: fusing takes two frames."
        )
    return f"{first}:{last}" if first or last else ""


def within_range(stack: Stack, text: str) -> Stack:
    """Frames keep their numbers, so labels and heights are those of the whole sweep."""
    if not text:
        return stack
    start, _, stop = text.partition(":")
    end = max(frame.number for frame in stack.frames)
    first, last = int(start or 0), int(stop or end)
    frames = [frame for frame in stack.frames if first <= frame.number <= last]
    if last > end or len(frames) < 2:
        raise InputError(f"--range {text} must name two or more of the frames 0 to {end}.")
    notify("range", f"Using frames {first} to {last} of 0 to {end}.", first=first, last=last)
    reference = stack.reference if stack.reference in frames else frames[0]
    return replace(stack.with_frames(frames), reference=reference)
