"""Files that commands write for the user, outside any league."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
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
def stream_atomically(file: Path) -> Iterator[BinaryIO]:
    """Like `write_atomically`, for more than fits in memory. An exception keeps the old file."""
    partial = file.with_name(f".{file.name}.{os.getpid()}.partial")
    try:
        with partial.open("wb") as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        partial.replace(file)
    finally:
        partial.unlink(missing_ok=True)
