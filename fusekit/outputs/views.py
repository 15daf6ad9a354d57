"""Stereo pairs and rocking animations."""

import math
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Self

import cv2
import numpy as np
from PIL import Image as Pillow

from fusekit.arrays import Floats, Image, Mask
from fusekit.frames.cells import interpolated
from fusekit.frames.format import LUMA
from fusekit.frames.frame import Frame
from fusekit.frames.region import Region
from fusekit.imaging.resampling import shrink
from fusekit.imaging.values import cast
from fusekit.outputs.parallax import draw_view
from fusekit.outputs.result import SIGNED
from fusekit.outputs.scene import DepthScene
from fusekit.runtime import threads
from fusekit.runtime.atomic import replacing
from fusekit.runtime.notices import notify

# How far the subject's front moves against its back between the outermost views, as a share of
# the picture's width. Stereographers keep a pair under 1/30.
STEREO_PARALLAX, ROCKING_PARALLAX = 0.025, 0.035
# An animation's longer side is at most this. It has this many pictures, each shown this long.
ROCKING_SIDE, ROCKING_PICTURES, ROCKING_MILLISECONDS = 960, 24, 60
STRIP_ROWS = 64
# Detail that is seen through a blur is strengthened by no more than this, as its noise is too.
MAX_GAIN = 1.5
# What a pair takes for each pixel of the picture: its two layers, their depths, and two views.
PAIR_BYTES = 22


def stereo_pair(scene: DepthScene, relief: float, layout: str) -> Image:
    """In 8 bits, as `scene.display` shows them."""
    stack = scene.depth.stack
    scale = math.ceil(math.sqrt(PAIR_BYTES * math.prod(stack.shape) / stack.spare_bytes))
    if scale > 1:
        notify(
            "depth", f"The stereo pair is reduced {scale} times; a larger --max-memory avoids that."
        )
    layers = ViewLayers.of(scene, scale, STEREO_PARALLAX * relief)
    rows, columns, channels = layers.front.shape
    pair = np.empty((rows, 2 * columns, channels), np.uint8)
    first, second = pair[:, :columns], pair[:, columns:]
    left, right = (second, first) if layout == "cross" else (first, second)
    # The left eye sees what is near farther to the right.
    layers.draw(1, left)
    layers.draw(-1, right)
    if layout != "anaglyph":
        return pair
    del layers
    anaglyph = right.repeat(3 // channels, axis=2)
    # Red carries the left view's luma, so that a red or cyan subject shows to both eyes.
    anaglyph[..., 0] = cv2.transform(left, np.array([LUMA])) if channels == 3 else left[..., 0]
    return anaglyph


def write_rocking(path: Path, scene: DepthScene, relief: float) -> None:
    scale = math.ceil(max(scene.depth.stack.shape) / ROCKING_SIDE)
    layers = ViewLayers.of(scene, scale, ROCKING_PARALLAX * relief)

    def picture(turn: float) -> Pillow.Image:
        view = np.empty_like(layers.front)
        layers.draw(turn, view)
        return Pillow.fromarray(scene.display.in_srgb(view))

    # One palette for all, or the colours would flicker.
    palette = picture(0).quantize()
    turns = np.cos(np.linspace(0, np.pi, ROCKING_PICTURES // 2 + 1))
    first, *there = (picture(turn).quantize(palette=palette) for turn in turns)
    with replacing(path) as draft:
        first.save(
            draft,
            "GIF",
            save_all=True,
            append_images=there + there[-2::-1],
            duration=ROCKING_MILLISECONDS,
            loop=0,
            optimize=False,
            comment=SIGNED.software,
        )


@dataclass(frozen=True, eq=False)
class ViewLayers:
    """The picture, and what lies behind its edges as far as a view can look."""

    scene: DepthScene
    front: Image
    behind: Image
    # Of `front`, in frames.
    depths: Floats
    # How many pixels an outermost view moves a point for each step of its nearness.
    gain: float

    @classmethod
    def of(cls, scene: DepthScene, scale: int, parallax: float) -> Self:
        """With the picture reduced by `scale`."""
        shape = scene.depth.stack.reduced(scale).shape
        strips = Region.whole(shape).strips(max(STRIP_ROWS // scale, 1))
        image = scene.depth.image
        front = np.vstack(
            threads.parallel_map(
                lambda s: scene.display.colours(shrink(image[s.enlarged(scale).slices], scale)),
                strips,
            )
        )
        gain = parallax * shape[1] / 2 / scene.extent
        depths = np.vstack(threads.parallel_map(lambda s: _depths(scene, s, scale), strips))
        # An edge's own pixels are partly the nearer surface's, so they move with it.
        depths = _extreme(scene, depths, (3, 5), nearest=True)
        reach = min(math.ceil(gain * np.ptp(scene.planes)), shape[1])
        return cls(scene, front, _behind(scene, front, depths, scale, reach), depths, gain)

    def draw(self, turn: float, view: Image) -> None:
        """From the leftmost view at a `turn` of 1 to the rightmost at −1."""

        def draw_strip(strip: Region) -> None:
            rows = strip.slices
            shifts = self.gain * (self.scene.nearness(self.depths[rows]) - self.scene.middle)
            joined = np.abs(np.diff(self.depths[rows], append=np.inf)) <= self.scene.jump
            drawn, scratch = np.empty_like(self.front[rows]), np.empty((2, view.shape[1]))
            draw_view(
                self.front[rows], self.behind[rows], shifts, joined, float(turn), scratch, drawn
            )
            view[rows] = drawn

        threads.parallel_map(draw_strip, Region.whole(view.shape).strips(STRIP_ROWS))


def _depths(scene: DepthScene, strip: Region, scale: int) -> Floats:
    depths = scene.depth.rows(strip.enlarged(scale).within(scene.depth.stack.shape))
    if scale == 1:
        return depths
    y, x = (
        np.minimum(np.arange(count) * scale + scale // 2, side - 1)
        for count, side in zip(strip.shape, depths.shape, strict=True)
    )
    return np.asarray(depths[y[:, None], x])


def _extreme(scene: DepthScene, depths: Floats, window: tuple[int, int], nearest: bool) -> Floats:
    """The nearest or the farthest depth in a window round each pixel."""
    choose = cv2.erode if nearest == scene.depth.first_nearest else cv2.dilate
    return np.asarray(choose(depths, np.ones(window, np.uint8)), np.float32)


def _behind(scene: DepthScene, front: Image, depths: Floats, scale: int, reach: int) -> Image:
    """Within `reach` of a jump, the frame that is focused on the farther surface.

    A lens is wide, so that frame sees past the edge, through the nearer surface's blur.
    """
    positions, behind = np.empty(depths.shape, np.int16), front.copy()
    strips = Region.whole(depths.shape).strips(STRIP_ROWS)

    def needed_in(strip: Region) -> set[int]:
        own = depths[strip.slices]
        farthest = _extreme(scene, own, (1, 2 * reach + 1), nearest=False)
        hidden = np.abs(farthest - own) > scene.jump
        positions[strip.slices] = np.where(hidden, np.rint(farthest), -1)
        return set(np.flatnonzero(np.bincount(positions[strip.slices][hidden])).tolist())

    def take(position: int, frame: Frame, strip: Region) -> None:
        columns = np.flatnonzero((positions[strip.slices] == position).any(axis=0))
        part = strip._replace(left=int(columns[0]), right=int(columns[-1]) + 1)
        here = (positions[part.slices] == position).view(np.uint8)
        behind[part.slices] = np.atleast_3d(
            cv2.copyTo(scene.display.colours(frame.read(part)), here, behind[part.slices].copy())
        )

    needs = threads.parallel_map(needed_in, strips)
    if not (needed := sorted(set().union(*needs))):
        return behind
    frames = scene.depth.stack.take(needed).reduced(scale).loaded_frames("Looking behind edges")
    for position, frame in zip(needed, frames, strict=True):
        own = [strip for strip, need in zip(strips, needs, strict=True) if position in need]
        threads.parallel_map(partial(take, position, frame), own)
    _unveil(behind, front, positions >= 0, reach)
    return behind


def _unveil(behind: Image, front: Image, hidden: Mask, reach: int) -> None:
    """Take the nearer surface's blur off what a frame shows behind it.

    There the frame is α × near + (1 − α) × far. Locally, α is how far its mean has gone from the
    mean of the far surface, where that can be seen, towards the mean of the near one. The means are
    smooth, so they are taken on cells.
    """
    cell = 2 ** max(reach.bit_length() - 4, 0)
    side = reach // cell // 8 * 2 + 3
    veiled, near = (shrink(each, cell).astype(np.float32) for each in (behind, front))
    under = shrink(hidden.view(np.uint8)[..., None] * np.uint8(255), cell)

    def mean(values: Floats, where: Mask, width: int) -> Floats:
        """Where nothing has weight, the frame's own value."""
        weights = where.astype(np.float32)
        total, weight = (cv2.blur(x, (width, 2 * side + 1)) for x in (values * weights, weights))
        return np.asarray((np.atleast_3d(total) + 0.001 * veiled) / (weight[..., None] + 0.001))

    far = mean(near, under == 0, 2 * (reach // cell) + 3)
    local, veil = mean(veiled, under == 255, side), mean(near, under == 255, side) - far
    # Where the two surfaces are of one colour, the veil does not show, and α is left at 0.
    shown, strength = (np.einsum("yxc,yxc->yx", each, veil) for each in (local - far, veil))
    alpha = (shown / (strength + 100)).clip(0, 1)[..., None]
    gain = 1 / np.maximum(1 - alpha, 1 / MAX_GAIN)
    terms = np.dstack([gain, local * (1 - gain) - alpha * veil])

    def unveil(tile: Region) -> None:
        if (here := hidden[tile.slices]).any():
            own, pixels = interpolated(terms, cell, tile)[here], behind[tile.slices]
            pixels[here] = cast(own[:, :1] * pixels[here] + own[:, 1:], np.uint8)

    threads.parallel_map(unveil, Region.whole(hidden.shape).tiles(2 * STRIP_ROWS, 4 * STRIP_ROWS))
