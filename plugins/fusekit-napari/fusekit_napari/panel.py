"""The panel: choose a layer, a recipe and a guide, fuse, and add the results."""

from collections.abc import Callable, Sequence
from functools import partial

from napari.components import ViewerModel
from napari.layers import Image
from qtpy.QtCore import QCoreApplication, Qt, QTimer
from qtpy.QtWidgets import (
    QComboBox,
    QFormLayout,
    QLabel,
    QLineEdit,
    QProgressBar,
    QPushButton,
    QScrollArea,
    QWidget,
)

import fusekit
from fusekit_napari import layers
from fusekit_napari.job import Fused, Job

RECIPES = ("sections", "best-slice", "max", "mean", "min", "stack", "auto")
# Often enough for a progress bar to look smooth.
POLL_MILLISECONDS = 50
NO_LAYER = "Open an image with a Z axis."
NAME_AXES = "Type a letter for each axis, as in CZYX. T is time, and C is channels."


class Panel(QWidget):
    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__()
        self._viewer = napari_viewer
        self._job: Job | None = None
        self._place: Callable[[Fused], list[Image]]
        self._stacks: list[Image] = []
        self._guides: list[int | Image | None] = []
        self._chosen: Image | None = None

        self.layer, self.recipe, self.guide = QComboBox(), QComboBox(), QComboBox()
        self.axes, self.button, self.bar = QLineEdit(), QPushButton("Fuse"), QProgressBar()
        self.status = QLabel()
        self._lay_out()

        self._timer = QTimer(self)
        self._timer.timeout.connect(self._poll)
        self.layer.currentIndexChanged.connect(self._take_layer)
        self.axes.textChanged.connect(self._offer_guides)
        self.button.clicked.connect(self._start_or_cancel)
        events = napari_viewer.layers.events
        for event in (events.inserted, events.removed, events.renamed):
            event.connect(self._offer_layers)
        self._offer_layers()

    def _lay_out(self) -> None:
        self.recipe.addItems(RECIPES)
        for row, name in enumerate(RECIPES):
            description = fusekit.Recipe.load(name).description
            self.recipe.setItemData(row, description, Qt.ItemDataRole.ToolTipRole)
        self.axes.setToolTip(NAME_AXES)
        self.guide.setToolTip("The channel or layer in which the focus is found.")
        for box in (self.layer, self.guide):
            # A long name must not widen the panel.
            box.setSizeAdjustPolicy(box.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.status.setWordWrap(True)
        self.status.setTextFormat(Qt.TextFormat.PlainText)
        form = QFormLayout(self)
        form.setFieldGrowthPolicy(form.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        form.addRow("Layer", self.layer)
        form.addRow("Axes", self.axes)
        form.addRow("Recipe", self.recipe)
        form.addRow("Guided by", self.guide)
        # A dock gives a wrapped label the height of one line.
        messages = QScrollArea(widgetResizable=True)
        messages.setWidget(self.status)
        self.status.setAlignment(Qt.AlignmentFlag.AlignTop)
        for widget in (self.button, self.bar, messages):
            form.addRow(widget)
        self.bar.hide()

    def _offer_layers(self) -> None:
        images = (each for each in self._viewer.layers if isinstance(each, Image))
        self._stacks = [each for each in images if layers.is_stack(each)]
        _refill(self.layer, [each.name for each in self._stacks], self._stacks, self._chosen)
        self._take_layer()

    def _take_layer(self) -> None:
        chosen = self._stacks[self.layer.currentIndex()] if self._stacks else None
        # napari hands out a new proxy for a layer each time, so `is` cannot compare them.
        if chosen != self._chosen:
            self._chosen = chosen
            self.axes.setText(layers.axes_of(chosen) if chosen else "")
        self._offer_guides()

    def _offer_guides(self) -> None:
        layer, axes = self._chosen, self.axes.text().upper()
        before = self._guides[self.guide.currentIndex()] if self._guides else None
        ready = layer is not None and layers.are_complete(axes, layer)
        offered = layers.guides(layer, axes, self._stacks) if ready else []
        self._guides = [None, *(guide for _, guide in offered)]
        names = ["All channels" if "C" in axes else "Itself", *(name for name, _ in offered)]
        _refill(self.guide, names, self._guides, before)
        if not self._job:
            self.button.setEnabled(ready)
            self.status.setText("" if ready else NAME_AXES if layer else NO_LAYER)

    def _start_or_cancel(self) -> None:
        if self._job:
            self._job.stop.set()
            self.button.setEnabled(False)
            return
        layer, axes, recipe = self._chosen, self.axes.text().upper(), self.recipe.currentText()
        guide = self._guides[self.guide.currentIndex()]
        guide = layers.pixels(guide) if isinstance(guide, Image) else guide
        self._job = job = Job(layers.pixels(layer), axes, recipe, guide)
        self._place = partial(layers.result_layers, layer, axes, recipe)
        for ending in (self.destroyed, QCoreApplication.instance().aboutToQuit):
            ending.connect(lambda *_, stop=job.stop: stop.set())
        self.button.setText("Cancel")
        self.bar.show()
        self._timer.start(POLL_MILLISECONDS)

    def _poll(self) -> None:
        job = self._job
        if not job.future.done():
            progress = job.progress
            self.bar.setRange(0, progress.total)
            self.bar.setValue(progress.done)
            self.status.setText("Cancelling" if job.stop.is_set() else progress.text)
            return
        self._timer.stop()
        self._job = None
        self.bar.hide()
        self.button.setText("Fuse")
        self._offer_guides()
        self.status.setText("Cancelled." if job.stop.is_set() else self._add_results(job))

    def _add_results(self, job: Job) -> str:
        """Returns what to tell the user. An unforeseen error is left for napari to show."""
        try:
            fused = job.future.result()
        except fusekit.FusekitError as error:
            return str(error)
        added = self._place(fused)
        self._viewer.layers.extend(added)
        self._viewer.layers.selection.active = added[0]
        return "\n".join([f"Added {' and '.join(each.name for each in added)}.", *fused.warnings])


def _refill(box: QComboBox, names: list[str], values: Sequence[object], chosen: object) -> None:
    """It keeps its choice if that is still offered, and signals nothing."""
    box.blockSignals(True)
    box.clear()
    box.addItems(names)
    box.setCurrentIndex(values.index(chosen) if chosen in values else 0)
    box.blockSignals(False)
