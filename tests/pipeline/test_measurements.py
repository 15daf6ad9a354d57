import numpy as np
import pytest

from fusekit import Prior, Recipe, open_stack
from fusekit.activity.ica import Ica
from fusekit.activity.sml import Sml
from fusekit.frames.region import Region
from fusekit.pipeline import measurements as gathering
from fusekit.pipeline.measurements import Measurements, gather

MFCRF = Recipe.load("mfcrf")


def measure(stack, estimators=MFCRF.activity, **options):
    measured = Measurements(stack, estimators, MFCRF.prior, **options)
    gather(stack, [measured])
    return measured.evidence.activity, measured.evidence.brightness, measured.totals[0].sums


@pytest.fixture
def stack(striped):
    return open_stack(striped(3, shape=(61, 47))[0])


@pytest.mark.parametrize("cell", [1, 3])
def test_strips_leave_no_trace(stack, monkeypatch, cell):
    whole = measure(stack, cell=cell)
    monkeypatch.setattr(gathering, "STRIP_PIXELS", 1)
    monkeypatch.setattr(gathering, "STRIP_MARGINS", 1)
    for expected, found in zip(whole, measure(stack, cell=cell), strict=True):
        np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-3)


def test_a_region_is_a_crop_of_the_whole(stack):
    region = Region(9, 40, 0, 30)
    for expected, found in zip(measure(stack), measure(stack, region=region), strict=True):
        np.testing.assert_allclose(found, expected[:, 9:40, :30], rtol=1e-4, atol=1e-3)


@pytest.mark.parametrize("estimators", [[Sml()], [Ica()]], ids=["every pixel", "sampled"])
def test_cells_hold_the_mean_activity(stack, estimators):
    fine, coarse = measure(stack, estimators)[0], measure(stack, estimators, cell=4)[0]
    assert coarse.shape == (3, 16, 12)
    if estimators[0].selective:
        # Each square of 3×3 pixels has the value at its centre.
        fine = fine[:, 1::3, 1::3].repeat(3, axis=1).repeat(3, axis=2)
    means = fine[:, :60, :44].reshape(3, 15, 4, 11, 4).mean(axis=(2, 4))
    np.testing.assert_allclose(coarse[:, :15, :11], means, rtol=1e-4)


@pytest.mark.parametrize("shape", [(24, 1), (20, 24)])
@pytest.mark.parametrize("dtype", ["float32", "float64", "float16", "int64"])
def test_statistics_may_be_views_that_repeat_their_items(shape, dtype):
    ramp = np.arange(1000).astype(dtype)

    def views(rows, columns):
        windows = np.lib.stride_tricks.sliding_window_view(ramp, columns)[:rows]
        return [np.broadcast_to(ramp[1:2], (rows, columns)), windows]

    class Viewing(Prior):
        margin = 0

        def statistics(self, patch):
            return views(*patch.shape)

        def terms(self, totals):
            return []

    stack = open_stack([np.zeros(shape, np.uint8)] * 2)
    measured = Measurements(stack, [], [Viewing()])
    gather(stack, [measured])
    np.testing.assert_array_equal(measured.totals[0].sums, 2 * np.array(views(*shape)))
