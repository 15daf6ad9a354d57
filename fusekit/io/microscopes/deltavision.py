"""DeltaVision, through mrc."""

from bisect import bisect
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from mrc import DVFile

from fusekit.arrays import Image
from fusekit.io.stored import StoredFrame
from fusekit.io.volumes import calibration, frames_of, reading_index

_MAX_WAVELENGTHS = 5
# The file has no colours. These are how labs show dyes, and the emissions between them, in nm.
_COLOURS, _BANDS = ("0000FF", "00FF00", "FF0000", "FF00FF"), (500, 560, 650)
# Among the floats that the extended header has for each plane.
_SECONDS, _STAGE_Z = 1, 4
# Where the header has the format's mark, and its first byte if the file is little-endian.
_MARK, _LITTLE = 96, 0xA0


def open_deltavision(path: Path) -> list[StoredFrame]:
    with reading_index(path):
        file = DVFile(path)
    with file:
        header, sizes, positions, interval = file.hdr, file.sizes, [], None
        if file.ext_hdr and header.n_floats > _STAGE_Z:
            # mrc's own reading of these records ignores the file's byte order.
            floats = np.frombuffer(file.ext_hdr.buffer, f"{_byte_order(path)}f4")
            records = floats[: header.n_sections * (header.n_ints + header.n_floats)]
            records = records.reshape(*file.shape[:3], -1)[..., header.n_ints :]
            first = records.transpose([*map(file.axes.index, "CTZ"), 3])[0]
            positions = first[0, :, _STAGE_Z].tolist()
            interval = float(np.ptp(first[:2, 0, _SECONDS])) or None
    # The header has 32-bit floats, whose shortest form is what was meant.
    width, height, step = (float(str(np.float32(each))) for each in file.voxel_size)
    waves = [getattr(header, f"wave{number + 1}") for number in range(_MAX_WAVELENGTHS)]
    found = replace(
        calibration(width, height, step, sizes["Z"], positions),
        channels=tuple(f"{wave} nm" if wave > 0 else "" for wave in waves),
        colours=tuple(_COLOURS[bisect(_BANDS, wave)] if wave > 0 else "" for wave in waves),
        interval=interval,
    )
    shape = sizes["T"], sizes["Z"], sizes["Y"], sizes["X"], sizes["C"]
    return frames_of(path, shape, file.dtype, partial(_read, path), found)


def _byte_order(path: Path) -> str:
    return "<" if np.fromfile(path, np.uint8, 1, offset=_MARK)[0] == _LITTLE else ">"


def _read(path: Path, time: int, z: int) -> Image:
    with DVFile(path) as file:
        planes = file.data.transpose([file.axes.index(axis) for axis in "TZYXC"])
        return np.array(planes[time, z], order="C")
