"""Checks of the components that build an energy: estimators, unary builders and priors."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np

from fusekit.activity import Estimator
from fusekit.activity.sml import Sml
from fusekit.arrays import Floats, Image
from fusekit.frames.format import LUMA
from fusekit.frames.patch import Patch
from fusekit.frames.region import Region
from fusekit.frames.stack import Levels, Stack
from fusekit.mrf import Energy
from fusekit.pipeline.energy import build_energy
from fusekit.priors import Prior
from fusekit.recipes.recipe import Recipe
from fusekit.testing.checks import ComponentChecks, require, same
from fusekit.testing.regions import require_cropped_energy, uneven_frames
from fusekit.testing.stacks import StackChecks, blurred, opened, striped, texture
from fusekit.unary import UnaryBuilder

Local = TypeVar("Local", Estimator, Prior)

# Results may differ by this share of their range with the cut, as float32 running sums do.
CUT_TOLERANCE = 1e-3
# Labels are solved on pixels, or on cells of several.
CELLS = (1, 2)


def _patch(image: Image) -> Patch:
    return Patch(image, LUMA, Levels())


class _PatchChecks(StackChecks[Local], ComponentChecks[Local, Stack]):
    """Of the components that see a frame in patches."""

    @abstractmethod
    def maps(self, patch: Patch) -> Sequence[Floats]: ...

    def check_leaves_input(self) -> None:
        patch, fresh = _patch(texture()), _patch(texture())
        self.maps(patch)
        unchanged = same([patch.pixels, patch.gray], [fresh.pixels, fresh.gray])
        require(unchanged, "it wrote into the patch, which other components share; work on a copy")

    def check_keeps_to_margin(self) -> None:
        margin = self.subject.margin
        inner = Region(margin + 13, margin + 37, margin + 19, margin + 42)
        image = texture((inner.bottom + margin + 20, inner.right + margin + 20))
        # A bright corner that the cut leaves out exposes any scaling by the whole patch.
        image[:8, :8] = 255 * (np.indices((8, 8, 1)).sum(axis=0) // 2 % 2)
        cut = image[inner.grown(margin).slices]
        kept = Region.whole(cut.shape).grown(-margin)
        for whole, part in zip(self.maps(_patch(image)), self.maps(_patch(cut)), strict=True):
            expected = whole[inner.slices].astype(float)
            require(
                np.abs(part[kept.slices] - expected).max() <= CUT_TOLERANCE * abs(expected).max(),
                f"its result depends on where the frame is cut into patches: it looks beyond its "
                f"margin of {margin} pixels, or uses statistics of the whole patch",
            )


class EstimatorChecks(_PatchChecks[Estimator]):
    def run(self, sample: Stack) -> Sequence[Any]:
        recipe = Recipe(activity=(self.subject,))
        return [build_energy(sample, recipe, cell)[0].unary for cell in CELLS]

    def maps(self, patch: Patch) -> Sequence[Floats]:
        return [self.subject.adapted(opened(striped(2).frames)).measure(patch)]

    def check_prefers_sharp(self) -> None:
        (sharp,), (soft,) = (self.maps(_patch(x)) for x in (texture(), blurred(texture())))
        require((sharp > soft).mean() > 0.5, "it is not larger for a texture than for its blur")


class UnaryChecks(StackChecks[UnaryBuilder], ComponentChecks[UnaryBuilder, Stack]):
    def run(self, sample: Stack) -> Sequence[Any]:
        return [build_energy(sample, Recipe(activity=(Sml(),), unary=self.subject))[0].unary]

    @classmethod
    def names(cls) -> list[str]:
        # The evidence is made for the builder, which may reuse its memory.
        return [name for name in super().names() if name != "leaves_input"]

    def check_crops(self) -> None:
        recipe = Recipe(activity=(Sml(),), unary=self.subject)
        require_cropped_energy(*build_energy(opened(uneven_frames()), recipe))

    def check_prefers_sharp(self) -> None:
        frames, _, labels = striped(3)
        if not self.subject.local:
            frames, labels = [blurred(texture()), texture()], np.ones_like(labels)
        (unary,) = self.run(opened(frames))
        found = (unary.argmin(axis=-1) == labels).mean()
        require(found > 0.5, "the most active frame is seldom the cheapest; is the sign right?")


class PriorChecks(_PatchChecks[Prior]):
    def energy(self, stack: Stack, cell: int = 1) -> Energy:
        """Without estimators, the unaries are all zero."""
        return build_energy(stack, Recipe(prior=(self.subject,)), cell)[0]

    def run(self, sample: Stack) -> Sequence[Any]:
        costs = [cost for cell in CELLS for cost in _smooth_and_rough(self.energy(sample, cell))]
        require(not np.isnan(costs).any(), "its terms evaluate to NaN")
        return costs

    def maps(self, patch: Patch) -> Sequence[Floats]:
        return self.subject.statistics(patch)

    def check_crops(self) -> None:
        recipe = Recipe(prior=(self.subject,))
        require_cropped_energy(*build_energy(opened(uneven_frames()), recipe, cell=2))

    def check_prefers_smooth(self) -> None:
        smooth, rough = _smooth_and_rough(self.energy(opened(striped(3).frames)))
        require(smooth < rough, f"one label everywhere costs {smooth:g}, and noise only {rough:g}")


def _smooth_and_rough(energy: Energy) -> tuple[float, float]:
    rough = np.random.default_rng(0).integers(energy.label_counts)
    return energy.evaluate(np.zeros_like(rough)), energy.evaluate(rough)
