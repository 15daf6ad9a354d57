"""Fusing each time point of an array on a thread of its own, which touches nothing of Qt."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

import fusekit


class Fused(NamedTuple):
    """The arrays have the axes of the input, in which Z has shrunk to one plane."""

    image: np.ndarray
    # In planes from the first, with the channels shrunk too. A projection has none.
    heights: np.ndarray | None
    warnings: list[str]


@dataclass
class Progress:
    text: str
    # 0 if it is not known.
    total: int = 0
    done: int = 0


class _Channels:
    """Arrays of one shape along a new first axis. Only what is indexed is read."""

    def __init__(self, parts: Sequence[Any]) -> None:
        self._parts = parts
        self.shape = (len(parts), *parts[0].shape)
        self.dtype = np.result_type(*(part.dtype for part in parts))

    def __getitem__(self, key: tuple[Any, ...]) -> np.ndarray:
        return np.stack([np.asarray(part[key[1:]]) for part in self._parts])[key[0]]


class Job:
    """It starts at once. `guide` is the number of a channel, or another array like `data`."""

    def __init__(self, data: Any, axes: str, recipe: str, guide: Any = None) -> None:
        # Setting it cancels the job.
        self.stop = threading.Event()
        self.progress, self._when = Progress("Starting"), ""
        pool = ThreadPoolExecutor(1, "fusekit-napari")
        # Its result is `Fused`. It raises `fusekit.Stopped` if the job was cancelled in time.
        self.future = pool.submit(self._run, data, axes, recipe, guide)
        pool.shutdown(wait=False)

    @contextmanager
    def _step(self, description: str, total: int | None) -> Iterator[Callable[[], None]]:
        def advance() -> None:
            own.done += 1

        outer, own = self.progress, Progress(self._when + description, total or 0)
        self.progress = own
        yield advance
        self.progress = outer

    def _run(self, data: Any, axes: str, recipe: str, guide: Any) -> Fused:
        borrowed = not (guide is None or isinstance(guide, int))
        source = (_Channels([data, guide]), 1) if borrowed else (data, guide)
        times = data.shape[axes.index("T")] if "T" in axes else 1
        images, heights, warnings = [], [], []
        with fusekit.stopped_by(self.stop), fusekit.shown_on(self._step):
            for time in range(times):
                self._when = f"Time point {time + 1} of {times}: " if times > 1 else ""
                self.progress = Progress(self._when + "Fusing")
                stack = fusekit.open_stack(*source, time, axes="C" * borrowed + axes)
                fusion = fusekit.fuse(stack, recipe)
                images.append(fusion.image[..., 0].astype(data.dtype) if borrowed else fusion.image)
                if fusion.has_labels:
                    heights.append(fusion.heights())
                warnings += [notice.text for notice in fusion.notices if notice.warning]
        return Fused(
            _along(axes, images),
            _along(axes.replace("S", ""), heights) if heights else None,
            list(dict.fromkeys(warnings)),
        )


def _along(axes: str, pictures: Sequence[np.ndarray]) -> np.ndarray:
    """The time points' pictures, each (rows, columns) or (rows, columns, channels), as `axes`."""
    own = "TYXS" if "S" in axes else "TYXC"
    array = np.stack([np.atleast_3d(picture) for picture in pictures])
    array = array.transpose([own.index(axis) for axis in sorted(own, key=axes.find)])
    sizes = dict(zip(sorted(own, key=axes.find), array.shape, strict=True))
    return array.reshape([sizes.get(axis, 1) for axis in axes])
