"""A whole batch: skip what is finished, and hand the rest to workers."""

import logging
import secrets
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from fusekit.batch.cluster import run_on_cluster
from fusekit.batch.grouping import Group
from fusekit.batch.local import run_locally
from fusekit.batch.state import STATE_FOLDER
from fusekit.batch.task import Outcome, Settings, Task
from fusekit.runtime import progress
from fusekit.runtime.atomic import unwritable
from fusekit.runtime.locks import Busy, locked


def run_batch(
    groups: Sequence[Group],
    output: Path,
    settings: Settings,
    workers: int | None = None,
    scheduler: str | None = None,
    tell: Callable[[Outcome], None] = lambda outcome: None,
) -> list[Outcome]:
    """Fuse each group into `output`, here or on a Dask cluster. Outcomes are in their order.

    `tell` gets each as soon as it is known.
    """
    outcomes: dict[str, Outcome] = {}
    state = output.absolute() / STATE_FOLDER
    with _locked(output.absolute()) as alone, _scratch(state, alone) as scratch:
        pending = []
        for group in groups:
            files = tuple(file.absolute() for file in group.files)
            task = Task(replace(group, files=files), settings, output.absolute(), scratch)
            if outcome := task.settled():
                outcomes[group.name] = _announced(outcome)
                tell(outcome)
            else:
                pending.append(task)
        if pending:
            work = (
                run_on_cluster(pending, scheduler) if scheduler else run_locally(pending, workers)
            )
            with closing(work), progress.step("Fusing stacks", len(pending)) as advance:
                for outcome in work:
                    outcomes[outcome.name] = _announced(outcome)
                    tell(outcome)
                    advance()
    return [outcomes[group.name] for group in groups]


def _announced(outcome: Outcome) -> Outcome:
    for notice in outcome.notices:
        level = logging.WARNING if notice.warning else logging.INFO
        progress.log.log(level, f"{outcome.name}: {notice.text}")
    if outcome.status == "fused":
        progress.log.info(f"Wrote {', '.join(outcome.outputs)} in {outcome.seconds:.1f} s.")
    elif outcome.status == "failed":
        progress.log.warning(f"{outcome.name} failed.")
    return outcome


@contextmanager
def _locked(output: Path) -> Iterator[bool]:
    """Make the state folder. Yields whether it is certain that no other batch is using it."""
    state = output / STATE_FOLDER
    with ExitStack() as leaving:
        with unwritable(output):
            missing = [folder for folder in (state, *state.parents) if not folder.exists()]
            state.mkdir(parents=True, exist_ok=True)
        try:
            alone = leaving.enter_context(locked(state / "lock", output, patience=0))
        except Busy:
            raise Busy(
                f"{output}: another batch is writing to this folder. Wait for it to end, or "
                "choose another folder."
            ) from None
        if not alone:
            progress.log.info(
                f"{output} cannot be locked, so run only one batch into it at a time."
            )
        try:
            yield alone
        finally:
            leaving.close()
            _remove_if_unused(missing)


def _remove_if_unused(created: list[Path]) -> None:
    """A batch that made nothing leaves no folders. The first of `created` is the state folder."""
    with suppress(OSError):
        if created and all(path.name == "lock" for path in created[0].iterdir()):
            (created[0] / "lock").unlink(missing_ok=True)
            for folder in created:
                folder.rmdir()


@contextmanager
def _scratch(state: Path, alone: bool) -> Iterator[Path]:
    """A folder for unfinished files. A batch that is `alone` first removes those of killed ones."""
    scratch = state / f"scratch-{secrets.token_hex(6)}"
    try:
        with unwritable(state.parent):
            for stale in state.glob("scratch-*") if alone else ():
                shutil.rmtree(stale, ignore_errors=True)
            scratch.mkdir()
        yield scratch
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
