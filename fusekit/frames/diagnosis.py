"""What a stack is. The package `fusekit.diagnosis` decides it, and all else only reads it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self, TypeAlias

Subject: TypeAlias = Literal["surface", "sections"]
End: TypeAlias = Literal["first", "last"]
# The reason for a stray that has no fault of its own.
UNLIKE = "does not fit the other frames"


@dataclass(frozen=True)
class Membership:
    """Which frames belong together, by their numbers in the input."""

    # The groups of two or more frames that show one scene, from the largest.
    scenes: tuple[tuple[int, ...], ...]
    # The frames that are in no scene, each with the reason, which follows its name in a sentence.
    strays: Mapping[int, str] = field(default_factory=dict)

    @property
    def has_majority(self) -> bool:
        """Whether the first scene has half of all the frames."""
        return bool(self.scenes) and len(self.scenes[0]) >= len(self.strays) + sum(
            map(len, self.scenes[1:])
        )


@dataclass(frozen=True)
class Diagnosis:
    """One verdict on each question. `grounds` says how each was reached."""

    # Photographs of an opaque surface, or optical sections through a specimen.
    subject: Subject = "surface"
    # The end of the order of focus that is nearest to the camera.
    nearest: End = "first"
    # The standard deviation of a pixel's noise, in stored values.
    noise: float = 0.0
    # For each level of a pyramid: the factor by which the noise is stronger there than if it were
    # white. Demosaicing and compression spread noise over several pixels.
    noise_colour: tuple[float, ...] = (1.0,)
    # Of optical sections: the noise of each of the stack's `guides` that glows, by its position.
    glowing: Mapping[int, float] = field(default_factory=dict)
    # None if no step of the recipe asks for it.
    membership: Membership | None = None
    # By the name of a verdict: "given", "metadata", "content" or "guess".
    grounds: Mapping[str, str] = field(default_factory=dict)

    @property
    def summary(self) -> dict[str, Any]:
        """The verdicts that `--json` gives. The noise is None if nothing needed it."""
        noise = self.noise if "noise" in self.grounds else None
        return {"subject": self.subject, "nearest": self.nearest, "noise": noise}

    def noise_at(self, scale: float) -> float:
        """The standard deviation of the mean of `scale`×`scale` pixels."""
        level = min(int(scale).bit_length() - 1, len(self.noise_colour) - 1)
        return self.noise * self.noise_colour[level] / scale

    def reduced(self, scale: int) -> Self:
        """The same for frames that are `scale` times smaller."""
        noise = self.noise_at(scale)
        levels = range(len(self.noise_colour)) if noise else ()
        colour = tuple(2**level * self.noise_at(scale << level) / noise for level in levels)
        return replace(self, noise=noise, noise_colour=colour or (1.0,))
