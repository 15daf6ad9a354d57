"""The sub-blocks of a CZI file, through czifile.

Python 3.11 gets the czifile of 2019, and later versions one with other names for the same things.
"""

import sys
from typing import Any, NamedTuple

import imagecodecs
import numpy as np

from fusekit.arrays import Image

# The compressions that the czifile of 2019 cannot undo. ZEN saves with the last by default.
_LZW, _ZSTD, _ZSTD_WITH_HEADER = 2, 5, 6
# With this header, all the low bytes come before all the high bytes.
_SPLIT_BYTES = b"\3\1\1"


class Block(NamedTuple):
    """A rectangle of one plane."""

    number: int
    # By axis. S is the scene, and M the tile.
    start: dict[str, int]
    # Rows, columns and samples.
    shape: tuple[int, int, int]
    dtype: np.dtype[Any]


def blocks_of(file: Any) -> list[Block]:
    """Without the reduced copies that make up a pyramid."""
    blocks = []
    for number, entry in enumerate(file.subblock_directory):
        if entry.shape != entry.stored_shape:
            continue
        if sys.version_info >= (3, 12):
            axes = [*entry.dims[:-1], "S"]
            starts = [*entry.start[:-1], entry.scene_index]
        else:
            axes, starts = entry.axes[:-1], entry.start[:-1]
        sizes = dict(zip(axes, entry.shape[:-1], strict=False))
        shape = sizes.pop("Y"), sizes.pop("X"), entry.shape[-1]
        if entry.file_part:
            raise ValueError("its planes lie in several files. Save it as one.")
        if max(sizes.values(), default=1) > 1:
            raise ValueError("this scan is not made of XY planes.")
        start = dict(zip(axes, starts, strict=True)) | {"M": entry.mosaic_index or 0}
        blocks.append(Block(number, start, shape, np.dtype(entry.dtype).base))
    return blocks


def pixels_of(file: Any, block: Block) -> Image:
    """(rows, columns, samples), with a colour camera's as RGB."""
    entry = file.subblock_directory[block.number]
    if sys.version_info >= (3, 12):
        segment = entry.read_segment_data(file)
    else:
        segment = entry.data_segment()
        if entry.compression in (_LZW, _ZSTD, _ZSTD_WITH_HEADER):
            content = _decompressed(segment.data(raw=True), entry.compression)
            return np.frombuffer(content, block.dtype).reshape(block.shape)[..., :3][..., ::-1]
    return np.asarray(segment.data()).reshape(block.shape)[..., :3]


def _decompressed(content: bytes, compression: int) -> bytes:
    if compression == _LZW:
        return bytes(imagecodecs.lzw_decode(content))
    header = content[: content[0] if compression == _ZSTD_WITH_HEADER else 0]
    plain = bytes(imagecodecs.zstd_decode(content[len(header) :]))
    if header != _SPLIT_BYTES:
        return plain
    return np.frombuffer(plain, np.uint8).reshape(2, -1).T.tobytes()
