"""The one writer of a league's folder."""

import contextlib
import errno
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import tomli_w

from leaguectl.core.errors import LeagueError, UsageError
from leaguectl.store import database
from leaguectl.store.database import Checkpoint, Entry
from leaguectl.store.folder import KEY, Folder, key_of
from leaguectl.store.lock import locked
from leaguectl.store.outputs import open_synced, sync_folder, write_atomically

_OURS = {"league.db", "league.db-journal", "trainer.lock", "weights", "lost+found"}
_CONFIG_NOTE = (
    "# A copy of the league's settings. To change them, use `train -c FILE` or --set.\n\n"
)


class BusyError(UsageError):
    """Another process is writing to the league."""


class Writer(Folder):
    """Holds the league's lock within a `with` block. `checkpoint` is the commit that it found.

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
                stack.enter_context(locked(self.inside("trainer.lock"), 1))
            except TimeoutError:
                stack.pop_all()  # The folder is the other trainer's, even if this one made it.
                raise BusyError(
                    f"A trainer is running on {self.path}. Stop it, or use another folder with -l."
                ) from None
            self.checkpoint = self.last_commit()
            self._stored = self.checkpoint.keys() if self.checkpoint else set()
            self._sweep()
            self._release = stack.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        self._release.close()

    def put(self, data: bytes, suffix: str = "") -> str:
        """Holds a tensor file until the next commit, which stores it if anything refers to it."""
        key = key_of(data) + suffix
        self._held[key] = data
        return key

    @property
    def bytes_held(self) -> int:
        return sum(map(len, self._held.values()))

    def commit(self, checkpoint: Checkpoint, history: Sequence[Entry] = ()) -> None:
        keys = checkpoint.keys()
        with explain_os_errors(self.path):
            self._write_weights(keys - self._stored)
            database.write(self.inside("league.db"), checkpoint, history)
            replaced, self._stored, self._held = self._stored - keys, keys, {}
            for key in replaced:
                # Windows refuses while a reader has it open; the next writer sweeps it up.
                with contextlib.suppress(PermissionError):
                    self.weights_file(key).unlink(missing_ok=True)

    def commit_removal(self, checkpoint: Checkpoint) -> None:
        """A commit that only drops files. If the disk has no room for it, they go first."""
        try:
            self.commit(checkpoint)
        except LeagueError as error:
            if getattr(error.__cause__, "errno", None) not in (errno.ENOSPC, errno.EDQUOT):
                raise
            for key in self._stored - checkpoint.keys():
                self.weights_file(key).unlink(missing_ok=True)
            try:
                self.commit(checkpoint)
            except LeagueError as again:
                raise LeagueError(
                    f"The files are removed, but there is still no room to record that in "
                    f"{self.path}. Free some space, and run the same command again first."
                ) from again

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
                with open_synced(self.weights_file(key)) as stream:
                    stream.write(self._held[key])
        except OSError:
            self._sweep()
            raise
        if keys:
            sync_folder(folder)

    def _sweep(self) -> None:
        """Deletes what an interrupted commit left behind."""
        for file in self.inside("weights").glob("*.*"):
            if KEY.fullmatch(file.name) and self._stored.isdisjoint((file.stem, file.name)):
                file.unlink()
        for file in self.path.glob(".config.toml*.partial"):
            file.unlink()

    def _remove_if_unused(self) -> None:
        if {entry.name for entry in self.path.iterdir()} <= {"trainer.lock"}:
            with contextlib.suppress(OSError):
                (self.path / "trainer.lock").unlink(missing_ok=True)
                self.path.rmdir()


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
