"""Preparation steps, one a module."""

from abc import abstractmethod
from typing import ClassVar

from fusekit.frames.stack import Stack
from fusekit.registry.component import Component


class Step(Component):
    """Turns a stack into a better one: ordered, aligned, evenly exposed."""

    kind = "step"
    # Whether it moves pixels.
    aligns: ClassVar[bool] = False
    # Whether it decides the order of the frames. `--order` and `--reverse` go to such a step.
    orders: ClassVar[bool] = False
    # Whether it reads `stack.diagnosis.membership`, which is worked out only then.
    screens: ClassVar[bool] = False

    @property
    def crops(self) -> bool:
        """Whether it makes the frames smaller."""
        return False

    @property
    def leaves_out(self) -> bool:
        """Whether it leaves out the strays of that membership."""
        return False

    def unaligned(self) -> "Step | None":
        """What takes its place under `--no-align`, if anything does."""
        return None if self.aligns else self

    def begin(self, stack: Stack) -> Stack:
        """The same frames, without what would mislead the diagnosis or an earlier step."""
        return stack

    @abstractmethod
    def apply(self, stack: Stack) -> Stack:
        """Return the new stack, by `stack.take`, `with_frames` or `map`, which read nothing."""
