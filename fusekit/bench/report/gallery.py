"""The pictures of one case: inputs, results, label maps, and crops where the results differ."""

import base64
from collections.abc import Mapping, Sequence
from functools import reduce
from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np

from fusekit.arrays import Image
from fusekit.bench.evaluation import Evaluation

# Enough to fill a screen when a picture is enlarged. The crops show single pixels.
THUMBNAIL_PIXELS = 1200
CROPS, CROP_PIXELS = 3, 72


class Illustration(NamedTuple):
    name: str
    uri: str


class Detail(NamedTuple):
    """A square of the image, as fractions of its width and height, and each result's crop of it."""

    left: float
    top: float
    width: float
    height: float
    place: str
    crops: list[Illustration]


class Gallery(NamedTuple):
    inputs: list[Illustration]
    images: list[Illustration]
    label_maps: list[Illustration]
    details: list[Detail]
    # Whether there are several results and they are all the same.
    identical: bool


def make_gallery(inputs: Mapping[str, Image], evaluations: Mapping[str, Evaluation]) -> Gallery:
    images = {name: r.image for name, r in evaluations.items() if r.image is not None}
    labels = {name: r.labels for name, r in evaluations.items() if r.labels is not None}
    # Without a composed image, the labelling is itself the result, and is shown as gray levels.
    results = images or {name: np.dstack([plane] * 3) for name, plane in labels.items()}
    shape = next((image.shape for image in results.values()), None)
    compared = {name: image for name, image in results.items() if image.shape == shape}
    identical = len(results) > 1 and all(
        np.array_equal(a, b) for a, b in pairwise(results.values())
    )
    truth = {
        name: image for name, image in inputs.items() if name == "truth" and image.shape == shape
    }
    candidates = (
        list(compared.values()) if len(compared) > 1 else [*compared.values(), *truth.values()]
    )
    return Gallery(
        [_thumbnail(name, image, exact=not images) for name, image in inputs.items()],
        [_thumbnail(name, image, exact=not images) for name, image in results.items()],
        [
            _thumbnail(name, _coloured(plane), exact=True)
            for name, plane in labels.items()
            if images
        ],
        [_detail(corner, {**truth, **compared}) for corner in most_different(candidates)],
        identical,
    )


def most_different(images: Sequence[Image]) -> list[tuple[int, int]]:
    """The (row, column) corners of separate squares in which the images differ most."""
    if len(images) < 2 or min(images[0].shape[:2]) < 2 * CROP_PIXELS:
        return []
    spread = (reduce(np.maximum, images) - reduce(np.minimum, images)).max(axis=2)
    side, margin = CROP_PIXELS, CROP_PIXELS // 2
    # Summing over the middle of each square centres the square on the difference.
    sums = cv2.boxFilter(spread.astype(np.float32) ** 2, -1, (margin, margin), normalize=False)
    corners: list[tuple[int, int]] = []
    while len(corners) < CROPS and sums.max() > 0.5:
        centre = np.array(np.unravel_index(sums.argmax(), sums.shape))
        row, column = np.clip(centre - margin, 0, np.subtract(sums.shape, side)).tolist()
        corners.append((row, column))
        top, left = max(0, row - margin), max(0, column - margin)
        sums[top : row + side + margin, left : column + side + margin] = 0
    return corners


def _detail(corner: tuple[int, int], images: Mapping[str, Image]) -> Detail:
    (row, column), side = corner, CROP_PIXELS
    rows, columns = next(iter(images.values())).shape[:2]
    crops = [
        _thumbnail(name, image[row : row + side, column : column + side], exact=True)
        for name, image in images.items()
    ]
    place = f"{side}×{side} pixels at x = {column}, y = {row}"
    return Detail(column / columns, row / rows, side / columns, side / rows, place, crops)


def _coloured(shades: Image) -> Image:
    return cv2.applyColorMap(shades, cv2.COLORMAP_VIRIDIS)[..., ::-1]


def _thumbnail(name: str, rgb: Image, exact: bool) -> Illustration:
    """An `exact` picture is lossless, and is reduced without blending its values."""
    rows, columns = rgb.shape[:2]
    scale = min(1, THUMBNAIL_PIXELS / max(rows, columns))
    size = max(1, round(columns * scale)), max(1, round(rows * scale))
    method, kind = (cv2.INTER_NEAREST, "png") if exact else (cv2.INTER_AREA, "jpeg")
    reduced = cv2.resize(np.ascontiguousarray(rgb[..., ::-1]), size, interpolation=method)
    quality = [cv2.IMWRITE_PNG_COMPRESSION, 6] if exact else [cv2.IMWRITE_JPEG_QUALITY, 85]
    return Illustration(
        name, data_uri(kind, cv2.imencode(f".{kind}", reduced, quality)[1].tobytes())
    )


def data_uri(kind: str, encoded: bytes) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(encoded).decode()}"
