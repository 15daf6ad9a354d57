"""Checks of what gives pictures: preparation steps, composers and whole recipes."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy import signal

from fusekit.arrays import Image, Ints
from fusekit.composers import Composer, Labelling
from fusekit.frames.stack import Stack
from fusekit.fusing import fuse
from fusekit.methods import Method
from fusekit.pipeline.composition import compose
from fusekit.pipeline.end_to_end import run_method
from fusekit.pipeline.energy import build_energy
from fusekit.prepare import Step
from fusekit.recipes.recipe import Recipe
from fusekit.registry.contracts import checked_step
from fusekit.testing.checks import ComponentChecks, require
from fusekit.testing.regions import (
    LARGE,
    regions,
    require_cropped_energy,
    require_cropped_image,
    uneven_frames,
)
from fusekit.testing.stacks import SHAPE, StackChecks, distance, opened, striped, texture

# In 8-bit levels: what rounding in a transform and its inverse may add.
ROUNDING = 1.0
# The unary cost of every frame but the right one, which is enough to leave no doubt.
WRONG_FRAME = 10.0


class StepChecks(StackChecks[Step], ComponentChecks[Step, Stack]):
    def run(self, sample: Stack) -> Sequence[Any]:
        return list(checked_step(self.subject, sample).images())

    def check_keeps_numbers(self) -> None:
        prepared = self.subject.apply(opened(striped(3).frames))
        numbers = [frame.number for frame in prepared.frames]
        distinct = len(set(numbers) & {0, 1, 2}) == len(numbers)
        require(distinct, f"frames 0, 1 and 2 became {numbers}, which label maps would show")

    def check_crops(self) -> None:
        for frame in self.subject.apply(opened(uneven_frames())).frames:
            whole = frame.read().astype(float)
            require(
                all(
                    np.abs(frame.read(r) - whole[r.slices]).max() <= 1 for r in regions(frame.shape)
                ),
                "a region of a frame differs from the crop of the whole: a curve that is given to "
                "`toned` must treat each pixel on its own",
            )

    def check_declares_moving(self) -> None:
        if self.subject.aligns:
            return
        shaken = [texture(), np.roll(texture(), 2, axis=1)]
        for frame in self.subject.apply(opened(shaken)).frames:
            still = _in_register(frame.read(), shaken[frame.number % len(shaken)])
            require(
                still, "it moves pixels, so it must set aligns = True for --no-align to drop it"
            )


def _in_register(a: Image, b: Image) -> bool:
    if a.shape[:2] != b.shape[:2]:
        return False
    match = signal.correlate(*(image.mean(axis=2) - image.mean() for image in (a, b)))
    return bool(match.argmax() == match.size // 2)


class ComposerChecks(StackChecks[Composer], ComponentChecks[Composer, Stack]):
    def compose(self, stack: Stack, labels: Ints, cell: int = 1) -> Image:
        return compose(self.subject, stack, _labelling(labels, len(stack), cell))

    def run(self, sample: Stack) -> Sequence[Any]:
        labels = np.indices(sample.shape)[1] * len(sample) // sample.shape[1]
        return [self.compose(sample, labels, cell) for cell in (1, 4)]

    def check_crops(self) -> None:
        labels = _labelling(striped(3, LARGE).labels, 3, cell=2)
        require_cropped_image(self.subject, opened(uneven_frames()), labels)

    def check_keeps_equal_frames(self) -> None:
        image = self.compose(opened([texture(), texture()]), striped(2).labels)
        error = distance(image, texture())
        require(error <= ROUNDING, f"two copies of a picture came out {error:.1f} levels from it")

    def check_sharpens(self) -> None:
        frames, _, labels = striped(2)
        _require_sharper(self.compose(opened(frames), labels), self.subject.projects)


def _labelling(pixels: Ints, n_frames: int, cell: int) -> Labelling:
    cells = pixels[::cell, ::cell]
    unary = np.float32(WRONG_FRAME) * (cells[..., None] != np.arange(n_frames))
    return Labelling((pixels.shape[0], pixels.shape[1]), cell, cells, unary)


class MethodChecks(StackChecks[Method], ComponentChecks[Method, Stack]):
    def run(self, sample: Stack) -> Sequence[Any]:
        image, labels = run_method(self.subject, _fitted(sample, self.subject))
        return image, labels and labels.pixels

    @classmethod
    def names(cls) -> list[str]:
        """A method is given copies, which it may change."""
        return [name for name in super().names() if name != "leaves_input"]

    def check_sharpens(self) -> None:
        image, _ = run_method(self.subject, opened(striped(2).frames))
        _require_sharper(image, self.subject.pointwise)

    def check_decision_map(self) -> None:
        frames, _, truth = striped(2)
        _, labels = run_method(self.subject, opened(frames))
        right = labels is None or (labels.pixels == truth).mean() > 0.5
        require(right, "its map mostly names the blurred frame; 0 must mean the first frame")


def _fitted(stack: Stack, method: Method | None) -> Stack:
    """Without the frames beyond a method's limit."""
    return stack.with_frames(stack.frames[: method.max_frames]) if method else stack


class RecipeChecks(StackChecks[Recipe]):
    def run(self, sample: Stack) -> Sequence[Any]:
        fusion = fuse(_fitted(sample, self.subject.method), self.subject, align=False)
        return fusion.image, fusion.labels if fusion.has_labels else None

    def check_documented(self) -> None:
        require(self.subject.description, "it needs a description, which `fusekit list` shows")

    def check_crops(self) -> None:
        if self.subject.method:
            return
        stack = opened(uneven_frames())
        energy, builder = build_energy(stack, self.subject, cell=2)
        require_cropped_energy(energy, builder)
        labels = Labelling(stack.shape, 2, energy.unary.argmin(axis=-1), energy.unary)
        require_cropped_image(self.subject.composer, stack, labels)

    def check_saves(self) -> None:
        text = self.subject.to_toml()
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "saved.toml")
            path.write_text(text, encoding="utf-8")
            require(Recipe.load(path).to_toml() == text, "it changes when saved and loaded")

    def check_sharpens(self) -> None:
        own = self.subject
        projects = (
            own.method.pointwise if own.method else own.composer.projects or not own.unary.local
        )
        _require_sharper(fuse(striped(2).frames, own, align=False).image, projects)


def _require_sharper(image: Image, projects: bool = False) -> None:
    """A projection does not look for the sharp parts, but it must stay among the frames."""
    frames, truth, _ = striped(2)
    require(image.shape[:2] == SHAPE, f"frames of shape {SHAPE} gave an image of {image.shape}")
    if projects:
        among = (np.min(frames, axis=0) <= image) & (image <= np.max(frames, axis=0))
        require(among.all(), "its result has values beyond those of the frames")
        return
    best = min(distance(frame, truth) for frame in frames)
    require(distance(image, truth) < best, "its result is no nearer the truth than a single frame")
