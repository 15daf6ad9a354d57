"""Joining frames that are alike into trees, with as few comparisons as will do."""

from collections.abc import Callable, Iterator, Sequence

# A frame that is unlike its neighbour is tried against this many before it, the neighbour included.
TRIES = 3
# After so many failures in a row the files are taken to be unrelated, and nothing more is tried.
PATIENCE = 24


class Forest:
    """Disjoint groups of positions, and the edges that joined them, each with the earlier first."""

    def __init__(self, positions: Sequence[int]) -> None:
        self._groups = {position: [position] for position in positions}
        self.edges: list[tuple[int, int]] = []

    @property
    def groups(self) -> list[list[int]]:
        """From the largest."""
        distinct = (sorted(group) for at, group in self._groups.items() if group[0] == at)
        return sorted(distinct, key=len, reverse=True)

    def join(self, first: int, second: int) -> None:
        if self._apart(first, second):
            smaller, larger = sorted((self._groups[first], self._groups[second]), key=len)
            larger += smaller
            self._groups.update(dict.fromkeys(smaller, larger))
            self.edges.append((first, second))

    def bridge(self, alike: Callable[[int, int], bool]) -> None:
        """Join what is alike among the frames that are no neighbours, and still apart."""
        failures = 0
        for pair in self._second_tries():
            failures += 1
            if alike(*pair):
                self.join(*pair)
                failures = 0
            if failures == PATIENCE:
                return

    def _apart(self, first: int, second: int) -> bool:
        return self._groups[first] is not self._groups[second]

    def _second_tries(self) -> Iterator[tuple[int, int]]:
        """Near pairs, and each frame with the largest group before it."""
        positions = list(self._groups)
        anchor = positions[0] if positions else 0
        for at, second in enumerate(positions):
            near = positions[max(at - TRIES, 0) : at][::-1]
            # A frame that is well inside its group has nothing new to try.
            if any(self._apart(first, second) for first in near):
                for first in dict.fromkeys([*near, anchor]):
                    if first != near[0] and self._apart(first, second):
                        yield first, second
            if len(self._groups[second]) >= len(self._groups[anchor]):
                anchor = second
