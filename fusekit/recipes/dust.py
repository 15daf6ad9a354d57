"""A recipe's dust map, which is a parameter of the step `marks`."""

import os
from dataclasses import replace
from pathlib import Path

from fusekit.errors import InputError
from fusekit.frames.stack import Stack
from fusekit.prepare.marks import RemoveMarks
from fusekit.recipes.recipe import Recipe
from fusekit.recipes.specs import updated


def dust_map_of(recipe: Recipe) -> Path | None:
    named = (step.dust_map for step in recipe.prepare if isinstance(step, RemoveMarks))
    return next((Path(each) for each in named if each), None)


def without_wall(stack: Stack, recipe: Recipe) -> Stack:
    """The dust map is no frame, though it may lie in the frames' folder."""
    if not (wall := dust_map_of(recipe)):
        return stack
    frames = [
        each for each in stack.frames if not each.path or each.path.resolve() != wall.resolve()
    ]
    if len(frames) < 2:
        raise InputError(f"{wall} is the dust map, and fusing takes two frames besides.")
    reference = stack.reference if stack.reference in frames else frames[0]
    return replace(stack.with_frames(frames), reference=reference)


def with_dust_map(recipe: Recipe, wall: Path | None) -> Recipe:
    """A recipe that lacks the step gets it."""
    if wall and not os.path.isfile(wall):  # noqa: PTH113 - Path.is_file can raise
        raise InputError(f"{wall}: there is no such file to take as the dust map.")
    setting = {"dust_map": wall and str(wall.absolute())}

    def changed(choice: Recipe) -> Recipe:
        steps = list(choice.prepare)
        if wall and not any(isinstance(step, RemoveMarks) for step in steps):
            steps.append(RemoveMarks())
        return choice.replace(
            prepare=[updated(s, setting) if isinstance(s, RemoveMarks) else s for s in steps]
        )

    return recipe.each(changed)
