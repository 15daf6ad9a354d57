"""Reaching the verdicts, before the steps and after them, and saying what they are."""

from dataclasses import replace
from typing import Any, Literal

from fusekit.diagnosis.extras import extras_of
from fusekit.diagnosis.glow import glowing
from fusekit.diagnosis.membership import membership_of
from fusekit.diagnosis.nearness import nearest_end
from fusekit.diagnosis.subject import subject_of
from fusekit.frames.diagnosis import Diagnosis, End, Membership, Subject
from fusekit.frames.stack import Stack
from fusekit.registration.pyramid import GLANCE, Pyramids
from fusekit.runtime.notices import notify


def with_subject(stack: Stack, given: Subject | Literal["auto"] = "auto") -> Stack:
    """For a stack whose levels and noise are known."""
    found = subject_of(stack, Pyramids(stack, GLANCE)) if given == "auto" else (given, "given")
    stack = with_verdict(stack, "subject", *found)
    if stack.diagnosis.subject != "sections":
        return stack
    return with_verdict(stack, "glowing", glowing(stack), "content")


def with_membership(stack: Stack, *, any_instrument: bool = False) -> Stack:
    """For a stack whose subject is known."""
    found = membership_of(stack, Pyramids(stack, GLANCE), any_instrument=any_instrument)
    return with_verdict(stack, "membership", found, "content")


def with_extras(stack: Stack, screened: Stack) -> Stack | None:
    """`stack` with the further strays that show in its `screened` frames, if there are any."""
    known = stack.diagnosis.membership
    if known is None or known.strays.keys() & {frame.number for frame in screened.frames}:
        return None
    if stack.diagnosis.subject == "sections" or len(stack.paths) == 1:
        return None
    if not (extras := extras_of(screened)):
        return None
    scenes = tuple(tuple(each for each in scene if each not in extras) for scene in known.scenes)
    return with_verdict(
        stack, "membership", Membership(scenes, {**known.strays, **extras}), "content"
    )


def with_nearest(stack: Stack, given: End | Literal["auto"] = "auto") -> Stack:
    """For a stack that is in order and aligned."""
    return with_verdict(
        stack, "nearest", *(nearest_end(stack) if given == "auto" else (given, "given"))
    )


def with_verdict(stack: Stack, name: str, verdict: Any, ground: str) -> Stack:
    grounds = {**stack.diagnosis.grounds, name: ground}
    return replace(stack, diagnosis=replace(stack.diagnosis, grounds=grounds, **{name: verdict}))


def report(stack: Stack) -> None:
    found = stack.diagnosis
    if found.subject == "sections":
        text = f"The frames are optical sections, with noise of {found.noise:.3g}."
        if found.grounds["subject"] == "content":
            text += " If they are photographs, pass --recipe stack."
    else:
        text = f"The frames show a surface, with noise of {found.noise:.3g}."
        if found.grounds["nearest"] != "guess":
            text += f" The {found.nearest} is the nearest."
    notify("diagnosis", text, **found.summary, grounds=dict(found.grounds))


def report_weak_nearest(found: Diagnosis) -> None:
    """For an output that shows depth. A picture hardly depends on an end that no outline tells."""
    if found.subject == "surface" and found.grounds.get("nearest") == "guess":
        other = "last" if found.nearest == "first" else "first"
        text = f"The {found.nearest} frame seems the nearest, but the evidence is weak; "
        text += f"if the depth is inside out, pass --nearest {other}."
        notify("diagnosis", text, **found.summary, grounds=dict(found.grounds))
