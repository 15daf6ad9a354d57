"""Asking the diagnosis whether a case's pictures show one scene, from whatever instruments."""

from dataclasses import replace

from fusekit.diagnosis.verdicts import with_membership, with_subject
from fusekit.frames.frame import Frame
from fusekit.frames.stack import Stack
from fusekit.pipeline import budget
from fusekit.pipeline.survey import survey


def other_scene(stack: Stack) -> Frame | None:
    """The first frame that does not show the scene of the stack's first, if there is one."""
    stack = replace(stack, preview_scale=budget.preview_scale(stack))
    surveyed = survey(stack, {stack.preview_scale}, measure_noise=True)
    found = with_membership(with_subject(surveyed), any_instrument=True).diagnosis.membership
    assert found
    first, *others = stack.frames
    scene = next((each for each in found.scenes if first.number in each), ())
    return next((frame for frame in others if frame.number not in scene), None)
