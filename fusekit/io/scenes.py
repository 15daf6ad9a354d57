"""Files that hold several stacks: scenes, stage positions, tiles or wells."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TypeAlias

from fusekit.errors import InputError
from fusekit.io.stored import StoredFrame

# Reads the header of one scene.
Opener: TypeAlias = Callable[[], Iterable[StoredFrame]]
# So many names are shown in a message.
_LISTED = 12


@dataclass(frozen=True)
class Scenes:
    """What a reader returns in place of frames, if the file can hold several stacks."""

    # Each one's name, and how to open it.
    openers: Sequence[tuple[str, Opener]]
    # What they are, for messages.
    kind: str = "scenes"
    # If each also lies in a file or folder of its own, which opens by itself: those.
    parts: Sequence[Path] = ()

    @cached_property
    def names(self) -> list[str]:
        """No two are alike. The one scene of a file needs none, and has ""."""
        if len(self.openers) == 1:
            return [""]
        names: dict[str, None] = {}
        for number, (given, _) in enumerate(self.openers):
            name = given or f"scene {number}"
            while name in names:
                name += f" ({number})"
            names[name] = None
        return list(names)

    def chosen(self, path: Path, scene: str | int | None) -> tuple[str, Opener]:
        """By name, or by number from 0."""
        names = self.names
        if not names:
            raise InputError(f"{path}: the file holds no image.")
        known = {str(number): number for number in range(len(names))}
        if not isinstance(scene, int):
            known |= {name: number for number, name in enumerate(names)}
        if (number := known.get("" if scene is None else str(scene))) is not None:
            return names[number], self.openers[number][1]
        if len(names) == 1:
            raise InputError(f"{path} holds one scene, so there is no scene '{scene}'.")
        listed = "; ".join(f"{number}: {name}" for number, name in enumerate(names[:_LISTED]))
        raise InputError(
            f"{path} holds {len(names)} {self.kind}"
            + ("" if scene is None else f", and none is '{scene}'")
            + ". Fuse them all with `fusekit batch`, or choose one with --scene "
            + f"(in Python, scene=), by number or name ({listed}"
            + ("; and so on)." if names[_LISTED:] else ").")
        )


def file_name_of(scene: str) -> str:
    """The scene's name as a part of a file's name.

    >>> file_name_of("Slide 2/tile 3")
    'Slide-2-tile-3'
    """
    return re.sub(r"[^\w+]+", "-", scene).strip("-")[:80] or "scene"
