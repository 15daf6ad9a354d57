"""Each operation on lanes, compiled, against its body in NumPy."""

import sys

import numpy as np
import pytest

from fusekit import fuse
from fusekit.io.reading import read_image
from fusekit.runtime.jit import bare_vector_kernel, lanes
from fusekit.runtime.jit.lanes import LANES
from fusekit.sample import sample_paths


@bare_vector_kernel
def _operate(row, out):
    a, b = lanes.load(row, 0), lanes.load(row, LANES + 1)
    results = (
        *lanes.weave(a, b),
        *lanes.unweave(a, b),
        lanes.lesser(a, b),
        lanes.greater(a, b),
        lanes.cut_below(a, b),
        abs(a - b) + lanes.root(a * a),
        (3 - a) * b + a / 4 + 0.5 * lanes.filled(lanes.summed(b)),
    )
    for number in range(len(results)):
        lanes.store(out[number], 0, results[number])


@bare_vector_kernel
def _copy(source, start, out):
    lanes.store_part(out, start, lanes.load_part(source, start) + 1)


def test_operations_give_what_their_bodies_say():
    row = np.random.default_rng(0).integers(-9, 9, 3 * LANES).astype(np.float32)
    found, expected = np.zeros((2, 9, LANES), np.float32)
    _operate(row, found)
    _operate.py_func(row, expected)
    np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "int16", "float32", "float64"])
def test_parts_stop_at_the_end_of_a_row(dtype):
    source = np.arange(60, 120).astype(dtype)
    for start, length, room in [(0, 40, 40), (3, 5, 40), (3, 40, 18), (3, 19, 19), (30, 20, 20)]:
        found, expected = np.zeros((2, 60), dtype)
        _copy(source[:length], start, found[:room])
        _copy.py_func(source[:length], start, expected[:room])
        np.testing.assert_array_equal(found, expected)
        assert not found[room:].any()


@bare_vector_kernel
def _pick(source, start, like, out):
    lanes.store(out, 0, lanes.load_every(source, start, like))


@pytest.mark.parametrize("step", [1, 3, 7])
def test_steps_stop_at_the_end_of_a_row(step):
    source, like = np.arange(1, 200, dtype=np.uint16), (0,) * step
    for start, length in [(0, 199), (2, 15 * step + 3), (2, 15 * step + 2), (1, 2), (9, 4)]:
        found, expected = np.ones((2, LANES), np.float32)
        _pick(source[:length], start, like, found)
        _pick.py_func(source[:length], start, like, expected)
        np.testing.assert_array_equal(found, expected)


def test_padded_rows_start_on_a_cache_line():
    rows = lanes.padded(3, 2, 37)
    assert rows.shape[:2] == (3, 2) and rows.shape[2] >= 37 + 4 * LANES
    assert rows.ctypes.data % 64 == rows.strides[1] % 64 == 0


@pytest.mark.parametrize("recipe", ["stack", "mfcrf"])
def test_what_scratch_space_held_never_reaches_a_result(monkeypatch, recipe):
    def fused(content):
        def padded(*shape):
            rows = usual(*shape)
            rows[:] = content
            return rows

        users = [
            m
            for m in list(sys.modules.values())
            if getattr(m, "__dict__", {}).get("padded") is usual
        ]
        with monkeypatch.context() as patch:
            for module in users:
                patch.setattr(module, "padded", padded)
            return fuse(frames, recipe, cells={"size": 3}).image

    usual, frames = (
        lanes.padded,
        [np.roll(f, k, 1) for k, f in enumerate(map(read_image, sample_paths()))],
    )
    # It imports the modules that use scratch space.
    fused(0)
    np.testing.assert_array_equal(fused(np.nan), fused(0))
