"""The frames that edits are painted on: prepared once, and fused without any that are left out."""

from functools import cached_property

from fusekit.frames.stack import Stack
from fusekit.pipeline import budget
from fusekit.pipeline.fusion import Fusion, fuse_prepared
from fusekit.pipeline.preparation import prepare
from fusekit.pipeline.survey import keeping_only
from fusekit.recipes.recipe import Recipe
from fusekit.retouch.edits import Edits
from fusekit.retouch.fitting import blank_edits, fitted
from fusekit.retouch.omissions import Omissions
from fusekit.retouch.provenance import Provenance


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
        return fuse_prepared(self._handed_over(edits), self.recipe)

    def _handed_over(self, edits: Edits | None) -> Stack:
        # The reduced copies that are only measured must not outlive the measuring.
        stack, self.stack = self.stack, keeping_only(self.stack, budget.kept_scales(self.stack))
        return Omissions.of(stack, edits).applied(stack) if edits else stack
