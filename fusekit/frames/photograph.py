"""A frame's pixels as the camera took them, before any warp."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Self, TypeAlias

from fusekit.arrays import Image
from fusekit.imaging.resampling import shrink

# Takes the photograph and the scale by which it was reduced, and returns a new array like it.
Correction: TypeAlias = Callable[[Image, int], Image]


@dataclass(frozen=True, eq=False)
class Photograph:
    """`decode` returns (rows, columns, channels) of this `shape`, and may be slow."""

    decode: Callable[[], Image]
    shape: tuple[int, int]
    # Decoded copies, by the scale by which they are reduced. They spare `read` from decoding.
    kept: Mapping[int, Image] = field(default_factory=dict, repr=False)
    corrections: tuple[Correction, ...] = ()
    # Whether it is known to have no transparent pixel.
    opaque: bool = False
    # Whether `decode` merely gives a view, of an array or of a mapped file.
    quick: bool = False

    @classmethod
    def of(cls, image: Image) -> Self:
        """A photograph that is in memory."""
        return cls(lambda: image, (image.shape[0], image.shape[1]), {1: image})

    @property
    def is_at_hand(self) -> bool:
        """Whether reading a region costs no more than that region."""
        return (self.quick or 1 in self.kept) and not self.corrections

    def read(self, scale: int = 1) -> Image:
        """The mean of each cell of `scale`×`scale` pixels. Callers must not change it."""
        nearest = max((kept for kept in self.kept if scale % kept == 0), default=0)
        image = shrink(self.kept[nearest] if nearest else self.decode(), scale // (nearest or 1))
        for correct in self.corrections:
            image = correct(image, scale)
        return image

    def loaded(self) -> "Photograph":
        """The same photograph in memory, with its corrections applied."""
        return replace(Photograph.of(self.read()), opaque=self.opaque)

    def reduced(self, scale: int) -> "Photograph":
        shape = max(self.shape[0] // scale, 1), max(self.shape[1] // scale, 1)
        return Photograph(partial(self.read, scale), shape, opaque=self.opaque)
