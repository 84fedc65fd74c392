"""Reference players joining a league: from the config, the inbox, and watched files."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path

from leaguectl.core.code import is_code
from leaguectl.core.errors import LeagueError, UsageError, unknown
from leaguectl.core.game import Seat
from leaguectl.core.settings import ReferenceSettings, check_name
from leaguectl.core.trust import check_trust
from leaguectl.league.members import Members
from leaguectl.league.roster import Player, Roster
from leaguectl.policies.bots import load_bot
from leaguectl.store import inbox
from leaguectl.store.inbox import Applicant
from leaguectl.store.writer import Writer
from leaguectl.training.setup import Venue
from leaguectl.training.sources import open_model, read_model


def apply(
    name: str, reference: ReferenceSettings, seats: Sequence[Seat], trust: bool = False
) -> Applicant:
    """Reads a reference's source, and checks that it can play this game."""
    source = reference.source
    if reference.watch and not os.path.isfile(source):  # noqa: PTH113
        raise UsageError(f"Only a model file can be watched, and {source} is not one.")
    model = None if is_code(source) else read_model(source)
    return vet(Applicant(name, source, reference.train, reference.watch, model), seats, trust)


def vet(applicant: Applicant, seats: Sequence[Seat], trust: bool = False) -> Applicant:
    if applicant.model is None:
        check_trust([applicant.source], trust)
        load_bot(applicant.source, applicant.name, seats)
    else:
        open_model(applicant.model, applicant.source, seats, trust)
    return applicant


def admit(applicant: Applicant, members: Members, roster: Roster, store: Writer) -> bool:
    """Adds it, or a new version of it. False if the league has that very player already."""
    name, source = applicant.name, applicant.source
    weights = store.put(applicant.model) if applicant.model else None
    flags = {"matchable": applicant.train, "watch": applicant.watch}
    if name in roster and (roster[name].source, roster[name].weights) == (source, weights):
        roster.update(name, **flags)
        return False
    members.add_reference(name, source=source, weights=weights, **flags)
    return True


class Newcomers:
    """Enrols the config's references at once; `poll` then looks for more between jobs."""

    def __init__(self, venue: Venue, trust: bool, notify: Callable[[str], None]) -> None:
        self._venue, self._trust, self._notify = venue, trust, notify
        self._roster = venue.league.ledger.roster
        self._taken: dict[Path, int] = {}
        self._stamps: dict[str, tuple[int, int] | None] = {}
        self._enrol()
        self.poll()
        self._check_names()

    def poll(self) -> bool:
        """Whether anyone joined."""
        before = len(self._roster)
        for file in inbox.waiting(self._venue.store):
            if self._taken.get(file) != (posted := file.stat().st_mtime_ns):
                self._taken[file] = posted
                self._take(file)
        for player in [player for player in self._roster if player.watch]:
            stamp = _stamp(player.source or "")
            if self._stamps.get(player.name, ()) != stamp:
                self._stamps[player.name] = stamp
                self._reload(player)
        return len(self._roster) > before

    def committed(self) -> None:
        """Only now may the inbox forget what it held."""
        for file, stamp in self._taken.items():
            if file.exists() and file.stat().st_mtime_ns == stamp:
                file.unlink()
        self._taken.clear()

    def _enrol(self) -> None:
        venue, roster = self._venue, self._roster
        references = dict(venue.settings.references)
        if (fixed := venue.settings.game.fixed) is not None:
            references["fixed"] = ReferenceSettings(source=fixed, train=False)
        elif "fixed" not in roster and venue.game.fixed_policy() is not None:
            venue.league.members.add_reference("fixed", source="fixed", matchable=False)
        for name, reference in references.items():
            if name in roster and roster[name].source == reference.source:
                roster.update(name, matchable=reference.train, watch=reference.watch)
            else:
                self._admit(apply(name, reference, venue.game.seats, self._trust))

    def _check_names(self) -> None:
        settings, roster = self._venue.settings, self._roster
        if "fixed" not in roster and settings.stop.fixed is not None:
            raise UsageError("stop.fixed needs a fixed policy. Name a bot with game.fixed.")
        for name in settings.rating.pins:
            if name not in roster:
                raise unknown("player in rating.pins:", name, (player.name for player in roster))
        for player in settings.players.values():
            for key, rule in player.opponents.items():
                if (rule.rule or key) == "player" and rule.name not in roster:
                    raise unknown("opponent", rule.name or "", (player.name for player in roster))

    def _take(self, file: Path) -> None:
        try:
            applicant = inbox.read(file)
            check_name(applicant.name)
            if self._admit(vet(applicant, self._venue.game.seats, self._trust)):
                self._notify(f"{applicant.name} joined the league.")
        except (LeagueError, ValueError, TypeError) as error:
            self._notify(f"The player in {file} cannot join: {error}")

    def _reload(self, player: Player) -> None:
        try:
            reference = ReferenceSettings(
                source=player.source or "", train=player.matchable, watch=True
            )
            if self._admit(apply(player.name, reference, self._venue.game.seats)):
                self._notify(f"{player.source} changed, and is the new version of {player.name}.")
        except LeagueError as error:
            self._notify(f"Warning: {player.name} keeps its old weights. {error}")

    def _admit(self, applicant: Applicant) -> bool:
        return admit(applicant, self._venue.league.members, self._roster, self._venue.store)


def _stamp(file: str) -> tuple[int, int] | None:
    try:
        status = Path(file).stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size
