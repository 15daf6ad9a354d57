"""Fitting the work into a stated amount of memory. Free memory never enters, so results repeat."""

import math
from dataclasses import replace

from fusekit.composers import Composer, Footprint
from fusekit.errors import InputError
from fusekit.frames.region import Region
from fusekit.frames.stack import Stack
from fusekit.recipes.recipe import Recipe

GIGABYTE = 10**9
DEFAULT_BYTES = 2 * GIGABYTE
# Python with its libraries and compiled kernels, and the threads' strips.
PROGRAM_BYTES = 420_000_000
# The frame in use, the next one, and the result with its labels; or those of the first pass.
FRAMES_HELD = 3.5
# A stack this small is decoded once and kept; a larger one is decoded in each pass.
KEPT_BYTES = 2**27
# The most pixels in one preview, and the most bytes in all of a stack's previews together.
PREVIEW_PIXELS, PREVIEWS_BYTES = 1_600_000, 216_000_000
# Of an energy and its exact cut: for each cell (the priors' part), and for each of its labels.
CELL_BYTES, LABEL_BYTES = 50, 75
# For each label of a cell, to build an energy and to solve it from coarse to fine.
QUICK_LABEL_BYTES = 20
# The activity and brightness of one cell of one frame.
EVIDENCE_BYTES = 8
# What a composer gets by default, in all or for each value of a frame, whichever is more.
COMPOSING_BYTES, COMPOSING_VALUE_BYTES = 620_000_000, 8.6
# Composing in more columns than this saves no memory worth its passes.
MAX_COLUMNS = 8
# More pixels than a camera gives in one shot: a stitched slide.
SLIDE_PIXELS = 210_000_000
# The cells of a slide are those that `stack` gives to four megapixels.
SLIDE_CELL = 6
# The side of a region at most, and at least. A picture up to a third larger is solved whole.
REGION_SIDE, LEAST_REGION_SIDE = 3072, 512
# For each pixel of a region, besides the frames: what a composer works in.
REGION_BYTES = 30


def spare_bytes(stack: Stack, recipe: Recipe) -> int:
    """What the budget leaves for an energy or a composer. Refuses a budget that is too small."""
    frame = _frame_bytes(stack)
    fixed = int(PROGRAM_BYTES + _is_small(stack) * len(stack) * frame + FRAMES_HELD * frame)
    scale = preview_scale(stack)
    previews = 0 if scale == 1 and _is_small(stack) else len(stack) * frame // scale**2
    least = fixed + max(previews, 2 * frame, 50_000_000)
    ample = 2 * least
    if is_slide(stack) and by_regions(stack, recipe):
        # The frames are parked, so first one of them is held, and then the result.
        fixed = PROGRAM_BYTES + frame
        least, ample = fixed + PREVIEWS_BYTES, fixed + COMPOSING_BYTES
    if not recipe.max_memory:
        return max(DEFAULT_BYTES, ample) - fixed
    if recipe.max_memory * GIGABYTE < least:
        raise InputError(
            f"A memory budget of {recipe.max_memory:g} GB is too small for these frames; "
            f"they need --max-memory {math.ceil(10 * least / GIGABYTE) / 10:g}GB or more."
        )
    return int(recipe.max_memory * GIGABYTE) - fixed


def is_slide(stack: Stack) -> bool:
    return math.prod(stack.shape) > SLIDE_PIXELS


def by_regions(stack: Stack, recipe: Recipe) -> bool:
    """Whether the picture is fused in parts."""
    if recipe.method:
        return recipe.method.pointwise and is_slide(stack)
    large = recipe.cells.largest and math.prod(stack.shape) > 4 / 3 * REGION_SIDE**2
    return bool(recipe.activity and recipe.unary.local and (large or is_slide(stack)))


def region_cell(recipe: Recipe) -> int:
    return max(recipe.cells.largest or SLIDE_CELL, recipe.cells.size)


def region_side(stack: Stack, cell: int) -> int:
    """With its rim. The frames are held twice: as they are, and as a composer lays them out."""
    pixel = stack.format.channels * (2 * len(stack) * stack.format.dtype.itemsize + REGION_BYTES)
    pixel += quick_energy_bytes(1, len(stack)) // cell**2
    fitting = math.isqrt(min(stack.spare_bytes, COMPOSING_BYTES) // pixel)
    return max(min(fitting, REGION_SIDE), LEAST_REGION_SIDE)


def preview_scale(stack: Stack) -> int:
    excess = max(
        math.prod(stack.shape) / PREVIEW_PIXELS, len(stack) * _frame_bytes(stack) / PREVIEWS_BYTES
    )
    return min(math.ceil(math.sqrt(excess)), *stack.shape)


def kept_scales(stack: Stack) -> set[int]:
    """The scales at which the frames stay in memory to the end of the run."""
    return {1} if _is_small(stack) else set()


def decodes_again(stack: Stack, recipe: Recipe) -> bool:
    """Whether several passes would each decode the frames."""
    return not (_is_small(stack) or recipe.method or is_slide(stack))


def measuring_scales(stack: Stack, recipe: Recipe) -> set[int]:
    """The scale at which sharpness is measured, if it takes at most a quarter of what is spare."""
    if by_regions(stack, recipe):
        return set()
    scale = measuring_scale(stack, recipe, cell_size(stack, recipe))
    fits = 4 * len(stack) * _frame_bytes(stack) <= scale**2 * stack.spare_bytes
    return {scale} if scale > 1 and fits else set()


def cell_size(stack: Stack, recipe: Recipe) -> int:
    """The smallest cell at which the energy keeps to the recipe's limits and the budget."""
    fitting = stack.spare_bytes / energy_bytes(1, len(stack))
    cell, limits = recipe.cells.size, recipe.cells
    while True:
        counted = limits.count and not 0 < limits.largest <= cell
        most = max(min(fitting, limits.count) if counted else fitting, 1)
        if math.prod(math.ceil(side / cell) for side in stack.shape) <= most:
            break
        cell += 1
    return cell + cell % measuring_scale(stack, recipe, cell)


def measuring_scale(stack: Stack, recipe: Recipe, cell: int) -> int:
    """2 if cells of this size are measured on frames of half the size, and otherwise 1."""
    return 2 if 0 < recipe.cells.halve_from <= cell and min(stack.shape) > 1 else 1


def energy_bytes(cells: int, labels: int) -> int:
    return cells * (CELL_BYTES + LABEL_BYTES * labels)


def quick_energy_bytes(cells: int, labels: int) -> int:
    return cells * (CELL_BYTES + QUICK_LABEL_BYTES * labels)


def measurement_bytes(cells: int, labels: int) -> int:
    return cells * (CELL_BYTES + EVIDENCE_BYTES * labels)


def for_composing(stack: Stack, recipe: Recipe) -> Stack:
    """Unless a budget was given, a large picture is composed in parts, which lowers the peak."""
    if recipe.max_memory:
        return stack
    values = math.prod(stack.shape) * stack.format.channels
    enough = max(COMPOSING_BYTES, int(COMPOSING_VALUE_BYTES * values))
    return replace(stack, spare_bytes=min(stack.spare_bytes, enough))


def split(region: Region, footprint: Footprint, stack: Stack, composer: Composer) -> list[Region]:
    """The fewest tiles, and then the least margin, that compose `region` in the spare memory."""
    rim = 2 * (footprint.margin + footprint.period)
    pixels = stack.spare_bytes / max(footprint.bytes_per_pixel, 1e-9)
    splits, least = [], math.inf
    for count in range(1, MAX_COLUMNS + 1):
        columns = math.ceil(region.shape[1] / count)
        width = min(columns + rim, stack.shape[1])
        if width * min(region.shape[0] + rim, stack.shape[0]) <= pixels:
            splits.append(region.tiles(region.shape[0], columns))
        elif (rows := int(pixels / width) - rim) >= rim / 8:
            splits.append(region.tiles(rows, columns))
        least = min(least, width * min(rim + math.ceil(rim / 8), stack.shape[0]))
    if not splits:
        lacking = (least * footprint.bytes_per_pixel - stack.spare_bytes) / GIGABYTE
        raise InputError(
            f"The composer '{composer.name}' needs a --max-memory that is larger by "
            f"{math.ceil(10 * lacking) / 10:g} GB for these frames."
        )

    def work(tiles: list[Region]) -> tuple[int, int]:
        return len(tiles), sum(math.prod(footprint.around(t, stack.shape).shape) for t in tiles)

    return min(splits, key=work)


def photographs_bytes(stack: Stack) -> int:
    """To hold every frame. One that is cropped still holds its whole photograph."""
    pixels = sum(math.prod(frame.photograph.shape) for frame in stack.frames)
    return pixels * stack.format.channels * stack.format.dtype.itemsize


def _is_small(stack: Stack) -> bool:
    return len(stack) * _frame_bytes(stack) <= KEPT_BYTES


def _frame_bytes(stack: Stack) -> int:
    return math.prod(stack.shape) * stack.format.channels * stack.format.dtype.itemsize
