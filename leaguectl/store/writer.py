"""The one writer of a league's folder."""

import contextlib
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import tomli_w
from filelock import FileLock, Timeout

from leaguectl.core.errors import LeagueError, UsageError
from leaguectl.store import database
from leaguectl.store.database import Entry, Saved
from leaguectl.store.folder import KEY, Folder, key_of

_OURS = {"league.db", "league.db-journal", "trainer.lock", "weights", "lost+found"}
_CONFIG_NOTE = (
    "# A copy of the league's settings. To change them, use `train -c FILE` or --set.\n\n"
)


class BusyError(UsageError):
    """Another process is writing to the league."""


class Writer(Folder):
    """Holds the league's lock within a `with` block. `saved` is the commit that it found there.

    A commit writes new tensor files, syncs them, makes one transaction, and then deletes what that
    replaced. Whenever it is cut short, the folder holds the old commit or the new one.
    """

    def __enter__(self) -> "Writer":
        with contextlib.ExitStack() as stack, explain_os_errors(self.path):
            if not self.path.exists():
                self.path.mkdir(parents=True, exist_ok=True)
                stack.callback(self._remove_if_unused)
            elif not self.path.is_dir():
                raise UsageError(f"{self.path} is a file. Name a folder with -l DIR.")
            elif self.last_commit() is None and any(
                entry.name not in _OURS and entry.name[0] != "." for entry in self.path.iterdir()
            ):
                raise UsageError(f"{self.path} holds other files. Name a new folder with -l DIR.")
            try:
                stack.enter_context(FileLock(self.inside("trainer.lock"), timeout=1))
            except Timeout:
                stack.pop_all()  # The folder is the other trainer's, even if this one made it.
                raise BusyError(
                    f"A trainer is running on {self.path}. Stop it, or use another folder with -l."
                ) from None
            self.saved = self.last_commit()
            self._stored = self.saved.keys() if self.saved else set()
            self._sweep()
            self._release = stack.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        self._release.close()

    def put(self, data: bytes) -> str:
        """Holds a tensor file until the next commit, which stores it if anything refers to it."""
        key = key_of(data)
        self._held[key] = data
        return key

    @property
    def bytes_held(self) -> int:
        return sum(map(len, self._held.values()))

    def commit(self, saved: Saved, history: Sequence[Entry] = ()) -> None:
        keys = saved.keys()
        with explain_os_errors(self.path):
            self._write_weights(keys - self._stored)
            database.write(self.inside("league.db"), saved, history)
            replaced, self._stored, self._held = self._stored - keys, keys, {}
            for key in replaced:
                # Windows refuses while a reader has it open; the next writer sweeps it up.
                with contextlib.suppress(PermissionError):
                    self.weights_file(key).unlink(missing_ok=True)

    def publish_config(self, settings: dict[str, Any]) -> None:
        """Writes config.toml, whose time also tells which league was trained last."""
        with explain_os_errors(self.path):
            text = _CONFIG_NOTE + tomli_w.dumps(settings)
            write_atomically(self.inside("config.toml"), text.encode())

    def _write_weights(self, keys: set[str]) -> None:
        folder = self.inside("weights")
        folder.mkdir(exist_ok=True)
        try:
            for key in keys:
                _write_synced(self.weights_file(key), self._held[key])
        except OSError:
            self._sweep()
            raise
        if keys and os.name == "posix":
            descriptor = os.open(folder, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)

    def _sweep(self) -> None:
        """Deletes what an interrupted commit left behind."""
        for file in self.inside("weights").glob("*.safetensors"):
            if KEY.fullmatch(file.stem) and file.stem not in self._stored:
                file.unlink()
        _partial(self.path / "config.toml").unlink(missing_ok=True)

    def _remove_if_unused(self) -> None:
        if {entry.name for entry in self.path.iterdir()} <= {"trainer.lock"}:
            with contextlib.suppress(OSError):
                (self.path / "trainer.lock").unlink(missing_ok=True)
                self.path.rmdir()


def write_atomically(file: Path, data: bytes) -> None:
    """Readers find the old file or the new one, never a part."""
    partial = _partial(file)
    try:
        partial.unlink(missing_ok=True)
        _write_synced(partial, data)
        partial.replace(file)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(file)) from error
    finally:
        with contextlib.suppress(OSError):
            partial.unlink(missing_ok=True)


@contextlib.contextmanager
def explain_os_errors(league: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise LeagueError(
            f"Cannot write {error.filename or league}: {error.strerror}. Any earlier commit is "
            "intact. Free some space, or move the league to a folder that you can write to, and "
            "run the command again."
        ) from error


def _partial(file: Path) -> Path:
    return file.with_name(f".{file.name}.partial")


def _write_synced(file: Path, data: bytes) -> None:
    try:
        with file.open("wb") as stream:
            stream.write(data)
            stream.flush()
            os.fsync(stream.fileno())
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(file)) from error
