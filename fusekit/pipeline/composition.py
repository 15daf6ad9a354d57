"""Composing any region of the image within the memory budget."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from fusekit.arrays import Image
from fusekit.composers import Composer, Labelling
from fusekit.frames.region import Region
from fusekit.frames.stack import Stack
from fusekit.imaging.values import cast
from fusekit.pipeline import budget
from fusekit.registry.contracts import checked_array
from fusekit.runtime.allocator import release_freed_memory


def compose(
    composer: Composer,
    stack: Stack,
    labels: Labelling,
    region: Region | None = None,
    stored: Callable[[Image], Image] | None = None,
) -> Image:
    """(rows, columns, channels), which does not depend on how it is split.

    `stored` makes that of the composer's values. By default they are cast to the stack's type.
    """
    region = region or Region.whole(stack.shape)
    footprint, channels = composer.footprint(stack, labels), stack.format.channels

    def composed(tile: Region) -> Image:
        pixels = composer.compose_region(stack, labels, tile)
        pixels = checked_array(composer, pixels, (*tile.shape, channels))
        return stored(pixels) if stored else cast(pixels, stack.format.dtype)

    tiles = [region] if footprint is None else budget.split(region, footprint, stack, composer)
    if len(tiles) == 1:
        return composed(region)
    # They are joined last, since one column of tiles would touch every page of the whole image.
    parts = []
    for tile in tiles:
        parts.append(np.require(composed(tile), requirements="O"))
        release_freed_memory()
    image = np.empty((*region.shape, channels), parts[0].dtype)
    for tile in reversed(tiles):
        image[tile.relative_to(region).slices] = parts.pop()
    return image


def compose_labelled(
    composer: Composer, stack: Stack, labels: Labelling
) -> tuple[Image, Labelling]:
    """The whole image, and the labels as the composer followed them."""
    if not composer.relabels:
        return compose(composer, stack, labels), labels
    whole, footprint = Region.whole(stack.shape), composer.footprint(stack, labels)
    image = np.empty((*stack.shape, stack.format.channels), stack.format.dtype)
    followed = np.empty(stack.shape, np.min_scalar_type(len(stack) - 1))
    if footprint is not None:
        footprint = footprint._replace(period=math.lcm(footprint.period, labels.cell))
    for tile in budget.split(whole, footprint, stack, composer) if footprint else [whole]:
        seen = footprint.around(tile, stack.shape) if footprint else whole
        pixels, own = composer.compose_labelled(stack.cropped(seen), labels.cropped(seen))
        pixels = checked_array(composer, pixels, (*seen.shape, image.shape[2]))
        inner = tile.relative_to(seen).slices
        image[tile.slices], followed[tile.slices] = cast(pixels[inner], image.dtype), own[inner]
    return image, replace(labels, refined=followed)
