"""Filling in pixels that show nothing of the scene."""

import numpy as np

from fusekit.arrays import Image, Ints, Mask
from fusekit.imaging.values import cast

_DIRECTIONS = np.array([(x, y) for y in (-1, 0, 1) for x in (-1, 0, 1) if x or y])


class Interpolation:
    """Replaces each marked value that lies outside the range of the clean pixels round it."""

    def __init__(self, mask: Mask, scale: int) -> None:
        """`mask` lies over the photograph reduced by `scale`."""
        self._cells = np.argwhere(mask)[:, ::-1]
        self._scale = scale
        self._indices: dict[int, tuple[Ints, Ints]] = {}

    def repair(self, image: Image, scale: int) -> None:
        if scale not in self._indices:
            self._indices[scale] = self._find_indices(image.shape[0], image.shape[1], scale)
        targets, sources = self._indices[scale]
        pixels = image.reshape(-1, image.shape[2])
        values, around = pixels[targets], np.sort(pixels[sources], axis=1).astype(np.float64)
        median, limited = np.median(around, axis=1), values.clip(around[:, 0], around[:, -1])
        # The further out a value was, the nearer it comes to the median.
        excess = np.abs(values - limited)
        pixels[targets] = cast(limited + (median - limited).clip(-excess, excess), image.dtype)

    def _find_indices(self, rows: int, columns: int, scale: int) -> tuple[Ints, Ints]:
        """Flat indices of the marked pixels, and of the nearest clean one in each direction."""
        last, within = (columns - 1, rows - 1), np.argwhere(np.ones((self._scale,) * 2))
        covered = np.minimum((self._scale * self._cells[:, None] + within) // scale, last)
        targets = np.unique(covered @ [1, columns])
        dirty = np.zeros(rows * columns, bool)
        dirty[targets] = True
        places = np.c_[targets % columns, targets // columns]
        sources = np.repeat(targets[:, None], len(_DIRECTIONS), axis=1)
        searching = dirty[sources]
        for step in range(1, min(last)):
            # Along a stuck column there is no clean pixel, so half the directions must do.
            pixel, direction = np.nonzero(searching & (searching.mean(axis=1) >= 1 / 2)[:, None])
            if not len(pixel):
                break
            # Beyond an edge, the picture is mirrored.
            reached = last - np.abs(last - np.abs(places[pixel] + step * _DIRECTIONS[direction]))
            sources[pixel, direction] = reached @ [1, columns]
            searching[pixel, direction] = dirty[sources[pixel, direction]]
        ranked = np.take_along_axis(sources, np.argsort(searching, axis=1, kind="stable"), axis=1)
        clean = np.maximum((~searching).sum(axis=1, keepdims=True), 1)
        return targets, np.take_along_axis(ranked, np.arange(len(_DIRECTIONS)) % clean, axis=1)
