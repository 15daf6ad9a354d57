"""Frames without their bands, for as long as they are compared and aligned.

Bands would pass for stripes that move, or for something that hides the scene. They are removed for
good only once the frames are aligned, since the highlights that they clip come from other frames.
"""

from dataclasses import replace

import numpy as np

from fusekit.arrays import Image
from fusekit.frames.frame import Frame
from fusekit.frames.stack import Stack
from fusekit.prepare.light.bands import Bands, bands_of, lines_of
from fusekit.prepare.light.thumbnail import Points, ceiling, white
from fusekit.prepare.light.tone import Tone, in_photograph
from fusekit.runtime import threads


class _Steadying(Tone):
    def __call__(self, image: Image, _scale: int) -> Image:
        return self.correct(image)


def steadied(stack: Stack) -> Stack:
    # Two phases fix no circle.
    if len(stack) <= 2:
        return stack
    lines = threads.parallel_map(lambda frame: lines_of(Points.of(frame, stack)), stack.frames)

    def steady(frame: Frame, bands: Bands) -> Frame:
        gains = in_photograph(np.exp(-bands.at_points), frame).repeat(stack.format.colours, axis=2)
        return frame.corrected(_Steadying(gains, None, white(stack), ceiling(stack)))

    found = bands_of(stack, lines)
    return stack.with_frames(list(map(steady, stack.frames, found))) if found else stack


def as_lit(frame: Frame) -> Frame:
    """With its bands again, and all that other steps have done to it."""
    kept = tuple(each for each in frame.photograph.corrections if not isinstance(each, _Steadying))
    if kept == frame.photograph.corrections:
        return frame
    return replace(frame, photograph=replace(frame.photograph, corrections=kept))
