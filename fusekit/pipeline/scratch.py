"""Arrays that wait on disk, in files that have no name."""

import mmap
import shutil
import tempfile
import weakref
from contextlib import suppress
from pathlib import Path

import numpy as np

from fusekit.arrays import Image
from fusekit.frames.region import Region
from fusekit.runtime.atomic import scratch_file, unwritable

# The most that decoded frames may take in the user's cache folder.
MAX_BYTES = 4 * 10**9
# So many rows are copied at a time.
_ROWS = 256


class Scratch:
    """One file, which goes with its last user. By default it is in the temporary folder."""

    def __init__(self, folder: Path | None = None) -> None:
        self._folder = folder or Path(tempfile.gettempdir())
        self._file = scratch_file(self._folder / "fusekit")
        weakref.finalize(self, self._file.close)

    def begin(self) -> int:
        """The place of a new array."""
        end = self._file.tell()
        return self._file.seek(end + -end % mmap.ALLOCATIONGRANULARITY)

    def append(self, rows: Image) -> None:
        with unwritable(self._folder):
            for strip in Region.whole(rows.shape).strips(_ROWS):
                self._file.write(np.ascontiguousarray(rows[strip.slices]).data)
            self._file.flush()

    def array(self, place: int, shape: tuple[int, ...], dtype: np.dtype[np.generic]) -> Image:
        """Only the parts that are used take memory, and only while the array lives."""
        size = int(np.prod(shape, dtype=np.int64)) * dtype.itemsize
        mapped = mmap.mmap(self._file.fileno(), size, access=mmap.ACCESS_COPY, offset=place)
        return np.frombuffer(mapped, dtype).reshape(shape)


def cache_room() -> tuple[Path, int]:
    """The user's cache folder, and how many bytes may wait there: at most half of those free."""
    from platformdirs import user_cache_path

    folder = user_cache_path("fusekit", appauthor=False)
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
        return folder, min(MAX_BYTES, shutil.disk_usage(folder).free // 2)
    return folder, 0
