"""What every kind of output is made from."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Literal

import numpy as np

from fusekit import __version__
from fusekit.arrays import Floats, Image
from fusekit.frames.frame import Frame
from fusekit.frames.metadata import SIGNATURE, Metadata, Microscopy
from fusekit.frames.stack import Stack

if TYPE_CHECKING:
    from fusekit.outputs.scene import DepthScene
    from fusekit.pipeline.fusion import Fusion
    from fusekit.scene.depth import DepthMap

# Every image that a job writes carries this, so that a later run does not take it for a frame.
SIGNED = Metadata(software=SIGNATURE + __version__)
MAX_RELIEF = 20


@dataclass(frozen=True)
class Options:
    """How the outputs are written. A batch records them, so each has a type that JSON has."""

    private_exif: bool = False
    # 16 to have the image of 8-bit frames in 16 bits.
    bits: int | None = None
    # Of JPEGs, from 1 to 100. By default, the writer's own.
    quality: int | None = None
    # In micrometres: the distance between frames, and a pixel's side. By default, the file's own.
    z_step: float | None = None
    pixel_size: float | None = None
    # Which end of the stack is nearest to the camera. By default, the diagnosis tells.
    nearest: Literal["first", "last"] | None = None
    # A factor on the depth that the mesh and the views show.
    relief: float = 1.0
    stereo_layout: Literal["parallel", "cross", "anaglyph"] = "parallel"


@dataclass(frozen=True, eq=False)
class Result:
    """One fusion, and what several of its outputs share. Each part is made when first needed."""

    fused: "Fusion"
    options: Options
    # The stack before any step ran, which has the frames that were left out.
    opened: Stack | None = None

    @cached_property
    def fusion(self) -> "Fusion":
        """The fusion in colours that can be shown. Those of a DNG are developed first."""
        stack = self.fused.stack
        if not stack.reference.metadata.sensor:
            return self.fused
        from fusekit.io.sensor import developed, developed_stack

        image = developed(stack.reference.metadata.sensor, self.fused.image)
        return replace(self.fused, image=image, stack=developed_stack(stack))

    @property
    def image(self) -> Image:
        """The pixels of the image's file."""
        if self.options.bits != 16 or self.fused.image.dtype != "uint8":
            return self.fused.image
        return self.fused.in_sixteen_bits()

    @cached_property
    def depth(self) -> "DepthMap":
        from fusekit.diagnosis.verdicts import report_weak_nearest

        if nearest := self.options.nearest:
            return self.fusion.depth_map.facing(nearest == "first")
        report_weak_nearest(self.fused.diagnosis)
        return self.fusion.depth_map

    @cached_property
    def scene(self) -> "DepthScene":
        from fusekit.outputs.scene import DepthScene

        return DepthScene(self.depth, -self.planes if self.depth.first_nearest else self.planes)

    @cached_property
    def planes(self) -> Floats:
        """Each frame's place along the axis, in steps."""
        from fusekit.scene.planes import focal_planes

        if (recorded := self.recorded_planes) is not None and (step := self.scale.z_step):
            return np.cumsum(np.abs(np.diff(recorded, prepend=recorded[0])) / step)
        return focal_planes(self.fusion.stack, self.opened or self.fusion.stack)

    @property
    def recorded_planes(self) -> Floats | None:
        """Each frame's height in micrometres, if the file gives it and no option overrules it."""
        from fusekit.scene.planes import recorded_planes

        return None if self.options.z_step else recorded_planes(self.fused.stack)

    @property
    def scale(self) -> Microscopy:
        """The file's own pixel size and step, unless the options give others."""
        found = self.fused.stack.reference.metadata.microscopy or Microscopy()
        side, step = self.options.pixel_size, self.options.z_step or found.z_step
        return replace(found, pixel_size=(side, side) if side else found.pixel_size, z_step=step)

    @property
    def signed(self) -> Metadata:
        """For a picture that is only looked at."""
        return replace(SIGNED, recipe=self.fused.recipe.to_toml(folders=False))

    @property
    def scaled(self) -> Metadata:
        """For a map that is measured: with the size of a pixel."""
        return replace(self.signed, microscopy=replace(self.scale, channels=()))

    @property
    def inherited(self) -> Metadata:
        """For the fused image."""
        return self.inherited_from(self.fused.stack.reference)

    def inherited_from(self, frame: Frame) -> Metadata:
        """For a photograph: all that the frame has, but for private data."""
        from fusekit.io.captions import pooled
        from fusekit.io.exif import without_private_tags

        # Photographers often give a title or keywords to only one frame of a stack.
        captions = pooled(each.metadata.captions for each in (frame, *self.fused.stack.frames))
        source = replace(frame.metadata, captions=captions)
        if not self.options.private_exif:
            source = without_private_tags(source)
        return replace(source, software=SIGNED.software, recipe=self.signed.recipe)
