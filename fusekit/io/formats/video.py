"""A video of a focus sweep. The reading is done in `fusekit.io.video`."""

from pathlib import Path

from fusekit.io.formats import Reader
from fusekit.io.stored import StoredFrame


class VideoReader(Reader):
    """The distinct frames of a video, upright and in its own colours."""

    name = "video"
    suffixes = (".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".mts", ".m2ts")
    lossless = False
    # A phone's live photograph has a clip of the same name.
    preference = -10
    films = True

    def read(self, path: Path) -> list[StoredFrame]:
        from fusekit.io.video.sweep import distinct_frames

        return distinct_frames(path)

    def sample(self, path: Path, count: int) -> list[StoredFrame]:
        from fusekit.io.video.sweep import spread_frames

        return spread_frames(path, count)
