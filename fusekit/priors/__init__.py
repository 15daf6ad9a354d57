"""Priors, one a module."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from fusekit.arrays import Floats
from fusekit.frames.patch import Patch
from fusekit.mrf import Term
from fusekit.registry.component import Component


@dataclass(frozen=True, eq=False)
class Totals:
    """A prior's statistics, added over all frames."""

    # (statistics, rows, columns), in float64.
    sums: Floats
    n_frames: int

    @property
    def shape(self) -> tuple[int, int]:
        """The shape of the label map."""
        return self.sums.shape[1], self.sums.shape[2]


class Prior(Component):
    """Couples the labels of different pixels.

    It sees one frame at a time, through `statistics`, and then builds its terms from their sums.
    Where labels are solved on cells, the frames are first reduced to one pixel a cell.
    """

    kind = "prior"
    # False if `terms` must see the whole picture, so that those of a region are only close.
    local: ClassVar[bool] = True
    # The parameters that only `terms` reads. A fit varies them without a pass over the frames.
    terms_only: ClassVar[tuple[str, ...]] = ()

    @property
    def margin(self) -> int:
        """How far `statistics` looks, and `terms` for `GridPairs`. The default serves 33×33."""
        return 16

    def statistics(self, patch: Patch) -> Sequence[Floats]:
        """Arrays of `patch.shape` to be added over the frames. By default there are none."""
        return ()

    @abstractmethod
    def terms(self, totals: Totals) -> Sequence[Term]:
        """Terms over a grid of `totals.shape` with `totals.n_frames` labels."""
