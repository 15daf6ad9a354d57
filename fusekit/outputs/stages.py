"""One figure that shows each stage of a fusion."""

import math
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.image import AxesImage

from fusekit.arrays import Floats, Image
from fusekit.frames.patch import Patch
from fusekit.imaging.values import cast
from fusekit.io.writing import write_image
from fusekit.outputs.result import SIGNED
from fusekit.pipeline.fusion import Fusion
from fusekit.pipeline.measurements import Measurements, gather
from fusekit.registry.contracts import checked_adaptation
from fusekit.runtime.atomic import replacing

# Deeper stacks show this many frames, evenly spaced.
MAX_COLUMNS = 6
PANEL_PIXELS, DPI = 520, 160
# The room above each row for its titles, and beside it for its colour bar.
TITLE_INCHES, BAR_INCHES = 0.3, 0.9
VECTOR_FORMATS = {".pdf": {"CreationDate": None}, ".svg": {"Date": None}}


def draw_stages(fusion: Fusion, path: Path) -> None:
    """Draw frames, activities, probabilities, unary, labels before and after the cut, result."""
    figure = _figure(fusion)
    if (undated := VECTOR_FORMATS.get(path.suffix.lower())) is None:
        pixels, size = FigureCanvasAgg(figure).print_to_buffer()  # type: ignore[no-untyped-call]
        write_image(path, np.frombuffer(pixels, np.uint8).reshape(*size[::-1], 4)[..., :3], SIGNED)
        return
    # Without its date and random names, a vector file is the same on every run.
    with replacing(path) as draft, rc_context({"svg.hashsalt": "fusekit"}):
        figure.savefig(draft, metadata=undated)


def _figure(fusion: Fusion) -> Figure:
    stack, unary = fusion.stack, fusion.energy.unary
    count = min(len(stack), MAX_COLUMNS)
    positions = np.linspace(0, len(stack) - 1, count).round().astype(int).tolist()
    shown, stride = stack.take(positions), math.ceil(max(stack.shape) / (2 * PANEL_PIXELS))

    maps: dict[str, Floats] = {}
    for order, estimator in enumerate(fusion.recipe.activity, start=1):
        measured = Measurements(shown, [checked_adaptation(estimator, stack)], cell=stride)
        gather(shown, [measured])
        maps[f"activity {order}: {estimator.name}"] = measured.evidence.activity
    thinning = math.ceil(max(fusion.energy.shape) / (2 * PANEL_PIXELS))
    costs = np.moveaxis(unary[::thinning, ::thinning], -1, 0)
    likelihood = np.exp(costs.min(axis=0) - costs)
    maps["probability"] = (likelihood / likelihood.sum(axis=0))[positions]
    maps["unary cost"] = costs[positions]

    def picture(image: Image) -> Floats:
        pixels = Patch(
            np.atleast_3d(image)[::stride, ::stride], stack.format.luma, stack.levels
        ).pixels
        return np.clip(
            (pixels if pixels.shape[2] == 3 else pixels.mean(2)[..., None] * np.ones(3)) / 255, 0, 1
        )

    aspect = min(max(stack.shape[0] / stack.shape[1], 0.3), 2)
    inches = PANEL_PIXELS / DPI
    width, height = max(count, 3) * inches + BAR_INCHES, inches * aspect + TITLE_INCHES
    figure = Figure((width, (len(maps) + 2) * height), dpi=DPI)
    # Matplotlib's own layout would take as long as the drawing.
    right, upper = 1 - BAR_INCHES / width, 1 - TITLE_INCHES / height
    figure.subplots_adjust(0.004, 0.01, right, upper, wspace=0.02)
    top, *middle, bottom = figure.subfigures(len(maps) + 2, squeeze=False)[:, 0]
    for axes, frame, image in zip(
        top.subplots(1, count), shown.frames, shown.images(), strict=True
    ):
        _show(axes, f"frame {frame.number}", picture(image))
    for row, (title, planes) in zip(middle, maps.items(), strict=True):
        finite = planes[np.isfinite(planes)]
        low, high = (0, 1) if title == "probability" else np.percentile(finite, [0, 99])
        panels = row.subplots(1, count)
        for axes, frame, plane in zip(panels, shown.frames, planes, strict=True):
            name, shades = f"{title}, frame {frame.number}", np.minimum(plane, high)
            drawn = _show(axes, name, shades, vmin=low, vmax=high, cmap="magma")
        row.colorbar(drawn, row.add_axes((right + 0.08 / width, 0.04, 0.12 / width, upper - 0.04)))

    before, after, result = bottom.subplots(1, 3)
    numbers = np.array([frame.number for frame in stack.frames])
    last = int(numbers.max())
    colours = {"vmin": 0, "vmax": last, "cmap": "viridis"}
    _show(before, "labels before the cut", numbers[costs.argmin(axis=0)], **colours)
    _show(after, "labels after the cut", fusion.labels[::stride, ::stride], **colours)
    _show(result, "result", picture(fusion.image))
    return figure


def _show(axes: Axes, title: str, values: Image, **colours: Any) -> AxesImage:
    """OpenCV fits the picture to its panel many times sooner than Matplotlib does."""
    axes.set_axis_off()
    axes.set_title(title, fontsize=9, y=1)
    scale = min(axes.bbox.width / values.shape[1], axes.bbox.height / values.shape[0])
    how = cv2.INTER_AREA if values.dtype.kind == "f" else cv2.INTER_NEAREST
    size = [max(round(scale * side), 1) for side in values.shape[1::-1]]
    fitted = cv2.resize(values.astype(np.float32), size, interpolation=how)
    if not colours:
        fitted = cast(255 * fitted, np.uint8)
    return axes.imshow(fitted, interpolation="nearest", interpolation_stage="data", **colours)
