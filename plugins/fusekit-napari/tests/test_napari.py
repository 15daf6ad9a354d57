"""The panel's real widgets, without a screen. Only a canvas needs OpenGL, so there is none."""

import pkgutil
import threading
import time

import npe2
import numpy as np
import pytest
from napari.components import ViewerModel
from napari.utils._proxies import PublicOnlyProxy
from qtpy.QtCore import QEvent
from qtpy.QtWidgets import QApplication

import fusekit
from fusekit.synthetic import sections

PATIENCE = 120
VOLUME = np.array(sections(5, (48, 64), seed=1).frames)
OTHER = np.array(sections(5, (48, 64), seed=2).frames)


class Slow:
    """A lazy array whose planes wait for `gate` on every thread but the main one."""

    shape, dtype, ndim, size = VOLUME.shape, VOLUME.dtype, VOLUME.ndim, VOLUME.size

    def __init__(self):
        self.gate, self.waiting = threading.Event(), threading.Event()

    def __getitem__(self, key):
        if threading.current_thread() is not threading.main_thread():
            self.waiting.set()
            assert self.gate.wait(PATIENCE)
        return VOLUME[key]


@pytest.fixture(scope="module")
def application():
    return QApplication.instance() or QApplication(["tests", "-platform", "offscreen"])


@pytest.fixture
def viewer():
    return ViewerModel()


@pytest.fixture
def panel(application, viewer):
    manifest = npe2.PluginManifest.from_distribution("fusekit-napari")
    [command] = manifest.contributions.commands
    assert [widget.command for widget in manifest.contributions.widgets] == [command.id]
    # As napari passes it to a plugin.
    return pkgutil.resolve_name(command.python_name)(PublicOnlyProxy(viewer))


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        QApplication.processEvents()
        time.sleep(0.005)


def fuse(panel, **choices):
    for name, text in choices.items():
        getattr(panel, name).setCurrentText(text)
        assert getattr(panel, name).currentText() == text
    panel.button.click()
    assert panel.button.text() == "Cancel"
    wait_until(lambda: panel.button.text() == "Fuse")


def test_the_result_and_its_heights_lie_on_the_stack(viewer, panel):
    place = {"scale": (2, 0.5, 0.25), "translate": (10, 3, 4), "units": "um"}
    source = viewer.add_image(VOLUME, name="cells", colormap="green", **place)
    fuse(panel)
    picture, heights = viewer.layers["cells sections"], viewer.layers["cells sections heights"]
    expected = fusekit.fuse(VOLUME, "sections")
    np.testing.assert_array_equal(picture.data, expected.image)
    np.testing.assert_allclose(heights.data, expected.heights(2) + 10, rtol=1e-5)
    assert np.isfinite(heights.data).any() and picture.colormap.name == "green"
    for layer in (picture, heights):
        np.testing.assert_allclose(layer.extent.world, source.extent.world[:, 1:])
        assert layer.units == source.units[1:]


def test_unnamed_axes_must_be_named_and_a_channel_guides(viewer, panel):
    both = np.stack([VOLUME, OTHER], axis=1)
    viewer.add_image(both, name="two")
    assert panel.axes.text() == "??YX" and not panel.button.isEnabled()
    panel.axes.setText("zcyx")
    fuse(panel, guide="Channel 1")
    expected = fusekit.fuse(both, "sections", axes="ZCYX", channel=1).image
    assert (expected != fusekit.fuse(both, "sections", axes="ZCYX", channel=0).image).any()
    np.testing.assert_array_equal(viewer.layers["two sections"].data, expected.transpose(2, 0, 1))
    assert viewer.layers["two sections heights"].data.shape == VOLUME.shape[1:]


def test_another_layer_guides(viewer, panel):
    both = np.stack([VOLUME, OTHER])
    viewer.add_image(both, channel_axis=0, name=["actin", "nuclei"])
    viewer.add_image(OTHER, name="elsewhere", translate=(0, 100, 0))
    assert panel.guide.findText("elsewhere") < 0
    fuse(panel, layer="actin", guide="nuclei")
    expected = fusekit.fuse(both, "sections", axes="CZYX", channel=1).image[..., 0]
    np.testing.assert_array_equal(viewer.layers["actin sections"].data, expected)


def test_each_time_point_shows_at_every_z(viewer, panel):
    series = np.stack([VOLUME, OTHER])
    levels = [series, series[..., ::2, ::2]]
    viewer.add_image(levels, name="film", axis_labels=("time", "z", "y", "x"), scale=(60, 2, 1, 1))
    fuse(panel, recipe="max")
    assert [layer.name for layer in viewer.layers] == ["film", "film max"]
    assert viewer.dims.nsteps[:2] == series.shape[:2] and panel.layer.count() == 1
    for moment, z in np.ndindex(series.shape[:2]):
        viewer.dims.current_step = (moment, z, 0, 0)
        shown = viewer.layers["film max"].get_value(viewer.dims.point, world=True)
        assert shown == series[moment].max(axis=0)[viewer.dims.current_step[2:]]


def test_colours_stay_colours(viewer, panel):
    colours = np.stack([VOLUME, OTHER, VOLUME], axis=-1)
    viewer.add_image(colours, name="stain", rgb=True)
    fuse(panel, recipe="min")
    assert viewer.layers["stain min"].rgb
    np.testing.assert_array_equal(viewer.layers["stain min"].data, colours.min(axis=0))


def test_the_window_lives_while_it_fuses_and_can_cancel(viewer, panel):
    viewer.add_image(slow := Slow())
    panel.button.click()
    wait_until(lambda: slow.waiting.is_set() and panel.status.text())
    assert panel.bar.isVisibleTo(panel)
    panel.button.click()
    slow.gate.set()
    wait_until(lambda: panel.status.text() == "Cancelled.")
    assert len(viewer.layers) == 1
    fuse(panel, recipe="max")
    assert len(viewer.layers) == 2


def test_closing_the_panel_stops_the_work(viewer, panel):
    viewer.add_image(slow := Slow())
    panel.button.click()
    job = panel._job
    wait_until(slow.waiting.is_set)
    panel.deleteLater()
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    slow.gate.set()
    assert isinstance(job.future.exception(PATIENCE), fusekit.Stopped)
    viewer.add_image(VOLUME)


def test_the_choice_follows_the_layers_and_bad_input_is_told(viewer, panel):
    viewer.add_image(VOLUME[0])
    assert not panel.button.isEnabled() and "Open an image" in panel.status.text()
    first, thin = viewer.add_image(VOLUME), viewer.add_image(VOLUME[:1], name="thin")
    panel.layer.setCurrentText("thin")
    thin.name = "one plane"
    viewer.layers.remove(first)
    assert panel.layer.currentText() == "one plane"
    fuse(panel)
    assert "at least two frames" in panel.status.text() and len(viewer.layers) == 2
