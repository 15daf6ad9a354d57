"""Scoring a fused image against its sources."""

import math
import os
from collections.abc import Iterable
from numbers import Real
from pathlib import Path

import numpy as np

from fusekit.arrays import Image
from fusekit.errors import InputError
from fusekit.imaging.values import cast, rescale
from fusekit.io import matching
from fusekit.io.arrays import open_array
from fusekit.io.opening import FilePath, Frames, open_frames, require_two, stack_of
from fusekit.io.reading import read_image, read_single
from fusekit.io.stored import StoredFrame, decoding
from fusekit.metrics import STANDARD_METRICS, Comparison, Metric
from fusekit.metrics.protocols import Protocol, protocol_named
from fusekit.pipeline.survey import survey
from fusekit.recipes.specs import Spec, build_many, updated
from fusekit.registry import discovery
from fusekit.registry.blame import broken, naming_culprits

# Besides images, data sets keep depth in these.
DEPTH_SUFFIXES = (".npy", ".pfm")


@naming_culprits()
def score(
    sources: Frames,
    fused: FilePath | Image,
    truth: FilePath | Image | None = None,
    metrics: str | Iterable[Spec] | None = None,
    *,
    depth: FilePath | Image | None = None,
    true_depth: FilePath | Image | None = None,
    protocol: str | None = None,
) -> dict[str, float | None]:
    """Each metric's score by name, or None where it is not defined for these images.

    `metrics` is a list, names with commas between them, or "all". `depth` is the method's depth
    or decision map, and `protocol` names a paper's way of scoring.
    """
    if (depth is None) != (true_depth is None):
        raise InputError("To score depth, give both the method's map and the true depth.")
    rules = protocol_named(protocol)
    comparison = open_comparison(sources, fused, truth, rules.gray)
    chosen = choose_metrics(metrics, rules, depth is not None, len(comparison.sources) == 2)
    if depth is not None and true_depth is not None:
        comparison.depth = open_depth(depth, comparison.format.shape)
        comparison.true_depth = open_depth(true_depth, comparison.format.shape)
    return {metric.name: checked_score(metric, comparison) for metric in chosen}


def choose_metrics(
    metrics: str | Iterable[Spec] | None,
    protocol: Protocol | None = None,
    depth: bool = False,
    pairs: bool = False,
) -> tuple[Metric, ...]:
    """By default, the standard metrics and those of plugins.

    Those of `depth` are added if there is any, and those for stacks left out if all are `pairs`.
    """

    def is_default(metric: Metric) -> bool:
        needless = (metric.judges_depth and not depth) or (metric.made_for == "stacks" and pairs)
        return not (metric.on_request or needless)

    if isinstance(metrics, str):
        metrics = filter(None, map(str.strip, metrics.split(",")))
    given = list(metrics or ())
    installed = list(dict.fromkeys([*STANDARD_METRICS, *discovery.installed().names("metric")]))
    specs = [each for spec in given or ["all"] for each in (installed if spec == "all" else [spec])]
    parameters = protocol.parameters if protocol else {}
    chosen = {
        metric.name: updated(metric, parameters[metric.name])
        if metric.name in parameters
        else metric
        for metric in build_many(Metric, specs)
        if given or is_default(metric)
    }
    return tuple(chosen.values())


class ColourMismatch(InputError):
    """A result and a truth of which only one is gray."""


def open_comparison(
    sources: Frames, fused: FilePath | Image, truth: FilePath | Image | None, gray: bool = False
) -> Comparison:
    """The images in one format, which with `gray` is their luma in 8 bits."""
    results = {"the fused image": fused} | ({} if truth is None else {"the truth": truth})
    paths = [Path(item) for item in results.values() if isinstance(item, str | os.PathLike)]
    frames = open_frames(sources, without=paths)
    require_two(frames)
    others = [_open_one(item, name) for name, item in results.items()]
    # Matched as one stack, all the images get the same checks and one pixel format.
    matched = matching.matched([*frames, *others], apart=len(others))
    smallest = tuple(map(min, zip(*(f.upright_format.shape for f in frames), strict=True)))
    for other in others:
        # Cutting a result to size would compare pixels that may not belong together.
        if sorted(other.upright_format.shape) != sorted(smallest):
            raise matching.size_error(other, frames[0])
    images = list(survey(stack_of(matched)).images())
    if any(
        all(f.format.dtype == "uint8" for f in given) for given in (frames, others[1:]) if given
    ):
        # Against 8-bit sources or truth, a result scores as it would once saved like them.
        images = [rescale(image, "uint8") for image in images]
    found = Comparison(images[: len(frames)], *images[len(frames) :])
    if gray:
        images = [cast(found.gray(image), np.uint8)[..., None] for image in images]
        return Comparison(images[: len(frames)], *images[len(frames) :])
    if found.truth is not None:
        plain = _is_gray(found.colours(found.fused))
        # Noise colours the fusion of a gray scene, so a truth in RGB suits any result in colour.
        if not _is_gray(found.colours(found.truth)) if plain else others[1].format.colours == 1:
            without, coloured = others if plain else others[::-1]
            raise ColourMismatch(
                f"{without.name} is gray, but {coloured.name} is in colour. "
                "To score in gray, pass --protocol gray."
            )
    return found


def _is_gray(colours: Image) -> bool:
    """By the values, since gray results are often saved as RGB."""
    return bool((colours == colours[..., :1]).all())


def open_depth(depth: FilePath | Image, shape: tuple[int, int]) -> Image:
    """A depth or decision map of this shape, as (rows, columns)."""
    name = str(depth) if isinstance(depth, str | os.PathLike) else "the depth map"
    values = _read_depth(Path(depth)) if isinstance(depth, str | os.PathLike) else depth
    values = np.atleast_3d(values)
    if values.ndim > 3 or values.dtype.kind not in "buif" or values.shape[:2] != shape:
        raise InputError(f"{name} is not a map of {shape[1]}×{shape[0]} numbers, as the image is.")
    # The fourth channel is alpha.
    if values.shape[2] > 2 and not _is_gray(np.nan_to_num(values[..., :3])):
        raise InputError(f"{name} is in colour, but a depth map has one number for each pixel.")
    return values[..., 0]


def _read_depth(path: Path) -> Image:
    if path.suffix.lower() not in DEPTH_SUFFIXES:
        return read_image(path)
    with decoding(str(path), "cannot be read as a depth map"):
        if path.suffix.lower() == ".npy":
            return np.asarray(np.load(path))
        import cv2

        return np.asarray(cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED))


def _open_one(image: FilePath | Image, name: str) -> StoredFrame:
    if isinstance(image, str | os.PathLike):
        return read_single(Path(image))
    return open_array(image, name)


def checked_score(metric: Metric, comparison: Comparison) -> float | None:
    value: object = metric.score(comparison)
    if value is None:
        return None
    if not isinstance(value, Real) or math.isnan(value):
        raise broken(metric, f"returned {value!r} instead of a number or None.")
    return float(value)
