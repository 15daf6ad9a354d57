"""The shelf that the user has chosen, the work on all of its stacks, and what is known of each."""

import os
import threading
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from fusekit.batch.dividing import Divider
from fusekit.batch.group import Group
from fusekit.batch.running import run_batch
from fusekit.batch.task import Outcome, Settings
from fusekit.editor import folders
from fusekit.editor.bodies import Quality, WholePath
from fusekit.editor.dividing import FileNumbers, divide
from fusekit.editor.raw_twins import raw_group
from fusekit.editor.shelf import Shelf
from fusekit.editor.steps import Steps
from fusekit.editor.wording import explained
from fusekit.errors import FusekitError, InputError
from fusekit.io.writing import takes_raw
from fusekit.outputs.result import Options
from fusekit.prepare.sensor.wall import check_wall
from fusekit.recipes.dust import dust_map_of, with_dust_map
from fusekit.recipes.recipe import Recipe
from fusekit.retouch.edits import Record
from fusekit.runtime import progress
from fusekit.runtime.stopping import Stopped, stopped_by

# How long a job that is stopped with the server gets to remove its unfinished files.
ENDING_SECONDS = 5


class Choice(Record):
    folder: WholePath
    # Where its results went the last time.
    last_output: WholePath | None = None


class Order(Record):
    # That of the shelf which the page showed.
    edition: int


class Output(Order):
    path: WholePath


class Division(Order):
    # The numbers of each stack's files.
    stacks: tuple[tuple[int, ...], ...]
    automatic: bool = False


class DustMap(Order):
    # The number of a file of the shelf, or else any path; or neither, for none.
    file: int | None = None
    path: WholePath | None = None


class Batch(Order):
    # By default, one that loses nothing.
    suffix: Literal[".tif", ".png", ".jpg", ".dng"] | None = None
    quality: Quality = None
    private_exif: bool = False


class Job:
    """Work in the background, which the page follows and may stop."""

    def __init__(self, kind: str, work: Callable[[], None]) -> None:
        self._kind, self._steps, self.stop = kind, Steps(), threading.Event()
        self.status, self._error = "running", ""
        self._thread = threading.Thread(target=self._run, args=[work], daemon=True)
        self._thread.start()

    def end(self) -> None:
        self.stop.set()
        self._thread.join(ENDING_SECONDS)

    def state(self, shelf: Shelf) -> dict[str, Any]:
        return {
            "kind": self._kind,
            "status": self.status,
            "progress": self._steps.latest,
            "error": shelf.plainly(self._error),
        }

    def _run(self, work: Callable[[], None]) -> None:
        try:
            with progress.shown_on(self._steps), stopped_by(self.stop):
                work()
            self.status = "done"
        except Stopped:
            self.status = "stopped"
        except Exception as error:
            self._error, self.status = explained(error), "failed"


class Library:
    """One job runs at a time."""

    def __init__(self, shelf: Shelf, recipe: Recipe) -> None:
        self.shelf, self.recipe, self._first = shelf, recipe, shelf
        self._first_recipe = recipe
        self.job: Job | None = None
        self.files = FileNumbers()
        self._lock, self._edition = threading.Lock(), 0
        # By the stacks' numbers.
        self._outcomes: dict[int, Outcome] = {}
        self._errors: dict[int, str] = {}

    @property
    def chooses(self) -> bool:
        """Whether the page may choose folders, since none was named when fusekit started."""
        return not (self._first.stacks or self._first.path)

    @property
    def busy(self) -> bool:
        return bool(self.job and self.job.status == "running")

    def state(self) -> dict[str, Any]:
        shelf, job = self.shelf, self.job
        return {
            "chooses": self.chooses,
            "edition": self._edition,
            "folder": shelf.path and folders.labelled(shelf.path),
            "output": folders.labelled(shelf.output),
            "dust_map": (wall := dust_map_of(self.recipe)) and wall.name,
            "job": job and job.state(shelf),
            "left_out": [
                self.files.entry(file) | {"reason": shelf.plainly(reason)}
                for file, reason in shelf.left_out.items()
            ],
            "stacks": [self._listed(shelf, number) for number in shelf.numbers],
        }

    def rescan(self) -> None:
        with self._lock:
            self._adopt(self.shelf.rescanned())

    def _adopt(self, shelf: Shelf) -> None:
        """What is known of a stack holds only for the frames that it had."""
        for number, old in enumerate(self.shelf.stacks, shelf.first):
            if shelf.stack(number).files != old.files:
                self._outcomes.pop(number, None)
                self._errors.pop(number, None)
        self.shelf = shelf

    def divide(self, division: Division) -> None:
        with self._lock:
            self._check_idle(division)
            stacks = [self.files.files(numbers, self.shelf) for numbers in division.stacks]
            divide(self.shelf, stacks, division.automatic)
            self._adopt(replace(self.shelf, stamp=None).rescanned())
            self.job = None

    def note(self, number: int, error: str | None) -> None:
        """Remember how reading a stack went."""
        if error:
            self._errors[number] = error
        else:
            self._errors.pop(number, None)

    def choose(self, choice: Choice) -> None:
        """Its stacks get new numbers, so that no tab of an earlier folder reaches them."""
        named = self._first.output if self._first.output_named else None
        output = named or choice.last_output or folders.usual_output(choice.folder)

        def find() -> None:
            found = self.shelf.found()
            with self._lock:
                self.shelf = found

        with self._lock:
            self._check_idle()
            first = self.shelf.first + len(self.shelf.stacks)
            self.shelf = replace(
                self._first,
                path=choice.folder,
                output=output,
                first=first,
                search=replace(self._first.search, divider=Divider()),
            )
            # A dust map is one day's.
            self.recipe = self._first_recipe
            self._edition += 1
            self.job = Job("finding", find)

    def write_to(self, output: Output) -> None:
        with self._lock:
            self._check_idle(output)
            self.shelf, self.job = replace(self.shelf, output=output.path, stamp=None), None
            self._outcomes.clear()

    def use_dust_map(self, choice: DustMap) -> None:
        with self._lock:
            self._check_idle(choice)
            wall = choice.path
            if choice.file is not None:
                [wall] = self.files.files([choice.file], self.shelf)
            recipe = with_dust_map(self.recipe, wall)
            if wall:
                check_wall(wall)
            self.recipe, self.job = recipe, None
            self._outcomes.clear()
            self._errors.clear()

    def fuse_all(self, batch: Batch) -> None:
        def fuse() -> None:
            self.rescan()
            shelf = self.shelf
            # The names of results depend on what the output folder holds by now.
            groups = shelf.found().stacks if shelf.path else shelf.stacks
            listed = {_identity(shelf.stack(n)): n for n in shelf.numbers}
            numbers = {group.name: listed.get(_identity(group)) for group in groups}
            settings = Settings(
                self.recipe,
                batch.suffix,
                channel=shelf.channel,
                options=Options(private_exif=batch.private_exif, quality=batch.quality),
                time_as_focus=shelf.time_as_focus,
            )

            def tell(outcome: Outcome) -> None:
                if (number := numbers[outcome.name]) is not None:
                    self._outcomes[number] = outcome

            fused = list(map(shelf.with_edits, groups))
            if takes_raw(batch.suffix or ""):
                fused = list(map(raw_group, fused))
            run_batch(fused, shelf.output, settings, tell=tell)

        with self._lock:
            self._check_idle(batch)
            if not self.shelf.numbers:
                raise InputError("There are no stacks to fuse.")
            self._outcomes.clear()
            self.job = Job("fusing", fuse)

    def _check_idle(self, order: Order | None = None) -> None:
        if order and order.edition != self._edition:
            raise FusekitError("Another folder was chosen meanwhile, in another tab.")
        if self.busy:
            raise FusekitError("fusekit is still at work on this folder. Wait, or stop that first.")

    def _listed(self, shelf: Shelf, number: int) -> dict[str, Any]:
        stack, outcome = shelf.stack(number), self._outcomes.get(number)
        error = stack.error or self._errors.get(number) or (outcome and outcome.error)
        return {
            "number": number,
            "name": stack.name,
            "files": len(stack.files),
            "divisible": bool(stack.files) and stack.files[0] in shelf.frames,
            "opens": not stack.error,
            "error": shelf.plainly(error, stack) if error else None,
            "edited": bool(stack.files) and any(map(os.path.lexists, shelf.edits_places(stack))),
            "status": outcome and outcome.status,
            "result": Path(outcome.outputs[0]).name if outcome and outcome.outputs else None,
            "warnings": [shelf.plainly(text, stack) for text in outcome.warnings]
            if outcome
            else [],
        }


def _identity(stack: Group) -> object:
    return (stack.files, stack.scene) if stack.files else stack.name
