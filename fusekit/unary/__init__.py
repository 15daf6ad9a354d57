"""Unary builders, one a module."""

from abc import abstractmethod
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, ClassVar, TypeVar, cast

from fusekit.arrays import Floats
from fusekit.frames.diagnosis import End
from fusekit.registry.component import Component

T = TypeVar("T")
# Gray above this may have been clipped: a cell at the rim of a glint is not wholly white.
CLIPPED = 240


@dataclass(frozen=True, eq=False)
class Evidence:
    """What was measured of the frames. Each array is (frames, rows, columns), in order of focus."""

    # The sum over the recipe's estimators.
    activity: Floats
    # Gray, on a scale of 0..255.
    brightness: Floats
    # Whether the frames are optical sections.
    scientific: bool = False
    # The position in the stack of the first frame here. Near a seam, only some are measured.
    start: int = 0
    # What noise gives: the standard deviation of `brightness`, and the mean of `activity`.
    noise: float = 0.0
    noise_activity: float = 0.0
    # The end that is nearest to the camera.
    nearest: End = "first"
    _derived: dict[tuple[Any, ...], Any] = field(default_factory=dict, init=False, repr=False)

    def derived(self, derive: Callable[..., T], *arguments: Hashable) -> T:
        """`derive(self, *arguments)`, worked out once for all methods that get this evidence."""
        if (key := (derive, *arguments)) not in self._derived:
            self._derived[key] = derive(self, *arguments)
        return cast(T, self._derived[key])


class UnaryBuilder(Component):
    """Turns the frames' activities into the cost of taking each frame at each pixel."""

    kind = "unary"
    # Evidence starts on a multiple of this many cells, for builders that work on coarser grids.
    period: ClassVar[int] = 1
    # False if a cell's choice depends on the whole picture, which is then never solved in regions.
    local: ClassVar[bool] = True

    @property
    def margin(self) -> int:
        """How many cells away `costs` looks. The default serves windows up to 33×33."""
        return 16

    def adapted(self, evidence: Evidence) -> "UnaryBuilder":
        """The builder to use on this stack. Override it to learn from the whole picture first."""
        return self

    @abstractmethod
    def costs(self, evidence: Evidence) -> Floats:
        """Costs in the shape of `evidence.activity`; +∞ forbids a frame.

        Only the differences between the frames at one pixel matter. The evidence may be of any
        region, so statistics of the whole picture belong in `adapted`.
        """

    def motion(self, evidence: Evidence) -> Floats | None:
        """From 0 to 1 for each cell: how surely the frames differ there by more than focus.

        A composer takes such a place from one frame. None, the default, means nowhere.
        """
        return None
