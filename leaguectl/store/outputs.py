"""Writing files: checks beforehand, and writes that survive a crash."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from leaguectl.core.errors import UsageError


def check_output(file: Path) -> None:
    """Refuses a path that cannot be written, before any time is spent on its contents."""
    if file.exists() and not file.is_file():
        raise UsageError(f"{file} is not an ordinary file. Name a file to write.")
    if not file.parent.is_dir():
        raise UsageError(f"There is no folder {file.parent}. Create it, or name another file.")
    if not os.access(file.parent, os.W_OK):
        raise UsageError(f"You may not write in {file.parent}. Name another file.")


def check_model_output(file: Path) -> None:
    check_output(file)
    if file.suffix.lower() == ".onnx":
        raise UsageError(f"This writes a .safetensors model, so {file} needs that ending.")


@contextmanager
def open_atomically(file: Path) -> Iterator[BinaryIO]:
    """A stream that replaces `file` when the block ends well. Readers never find a part of it."""
    partial = file.with_name(f".{file.name}.{os.getpid()}.partial")
    try:
        partial.unlink(missing_ok=True)
        with open_synced(partial) as stream:
            yield stream
        partial.replace(file)
    except OSError as error:
        if error.filename != str(partial):
            raise
        raise OSError(error.errno, error.strerror, str(file)) from error
    finally:
        with suppress(OSError):
            partial.unlink(missing_ok=True)


def write_atomically(file: Path, data: bytes) -> None:
    with open_atomically(file) as stream:
        stream.write(data)


@contextmanager
def open_synced(file: Path) -> Iterator[BinaryIO]:
    """A stream whose bytes are on the disk when the block ends. Its errors name the file."""
    try:
        with file.open("wb") as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
    except OSError as error:
        raise OSError(error.errno, error.strerror, error.filename or str(file)) from error


def sync_folder(folder: Path) -> None:
    """Puts its new entries on the disk. Windows and some network mounts cannot be asked to."""
    if os.name != "posix":
        return
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTSUP, errno.ENOSYS):
            raise
    finally:
        os.close(descriptor)
