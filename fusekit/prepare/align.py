"""Registration of frames that breathe, drift, shake or sway."""

from dataclasses import replace
from typing import Literal

from fusekit.frames.stack import Stack
from fusekit.frames.warp import Warp
from fusekit.prepare import Step
from fusekit.prepare.crop import Crop
from fusekit.prepare.screen import Screen, too_few
from fusekit.runtime.notices import notify

_UNDONE = {
    "shift": "shift",
    "similarity": "scale, shift and rotation",
    "affine": "scale, shift, rotation and shear",
    "perspective": "scale, shift, rotation and perspective",
}


class Align(Step):
    """Undo breathing, shake, parallax and sway. Frames that are registered stay untouched."""

    name = "align"
    aligns = True
    screens = True

    motion: Literal["auto", "shift", "similarity", "affine", "perspective"] = "auto"
    """What may differ between frames; 'auto' chooses from the evidence, up to local flow."""
    reference: Literal["narrowest", "first", "middle", "last"] = "narrowest"
    """The frame whose view the result has. All others cover the narrowest."""
    crop: bool = False
    """Keep only the part that every frame shows."""
    misfits: Literal["drop", "keep"] = "drop"
    """Leave out a frame that does not belong, or keep it as it is."""

    @property
    def crops(self) -> bool:
        return self.crop

    @property
    def leaves_out(self) -> bool:
        return self.misfits == "drop"

    def unaligned(self) -> Step:
        return Screen(misfits=self.misfits)

    def apply(self, stack: Stack) -> Stack:
        from fusekit.registration import framing
        from fusekit.registration.chain import Chain
        from fusekit.registration.pyramid import Pyramids

        stack = Screen(misfits=self.misfits).apply(stack)
        if len(stack) < 2:
            return stack
        fitting, pyramids = self._fitting(stack), Pyramids(stack)
        if len(fitting) < 2 or not pyramids.usable:
            return stack
        # A structure that slants through optical sections seems to move, and must not be bent.
        sections = stack.diagnosis.subject == "sections"
        flexible = self.motion == "auto" and not sections
        models = ["similarity" if self.motion == "auto" else self.motion]
        models += ["perspective"] if flexible else []
        chain = Chain(pyramids, fitting, models, sections)
        views = list(chain.homographies(fitting[0]).values())
        reference = {
            "narrowest": fitting[framing.narrowest(views, pyramids.shape)],
            "first": fitting[0],
            "middle": fitting[len(fitting) // 2],
            "last": fitting[-1],
        }[self.reference]
        if flexible:
            warps = chain.with_flows(reference)
        else:
            warps = {at: Warp(each) for at, each in chain.homographies(reference).items()}
        moves = {at: w for at, w in warps.items() if not framing.is_unmoved(w, pyramids.shape)}
        if not moves:
            chosen = fitting[0] if self.reference == "narrowest" else reference
            return replace(stack, reference=stack.frames[chosen])
        _report_motion(stack, reference, chain.model, list(moves.values()))
        frames = list(stack.frames)
        for position, warp in moves.items():
            frames[position] = framing.moved(frames[position], warp, pyramids.scale)
        aligned = replace(stack.with_frames(frames), reference=stack.frames[reference])
        return Crop().apply(aligned) if self.crop else aligned

    def _fitting(self, stack: Stack) -> list[int]:
        """The positions of the frames that can be aligned, among those that screening has left."""
        strays = found.strays if (found := stack.diagnosis.membership) else {}
        misfits = [frame for frame in stack.frames if frame.number in strays]
        names = [frame.name for frame in misfits]
        if misfits and self.misfits == "drop":
            raise too_few(stack, strays, "If the frames are registered, pass --no-align. ")
        if misfits:
            text = f"Not like the other frames, so taken as registered: {', '.join(names)}."
            notify("motion", text, frames=names)
        return [at for at, frame in enumerate(stack.frames) if frame.number not in strays]


def _report_motion(stack: Stack, reference: int, model: str | None, moves: list[Warp]) -> None:
    name, local = stack.frames[reference].name, sum(warp.flow is not None for warp in moves)
    undone = [_UNDONE[model]] if model else []
    undone += [f"local motion in {local} of them"] if local else []
    text = f"Aligned the frames to {name}, for {', and for '.join(undone)}."
    notify("motion", text, reference=name, model=model or "none", local=local)
