"""Running an end-to-end method, and checking what it returns."""

import typing
from collections.abc import Iterator

import numpy as np

from fusekit.arrays import Image
from fusekit.composers import Labelling
from fusekit.errors import InputError
from fusekit.frames.stack import Stack
from fusekit.imaging.values import cast
from fusekit.methods import Method
from fusekit.pipeline import budget
from fusekit.pipeline.regions import in_strips
from fusekit.pipeline.survey import check_values
from fusekit.registry.blame import broken
from fusekit.registry.contracts import checked_array
from fusekit.runtime import progress


def run_method(method: Method, stack: Stack) -> tuple[Image, Labelling | None]:
    """The (rows, columns, channels) image in the stack's type, and the labels if it gives any."""
    if method.max_frames is not None and len(stack) > method.max_frames:
        raise InputError(
            f"The method '{method.name}' takes at most {method.max_frames} frames, "
            f"not {len(stack)}."
        )
    if method.pointwise:
        return _pointwise(method, stack), None
    # Copies, so that a method that works in place cannot change what it is scored against.
    frames = [image.copy() for image in stack.images()]
    with progress.step("Fusing"):
        result = method.fuse(frames)
    image, decisions = result if isinstance(result, tuple) and len(result) == 2 else (result, None)
    return _image(method, image, stack), _labelling(method, decisions, stack)


def _pointwise(method: Method, stack: Stack) -> Image:
    if not budget.is_slide(stack):
        return _streamed(method, stack)
    strips, image = (
        in_strips(stack),
        np.empty((*stack.shape, stack.format.channels), stack.format.dtype),
    )
    for strip, part in strips:
        image[strip.slices] = _streamed(method, part)
    return image


def _streamed(method: Method, stack: Stack) -> Image:
    image = method.fuse(typing.cast(list[Image], _finite(stack)))
    return cast(
        checked_array(method, image, (*stack.shape, stack.format.channels)), stack.format.dtype
    )


def _finite(stack: Stack) -> Iterator[Image]:
    """Such a method may run without the first pass, which otherwise checks the values."""
    for frame, image in zip(stack.frames, stack.images("Fusing"), strict=True):
        check_values(frame.name, image)
        yield image


def _image(method: Method, image: object, stack: Stack) -> Image:
    shaped = np.atleast_3d(image) if isinstance(image, np.ndarray) else image
    values = checked_array(method, shaped, (*stack.shape, stack.format.channels))
    # Rounding what a network gives on a scale of 0 to 1 would leave a black image.
    if values.dtype.kind == "f" and 0 < values.max() < 2 and stack.levels.white > 10:
        raise broken(
            method,
            f"returned values up to {values.max():.2g} for frames that reach "
            f"{stack.levels.white:g}. Scale the image back to the frames' own values.",
        )
    return cast(values, stack.format.dtype)


def _labelling(method: Method, decisions: object, stack: Stack) -> Labelling | None:
    if decisions is None:
        return None
    if isinstance(decisions, np.ndarray) and decisions.shape[2:] == (1,):
        decisions = decisions[..., 0]
    positions = np.rint(checked_array(method, decisions, stack.shape).astype(np.float32))
    if positions.min() < 0 or positions.max() >= len(stack):
        raise broken(method, f"returned a decision map outside 0 to {len(stack) - 1}.")
    no_costs = np.broadcast_to(np.float32(0), (*stack.shape, len(stack)))
    return Labelling(stack.shape, 1, positions.astype(np.int32), no_costs)
