"""Putting the frames in order of focus, which the priors' label costs assume."""

from typing import Any, Literal

from natsort import index_natsorted, ns

from fusekit.errors import InputError
from fusekit.frames.stack import Stack
from fusekit.prepare import Step
from fusekit.runtime.notices import notify

OrderKind = Literal["auto", "name", "given", "time", "distance"]


class Order(Step):
    """Sort the frames by file name, and correct that where the content clearly disagrees."""

    name = "order"
    orders = True

    by: OrderKind = "auto"
    """'auto' checks the name order against the content; the others are followed blindly."""
    reverse: bool = False
    """Reverse the order."""

    def apply(self, stack: Stack) -> Stack:
        stack = stack.take(self._positions(stack))
        if self.by == "auto" and len(stack) > 2:
            from fusekit.prepare._sequence import better_order

            if positions := better_order(stack):
                stack = stack.take(positions)
                numbers = ", ".join(str(frame.number) for frame in stack.frames)
                notify(
                    "order",
                    f"The frames are not in order of focus; using the order {numbers}. "
                    "Pass --order given to keep yours.",
                    order=[frame.number for frame in stack.frames],
                )
        return stack.take(range(len(stack))[::-1]) if self.reverse else stack

    def _positions(self, stack: Stack) -> list[int]:
        frames = stack.frames
        data_set = stack.reference.metadata.microscopy
        # The files of a microscope's data set were put in order when they were opened.
        if self.by == "given" or (self.by in ("auto", "name") and data_set and data_set.files[1:]):
            return list(range(len(frames)))
        if self.by in ("auto", "name"):
            return index_natsorted(
                [frame.path or "" for frame in frames], alg=ns.PATH | ns.IGNORECASE
            )
        by_time = self.by == "time"
        what = "capture time" if by_time else "focus distance"
        keys: list[Any] = [f.metadata.captured if by_time else f.metadata.distance for f in frames]
        if None in keys:
            raise InputError(f"{frames[keys.index(None)].name} records no {what} to order by.")
        if len(set(keys)) == 1:
            raise InputError(f"All the frames record the same {what}, which gives no order.")
        return sorted(range(len(frames)), key=keys.__getitem__)
