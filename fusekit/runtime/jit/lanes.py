"""Sixteen float32 at a time, for loops that the compiler does not vectorise well by itself.

In a kernel, lanes stay in registers. They add, subtract, multiply and divide, with each other and
with numbers, and have `abs`. The bodies here say what each operation means; `lane_code` compiles
them. A row is a contiguous array of one axis, and an index into it is never negative.
"""

import math
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

LANES = 16
Lanes: TypeAlias = NDArray[Any]
Row: TypeAlias = NDArray[Any]


def padded(*shape: int) -> NDArray[np.float32]:
    """Like `np.empty`. Its rows start on a cache line, and are at least 4·LANES items too long."""
    width = (-(-shape[-1] // LANES) + 4) * LANES
    size = math.prod(shape[:-1]) * width
    block = np.empty(size + LANES, np.float32)
    start = -block.ctypes.data // block.itemsize % LANES
    return block[start : start + size].reshape(*shape[:-1], width)


def load(row: Row, x: int) -> Lanes:
    """The items from `x` on. Nothing checks that the row has so many."""
    return row[x : x + LANES].astype(np.float32)


def store(row: Row, x: int, lanes: Lanes) -> None:
    """The inverse of `load`. For integers, the values must be in range, and are truncated."""
    row[x : x + LANES] = lanes


def load_part(row: Row, x: int) -> Lanes:
    """Like `load`, with zeros beyond the row's end."""
    part = row[x : x + LANES].astype(np.float32)
    return np.pad(part, (0, LANES - len(part)))


def load_every(row: Row, x: int, like: tuple[Any, ...]) -> Lanes:
    """Like `load_part`, in steps of the tuple's length, which is known to the compiler."""
    return load_part(row[x :: len(like)], 0)


def store_part(row: Row, x: int, lanes: Lanes) -> None:
    """Like `store`, without what lies beyond the row's end."""
    part = row[x : x + LANES]
    part[:] = lanes[: len(part)]


def filled(value: float | np.float32) -> Lanes:
    return np.full(LANES, value, np.float32)


def root(lanes: Lanes) -> Lanes:
    return np.sqrt(lanes)


def summed(lanes: Lanes) -> np.float32:
    return np.float32(lanes.sum())


def lesser(a: Lanes, b: Lanes) -> Lanes:
    return np.where(a < b, a, b)


def greater(a: Lanes, b: Lanes) -> Lanes:
    return np.where(a > b, a, b)


def cut_below(lanes: Lanes, least: Lanes) -> Lanes:
    """Zero in place of what is less than `least`."""
    return np.where(lanes >= least, lanes, np.float32(0))


def weave(even: Lanes, odd: Lanes) -> tuple[Lanes, Lanes]:
    """The first and the second half of their items, taken in turn."""
    both = np.column_stack([even, odd]).ravel()
    return both[:LANES], both[LANES:]


def unweave(first: Lanes, second: Lanes) -> tuple[Lanes, Lanes]:
    """The inverse of `weave`."""
    both = np.concatenate([first, second])
    return both[::2], both[1::2]
