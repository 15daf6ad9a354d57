"""Channels that have a recipe of their own."""

from dataclasses import replace

from fusekit.errors import RecipeError
from fusekit.frames.frame import Frame
from fusekit.frames.stack import Stack
from fusekit.io.matching import channel_number
from fusekit.recipes.recipe import Recipe


def own_recipes(stack: Stack, recipe: Recipe) -> dict[int, Recipe]:
    """By channel. The frames are chosen and prepared once for all, so these have no steps."""
    found = {}
    for name, own in recipe.channels:
        number = channel_number(name, stack.format, stack.reference.metadata.channel_names)
        if number in found:
            raise RecipeError(f"The channel '{name}' is given two recipes.")
        found[number] = own.replace(prepare=[], max_memory=recipe.max_memory)
    return found


def decided_by_the_rest(stack: Stack, recipe: Recipe) -> Stack:
    """The stack in which those channels do not steer the labels of the others."""
    apart = own_recipes(stack, recipe)
    luma = [0.0 if number in apart else each for number, each in enumerate(stack.format.luma)]
    if not (apart and any(luma)):
        return stack
    return replace(stack, format=replace(stack.format, luma=tuple(w / sum(luma) for w in luma)))


def channel_of(stack: Stack, number: int) -> Stack:
    """One channel of a prepared stack, yet to be diagnosed."""

    def alone(frame: Frame) -> Frame:
        quick = frame.photograph.is_at_hand and frame.warp.offset is not None
        frame = frame.mapped(lambda image: image[..., number : number + 1])
        return replace(frame, photograph=replace(frame.photograph, quick=quick))

    frames = tuple(map(alone, stack.frames))
    return Stack(frames, replace(stack.format, luma=(1.0,), alpha=False), stack.reference)
