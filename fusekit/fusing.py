"""`fusekit.fuse`: the recipe as the caller adjusts it, and retouching if they ask for any."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from fusekit.arrays import Image
from fusekit.io.opening import FilePath, Frames, open_stack
from fusekit.pipeline import fusion
from fusekit.recipes.recipe import DEFAULT_RECIPE, Recipe, RecipeSpec
from fusekit.registry.blame import naming_culprits

if TYPE_CHECKING:
    from fusekit.retouch.masks import Pins


@naming_culprits()
def fuse(
    frames: Frames,
    recipe: RecipeSpec = DEFAULT_RECIPE,
    *,
    axes: str | None = None,
    channel: str | int | None = None,
    align: bool = True,
    settings: Mapping[str, Any] | None = None,
    pins: "Pins | None" = None,
    from_labels: FilePath | Image | None = None,
    edits: FilePath | None = None,
    **slots: Any,
) -> fusion.Fusion:
    """Fuse differently focused frames, given as arrays, files or a folder, into one sharp image.

    `axes` names the axes of an array, as in "CZYX", and `channel` is the one that decides.
    Keywords such as `solver=`, `activity=` and `noise=` replace parts of the recipe, by name or
    with a component of your own. `settings` then changes parameters, as `--set` does. `pins` maps
    frames to masks of what must come from them, `from_labels` is an edited label map, and `edits`
    is a file of strokes that an `Editor` saved.

    >>> from fusekit.sample import sample_paths
    >>> fuse(sample_paths(), "mfcrf", settings={"unary.temperature": 32}).image.shape
    (360, 480, 3)
    """
    recipe = Recipe.load(recipe).replace(**slots)
    for key, value in (settings or {}).items():
        recipe = recipe.set(key, value, align=align)
    if not align:
        recipe = recipe.unaligned()
    if axes is not None or channel is not None:
        frames = open_stack(frames, channel, axes=axes)
    if not pins and from_labels is None and edits is None:
        return fusion.fuse(frames, recipe)
    from fusekit.retouch.replaying import fuse_and_retouch

    return fuse_and_retouch(frames, recipe, pins or (), from_labels, edits)
