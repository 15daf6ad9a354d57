"""The kinds of output. `run`, `batch` and the editor all offer what `KINDS` lists.

The command line imports this module, so each kind imports its own code only when it is written.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from pathlib import Path
from typing import Literal, TypeAlias

from fusekit.arrays import Image
from fusekit.errors import OutputError
from fusekit.frames.metadata import Metadata
from fusekit.frames.stack import Stack
from fusekit.io import writing
from fusekit.outputs import aligned
from fusekit.outputs.result import Options, Result
from fusekit.runtime.atomic import write_text
from fusekit.runtime.notices import notify

TIFF = (".tif", ".tiff")

# Refuses, before any work, a path that cannot take the output for these time points.
Check: TypeAlias = Callable[[Path, Sequence[Stack], Options], None]


@dataclass(frozen=True)
class Kind:
    # That of its option.
    name: str
    # What it is, in words that can follow "Write".
    summary: str
    # That of its usual format.
    suffix: str
    _: KW_ONLY
    check: Check = lambda path, series, options: None
    needs: Literal["labels", "energy"] | None = None
    # If it is a folder: the names of the files that may be written there.
    members: Callable[[Sequence[Stack], Options], list[str]] | None = None
    # Given the folder and those files: what earlier runs left there, and whether each is changed.
    earlier: Callable[[Path, Collection[Path]], dict[Path, bool]] = lambda folder, planned: {}

    def ending(self, series: Sequence[Stack]) -> str:
        """What follows the stack's name where the user does not name the file."""
        return f"-{self.name}{self.suffix}"


@dataclass(frozen=True)
class Picture(Kind):
    """An image for each time point, all in one file."""

    pixels: Callable[[Result, Path], Image]
    metadata: Callable[[Result, Path], Metadata] = lambda result, path: result.signed

    def ending(self, series: Sequence[Stack]) -> str:
        return f"-{self.name}.tif" if len(series) > 1 else super().ending(series)


@dataclass(frozen=True)
class Document(Kind):
    """Anything else. It is written through `runtime.atomic`, which holds it back for the others."""

    write: Callable[[Result, Path], None]
    # Whether one serves for a whole time series.
    timeless: bool = False


def _one_of(suffixes: Sequence[str], reason: str) -> Check:
    def check(path: Path, series: Sequence[Stack], options: Options) -> None:
        if path.suffix.lower() not in suffixes:
            raise OutputError(f"{path}: {reason}; use one of {', '.join(suffixes)}.")

    return check


def _exact(reason: str) -> Check:
    return lambda *asked: _one_of(writing.exact_suffixes(), reason)(*asked)


def _holds_frames(path: Path, series: Sequence[Stack], options: Options) -> None:
    stack = series[0]
    shape = (*stack.shape, stack.format.channels)
    writing.check_format(path, shape, stack.reference.metadata, len(series))
    if options.bits and not writing.holds(writing.writer_for(path), f"uint{options.bits}"):
        raise OutputError(f"{path} cannot hold {options.bits} bits. Use .tif or .png.")


def _holds_depth(path: Path, series: Sequence[Stack], options: Options) -> None:
    _exact("a depth map needs 16 bits")(path, series, options)
    if options.z_step:
        _one_of(TIFF, "heights in physical units need a float TIFF")(path, series, options)


def _step_for(result: Result, path: Path) -> float | None:
    """The step in micrometres, if it is known and the format holds heights."""
    return result.scale.z_step if path.suffix.lower() in TIFF else None


def _depth(result: Result, path: Path) -> Image:
    if not (step := _step_for(result, path)):
        return result.depth.sixteen_bit()
    recorded = result.recorded_planes
    return result.depth.heights(step * result.planes if recorded is None else recorded)


def _depth_metadata(result: Result, path: Path) -> Metadata:
    if not (step := _step_for(result, path)):
        return result.scaled
    given = result.recorded_planes is not None
    planes = "from the planes' recorded places" if given else f"for frames {step:g} µm apart"
    notify("depth", f"{path.name} has heights in µm, {planes}.", z_step=step)
    # Of the two forms, only ImageJ's has a place for the unit of the values.
    microscopy = replace(result.scale, channels=(), value_unit="um", imagej=True)
    return replace(result.signed, microscopy=microscopy)


def _depth_preview(result: Result, path: Path) -> Image:
    from fusekit.scene.depth import depth_preview

    return depth_preview(result.depth.sixteen_bit())


def _write_mesh(result: Result, path: Path) -> None:
    from fusekit.outputs.mesh import write_mesh

    write_mesh(path, result.scene, result.scale, result.options.relief)


def _holds_pair(path: Path, series: Sequence[Stack], options: Options) -> None:
    rows, columns = series[0].shape
    writing.check_format(
        path, (rows, columns * (1 if options.stereo_layout == "anaglyph" else 2), 3)
    )


def _stereo(result: Result, path: Path) -> Image:
    from fusekit.outputs.views import stereo_pair

    return stereo_pair(result.scene, result.options.relief, result.options.stereo_layout)


def _stereo_metadata(result: Result, path: Path) -> Metadata:
    return replace(result.signed, icc=result.scene.display.profile)


def _write_rocking(result: Result, path: Path) -> None:
    from fusekit.outputs.views import write_rocking

    write_rocking(path, result.scene, result.options.relief)


def _write_stages(result: Result, path: Path) -> None:
    from fusekit.outputs.stages import draw_stages

    draw_stages(result.fusion, path)


def _write_uai(result: Result, path: Path) -> None:
    from fusekit.mrf.uai import write_uai

    write_uai(result.fusion.energy, path)


IMAGE = Picture(
    "image",
    "the fused image",
    ".tif",
    lambda result, path: result.image,
    lambda result, path: result.inherited,
    check=_holds_frames,
)

# The optional outputs.
KINDS: tuple[Picture | Document, ...] = (
    Picture(
        "labels",
        "each pixel's frame number, from 0",
        ".png",
        lambda result, path: result.fusion.labels,
        lambda result, path: result.scaled,
        check=_exact("a label map must be lossless"),
        needs="labels",
    ),
    Picture(
        "depth",
        "a depth map, or heights if the Z step is known",
        ".tif",
        _depth,
        _depth_metadata,
        check=_holds_depth,
        needs="labels",
    ),
    Picture("depth-preview", "the depth map in colour", ".png", _depth_preview, needs="labels"),
    Picture(
        "confidence",
        "where depth was measured (white) and where filled in (black)",
        ".png",
        lambda result, path: result.depth.confidence(),
        lambda result, path: result.scaled,
        needs="labels",
    ),
    Document(
        "mesh",
        "a textured 3D model",
        ".glb",
        _write_mesh,
        check=_one_of((".glb",), "a mesh is a glTF binary"),
        needs="labels",
    ),
    Picture(
        "stereo",
        "a stereo pair",
        ".jpg",
        _stereo,
        _stereo_metadata,
        check=_holds_pair,
        needs="labels",
    ),
    Document(
        "rock",
        "an animation that rocks the subject",
        ".gif",
        _write_rocking,
        check=_one_of((".gif",), "an animation is a GIF"),
        needs="labels",
    ),
    Document(
        "aligned",
        "the aligned, evenly exposed frames",
        "",
        aligned.write_frames,
        members=aligned.file_names,
        earlier=aligned.earlier_frames,
    ),
    Document(
        "stages",
        "a figure of each stage",
        ".png",
        _write_stages,
        needs="energy",
        check=_one_of(
            (".png", ".jpg", ".jpeg", ".pdf", ".svg"), "a figure cannot have this format"
        ),
    ),
    Document(
        "save-recipe",
        "the recipe as run, in TOML",
        ".toml",
        lambda result, path: write_text(path, result.fusion.recipe.to_toml()),
        timeless=True,
    ),
    Document("export-uai", "the energy as a UAI model", ".uai", _write_uai, needs="energy"),
)
BY_NAME = {kind.name: kind for kind in KINDS}
