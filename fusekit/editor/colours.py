"""From stored values to the pictures that a browser shows."""

import struct
import zlib
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np

from fusekit.arrays import Image, Ints, Mask
from fusekit.frames.stack import Stack
from fusekit.imaging.ranges import used_range
from fusekit.imaging.values import rescale
from fusekit.outputs.display import Display

# From the first frame to the last: Turbo, without the dark ends that would hide the picture.
_SHADES = np.linspace(28, 232, 256).astype(np.uint8)
RAINBOW = cv2.applyColorMap(_SHADES[:, None], cv2.COLORMAP_TURBO)[:, 0, ::-1]
# Enough to show 6 bits of 16.
MAX_GAIN = 1024
# Measured values that could be this many times as bright are brightened from the start.
DIM = 3
# By the number of channels.
_PNG_COLOUR_TYPES = {1: 0, 2: 4, 3: 2, 4: 6}


class BrowserDisplay(Display):
    def __init__(self, stack: Stack) -> None:
        super().__init__(stack)
        metadata = stack.reference.metadata
        self._names = metadata.channel_names
        if self._composite and not np.all(self.format.luma):
            # The levels are those of the guiding channel, and another may lie below them.
            self._levels = self._levels._replace(black=min(self._levels.black, 0))
        # Nothing says where white lies in such values, and 12 or 14 of their 16 bits are usual.
        self._unscaled = not (metadata.icc or self.format.dtype == np.uint8)

    def channels(self, image: Image) -> list[dict[str, Any]]:
        """What is brightened apart. `auto` fills the screen's range, and `gain` is the default."""
        black, white = self._levels
        count = self.format.colours
        found = []
        for members in [[c] for c in range(count)] if self._composite else [list(range(count))]:
            high = used_range(np.atleast_3d(image), members)[1]
            auto = float(
                np.clip((white - black) / (high - black) if high > black else 1, 1, MAX_GAIN)
            )
            lit = np.full((1, 1, count), black, np.float32)
            lit[..., members] = white
            name = self._names[members[0]] if self._names else ""
            found.append(
                {
                    "name": (name or f"Channel {members[0]}") if self._composite else "",
                    "colour": np.resize(self.colours(lit), 3).tolist(),
                    "auto": auto,
                    "gain": auto if self._composite or (self._unscaled and auto > DIM) else 1,
                }
            )
        return found

    def png(self, pixels: Image, visible: Mask | None = None, gains: Sequence[float] = ()) -> bytes:
        """8-bit gray or RGB, with alpha if the frames have it or a part is not `visible`.

        There is a gain for each of the `channels`, or none.
        """
        values, black = pixels[..., : self.format.colours], self._levels.black
        if gains:
            values = (values - np.float32(black)) * np.array(gains, np.float32) + black
        shown = self.colours(values)
        alpha = rescale(pixels[..., -1], np.uint8) if self.format.alpha else None
        if visible is not None and not visible.all():
            alpha = visible * (np.uint8(255) if alpha is None else alpha)
        return png(shown if alpha is None else np.dstack([shown, alpha]), self.profile)


def frame_colours(count: int) -> Image:
    """(count, 3): the colour of each frame's depth."""
    return np.asarray(RAINBOW[np.linspace(0, 255, count).round().astype(int)])


def label_picture(labels: Ints, colours: Image) -> Image:
    """Each label in its colour, with dark seams. The last row and column only place those."""
    inner = labels[:-1, :-1]
    picture = colours[inner]
    picture[(inner != labels[1:, :-1]) | (inner != labels[:-1, 1:])] //= 3
    return picture


def png(picture: Image, profile: bytes | None = None) -> bytes:
    """Neither filtered nor compressed, which is several times as quick as any library's way."""
    rows, columns, channels = picture.shape
    # Each row starts with its filter, 0.
    lines = np.zeros((rows, 1 + columns * channels), np.uint8)
    lines[:, 1:] = picture.reshape(rows, -1)
    chunks = {
        b"IHDR": struct.pack(">IIBB3x", columns, rows, 8, _PNG_COLOUR_TYPES[channels]),
        **({b"iCCP": b"profile\0\0" + zlib.compress(profile, 0)} if profile else {}),
        b"IDAT": zlib.compress(lines.data, 0),
        b"IEND": b"",
    }
    parts = [b"\x89PNG\r\n\x1a\n"]
    for kind, data in chunks.items():
        parts += len(data).to_bytes(4), kind, data, zlib.crc32(data, zlib.crc32(kind)).to_bytes(4)
    return b"".join(parts)
