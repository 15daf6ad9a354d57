"""The extent of marks that hide the scene, and so have one value in every frame."""

import cv2
import numpy as np

from fusekit.arrays import Image, Mask
from fusekit.frames.region import Region
from fusekit.imaging.noise import SIGNIFICANT
from fusekit.prepare.sensor.evidence import Sighting
from fusekit.prepare.sensor.views import REACH, grown


class Ink:
    """The pixels whose value, in all the views, is nearer to a sighting's than to its ground."""

    def __init__(self, sighting: Sighting, least: Image, most: Image) -> None:
        channel, self._reach = np.abs(sighting.mix).argmax(), REACH * sighting.step
        self._least, self._most = least, most
        self._low, self._high = least[..., channel], most[..., channel]
        self._sign = 1 if sighting.mix[channel] > 0 else -1
        self._lasting = self._low if self._sign > 0 else self._high
        self._cell = sighting.around(sighting.step // 2, least.shape)
        self._patch = sighting.around(self._reach, least.shape)
        self._point = np.rint(sighting.point[::-1]).astype(int)
        self._value = float(
            (np.max if self._sign > 0 else np.min)(self._lasting[self._cell.slices])
        )
        self._margin = abs(self._value - float(np.median(self._lasting[self._patch.slices]))) / 2

    def over(self, part: Region) -> Mask:
        low, high = self._low[part.slices], self._high[part.slices]
        return (low > self._value - self._margin) & (high < self._value + self._margin)

    def leaves_patch(self) -> bool:
        """Whether it runs from the sighting out of the patch that was tested."""
        places = np.argwhere(self.over(self._patch)) + np.array(self._patch[::2])
        return len(np.unique(np.abs(places - self._point).max(axis=1))) > self._reach

    def strokes(self) -> Mask | None:
        """The lines or lettering that the sighting is part of; None if it is a blob."""
        ink = self.over(Region.whole(self._low.shape))
        # Strokes are narrow, and have sharp edges: the next pixel is nearly at the ground.
        ink &= ~grown(~grown(~ink, self._reach), 2 * self._reach)
        ground = (
            self._sign * (self._value - self._lasting.astype(np.float32)) > 3 / 2 * self._margin
        )
        ink &= grown(ink & grown(ground, 1), self._reach)
        # A part of the scene may keep near that value by chance, but not in every colour.
        count, numbers = cv2.connectedComponents(ink.view(np.uint8))
        changes = (self._most[ink].astype(np.float32) - self._least[ink]).max(axis=1)
        restless = np.bincount(numbers[ink], SIGNIFICANT * changes - 2 * self._margin, count) > 0
        ink[ink] = ~restless[numbers[ink].astype(np.intp)]
        groups = cv2.connectedComponents(grown(ink, 2 * self._reach).view(np.uint8))[1]
        strokes = ink & (groups == groups[*self._point])
        if not strokes[self._cell.slices].any():
            return None
        length = max(cv2.boundingRect(strokes.view(np.uint8))[2:])
        width = 2 * cv2.distanceTransform(strokes.view(np.uint8), cv2.DIST_C, 3).max()
        return strokes if length > REACH * width else None
