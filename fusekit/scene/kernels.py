"""Sweeps over a grid whose neighbours are linked by weights.

`across[y, x]` links a cell with the one on its right, and `down[y, x]` with the one below it.
"""

import numpy as np

from fusekit.arrays import Floats, Mask
from fusekit.runtime.jit import vector_kernel


@vector_kernel
def spread(values: Floats, across: Floats, down: Floats, decay: float) -> None:
    """Replace (rows, columns, planes) with sums over each row, and then over each column.

    A value is multiplied by `decay` and by the link's weight at each step that it travels.
    """
    rows, columns, planes = values.shape
    for y in range(rows):
        for x in range(1, columns):
            link = decay * across[y, x - 1]
            for k in range(planes):
                values[y, x, k] += link * values[y, x - 1, k]
        for x in range(columns - 2, -1, -1):
            link = decay * across[y, x]
            for k in range(planes):
                values[y, x, k] = (1 - link * link) * values[y, x, k] + link * values[y, x + 1, k]
    for y in range(1, rows):
        for x in range(columns):
            link = decay * down[y - 1, x]
            for k in range(planes):
                values[y, x, k] += link * values[y - 1, x, k]
    for y in range(rows - 2, -1, -1):
        for x in range(columns):
            link = decay * down[y, x]
            for k in range(planes):
                values[y, x, k] = (1 - link * link) * values[y, x, k] + link * values[y + 1, x, k]


@vector_kernel
def snap(
    values: Floats,
    near_jump: Mask,
    pixels: Floats,
    top: int,
    cell: int,
    depths: Floats,
    colours: Floats,
    tolerance: float,
) -> None:
    """Near a jump, give each pixel the depth of the nearby cell that it looks most like.

    `values` and `pixels` are the rows of the picture from `top` on. A cell's step of distance
    counts as much as a difference in colour of `tolerance`.
    """
    rows, columns, channels = colours.shape
    for y in range(len(values)):
        for x in range(values.shape[1]):
            row, column = min((top + y) // cell, rows - 1), min(x // cell, columns - 1)
            if not near_jump[row, column]:
                continue
            v, u, least = (top + y + 0.5) / cell - 0.5, (x + 0.5) / cell - 0.5, np.inf
            for i in range(max(row - 2, 0), min(row + 3, rows)):
                for j in range(max(column - 2, 0), min(column + 3, columns)):
                    distance = ((i - v) ** 2 + (j - u) ** 2) * tolerance**2
                    for k in range(channels):
                        distance += (pixels[y, x, k] - colours[i, j, k]) ** 2
                    if distance < least:
                        least, values[y, x] = distance, depths[i, j]
