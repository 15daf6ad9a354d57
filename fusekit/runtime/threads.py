"""The thread pool. Callers split work by its size alone, so results never depend on the pool."""

import contextvars
import math
import os
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from functools import cache, partial
from itertools import islice
from queue import Empty, SimpleQueue
from typing import TypeVar

from fusekit.errors import FusekitError
from fusekit.runtime.stopping import stop_if_asked

T = TypeVar("T")
R = TypeVar("R")

# For fusekit's own processes, in which the threads of BLAS and OpenCV would only compete with the
# pool. The libraries read these variables when they are loaded.
SERIAL_LIBRARIES = dict.fromkeys(
    ("OPENCV_FOR_THREADS_NUM", "OPENBLAS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)
# On Windows, Ctrl-C does not interrupt a wait for a lock, so every long wait is made in steps.
_WAKING_SECONDS = 0.2

_inside_pool = contextvars.ContextVar("inside_pool", default=False)


def thread_count() -> int:
    """`FUSEKIT_THREADS` if it is set, else the number of cores that this process may use."""
    if text := os.environ.get("FUSEKIT_THREADS"):
        if not text.isdecimal() or int(text) < 1:
            raise FusekitError(f"FUSEKIT_THREADS must be a positive whole number, not '{text}'.")
        return int(text)
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@cache
def _pool(workers: int, process: int) -> ThreadPoolExecutor:
    # Keyed by process, because a forked child inherits the pool but not its threads.
    return ThreadPoolExecutor(workers, thread_name_prefix="fusekit")


def _submit(function: Callable[[T], R], item: T) -> Future[R]:
    context = contextvars.copy_context()
    context.run(_inside_pool.set, True)
    return _pool(thread_count(), os.getpid()).submit(context.run, function, item)


def stream(function: Callable[[T], R], items: Iterable[T], ahead: int) -> Iterator[R]:
    """Yield `function(item)` in order, with at most `ahead` more results under way."""
    if _inside_pool.get() or thread_count() == 1:
        yield from map(function, items)
        return
    pending: deque[Future[R]] = deque()
    waiting = iter(items)
    try:
        pending.extend(_submit(function, item) for item in islice(waiting, ahead))
        while pending:
            result(pending[0])
            pending.extend(_submit(function, item) for item in islice(waiting, 1))
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()


def parallel_map(function: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """`[function(item) for item in items]`, on the pool. Nested calls run serially."""
    work = list(items)
    if len(work) == 1:
        return [function(work[0])]
    return list(stream(function, work, ahead=len(work)))


def started(function: Callable[[], R]) -> Callable[[], R]:
    """Start `function` on the pool, if there is one. Calling what is returned gives its result."""
    if _inside_pool.get() or thread_count() == 1:
        return function
    return partial(result, _submit(lambda _: function(), None))


def interruptible(function: Callable[[], R]) -> R:
    """Call `function` on a thread of its own, so that Ctrl-C need not wait for a long kernel."""
    return result(in_background(function))


def in_background(function: Callable[[], R]) -> Future[R]:
    """Start `function` on a thread that does not keep the program from ending."""
    outcome: Future[R] = Future()

    def work() -> None:
        try:
            outcome.set_result(function())
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=contextvars.copy_context().run, args=[work], daemon=True).start()
    return outcome


def result(future: Future[R]) -> R:
    """`future.result`, which Ctrl-C can interrupt on any system."""
    while not future.done():
        wait([future], _WAKING_SECONDS)
    return future.result()


def next_item(items: SimpleQueue[T], timeout: float | None = None) -> T:
    """`items.get`, which Ctrl-C can interrupt on any system. Raises `TimeoutError`."""
    deadline = time.monotonic() + (math.inf if timeout is None else timeout)
    while True:
        stop_if_asked()
        with suppress(Empty):
            return items.get(timeout=max(0.0, min(deadline - time.monotonic(), _WAKING_SECONDS)))
        if time.monotonic() >= deadline:
            raise TimeoutError
