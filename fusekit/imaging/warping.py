"""Cubic resampling that never overshoots.

The warp is given on a mesh, so each output row consists of segments that are straight lines in the
source. A segment is sampled at every source column, and the samples are then sampled along it: two
passes of four taps, both in runs over which the taps keep their offsets, so that they vectorise.
"""

import math
from functools import lru_cache

import numpy as np

from fusekit.arrays import Floats, Image
from fusekit.imaging.values import cast
from fusekit.runtime import threads
from fusekit.runtime.jit import bare_vector_kernel, inlined
from fusekit.runtime.jit.lanes import (
    LANES,
    Lanes,
    greater,
    lesser,
    load,
    load_part,
    padded,
    store,
    store_part,
)

# The slope of Keys' kernel at 1. It keeps more fine detail than the −0.5 of Catmull-Rom.
SHARPNESS = np.float32(-0.75)
# Copies of the edge pixel on each side of a line, for the outer taps.
PAD = 2
STRIP_ROWS = 128
# A segment that is steeper than this, or runs backwards, is sampled one pixel at a time.
MAX_SLOPE = 0.25


def resample(image: Image, mesh: Floats, spacing: int, rows: slice, columns: slice) -> Image:
    """These rows and columns of the output, with the edges of `image` repeated.

    `mesh[i, j]` is the (x, y) in `image` of output row `i · spacing` and column `j · spacing`.
    """
    native = image.dtype in (np.uint8, np.uint16, np.float32)
    if not (native and image.flags.c_contiguous):
        # Convert only the part that the mesh reaches.
        last = np.array(image.shape[1::-1]) - 1
        left, top = first = (mesh.min(axis=(0, 1)) - 2 * PAD).clip(0, last).astype(int)
        right, bottom = (mesh.max(axis=(0, 1)) + 2 * PAD).clip(0, last).astype(int) + 1
        part = np.ascontiguousarray(image[top:bottom, left:right], None if native else np.float32)
        return cast(resample(part, mesh - first, spacing, rows, columns), image.dtype)
    channels = image.shape[2]
    source = image.reshape(len(image), -1).view()
    # One compiled version then serves both writable and read-only frames.
    source.flags.writeable = False
    warped = np.empty((rows.stop - rows.start, columns.stop * channels), image.dtype)
    rounding = np.float32(0 if image.dtype == np.float32 else 0.5)
    pixel_of = _pixel_of(max(image.shape[1], columns.stop) + LANES, channels)

    def fill(top: int) -> None:
        out = warped[top : top + STRIP_ROWS]
        line = padded(source.shape[1] + 2 * PAD * channels)
        _warp_rows(source, channels, mesh, spacing, rows.start + top, rounding, pixel_of, line, out)

    threads.parallel_map(fill, range(0, len(warped), STRIP_ROWS))
    return warped.reshape(len(warped), -1, channels)[:, columns]


@lru_cache(8)
def _pixel_of(pixels: int, channels: int) -> Floats:
    return np.arange(pixels, dtype=np.float32).repeat(channels)


@bare_vector_kernel
def _warp_rows(
    source: Image,
    channels: int,
    mesh: Floats,
    spacing: int,
    top: int,
    rounding: np.float32,
    pixel_of: Floats,
    line: Floats,
    out: Image,
) -> None:
    """Rows hold their pixels' channels one after another; `pixel_of` gives each item's pixel."""
    width, last = out.shape[1] // channels, source.shape[1] // channels - 1
    for row in range(len(out)):
        above, down = (top + row) // spacing, (top + row) % spacing / spacing
        for start in range(0, width, spacing):
            x, y = _knot(mesh, above, down, start // spacing)
            next_x, next_y = _knot(mesh, above, down, start // spacing + 1)
            dx, dy = (next_x - x) / spacing, (next_y - y) / spacing
            count = min(spacing, width - start)
            length, slope = (count, dy / dx) if abs(dy) < MAX_SLOPE * dx else (1, 0.0)
            for done in range(0, count, length):
                x0, y0 = x + dx * done, y + dy * done
                span = (x0, x0 + dx * (length - 1))
                _sample_columns(
                    source, channels, last + 1, span, y0 - slope * x0, slope, pixel_of, line
                )
                part = out[row, (start + done) * channels :]
                _sample_line(line, channels, last, x0, dx, length, pixel_of, rounding, part)


@inlined
def _knot(mesh: Floats, row: int, down: float, column: int) -> tuple[float, float]:
    x, y = mesh[row, column, 0], mesh[row, column, 1]
    return x + down * (mesh[row + 1, column, 0] - x), y + down * (mesh[row + 1, column, 1] - y)


@inlined
def _sample_columns(
    source: Image,
    channels: int,
    width: int,
    span: tuple[float, float],
    y0: float,
    slope: float,
    pixel_of: Floats,
    line: Floats,
) -> None:
    """Fill in the part of `line` that the taps of the x within `span` reach."""
    last = len(source) - 1
    x = max(int(min(max(span[0], 0.0), width - 1)) - PAD, 0)
    end = min(int(min(max(span[1], 0.0), width - 1)) + PAD + 2, width)
    at_left, at_right = x == 0, end == width
    while x < end:
        y = math.floor(y0 + slope * x)
        phase = y0 + slope * x - y
        run, first = _run_length(phase, slope, end - x), x * channels
        a, b = source[min(max(y - 1, 0), last), first:], source[min(max(y, 0), last), first:]
        c, d = source[min(max(y + 1, 0), last), first:], source[min(max(y + 2, 0), last), first:]
        part, start, rate = line[PAD * channels + first :], np.float32(phase), np.float32(slope)
        # The next run overwrites what is too much.
        items = run * channels
        for i in range(0, min(items, len(a) - LANES + 1), LANES):
            t = start + rate * load(pixel_of, i)
            store(part, i, _cubic(load(a, i), load(b, i), load(c, i), load(d, i), t))
        i = len(a) & -LANES
        if i < items:
            taps = load_part(a, i), load_part(b, i), load_part(c, i), load_part(d, i)
            store(part, i, _cubic(*taps, start + rate * load(pixel_of, i)))
        x += run
    for item in range(PAD * channels if at_left else 0):
        line[item] = line[PAD * channels + item % channels]
    for item in range(PAD * channels if at_right else 0):
        line[(PAD + width) * channels + item] = line[(PAD + width - 1) * channels + item % channels]


@inlined
def _sample_line(
    line: Floats,
    channels: int,
    last: int,
    x0: float,
    scale: float,
    width: int,
    pixel_of: Floats,
    rounding: np.float32,
    out: Image,
) -> None:
    x = 0
    while x < width:
        position = min(max(x0 + scale * x, 0.0), last)
        column = math.floor(position)
        phase = position - column
        run = _run_length(phase, scale - 1, min(width - x, last - column)) if position else 1
        first = (PAD + column - 1) * channels
        a, b = line[first:], line[first + channels :]
        c, d = line[first + 2 * channels :], line[first + 3 * channels :]
        part, start, rate = out[x * channels :], np.float32(phase), np.float32(scale - 1)
        for i in range(0, run * channels, LANES):
            t = start + rate * load(pixel_of, i)
            store_part(
                part, i, _cubic(load(a, i), load(b, i), load(c, i), load(d, i), t) + rounding
            )
        x += run


@inlined
def _run_length(phase: float, rate: float, most: int) -> int:
    """For how many pixels phase + rate · pixel stays within 0..1; at least one."""
    room = 1 - phase if rate > 0 else phase
    return max(1, most if room >= abs(rate) * most else int(room / abs(rate)) + 1)


@inlined
def _cubic(a: Lanes, b: Lanes, c: Lanes, d: Lanes, t: Lanes) -> Lanes:
    rise, slope_b = c - b, SHARPNESS * (a - c)
    bend = SHARPNESS * (b - d) + (slope_b - 2 * rise)
    value = b + t * (slope_b + t * (rise - slope_b - bend + t * bend))
    low, high = lesser(lesser(a, b), lesser(c, d)), greater(greater(a, b), greater(c, d))
    return lesser(greater(value, low), high)
