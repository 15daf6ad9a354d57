"""The frames that edits are painted on: prepared once, and fused without any that are left out."""

from functools import cached_property

from fusekit.frames.stack import Stack
from fusekit.pipeline import budget
from fusekit.pipeline.background import background_position
from fusekit.pipeline.fusion import Fusion, fuse_prepared
from fusekit.pipeline.preparation import prepare
from fusekit.pipeline.survey import keeping_only
from fusekit.recipes.recipe import Recipe
from fusekit.retouch.edits import Edits
from fusekit.retouch.fitting import blank_edits, fitted
from fusekit.retouch.omissions import Omissions
from fusekit.retouch.provenance import Provenance
from fusekit.runtime.notices import notify


class PreparedFrames:
    """All frames are aligned, so that leaving one out moves no stroke."""

    def __init__(self, opened: Stack, recipe: Recipe) -> None:
        if recipe.method:
            raise recipe.lacks("energy to retouch")
        self._provenance = Provenance(opened)
        self.stack = prepare(self._provenance.stack, recipe)
        self.recipe = recipe.chosen(self.stack.diagnosis.subject)

    @cached_property
    def blank(self) -> Edits:
        return blank_edits(self._provenance, self.stack, self.recipe)

    def fitted(self, edits: Edits, name: str) -> Edits:
        """Edits that were made on any version of these frames, carried over to this one."""
        return fitted(edits, self.blank, self._provenance, self.stack, name)

    def fused(self, edits: Edits | None) -> Fusion:
        """The picture before any stroke."""
        recipe = self.recipe.replace(background=self._background(edits))
        return fuse_prepared(self._handed_over(edits), recipe)

    def _background(self, edits: Edits | None) -> int | None:
        """The number of the recipe's, or else of that in the edits; unless it is left out."""
        left_out, number = (edits.left_out, edits.background) if edits else ((), None)
        if name := self.recipe.background:
            number = self.stack.frames[background_position(self.stack, name)].number
        if number is None or (self.stack.frame_named(number) and number not in left_out):
            return number
        notify("background", "The frame for the background is left out or missing.", warning=True)
        return None

    def _handed_over(self, edits: Edits | None) -> Stack:
        # The reduced copies that are only measured must not outlive the measuring.
        stack, self.stack = self.stack, keeping_only(self.stack, budget.kept_scales(self.stack))
        return Omissions.of(stack, edits).applied(stack) if edits else stack
