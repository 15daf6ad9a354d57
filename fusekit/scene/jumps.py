"""Where the labels jump from a near surface to a textured far one."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fusekit.arrays import Image, Ints, Mask
from fusekit.composers import Labelling
from fusekit.frames.diagnosis import End
from fusekit.frames.region import Region
from fusekit.imaging.blurring import blur
from fusekit.scene.focus import Focus

# In cells: the side of the tiles in which jumps are gathered, and what is seen round each jump.
TILE, MARGIN = 40, 16
# In cells: how near to a near part the far side must be textured, and how broad that part must be.
REACH, BROAD = 5, 7
# The most of its detail above the noise that the far side keeps in the near frame.
MOST_KEPT = 0.2
# The fewest such cells that make a jump in a tile, and that repay reading its two frames again.
LEAST_CELLS, LEAST_IN_ALL = 24, 120
# The fewest tiles that an outline with the same two frames crosses. Shorter ones seldom prove real.
LEAST_TILES = 4
# A cell belongs to a third surface if its label's frame has this much more detail, as a logarithm.
THIRD = 0.15
# At least this share of the cells beside a jump belong to its two surfaces. On a slope, few do.
LEAST_SHOWN = 0.75
# All jumps with their margins have at most this many cells, which bounds the time and memory.
MOST_CELLS = 200_000


class Jump(NamedTuple):
    # The positions in the stack of its two frames.
    near: int
    far: int
    # In pixels: where it lies, and the same with a margin.
    core: Region
    region: Region
    # For the region's cells of this side: whether their label is on the near side, and whether
    # one of the two frames shows them as well as any does.
    cell: int
    labelled: Mask
    shown: Mask


class Outline(NamedTuple):
    """A jump that was found to the pixel."""

    near: int
    far: int
    region: Region
    # For the region's pixels: which are on the near side, and for which that is known.
    in_front: Mask
    known: Mask

    def correct(self, depths: Image, region: Region) -> None:
        """Give a region's labels or depths to the other frame where they are on the wrong side."""
        inner = self.region.relative_to(region).within(region.shape)
        if min(inner.shape) > 0:
            own, values = (
                inner.shifted(region.top, region.left).relative_to(self.region).slices,
                depths[inner.slices],
            )
            seem_near = (values.astype(np.float32) - self.near) / (self.far - self.near) < 0.5
            wrong = self.known[own] & (seem_near != self.in_front[own])
            values[wrong] = np.where(seem_near[wrong], self.far, self.near)


def find_jumps(focus: Focus, labelling: Labelling, nearest: End) -> list[Jump]:
    import cv2

    last = focus.count - 1

    def ranks(positions: Ints) -> Ints:
        """From positions to ranks from the near end, and back."""
        return positions if nearest == "first" else last - positions

    own = ranks(focus.labels).astype(np.uint16)
    # A narrow near part veils little, and the composer keeps it as it is.
    broad = cv2.morphologyEx(own, cv2.MORPH_CLOSE, np.ones((BROAD, BROAD), np.uint8))
    front = ranks(cv2.erode(broad, np.ones((2 * REACH + 1,) * 2, np.uint8)).astype(np.int32))
    behind = (focus.certainty == 1) & (own > ranks(front))
    behind &= focus.at(front) - 1 < MOST_KEPT * (focus.own - 1)
    candidates = [
        (pair, count, tile)
        for tile in Region.whole(own.shape).tiles(TILE, TILE)
        for pair, count in _pairs(
            *(each[tile.slices][behind[tile.slices]] for each in (front, focus.labels))
        )
    ]
    counts = Counter[tuple[int, int]]()
    for pair, count, _ in candidates:
        counts[pair] += count
    totals = {pair: sum(counts[each] for each in counts if _alike(*each, *pair)) for pair in counts}
    jumps, room = [], MOST_CELLS
    for pair, _, tile in sorted(candidates, key=lambda each: -totals[each[0]]):
        jump = _jump(focus, labelling, *pair, tile) if totals[pair] >= LEAST_IN_ALL else None
        if jump and (room := room - jump.shown.size) >= 0:
            jumps.append(jump)
    tiles = Counter(jump[:2] for jump in jumps)
    return [jump for jump in jumps if tiles[jump[:2]] >= LEAST_TILES]


def _alike(near: Ints | int, far: Ints | int, first: int, second: int) -> Mask:
    """Whether jumps have about the frames `first` and `second`."""
    return np.asarray(
        np.maximum(np.abs(near - first), np.abs(far - second)) <= abs(second - first) // 3
    )


def _pairs(near: Ints, far: Ints) -> Iterator[tuple[tuple[int, int], int]]:
    """The usual pairs of frames among some cells, each with the number that are like it."""
    while len(near) >= LEAST_CELLS:
        base = int(far.max()) + 1
        pairs, counts = np.unique(near * base + far, return_counts=True)
        first, second = divmod(int(pairs[counts.argmax()]), base)
        alike = _alike(near, far, first, second)
        if (count := int(alike.sum())) < LEAST_CELLS:
            return
        yield (first, second), count
        near, far = near[~alike], far[~alike]


def _jump(focus: Focus, labelling: Labelling, near: int, far: int, tile: Region) -> Jump | None:
    """None unless two surfaces meet there, at rest."""
    import cv2

    around, cell = tile.grown(MARGIN).within(focus.labels.shape), focus.activity.cell
    labels, certainty = focus.labels[around.slices], focus.certainty[around.slices]
    cells = focus.activity.cells_of(labelling, around)
    labelled = cv2.medianBlur(((labels - near) / (far - near) < 0.5).view(np.uint8), 3)
    best = np.maximum(*(focus.activity.values[each][around.slices] for each in (near, far)))
    lost = np.log((focus.own[around.slices] + 0.5) / (best.astype(np.float32) + 0.5))
    shown = (blur(lost, 1) < THIRD) | (certainty < 0.5)
    shown &= np.isfinite(labelling.unary[*cells, near] + labelling.unary[*cells, far])
    if labelling.motion is not None:
        shown &= labelling.motion[cells] < 0.5
    own = tile.relative_to(around).slices
    beside = np.asarray(
        cv2.morphologyEx(labelled, cv2.MORPH_GRADIENT, np.ones((MARGIN + 1,) * 2, np.uint8))[own],
        np.uint8,
    )
    if not beside.any() or shown[own][beside > 0].mean() < LEAST_SHOWN:
        return None
    if (certainty * labelled).sum() < LEAST_CELLS:
        return None
    left, top, width, height = cv2.boundingRect(beside)
    core = Region(top, top + height, left, left + width).shifted(tile.top, tile.left)
    seen = core.grown(MARGIN).within(focus.labels.shape)
    kept = seen.relative_to(around).slices
    core, seen = (each.enlarged(cell).within(labelling.shape) for each in (core, seen))
    return Jump(near, far, core, seen, cell, labelled[kept] > 0, shown[kept])
