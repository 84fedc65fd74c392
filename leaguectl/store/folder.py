"""A league's folder, for any number of readers. Nothing here runs code or leaves the folder."""

import hashlib
import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from leaguectl.core.errors import DamagedError, UsageError
from leaguectl.core.shell import quote
from leaguectl.store import database
from leaguectl.store.database import Checkpoint, Entry

if TYPE_CHECKING:
    from leaguectl.config.settings import Settings
    from leaguectl.core.game import Seat

HOME = Path("checkpoints")
"""Where leagues go by default."""
KEY = re.compile(r"[0-9a-f]{32}(\.[a-z0-9_]{1,16})?")
"""A hash. That of a file from a user's own trainer is followed by the file's suffix."""


def key_of(data: bytes) -> str:
    """Tensor files are named by their content: the name is a checksum, and twins share a file."""
    return hashlib.sha256(data).hexdigest()[:32]


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._held: dict[str, bytes] = {}

    def inside(self, *parts: str) -> Path:
        """A path in the folder, unless a link would lead it elsewhere."""
        path = self.path.joinpath(*parts)
        if not Path(os.path.realpath(path)).is_relative_to(os.path.realpath(self.path)):
            raise DamagedError(f"{path} is a link out of the league. Put the file itself there.")
        return path

    def last_commit(self) -> Checkpoint | None:
        file = self.inside("league.db")
        was_committed = self.inside("config.toml").exists() and self.inside("weights").is_dir()
        checkpoint = database.read(file) if file.is_file() else None
        if checkpoint is None and was_committed:
            raise database.damaged_database(file, "it is missing or empty")
        return checkpoint

    def read(
        self, hold: Callable[[Checkpoint], Iterable[str | None]] = lambda checkpoint: ()
    ) -> Checkpoint:
        """The last commit. The weights that `hold` picks are read before a trainer drops them."""
        previous = None
        while True:
            if (checkpoint := self.last_commit()) is None:
                raise UsageError(
                    f"There is no league in {self.path}. Start one with `leaguectl train GAME`."
                )
            try:
                self._held = {key: self.weights(key) for key in hold(checkpoint) if key}
            except DamagedError as error:
                if error.key == previous:  # Really damaged: whoever needs it will hear of it.
                    return checkpoint
                previous = error.key
            else:
                return checkpoint

    def settings(self, checkpoint: Checkpoint) -> "Settings":
        from leaguectl.config.layers import validate
        from leaguectl.config.settings import Settings

        with self._blaming_the_database():
            settings = validate(Settings, checkpoint.settings)
            for name in settings.players:
                settings.learner_of(name)
            return _with_sides(settings, checkpoint.seats)

    def seats(self, checkpoint: Checkpoint) -> tuple["Seat", ...]:
        from leaguectl.core.seats import seats_from_json

        with self._blaming_the_database():
            return seats_from_json(checkpoint.seats)

    def history(self) -> list[Entry]:
        return database.read_history(self.inside("league.db"))

    def weights(self, key: str) -> bytes:
        if key in self._held:
            return self._held[key]
        file = self.weights_file(key)
        try:
            data = file.read_bytes() if file.is_file() else None
        except FileNotFoundError:  # A trainer has just replaced it.
            data = None
        if data is None or key_of(data) != key.partition(".")[0]:
            problem = "missing" if data is None else "damaged"
            raise DamagedError(
                f"{file} is {problem}. Restore it from a backup. The other players still work, "
                f"and `train --init {quote(f'{self.path}:PLAYER')}` can start a new league "
                "from one.",
                key,
            )
        return data

    def weights_file(self, key: str) -> Path:
        if not KEY.fullmatch(key):
            raise database.damaged_database(self.path / "league.db", f"{key!r:.50} is not a key")
        return self.inside("weights", key if "." in key else f"{key}.safetensors")

    def is_training(self) -> bool:
        from leaguectl.store.lock import locked

        lock = self.inside("trainer.lock")
        if not lock.exists():
            return False
        try:
            with locked(lock, 0):
                return False
        except OSError as error:  # A timeout if it is held; anything else if it is read-only.
            return isinstance(error, TimeoutError)

    @contextmanager
    def _blaming_the_database(self) -> Iterator[None]:
        try:
            yield
        except (UsageError, ValueError, LookupError, TypeError) as error:
            raise database.damaged_database(self.path / "league.db", str(error)) from error


def _with_sides(settings: "Settings", seats: list[dict[str, Any]]) -> "Settings":
    """Sides that were guessed from the seats' names stay as they were guessed."""
    if settings.game.sides or len({seat["name"] for seat in seats}) < max(3, len(seats)):
        return settings
    own = [seat["side"] for seat in seats]
    teams = [[s["name"] for s in seats if s["side"] == side] for side in range(max(own) + 1)]
    sides = "each" if own == list(range(len(own))) else teams
    return settings.model_copy(update={"game": settings.game.model_copy(update={"sides": sides})})


def last_trained() -> Path:
    """The league under `checkpoints/` with the newest commit by a trainer."""
    stamps = [file for file in HOME.glob("*/config.toml") if file.with_name("weights").is_dir()]
    stamps = stamps or list(HOME.glob("*/league.db"))
    if not stamps:
        raise UsageError(
            f"There is no league under {HOME}/. Start one with `leaguectl train GAME`, "
            "or name one with -l DIR."
        )
    return max(stamps, key=lambda file: file.stat().st_mtime_ns).parent
