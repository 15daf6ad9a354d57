"""The work for one stack, the same in a local process and on a Dask worker."""

import secrets
import shutil
import time
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np

import fusekit
from fusekit.batch.grouping import Group
from fusekit.batch.migration import was_made_from
from fusekit.batch.state import (
    Origin,
    ResultRecord,
    file_digest,
    folder_digest,
    key_of,
    picture_digest,
    stamps_digest,
)
from fusekit.errors import FusekitError, OutputError
from fusekit.io.reading import is_image_folder, read_header, scene_by_scene
from fusekit.io.sidecars import sidecars
from fusekit.outputs import seals
from fusekit.outputs.found_edits import found_edits, possible_edits
from fusekit.outputs.job import Outputs, Retouches, lossless_suffix, run_job
from fusekit.outputs.kinds import BY_NAME
from fusekit.outputs.originals import Existing, Inputs, check_existing, stale_among
from fusekit.outputs.result import Options
from fusekit.recipes.recipe import Recipe
from fusekit.runtime.atomic import remove, together
from fusekit.runtime.notices import Notice, collecting


@dataclass(frozen=True)
class Settings:
    """What is done with every stack."""

    recipe: Recipe
    # Of the results. By default, one that loses nothing.
    suffix: str | None = None
    # The names of the outputs that are wanted besides the image.
    kinds: tuple[str, ...] = ()
    channel: str | None = None
    # Whether any unedited result may be replaced, and not only those of the same stack.
    overwrite: bool = False
    options: Options = field(default_factory=Options)
    time_as_focus: bool = False
    # Whether the edits that the editor has kept for each stack are applied.
    edits: bool = True

    @cached_property
    def method(self) -> list[object]:
        """What a result's pixels depend on, apart from the frames."""
        referred = map(file_digest, self.recipe.files())
        method = [self.recipe.to_toml(), self.suffix, "labels" in self.kinds, self.channel]
        # Only what differs from the default counts, so a new option leaves stored keys valid.
        usual = asdict(Options(private_exif=self.options.private_exif))
        options = [item for item in asdict(self.options).items() if item not in usual.items()]
        options += [("time_as_focus", True)] * self.time_as_focus
        return [*method, *referred, *sorted(set(self.kinds) - {"labels"}), *options]


@dataclass(frozen=True)
class Outcome:
    name: str
    status: Literal["fused", "skipped", "failed"]
    # Paths in the output folder.
    outputs: list[str] = field(default_factory=list)
    error: str | None = None
    # As in a job's report.
    frames: list[str] = field(default_factory=list)
    order: list[int] = field(default_factory=list)
    diagnosis: dict[str, object] = field(default_factory=dict)
    notices: list[Notice] = field(default_factory=list)
    seconds: float = 0.0

    @property
    def warnings(self) -> list[str]:
        return [notice.text for notice in self.notices if notice.warning]


@dataclass(frozen=True)
class Task:
    """All paths are absolute, as a worker has a current folder of its own."""

    group: Group
    settings: Settings
    output: Path
    # Results are made here, and moved to `output` when they are complete.
    scratch: Path
    version: str = fusekit.__version__

    def key(self) -> str:
        chosen, group, files = self.settings, self.group, self.group.files
        beside = [each for file in files for each in sidecars(file)]
        notes = [each for each in beside if each.suffix.lower() == ".xmp"]
        if chosen.edits:
            notes += possible_edits(group.anchor, group.paged, self.output, group.flat_name)
            notes += [group.edits] if group.edits else []
        twins = [each for each in beside if each.suffix.lower() != ".xmp"]
        method = [*chosen.method, *filter(None, (self.group.scene, self.group.pattern))]
        private = chosen.options.private_exif
        return key_of(self.version, method, private, [*files, *twins], notes)

    def failed(self, error: str) -> Outcome:
        return Outcome(self.group.name, "failed", error=error)

    def settled(self) -> Outcome | None:
        """The outcome, if it needs no work: the stack is finished, or is known to be bad."""
        if self.group.error:
            return self.failed(self.group.error)
        record = ResultRecord.load(self.output, self.group.name)
        try:
            if record.key != self.key() or not self._has_frames_of(record):
                return None
            found = {name: file_digest(self.output / name) for name in record.outputs}
        except OSError:
            return None
        changed = [name for name, digest in found.items() if digest != record.outputs[name]]
        if any(record.made(found[name]) for name in changed):
            return None
        advice = "was edited, and is kept. To have it redone, move or delete it."
        texts = (f"{name} {advice}" for name in changed)
        notices = [Notice("edited", text, warning=True) for text in texts]
        return Outcome(self.group.name, "skipped", list(record.outputs), notices=notices)

    def _has_frames_of(self, record: ResultRecord) -> bool:
        """Files in another folder may match in name, size and time, so those are read, once."""
        if not record.origin or record.origin.folder == folder_digest(self.group.files):
            return True
        origin = Origin.of(self.group.files)
        if moved := origin.frames == record.origin.frames:
            updated = record.model_copy(
                update={"origin": origin, "stamps": stamps_digest(self.group.files)}
            )
            updated.save(self.output, self.group.name, self.scratch)
        return moved


def perform(task: Task) -> Outcome:
    """Fuse the stack. Whatever goes wrong is an outcome, as it must not stop other stacks."""
    began = time.perf_counter()
    with collecting() as notices, scene_by_scene():
        try:
            outcome = _fuse(task)
        except FusekitError as error:
            outcome = task.failed(str(error))
        except Exception as error:
            outcome = task.failed(f"{type(error).__name__}: {error}")
    return replace(outcome, notices=notices, seconds=time.perf_counter() - began)


def _fuse(task: Task) -> Outcome:
    if task.version != fusekit.__version__:
        raise FusekitError(f"The worker has fusekit {fusekit.__version__}, not {task.version}.")
    if not task.scratch.is_dir():
        raise OutputError(f"The worker cannot see {task.output}. It must be on shared storage.")
    settings, name = task.settings, task.group.name
    series = task.group.opened(settings.channel, settings.time_as_focus)
    # Taken before the pixels are read, so that a frame changed meanwhile is fused again.
    key, origin = task.key(), Origin.of(task.group.files)
    marks = {"stamps": stamps_digest(task.group.files), "picture": picture_digest(task.group.files)}
    image = name + (settings.suffix or lossless_suffix(series, settings.options.bits))
    others = {kind: name + BY_NAME[kind].ending(series) for kind in settings.kinds}

    def outputs_at(place: Callable[[str], Path]) -> Outputs:
        paths = {kind: place(each) for kind, each in others.items()}
        return Outputs(place(image), paths, settings.options)

    outputs_at(task.output.joinpath).check_formats(series)
    names = [file.as_posix() for file in outputs_at(Path).files(series)]

    def left_over() -> dict[str, bool]:
        found = outputs_at(task.output.joinpath).earlier(series).items()
        return {path.relative_to(task.output).as_posix(): changed for path, changed in found}

    _replaceable(task, dict.fromkeys(names), left_over(), origin)

    found = found_edits(series, task.output, task.group.flat_name) if settings.edits else ()
    if task.group.edits and len(series) == 1:
        found = (task.group.edits,)
    retouches = Retouches(found=found)
    folder = task.scratch / secrets.token_hex(6)
    folder.mkdir()
    try:
        outputs = outputs_at(lambda each: folder / Path(each).name)
        # The drafts go straight to their places, and never get their names in `folder`.
        with together() as waiting:
            report = run_job(series, settings.recipe, outputs, retouches=retouches)
            made = {path: draft for draft, path in waiting}
            planned = zip(names, map(Path.resolve, outputs.files(series)), strict=True)
            drafts = {each: made[path] for each, path in planned if path in made}
            old = left_over()
            record = _record(task, key, origin, drafts, old).model_copy(update=marks)
            stale = stale_among(map(task.output.joinpath, old), map(task.output.joinpath, drafts))
            for each in drafts:
                (task.output / each).parent.mkdir(parents=True, exist_ok=True)
            waiting[:] = [
                record.drafted(task.output, name, folder),
                *((draft, task.output / each) for each, draft in drafts.items()),
            ]
        for path in stale:
            remove(path)
    finally:
        shutil.rmtree(folder, ignore_errors=True)
    return Outcome(
        name,
        "fused",
        list(drafts),
        frames=report.frames,
        order=report.order,
        diagnosis=report.diagnosis,
    )


def _record(
    task: Task, key: str, origin: Origin, drafts: Mapping[str, Path], left_over: Mapping[str, bool]
) -> ResultRecord:
    """The record of these drafts, if they may replace what is there."""
    digests = {name: file_digest(draft) for name, draft in drafts.items()}
    replaced = _replaceable(task, drafts, left_over, origin) - set(digests.values())
    known = ResultRecord.load(task.output, task.group.name).files
    former = {name: known[name] for name in known if name not in {*drafts, *left_over}}
    return ResultRecord(
        key=key, outputs=digests, replaces=sorted(replaced), former=former, origin=origin
    )


def _replaceable(
    task: Task, drafts: Mapping[str, Path | None], left_over: Mapping[str, bool], origin: Origin
) -> set[str]:
    """The digests of the files that would be replaced or removed. Refuses any that must stay.

    Before the work, each draft is None. `left_over` is as `Outputs.earlier` gives it.
    """
    record, settings = ResultRecord.load(task.output, task.group.name), task.settings
    inputs = Inputs([*task.group.files, *settings.recipe.sources, *settings.recipe.files()])
    digests, guarded = {}, []
    for name in dict.fromkeys([*drafts, *left_over]):
        if not (path := task.output / name).exists():
            continue
        digests[name] = file_digest(path) if path.is_file() or is_image_folder(path) else ""
        made, recorded = record.made(digests[name]), name in record.files
        refusal = inputs.refusal(path, named=False, made=made or recorded)
        if refusal or not made:
            if recorded:
                edited = digests[name] != record.files[name]
            else:
                edited = left_over.get(name, False) or seals.is_broken(path)
            guarded.append(Existing(path, refusal, edited))
    check_existing(guarded, settings.overwrite)
    if settings.overwrite or not digests or _is_same_stack(task, record, origin):
        return set(digests.values())
    for name in digests:
        path, draft = task.output / name, drafts.get(name)
        # Tagging frames in place changes their files, but then the result's pixels stay the same.
        in_place = not record.origin or record.origin.folder == origin.folder
        if not in_place or (draft and not _same_pixels(path, draft)):
            raise OutputError(
                f"{path} was made from other frames than those now in "
                f"{task.group.files[0].parent}, and is kept. Choose another output folder, or pass "
                "--overwrite to replace it."
            )
    return set(digests.values())


def _is_same_stack(task: Task, record: ResultRecord, origin: Origin) -> bool:
    if record.origin:
        return record.origin.is_revised_by(origin)
    settings = task.settings
    return was_made_from(record, task.output, task.group.files, settings.recipe, settings.channel)


def _same_pixels(first: Path, second: Path) -> bool:
    try:
        ones, others = read_header(first), read_header(second)
    except FusekitError:
        # Such as a mesh.
        return file_digest(first) == file_digest(second)
    pairs = zip(ones, others, strict=False)
    return len(ones) == len(others) and all(np.array_equal(a.load(), b.load()) for a, b in pairs)
