"""A fused image and its labels, as stencils change them."""

from dataclasses import replace
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from fusekit.arrays import Image, Ints, Mask
from fusekit.composers import Labelling
from fusekit.frames.region import Region
from fusekit.imaging.values import cast
from fusekit.pipeline.fusion import Fusion
from fusekit.retouch.matching import GRAIN_MARGIN, Brightness, Grain
from fusekit.retouch.seam import distance_to, taken_area
from fusekit.retouch.slabs import Slab
from fusekit.retouch.stencils import Stencil, bounds
from fusekit.runtime import progress, threads

# Stencils are blended in tiles of this side, so that a long stroke needs few floats.
TILE = 384


class Piece(NamedTuple):
    """A copy of a part of the canvas."""

    region: Region
    image: Image
    labels: Ints

    @property
    def size(self) -> int:
        return self.image.nbytes + self.labels.nbytes


class Canvas:
    """Images are (rows, columns, channels), and labels are positions in `stack`.

    A stencil's effect depends only on those before it, so replaying them gives the same bytes.
    """

    def __init__(self, fusion: Fusion) -> None:
        stack, recipe, labelling = fusion.stack, fusion.recipe, fusion.labelling
        self.stack, self.fused, self.fused_labels = (
            stack,
            np.atleast_3d(fusion.image),
            labelling.pixels,
        )
        self.image, self.labels = self.fused.copy(), self.fused_labels.copy()
        self._labelling, self._copies = labelling, recipe.composer.copies

        @lru_cache(2)
        def slab(positions: range) -> Slab:
            return Slab.solved(stack, recipe, fusion.energy, labelling, positions)

        self.slab = slab

    @property
    def labelling(self) -> Labelling:
        return replace(self._labelling, refined=self.labels)

    @cached_property
    def grain(self) -> Grain:
        return Grain(self.stack, self.fused)

    def apply(self, stencil: Stencil) -> None:
        """Change the stencil's region, and nothing else."""
        if self._copies:
            stencil = replace(stencil, feather=0, matched=False)
        picture = self.image[stencil.region.slices]
        with progress.shown_on(None):
            source, labels = self._source(stencil)
        taken = taken_area(stencil, picture, source, self.stack) if stencil.reach else stencil.area
        if stencil.feather:
            self._blend(stencil, taken, picture, source)
        np.copyto(self.labels[stencil.region.slices], labels, "unsafe", where=taken)
        if not stencil.matched:
            np.copyto(picture, source, where=taken[..., None])

    def piece(self, region: Region) -> Piece:
        return Piece(region, self.image[region.slices].copy(), self.labels[region.slices].copy())

    def restore(self, piece: Piece) -> None:
        self.image[piece.region.slices], self.labels[piece.region.slices] = piece[1:]

    def clear(self) -> None:
        self.restore(Piece(Region.whole(self.stack.shape), self.fused, self.fused_labels))

    def _source(self, stencil: Stencil) -> tuple[Image, Ints]:
        if stencil.source is None:
            return self.fused[stencil.region.slices], self.fused_labels[stencil.region.slices]
        if len(stencil.source) == 1:
            return self.stack.frames[stencil.source[0]].read(stencil.region), np.array(
                stencil.source[0]
            )
        slab = self.slab(stencil.source)
        return slab.read(stencil.region), slab.labels(stencil.region)

    def _blend(self, stencil: Stencil, taken: Mask, picture: Image, source: Image) -> None:
        fused = self.fused[stencil.region.slices]
        if stencil.matched:
            brightness, grain = Brightness(stencil, taken, picture, source, self.stack), self.grain

        def blend(tile: Region) -> None:
            seen = tile.grown(max(stencil.feather, GRAIN_MARGIN)).within(taken.shape)
            if not taken[seen.slices].any():
                return
            inner, old = tile.relative_to(seen).slices, picture[tile.slices]
            nearness = 1 - distance_to(taken[seen.slices])[inner] / (stencil.feather + 1)
            opacity = np.maximum(nearness, 0) * (stencil.open[tile.slices] | taken[tile.slices])
            new = source[seen.slices].astype(np.float32)
            if stencil.matched:
                new = brightness.matched(new, seen)
                new = grain.matched(new, fused[seen.slices].astype(np.float32))
            mixed = cast(old + opacity[..., None] * (new[inner] - old), old.dtype)
            np.copyto(old, mixed, where=opacity[..., None] > 0)

        touched = bounds(taken).grown(stencil.feather).within(taken.shape)
        threads.parallel_map(blend, touched.tiles(TILE, TILE))
