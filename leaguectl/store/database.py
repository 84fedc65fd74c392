"""The league's SQLite file: its schema, and records to rows and back."""

import dataclasses
import errno
import json
import os
import shutil
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path, PurePath
from typing import Any
from urllib.parse import quote

import numpy as np

from leaguectl.core.errors import DamagedError, LeagueError
from leaguectl.core.limits import MAX_PLAYERS
from leaguectl.core.metrics import Audit
from leaguectl.league.match_history import MatchHistory
from leaguectl.league.payoff import CELL, Payoff
from leaguectl.league.roster import Player, Roster
from leaguectl.league.state import Counters, LeagueState
from leaguectl.store.integrity import check_numbers, check_settings, check_state, check_types
from leaguectl.store.tags import evaluation_from_tags, evaluation_to_tags

FORMAT = 3
"""All formats have the same tables. Until a commit, format 2 lacks `episodes`, `next_jobs`,
the audit and some settings, and format 1 also `rules` and `matches`."""

_SCHEMA = (
    "CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL)",
    """CREATE TABLE players (
        id INTEGER PRIMARY KEY, name TEXT NOT NULL, kind TEXT NOT NULL, mu REAL NOT NULL,
        sigma REAL NOT NULL, role TEXT, parent TEXT, iteration INTEGER NOT NULL,
        steps INTEGER NOT NULL, phase_start INTEGER NOT NULL, matchable INTEGER NOT NULL,
        weights TEXT, source TEXT, watch INTEGER NOT NULL)""",
    "CREATE TABLE payoff (id INTEGER PRIMARY KEY, cell BLOB NOT NULL)",
    """CREATE TABLE history (
        iterations INTEGER NOT NULL, steps INTEGER NOT NULL, seconds REAL NOT NULL,
        figures TEXT NOT NULL)""",
)
_BAD_VALUES = (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError)
_META = {
    "settings": "settings",
    "seats": "seats",
    "learners": "learners",
    "teachers": "teachers",
    "device_config": "choices",
    "rules": "rules",
    "episodes": "episodes",
    "next_jobs": "next_jobs",
}
"""Each field of a Checkpoint, with its key in the table `meta`."""
_PLAYER_COLUMNS = [column.name for column in dataclasses.fields(Player)]


@dataclass
class Checkpoint:
    """One commit of a league. Weights are named by their keys."""

    settings: dict[str, Any]
    """The resolved config. It stays plain data, so that reading it imports nothing."""
    seats: list[dict[str, Any]]
    state: LeagueState = field(default_factory=LeagueState)
    learners: dict[str, str] = field(default_factory=dict)
    """The training state of each active player."""
    teachers: dict[str, str] = field(default_factory=dict)
    """A copy of each teacher, by its source."""
    device_config: dict[str, Any] = field(default_factory=dict)
    """What was chosen automatically: device, precision and threads."""
    rules: dict[str, Any] = field(default_factory=dict)
    """A fingerprint of a user's game."""
    episodes: dict[str, str] = field(default_factory=dict)
    """By active player: its long episodes that are under way."""
    next_jobs: str | None = None
    """The jobs that actors are playing ahead, with the weights that they play by."""

    @property
    def sides(self) -> int:
        return len({seat["side"] for seat in self.seats})

    def keys(self) -> set[str]:
        models = {player.weights for player in self.state.roster if player.weights}
        states = *self.learners.values(), *self.teachers.values(), *self.episodes.values()
        return models | {*states, *filter(None, [self.next_jobs])}


@dataclass(frozen=True)
class Entry:
    """A row of the history: the metrics of one moment of training, by TensorBoard tag."""

    iterations: int
    steps: int
    seconds: float
    figures: dict[str, float]


def read(file: Path) -> Checkpoint | None:
    """The last commit; None if there has been none."""
    with _transaction(file) as db:
        if not _has_schema(db, file):
            return None
        meta = {key: json.loads(value) for key, value in db.execute("SELECT key, value FROM meta")}
        meta = {"rules": {}, "episodes": {}, "next_jobs": None} | meta
        query = f"SELECT {', '.join(_PLAYER_COLUMNS)} FROM players ORDER BY id LIMIT ?"
        players = [Player(*row) for row in db.execute(query, [MAX_PLAYERS])]
        rows, end = db.execute("SELECT count(*), coalesce(max(id) + 1, 0) FROM payoff").fetchone()
        blobs = (cell for (cell,) in db.execute("SELECT cell FROM payoff ORDER BY id"))
        cells = np.frombuffer(bytearray().join(blobs), CELL)
        ages = {int(player): float(age) for player, age in meta.pop("ages").items()}
        if not rows == end == len(cells):
            raise ValueError("rows of its payoff are missing")
        counters, matches = _counters(meta["counters"]), MatchHistory(**meta.get("matches", {}))
        state = LeagueState(Roster(players), Payoff(cells, ages), counters, matches)
        checkpoint = Checkpoint(state=state, **{name: meta[key] for name, key in _META.items()})
        for records in ([checkpoint], [counters], [matches], players):
            check_types(records)
        check_settings(checkpoint.settings)
        check_state(state, checkpoint.settings)
        return checkpoint


def read_history(file: Path) -> list[Entry]:
    with _transaction(file) as db:
        _has_schema(db, file)
        rows = db.execute("SELECT iterations, steps, seconds, figures FROM history ORDER BY rowid")
        entries = [Entry(i, steps, seconds, json.loads(text)) for i, steps, seconds, text in rows]
        check_types(entries)
        return entries


def write(file: Path, checkpoint: Checkpoint, history: Sequence[Entry]) -> None:
    """Stores what has changed, in one transaction."""
    roster, payoff = checkpoint.state.roster, checkpoint.state.payoff
    counters = checkpoint.state.counters
    meta = {key: getattr(checkpoint, name) for name, key in _META.items()}
    latest = evaluation_to_tags(counters.latest)
    meta["counters"] = dataclasses.asdict(counters) | {"latest": latest}
    meta["ages"], meta["matches"] = payoff.ages, vars(checkpoint.state.matches)
    with _transaction(file, write=True) as db:
        for statement in () if _has_schema(db, file) else _SCHEMA:
            db.execute(statement)
        db.execute(f"PRAGMA user_version = {FORMAT}")
        db.executemany("REPLACE INTO meta VALUES (?, ?)", ((k, json.dumps(meta[k])) for k in meta))
        db.executemany(
            f"REPLACE INTO players VALUES ({', '.join('?' * len(_PLAYER_COLUMNS))})",
            ([getattr(roster[i], column) for column in _PLAYER_COLUMNS] for i in roster.changed),
        )
        db.executemany(
            "REPLACE INTO payoff VALUES (?, ?)",
            ((row, payoff.cells[row].tobytes()) for row in payoff.changed),
        )
        db.executemany(
            "INSERT INTO history VALUES (?, ?, ?, ?)",
            ((e.iterations, e.steps, e.seconds, json.dumps(e.figures)) for e in history),
        )
    roster.changed.clear()
    payoff.changed.clear()


def _counters(stored: dict[str, Any]) -> Counters:
    check_numbers(stored["latest"])
    stored.pop("bend", None)  # Formats 1 and 2 kept their schedules' lead on the budget.
    if audit := stored.get("audit"):
        stored["audit"] = Audit(**audit | {"interval": tuple(audit["interval"])})
        check_types([stored["audit"]])
    return Counters(latest=evaluation_from_tags(stored.pop("latest")), **stored)


def _has_schema(db: sqlite3.Connection, file: Path) -> bool:
    (version,) = db.execute("PRAGMA user_version").fetchone()
    if version > FORMAT:
        raise LeagueError(
            f"{file} has format {version}, and this leaguectl reads up to {FORMAT}. "
            "Upgrade leaguectl; the league is unchanged."
        )
    objects = db.execute("SELECT type, sql FROM sqlite_master WHERE sql IS NOT NULL").fetchall()
    if any(kind in ("view", "trigger") or "VIRTUAL" in sql.upper() for kind, sql in objects):
        raise ValueError("it holds views or triggers")
    if objects and not version:
        raise ValueError("it has no format version")
    return bool(version)


def sqlite_uri(file: PurePath) -> str:
    """SQLite refuses a host's name in a URI, so that of a Windows share goes into the path."""
    path = quote(os.fsencode(file.as_posix()), safe="/:")
    return f"file://{path}" if path.startswith("/") else f"file:///{path}"


@contextmanager
def _transaction(file: Path, write: bool = False) -> Iterator[sqlite3.Connection]:
    """A rollback journal, not WAL: a league is then whole in one file, and opens read-only."""
    uri = f"{sqlite_uri(file.resolve())}?mode={'rwc' if write else 'rw'}"
    try:
        with closing(sqlite3.connect(uri, uri=True, timeout=60, isolation_level=None)) as db:
            db.execute("PRAGMA trusted_schema = OFF")
            db.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            yield db
            db.execute("COMMIT")
    except (sqlite3.Error, *_BAD_VALUES) as error:
        code = getattr(error, "sqlite_errorname", "")
        if code.startswith(("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_READONLY", "SQLITE_CANTOPEN")):
            is_full = code in ("SQLITE_FULL", "SQLITE_IOERR_WRITE") or _has_no_room(file.parent)
            number = errno.ENOSPC if is_full else None
            raise OSError(number, str(error), str(file)) from error
        if code.startswith("SQLITE_BUSY"):
            raise LeagueError(f"Another program has locked {file}. Close it.") from error
        raise damaged_database(file, str(error)) from error


def _has_no_room(folder: Path) -> bool:
    """On a full disk, SQLite may fail to open or sync its journal, and not say why."""
    return folder.is_dir() and shutil.disk_usage(folder).free == 0


def damaged_database(file: Path, why: str) -> DamagedError:
    return DamagedError(
        f"{file} is damaged ({why:.200}). Restore the league from a backup. Or start a new one "
        f"with --init and a model from {file.parent / 'weights'}, which is untouched."
    )
