"""From files to files: fuse one stack, at each of its time points, and write what was asked for."""

import itertools
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import reduce
from pathlib import Path
from typing import Any

from fusekit.errors import InputError, OutputError
from fusekit.frames.stack import Stack
from fusekit.fusing import fuse
from fusekit.io import writing
from fusekit.io.opening import undeveloped
from fusekit.outputs import seals
from fusekit.outputs.found_edits import fused_with
from fusekit.outputs.kinds import BY_NAME, IMAGE, Document, Picture
from fusekit.outputs.originals import (
    Existing,
    Overwrite,
    check_existing,
    check_writable,
    existing_among,
    stale_among,
)
from fusekit.outputs.result import Options, Result
from fusekit.outputs.spool import spool_for
from fusekit.pipeline.fusion import Fusion
from fusekit.recipes.recipe import Recipe
from fusekit.runtime import progress
from fusekit.runtime.atomic import remove, together, unwritable
from fusekit.runtime.notices import notify


@dataclass(frozen=True)
class Retouches:
    """Masks with the frames that they pin, an edited label map, and a file of strokes."""

    pins: tuple[tuple[str, Path], ...] = ()
    label_map: Path | None = None
    edits: Path | None = None
    # In place of `edits`: what `found_edits` gave for the time points.
    found: tuple[Path | None, ...] = ()

    @property
    def paths(self) -> list[Path]:
        masks = (mask for _, mask in self.pins)
        return [*masks, *filter(None, (self.label_map, self.edits, *self.found))]


@dataclass(frozen=True)
class Outputs:
    """What is to be written, and where."""

    image: Path
    # By the name of a kind.
    others: Mapping[str, Path] = field(default_factory=dict)
    options: Options = field(default_factory=Options)

    @property
    def kinds(self) -> list[tuple[Picture | Document, Path]]:
        return [(IMAGE, self.image), *((BY_NAME[name], path) for name, path in self.others.items())]

    @property
    def paths(self) -> list[Path]:
        return [self.image, *self.others.values()]

    def files(self, series: Sequence[Stack]) -> list[Path]:
        """The paths, with each folder's members in its place."""
        return [
            path / name
            for kind, path in self.kinds
            for name in (kind.members(series, self.options) if kind.members else [""])
        ]

    def earlier(self, series: Sequence[Stack]) -> dict[Path, bool]:
        """What earlier runs left in the folders, and whether the user may have changed each."""
        planned, named = set(self.files(series)), {path.resolve() for path in self.paths}
        found: dict[Path, bool] = {}
        for kind, path in self.kinds:
            with unwritable(path):
                found |= kind.earlier(path, planned)
        return {path: changed for path, changed in found.items() if path.resolve() not in named}

    def check_recipe(self, recipe: Recipe) -> None:
        """Refuse what this recipe does not give."""
        needs = {BY_NAME[name].needs for name in self.others}
        if recipe.method and "energy" in needs:
            raise recipe.lacks("energy to export or draw")
        if self.options.z_step and not self.others:
            text = "--z-step has no effect without --depth or a 3D output."
            notify("depth", f"Nothing uses the distance between frames; {text}", warning=True)
        if not recipe.composer.uses_labels and "labels" in needs:
            text = "ignores the labels, so they do not show its choice."
            notify("labels", f"The composer '{recipe.composer.name}' {text}")

    def check_formats(self, series: Sequence[Stack]) -> None:
        """Refuse what cannot be written for these time points."""
        pictures = (path for kind, path in self.kinds if isinstance(kind, Picture))
        if self.options.quality and not any(map(writing.takes_quality, pictures)):
            raise OutputError(f"{self.image} is not a JPEG, so it has no quality to set.")
        for kind, path in self.kinds:
            kind.check(path, series, self.options)
            if isinstance(kind, Picture) and kind is not IMAGE:
                writing.check_format(path, times=len(series))
            elif isinstance(kind, Document) and len(series) > 1 and not kind.timeless:
                raise OutputError(f"{path}: this shows one time point. Choose it with --time N.")


def _input_files(series: Sequence[Stack], recipe: Recipe, retouches: Retouches) -> set[Path]:
    """Every file that the job reads."""
    data_sets = {frame.metadata.microscopy for stack in series for frame in stack.frames}
    return {
        *(path for stack in series for path in stack.paths),
        *(path for found in data_sets if found for path in found.files),
        *recipe.sources,
        *recipe.files(),
        *retouches.paths,
    }


def existing_files(
    series: Sequence[Stack], recipe: Recipe, outputs: Outputs, retouches: Retouches | None = None
) -> list[Existing]:
    """Every file that this job would replace or remove, and those that it would refuse to.

    To act on the user's answer, give the job the paths that they agreed to as `overwrite`.
    """
    earlier = outputs.earlier(series)
    paths = dict.fromkeys([*outputs.files(series), *earlier])
    inputs = _input_files(series, recipe, retouches or Retouches())
    return existing_among(paths, inputs, {path for path in earlier if earlier[path]})


@dataclass(frozen=True)
class Report:
    """How a job went. Energies and seconds are sums over its time points."""

    # The frames that were used at the last time point, in order of focus: their names, and their
    # numbers in the input.
    frames: list[str]
    order: list[int]
    # The name of the recipe that ran, and the diagnosis as `--json` gives it.
    recipe: str
    diagnosis: dict[str, Any]
    solvers: tuple[str, ...]
    # None for an end-to-end method.
    energy: float | None
    lower_bound: float | None
    solver_seconds: float

    @classmethod
    def of(cls, fusion: Fusion) -> "Report":
        frames = fusion.stack.frames
        names, numbers = [frame.name for frame in frames], [int(frame.number) for frame in frames]
        ran = names, numbers, fusion.recipe.name, fusion.diagnosis.summary
        if fusion.recipe.method:
            return cls(*ran, (), None, None, 0.0)
        found = fusion.solution
        return cls(*ran, (found.solver,), found.energy, found.lower_bound, found.seconds)

    def followed_by(self, later: "Report") -> "Report":
        def total(first: float | None, second: float | None) -> float | None:
            return None if first is None or second is None else first + second

        return replace(
            later,
            solvers=tuple(dict.fromkeys(self.solvers + later.solvers)),
            energy=total(self.energy, later.energy),
            lower_bound=total(self.lower_bound, later.lower_bound),
            solver_seconds=self.solver_seconds + later.solver_seconds,
        )


def lossless_suffix(series: Sequence[Stack], bits: int | None = None) -> str:
    """PNG for an 8-bit photograph, and TIFF for all else."""
    stack, microscopy = series[0], series[0].reference.metadata.microscopy
    measured = microscopy and (microscopy.channels or microscopy.pixel_size)
    plain = stack.format.dtype.name == "uint8" and stack.format.channels <= 4 and not bits
    return ".png" if plain and len(series) == 1 and not measured else ".tif"


def default_output(series: Sequence[Stack], bits: int | None = None) -> Path:
    """The first free name of fused.png, fused-2.png and so on, or the same in TIFF."""
    suffix = lossless_suffix(series, bits)
    names = itertools.chain(["fused"], (f"fused-{count}" for count in itertools.count(2)))
    return next(Path(name + suffix) for name in names if not os.path.lexists(name + suffix))


def run_job(
    series: Sequence[Stack],
    recipe: Recipe,
    outputs: Outputs,
    overwrite: Overwrite = False,
    retouches: Retouches | None = None,
) -> Report:
    """Fuse the stack of each time point. Either every output is written, or none."""
    retouches = retouches or Retouches()
    if len(series) > 1 and any(step.crops for step in recipe.prepare):
        raise OutputError("Cropping would give each time point its own size. Choose one: --time N.")
    if len(series) > 1 and retouches.edits:
        raise InputError(f"{retouches.edits}: edits are for one time point. Choose it: --time N.")
    outputs.check_recipe(recipe)
    if writing.takes_raw(outputs.image.suffix):
        series = list(map(undeveloped, series))
    if outputs.options.bits:
        series = [replace(each, fractions=each.format.dtype == "uint8") for each in series]

    def fused(position: int, recipe: Recipe) -> Fusion:
        def fusing(edits: Path | None) -> Fusion:
            pins, label_map = retouches.pins, retouches.label_map
            return fuse(series[position], recipe, pins=pins, from_labels=label_map, edits=edits)

        found = retouches.found and retouches.found[position]
        return fused_with(found, recipe, fusing) if found else fusing(retouches.edits)

    return _write(series, fused, outputs, recipe, retouches, overwrite)


def write_fusion(
    fusion: Fusion,
    opened: Stack,
    outputs: Outputs,
    overwrite: Overwrite = False,
    retouches: Retouches | None = None,
) -> Report:
    """Write the outputs of a finished fusion. `opened` is its stack before any step ran."""
    outputs.check_recipe(fusion.recipe)
    return _write([opened], lambda *_: fusion, outputs, fusion.recipe, retouches, overwrite)


def _write(
    series: Sequence[Stack],
    fused: Callable[[int, Recipe], Fusion],
    outputs: Outputs,
    recipe: Recipe,
    retouches: Retouches | None,
    overwrite: Overwrite,
) -> Report:
    times, reports = len(series), []
    pictures = [(kind, path) for kind, path in outputs.kinds if isinstance(kind, Picture)]
    outputs.check_formats(series)
    with ExitStack() as leaving:
        for kind, path in outputs.kinds:
            if kind.members:
                leaving.enter_context(_folder(path))
        check_existing(existing_files(series, recipe, outputs, retouches), overwrite)
        check_writable(outputs.files(series))
        spools = {path: leaving.enter_context(spool_for(path, times)) for _, path in pictures}
        stacks = progress.track(series, "Time points", times) if times > 1 else series
        for position, stack in enumerate(stacks):
            # The memory budget has room for one time point, so the one before must go first.
            result = None
            result = Result(fused(position, recipe), outputs.options, stack)
            for picture, path in pictures:
                spools[path].append(picture.pixels(result, path))
            reports.append(Report.of(result.fused))
            # Later time points are of the same subject, and must not turn inside out.
            found = result.fused.diagnosis
            recipe = recipe.replace(subject=found.subject, nearest=found.nearest)
        assert result
        with progress.step("Writing", len(outputs.kinds)) as advance, together() as waiting:
            for picture, path in pictures:
                metadata = picture.metadata(result, path)
                writing.write_series(path, spools.pop(path), metadata, outputs.options.quality)
                advance()
            for kind, path in outputs.kinds:
                if isinstance(kind, Document):
                    kind.write(result, path)
                    advance()
            for draft, path in waiting:
                with unwritable(path):
                    seals.seal(draft)
            # A file may have appeared in the meantime.
            existing = existing_files(series, recipe, outputs, retouches)
            check_existing(existing, overwrite)
            stale = stale_among((file.path for file in existing), (path for _, path in waiting))
        for path in stale:
            remove(path)
    return reduce(Report.followed_by, reports)


@contextmanager
def _folder(path: Path) -> Iterator[None]:
    """Make the folder if it is missing, and remove it again if nothing was written there."""
    with unwritable(path):
        missing = not path.exists()
        path.mkdir(exist_ok=True)
    try:
        yield
    finally:
        if missing:
            with suppress(OSError):
                path.rmdir()
