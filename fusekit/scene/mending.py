"""Mending the composed picture in bands round the jumps in depth.

Each jump is worked out from its own tile of two frames, so the result is the same however the
picture was split to compose it.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby
from typing import NamedTuple

import cv2
import numpy as np

from fusekit.arrays import Floats, Image, Mask
from fusekit.composers import Labelling
from fusekit.frames.region import Region, crop
from fusekit.frames.stack import Stack
from fusekit.imaging.blurring import blur
from fusekit.imaging.resampling import enlarge
from fusekit.imaging.values import cast
from fusekit.runtime import threads
from fusekit.scene.jumps import Jump, Outline
from fusekit.scene.lens import Lens, Views, fit_lens
from fusekit.scene.outlines import Rim, find_rim
from fusekit.scene.veil import unveil
from fusekit.scene.windows import distance_to, mean_of, ramp, resized, squared

# An outline is believed if at least this share of it runs along a sharp edge.
LEAST_SUPPORT = 0.6
# The lens is fitted to at most so many of the tiles that share their two frames.
FITTED = 3
# Pictures differ, and a frame has detail, beyond this many standard deviations of the noise.
NOTICED = 2.5


class _Site(NamedTuple):
    """A jump whose rim was found."""

    jump: Jump
    # The two frames there, as they are stored.
    frames: tuple[Image, Image]
    rim: Rim


class _Mend(NamedTuple):
    outline: Outline
    pixels: Image
    opacity: Floats


def mend(
    stack: Stack, image: Image, labels: Labelling, jumps: Sequence[Jump]
) -> tuple[Image, Labelling, list[Outline]]:
    """The (rows, columns, channels) `image` and its labels, and the outlines they now follow."""
    image = np.require(image, requirements="W")
    found = threads.parallel_map(
        partial(_site, stack), zip(jumps, _crops(stack, jumps), strict=True)
    )
    outlines = []
    for _, group in groupby(sorted(filter(None, found), key=_pair), _pair):
        sites = list(group)
        fitted = [_views(stack, site) for site in sites[:: -(-len(sites) // FITTED)]]
        lens = fit_lens(fitted, sites[0].jump.cell)
        for each in filter(None, threads.parallel_map(partial(_mended, stack, image, lens), sites)):
            old = image[each.outline.region.slices][..., : stack.format.colours]
            mixed = cast(
                old + each.opacity[..., None] * (each.pixels - old.astype(np.float32)), old.dtype
            )
            np.copyto(old, mixed, where=each.opacity[..., None] > 0)
            outlines.append(each.outline)
    if outlines:
        labels = replace(labels, refined=labels.pixels.copy())
    for outline in outlines:
        outline.correct(labels.pixels, Region.whole(stack.shape))
    return image, labels, outlines


def _pair(site: _Site) -> tuple[int, int]:
    return site.jump.near, site.jump.far


def _crops(stack: Stack, jumps: Sequence[Jump]) -> list[tuple[Image, Image]]:
    needed = sorted({position for jump in jumps for position in (jump.near, jump.far)})
    crops = {}
    for position, frame in zip(
        needed, stack.take(needed).loaded_frames("Mending outlines"), strict=True
    ):
        for number, jump in enumerate(jumps):
            if position in (jump.near, jump.far):
                crops[number, position] = frame.read(jump.region)[
                    ..., : stack.format.colours
                ].copy()
    return [
        (crops[number, jump.near], crops[number, jump.far]) for number, jump in enumerate(jumps)
    ]


def _unit(stack: Stack, stored: Image) -> Floats:
    return np.multiply(stored, _gain(stack), dtype=np.float32)


def _gain(stack: Stack) -> float:
    """Stored zero stays zero, since that is no light."""
    return 1 / max(abs(stack.levels.white), abs(stack.levels.black))


def _site(stack: Stack, given: tuple[Jump, tuple[Image, Image]]) -> _Site | None:
    jump, frames = given
    labelled = enlarge(jump.labelled, jump.cell, jump.region.shape)
    rim = find_rim(_unit(stack, frames[0]), labelled, jump.cell)
    if rim is None or not (line := _line(jump, rim)).any():
        return None
    return _Site(jump, frames, rim) if rim.support[line].mean() >= LEAST_SUPPORT else None


def _line(jump: Jump, rim: Rim) -> Mask:
    """The part of the rim that this jump answers for."""
    near = (rim.cover > 0.5).view(np.uint8)
    line, own = np.zeros(near.shape, bool), jump.core.relative_to(jump.region).slices
    line[own] = (near > cv2.erode(near, np.ones((3, 3), np.uint8)))[own]
    return line


def _views(stack: Stack, site: _Site) -> Views:
    cover = site.rim.cover
    beyond = ramp(distance_to(cover > 0.5), 1, 1 + site.jump.cell / 2) * _shown(site.jump)
    near, far = (_unit(stack, each) for each in site.frames)
    return Views(near, far, cover[..., None], beyond[..., None])


def _shown(jump: Jump) -> Floats:
    return ramp(resized(blur(jump.shown.astype(np.float32), 1), jump.region.shape), 0.5, 1)


def _mended(stack: Stack, image: Image, lens: Lens, site: _Site) -> _Mend | None:
    jump, views, cover = site.jump, _views(stack, site), site.rim.cover
    noise = stack.grain() / stack.levels.gain * _gain(stack)
    before = _unit(stack, crop(image, jump.region)[..., : stack.format.colours])
    if (unveiled := unveil(views, before, lens, noise)) is None:
        return None
    behind, better, possible = unveiled
    # What is sharp in the near frame stays, be it a hair that the rim left out.
    fine = squared(views.near - mean_of(views.near, 1 - cover, jump.cell))
    better *= 1 - ramp(
        mean_of(fine, views.beyond[..., 0], jump.cell) / (NOTICED * noise) ** 2, 2, 6
    )
    # The composer's near side has less noise than one frame, so it stays unless more shows through.
    leaks = ramp(mean_of(squared(views.near - before), cover, 1.5) / noise**2, 1, NOTICED**2 + 1)
    opacity = cover * leaks + (1 - cover) * better
    share = (cover * leaks / (opacity + np.float32(1e-6)))[..., None]
    reach = ramp(-distance_to(_line(jump, site.rim)), -lens.radius - 2 * jump.cell, -lens.radius)
    believed = reach * possible * site.rim.support * _shown(jump)
    pixels = (behind + share * (views.near - behind)) / np.float32(_gain(stack))
    outline = Outline(jump.near, jump.far, jump.region, cover > 0.5, believed > 0.5)
    return _Mend(outline, pixels, believed * opacity)
