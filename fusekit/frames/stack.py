"""A stack of frames, read one at a time."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, Self, TypeVar

from fusekit.arrays import Floats, Image
from fusekit.frames.diagnosis import Diagnosis
from fusekit.frames.format import PixelFormat
from fusekit.frames.frame import Frame
from fusekit.frames.holes import without_holes
from fusekit.frames.preview import Preview
from fusekit.frames.region import Region
from fusekit.imaging.noise import LEAST_NOISE
from fusekit.runtime import progress, threads

T = TypeVar("T")


class Levels(NamedTuple):
    """The stored values that the model treats as 0 and 255."""

    black: float = 0.0
    white: float = 255.0

    @property
    def gain(self) -> float:
        return 255 / (self.white - self.black)


class Guide(NamedTuple):
    """The mean of the `deciding` channels chooses the section for the `following` ones."""

    deciding: list[int]
    following: list[int]


@dataclass(frozen=True, eq=False)
class Stack:
    """Frames of one pixel format, in order of focus."""

    frames: tuple[Frame, ...]
    format: PixelFormat
    # The frame whose geometry and metadata the result takes.
    reference: Frame
    levels: Levels = field(default_factory=Levels)
    # The standard deviation of the noise, in stored values; 0 treats the frames as clean.
    noise: float = 0.0
    # If the noise was measured: its variance in each channel at the finest levels of a pyramid.
    noise_variances: Floats | None = None
    # The memory that a component may use, besides the frames being read and the result.
    spare_bytes: int = 10**9
    # Whether the blend of these 8-bit frames is wanted with its fractions, as floats.
    fractions: bool = False
    # While the steps run, the frames are in memory at this scale.
    preview_scale: int = 1
    # Until the diagnosis is done: the same few squares of each frame, at full size.
    samples: tuple[Image, ...] = field(default=(), repr=False)
    # What the stack is. Its `nearest` is settled only once the steps have run.
    diagnosis: Diagnosis = field(default_factory=Diagnosis)

    def __len__(self) -> int:
        return len(self.frames)

    def __reduce__(self) -> tuple[Any, ...]:
        # Steps give frames local functions, which `pickle` alone refuses.
        import cloudpickle

        return _unpickled, (cloudpickle.dumps(vars(self)),)

    @property
    def shape(self) -> tuple[int, int]:
        return self.format.shape

    @property
    def paths(self) -> list[Path]:
        """The files that the frames come from."""
        return list(dict.fromkeys(frame.path for frame in self.frames if frame.path))

    @property
    def guides(self) -> list[Guide]:
        """A microscope's channels stand alone, unless one was chosen to lead. Colours do not."""
        deciding, channels = self.format.guide_channels, list(range(self.format.channels))
        if deciding[1:] and self.reference.metadata.channel_names:
            return [Guide([channel], [channel]) for channel in deciding]
        return [Guide(deciding, channels)]

    def grain(self, scale: float = 1) -> float:
        """The noise of the mean of `scale`×`scale` pixels, on a scale of 0..255. It is never 0.

        This is the unit of every tolerance, also where the recipe takes the frames as clean.
        """
        return max(self.diagnosis.noise_at(scale) * self.levels.gain, LEAST_NOISE / scale)

    def images(self, description: str = "Reading frames") -> Iterator[Image]:
        """One pass over the frames' pixels. The next file is decoded while the caller works."""
        return self._each(Frame.read, description, 0)

    def loaded_frames(self, description: str = "Reading frames") -> Iterator[Frame]:
        """One pass over the frames, each in memory, for callers that read several regions."""
        return self._each(lambda frame: frame, description, 1)

    def _each(self, use: Callable[[Frame], T], description: str, more: int) -> Iterator[T]:
        """While the caller waits for a frame, so many `more` are decoded beside it."""
        # Values pass through containers so that no name holds them. A caller who lets go of each
        # then never has more than two frames in memory.
        waiting, loading = iter(self.frames), deque[Callable[[], Frame]]()

        def fill(count: int) -> None:
            frames = islice(waiting, max(count - len(loading), 0))
            loading.extend(threads.started(frame.loaded) for frame in frames)

        with progress.step(description, len(self)) as advance:
            for _ in self.frames:
                fill(1 + more)
                ready = [use(loading.popleft()())]
                fill(1)
                yield ready.pop()
                advance()

    def previews(self) -> list[Preview]:
        """The frames at `preview_scale`, at which reading them decodes no file."""
        small = self.reduced(self.preview_scale).without_holes()
        return [Preview(frame, self.format.luma, self.preview_scale) for frame in small.frames]

    def frame_named(self, name: int | str) -> Frame | None:
        """The frame with this number or file name."""
        for frame in self.frames:
            names = (frame.path.name, str(frame.path)) if frame.path else ()
            if str(name) in (str(frame.number), *names):
                return frame
        return None

    def take(self, positions: Sequence[int]) -> Self:
        """The frames at `positions`, in that order."""
        return self.with_frames([self.frames[position] for position in positions])

    def with_frames(self, frames: Sequence[Frame]) -> Self:
        """The stack with these frames in place of its own. All must have one shape."""
        shape = frames[0].shape if frames else self.shape
        return replace(self, frames=tuple(frames), format=replace(self.format, shape=shape))

    def map(self, change: Callable[[int, Image], Image]) -> Self:
        """A stack whose frames pass through `change(position, image)` whenever they are read."""
        changes = (partial(change, position) for position in range(len(self)))
        return self.with_frames(list(map(Frame.mapped, self.frames, changes)))

    def cropped(self, region: Region) -> Self:
        return self.with_frames([frame.cropped(region) for frame in self.frames])

    def reduced(self, scale: int) -> Self:
        """The stack with one pixel for each whole cell of `scale`×`scale`."""
        if scale == 1:
            return self
        smaller = self.with_frames([frame.reduced(scale) for frame in self.frames])
        return replace(
            smaller,
            noise=self.noise / scale,
            noise_variances=None,
            preview_scale=1,
            diagnosis=self.diagnosis.reduced(scale),
        )

    def without_holes(self) -> Self:
        """With each frame's transparent areas filled from a frame that is opaque there."""
        return self.with_frames(without_holes(self.frames)) if self.format.alpha else self


def _unpickled(fields: bytes) -> Stack:
    import pickle

    return Stack(**pickle.loads(fields))
