"""Retouching in one go, from a file of strokes, pins and a label map."""

from contextlib import closing
from dataclasses import replace
from pathlib import Path

from fusekit.arrays import Image
from fusekit.io.opening import FilePath, Frames, open_stack
from fusekit.pipeline.fusion import Fusion
from fusekit.recipes.recipe import Recipe
from fusekit.retouch.cache import FrameCache
from fusekit.retouch.canvas import Canvas
from fusekit.retouch.edits import Edits
from fusekit.retouch.edits_file import read_edits
from fusekit.retouch.masks import Masks, Pins
from fusekit.retouch.omissions import Omissions
from fusekit.retouch.painting import Painting
from fusekit.retouch.prepared import PreparedFrames
from fusekit.runtime.notices import collecting


def retouch(fusion: Fusion, edits: Edits | None, masks: Masks) -> Fusion:
    """The fusion after the strokes, the pins and the label map, in that order."""
    with closing(FrameCache()) as cache:
        canvas = Canvas(replace(fusion, stack=cache.serving(fusion.stack)))
        if edits:
            Painting(canvas, Omissions.of(fusion.stack, edits)).show(edits.strokes)
        masks.apply(canvas)
    return fusion.retouched(canvas.image, canvas.labelling)


def fuse_and_retouch(
    frames: Frames,
    recipe: Recipe,
    pins: Pins,
    label_map: FilePath | Image | None,
    edits_file: FilePath | None,
) -> Fusion:
    """Each mistake is refused as early as it can be known."""
    stored = None if edits_file is None else read_edits(Path(edits_file))
    with collecting() as notices:
        opened = open_stack(frames)
        masks = Masks(opened, pins, label_map)
        prepared = PreparedFrames(opened, recipe)
        masks.check(prepared.stack)
        edits = stored and prepared.fitted(stored, str(edits_file))
        fusion = retouch(prepared.fused(edits), edits, masks)
    return replace(fusion, notices=tuple(notices))
