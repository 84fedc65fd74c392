"""The lock of a league's one writer. The system releases it when that process ends."""

import errno
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from filelock import FileLock

_UNSUPPORTED = errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP, errno.EINVAL


@contextmanager
def locked(file: Path, seconds: float) -> Iterator[None]:
    """Raises TimeoutError if another holds it for that long.

    Some network mounts lack `flock`. They do have SQLite's own locks, or no league would work.
    """
    if _has_flock(file):
        with FileLock(file, timeout=seconds):
            yield
        return
    with closing(sqlite3.connect(file, seconds, isolation_level=None)) as db:
        try:
            db.execute("PRAGMA journal_mode = OFF")
            db.execute("BEGIN EXCLUSIVE")
        except sqlite3.OperationalError as error:
            is_held = error.sqlite_errorname == "SQLITE_BUSY"
            raise (TimeoutError if is_held else OSError)(None, str(error), str(file)) from error
        yield


def _has_flock(file: Path) -> bool:
    """It asks of the folder, since closing a file would drop this process's other locks on it."""
    if os.name != "posix":
        return True
    import fcntl

    descriptor = os.open(file.parent, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return error.errno not in _UNSUPPORTED
    finally:
        os.close(descriptor)
    return True
