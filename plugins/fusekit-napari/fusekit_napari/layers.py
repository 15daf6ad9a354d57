"""What a layer says of its stack, and the layers that show a result in the same place."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from napari.layers import Image

from fusekit_napari.job import Fused

# The key of a result's metadata that names its recipe.
_RECIPE = "fusekit_recipe"


def pixels(layer: Image) -> Any:
    """At full resolution, and as lazy as the layer has them."""
    return layer.data[0] if layer.multiscale else layer.data


def is_stack(layer: Image) -> bool:
    return layer.ndim > 2 and _RECIPE not in layer.metadata


def axes_of(layer: Image) -> str:
    """By its labels, with "?" for an axis that may be time, channels or Z."""
    labels = getattr(pixels(layer), "dims", None) or layer.axis_labels
    letters = "".join(str(label)[:1].upper() or "?" for label in labels)[: layer.ndim]
    if not set("ZYX") <= set(letters) <= set("TCZYX") or len(set(letters)) < layer.ndim:
        letters = "ZYX" if layer.ndim == 3 else "?" * (layer.ndim - 2) + "YX"
    return letters + "S" * layer.rgb


def are_complete(axes: str, layer: Image) -> bool:
    """Whether there is one letter for each axis, and only colours are called S."""
    own = axes.removesuffix("S") if layer.rgb else axes
    distinct = len(set(own)) == len(own) == layer.ndim == len(axes) - layer.rgb
    return distinct and set("ZYX") <= set(own) <= set("TCZYX")


def guides(layer: Image, axes: str, others: Iterable[Image]) -> list[tuple[str, int | Image]]:
    """Its own channels, or else the layers that lie on it, as a reader makes of channels."""
    shape = pixels(layer).shape
    if "C" in axes:
        return [(f"Channel {number}", number) for number in range(shape[axes.index("C")])]
    return [
        (other.name, other)
        for other in others
        if other != layer and not layer.rgb and pixels(other).shape == shape
        if np.allclose([other.scale, other.translate], [layer.scale, layer.translate])
    ]


def result_layers(source: Image, axes: str, recipe: str, fused: Fused) -> list[Image]:
    picture = _placed(
        source,
        recipe,
        fused.image,
        name=f"{source.name} {recipe}",
        rgb=source.rgb,
        colormap=source.colormap,
        contrast_limits=source.contrast_limits,
        gamma=source.gamma,
        blending=source.blending,
    )
    if fused.heights is None:
        return [picture]
    z = axes.index("Z")
    heights = fused.heights * np.float32(source.scale[z]) + np.float32(source.translate[z])
    ends = source.translate[z] + source.scale[z] * np.array([0, pixels(source).shape[z] - 1])
    shown = {"colormap": "turbo", "contrast_limits": sorted(ends), "visible": False, "rgb": False}
    return [picture, _placed(source, recipe, heights, name=f"{picture.name} heights", **shown)]


def _placed(source: Image, recipe: str, data: np.ndarray, **shown: Any) -> Image:
    """An axis that has shrunk to one plane is dropped if it leads, as napari matches axes from the
    last. Otherwise its plane is as thick as all that it stands for, so it shows at each of them."""
    sizes = np.array(data.shape[: source.ndim])
    merged = np.array(pixels(source).shape[: source.ndim]) / sizes
    first = min(int(np.argmax(sizes > 1)), source.ndim - 2)
    return Image(
        data.reshape(data.shape[first:]),
        scale=(source.scale * merged)[first:],
        translate=(source.translate + source.scale * (merged - 1) / 2)[first:],
        rotate=source.rotate[first:, first:],
        affine=source.affine.affine_matrix[first:, first:],
        units=source.units[first:],
        axis_labels=source.axis_labels[first:],
        metadata={_RECIPE: recipe},
        **shown,
    )
