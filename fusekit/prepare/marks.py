"""Removing what is fixed to the sensor, which alignment would draw out into trails."""

from pathlib import Path

from fusekit.frames.stack import Stack
from fusekit.prepare import Step
from fusekit.runtime.notices import notify


class RemoveMarks(Step):
    """Remove hot pixels and dust that stay put while the scene moves. It follows the aligner."""

    name = "marks"

    dust_map: str | None = None
    """A photograph of a blank wall, whose shadows are divided out of every frame."""

    def apply(self, stack: Stack) -> Stack:
        if self.dust_map is not None:
            from fusekit.prepare.sensor.wall import without_shadows

            stack = without_shadows(stack, Path(self.dust_map))
        still = all(frame.warp.offset == (0, 0) for frame in stack.frames)
        one_sensor = len({frame.unwarped().shape for frame in stack.frames}) == 1
        if still or not one_sensor:
            return stack
        from fusekit.prepare.sensor.evidence import sightings
        from fusekit.prepare.sensor.repair import Marks
        from fusekit.prepare.sensor.views import Views

        views = Views(stack)
        if not (seen := sightings(views)):
            return stack
        marks = Marks(views, seen)
        if not any(marks.places.values()):
            return stack
        _report(marks.places)
        return marks.removed()


def _report(places: dict[str, list[list[float]]]) -> None:
    counts = {"hot or dead pixel": len(places["stuck"]), "dust spot": len(places["dust"])}
    found = [f"{count} {what}{'s' * (count > 1)}" for what, count in counts.items() if count]
    said = [f"Removed {' and '.join(found)} that stayed put while the scene moved."] * bool(found)
    if places["overlays"]:
        said.append("What is burnt into every frame is shown once, as the reference frame has it.")
    notify("marks", " ".join(said), warning=False, **places)
