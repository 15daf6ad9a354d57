"""Locks between processes. The system frees one if its holder is killed."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fusekit.errors import OutputError
from fusekit.runtime.atomic import unwritable

# What network shares without locks answer.
_NO_LOCKS = (errno.ENOLCK, errno.ENOTSUP, errno.EOPNOTSUPP, errno.ENOSYS)


class Busy(OutputError):
    """Another process kept the lock for longer than we would wait."""


@contextmanager
def locked(lock: Path, guarded: Path, patience: float) -> Iterator[bool]:
    """Hold the file `lock`, which stands for `guarded`, after waiting up to `patience` seconds.

    Yields False where the file system has no locks, as work must be possible there too.
    """
    from filelock import FileLock, Timeout

    holder = FileLock(lock, patience)
    with unwritable(guarded):
        try:
            holder.acquire()
        except Timeout:
            raise Busy(f"{guarded}: another fusekit is writing to it. Try again.") from None
        except NotImplementedError:
            # Older releases of filelock raise this for ENOSYS.
            pass
        except OSError as error:
            if error.errno not in _NO_LOCKS:
                raise
    try:
        yield holder.is_locked
    finally:
        holder.release()
