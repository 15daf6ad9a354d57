"""The files beside a frame that hold captions for it."""

import os
from contextlib import suppress
from pathlib import Path

from fusekit.frames.metadata import Captions
from fusekit.io.captions import overlaid, read_captions
from fusekit.io.formats import Reader
from fusekit.registry import discovery


def sidecars(path: Path) -> list[Path]:
    """In rising order of weight: the shot's RAW file, its sidecars, and the frame's own.

    darktable names a sidecar `a.CR2.xmp`, and Lightroom `a.xmp`. Of a file's two, the newer counts.
    """
    raw = [
        each for cls in discovery.installed().classes(Reader) if cls.raw for each in cls.suffixes
    ]
    shot = os.path.splitext(path)[0]  # noqa: PTH122
    if path.suffix.lower() in raw:
        return _existing([str(path), shot], [".xmp"])
    twins = _existing([shot], raw)
    return twins + _existing([*map(str, twins), shot], [".xmp"]) + _existing([str(path)], [".xmp"])


def _existing(stems: list[str], suffixes: list[str]) -> list[Path]:
    """Oldest first. The names are strings, since there are dozens to try for each frame."""
    names = (stem + each for stem in stems for end in suffixes for each in (end, end.upper()))
    return list(map(Path, sorted(filter(os.path.isfile, names), key=os.path.getmtime)))


def with_sidecars(path: Path, captions: Captions) -> Captions:
    """A file's own captions, under those of its sidecars and over those inside its RAW twin."""
    for each in sidecars(path):
        with suppress(OSError):
            if each.suffix.lower() == ".xmp":
                captions = overlaid(captions, read_captions(each.read_bytes()))
            else:
                from fusekit.io.raw.tags import own_tags

                captions = overlaid(own_tags(each).captions, captions)
    return captions
