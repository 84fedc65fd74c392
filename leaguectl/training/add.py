"""`add`: a reference player joins a stored league, whether or not it is in training."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from leaguectl.core.errors import UsageError
from leaguectl.core.settings import ReferenceSettings, check_name
from leaguectl.core.trust import check_trust
from leaguectl.league.members import Members
from leaguectl.league.roster import Roster
from leaguectl.policies.bots import load_bot
from leaguectl.store import inbox
from leaguectl.store.folder import Folder
from leaguectl.store.inbox import Applicant
from leaguectl.store.writer import BusyError, Writer
from leaguectl.training.arena import open_arena
from leaguectl.training.evaluation import contest
from leaguectl.training.newcomers import admit, apply
from leaguectl.training.sources import absolute


@dataclass(frozen=True)
class Added:
    name: str
    source: str
    kind: Literal["bot", "model"]
    train: bool
    watch: bool
    status: Literal["added", "queued"]
    """`queued`: it waits in the inbox for the trainer."""


def add(league: Path, name: str, reference: ReferenceSettings, trust: bool = False) -> Added:
    """Code that `reference` names is trusted; `trust` is for code that a model or league names."""
    folder = Folder(league)
    saved = folder.read()
    _check_free(name, saved.ledger.roster)
    if reference.source.endswith(".py"):
        raise UsageError(f"Name the bot in that file too, as in {reference.source}:act.")
    source = absolute(reference.source, Path())
    check_trust([source], trust=True)
    reference = reference.model_copy(update={"source": source})
    applicant = apply(name, reference, folder.seats(saved), trust)
    if applicant.model is None:
        _audition(league, applicant, trust)
    status: Literal["added", "queued"] = "added"
    try:
        _commit(league, applicant)
    except BusyError:
        status = "queued"
        if inbox.file_for(folder, name).exists():
            raise UsageError(f"{name!r} is already waiting to join. Use another name.") from None
        _check_free(name, folder.read().ledger.roster)
        inbox.post(folder, applicant)
    kind: Literal["bot", "model"] = "bot" if applicant.model is None else "model"
    return Added(name, source, kind, reference.train, reference.watch, status)


def _check_free(name: str, roster: Roster) -> None:
    try:
        check_name(name)
    except ValueError as error:
        raise UsageError(f"Cannot add this player: {error}.") from None
    if name in roster:
        raise UsageError(f"The league already has a player named {name!r}. Use another name.")


def _commit(league: Path, applicant: Applicant) -> None:
    with Writer(league) as store:
        saved = store.saved or store.read()
        roster = saved.ledger.roster
        _check_free(applicant.name, roster)
        admit(applicant, Members(store.settings(saved), saved.ledger), roster, store)
        store.commit(saved)
        inbox.file_for(store, applicant.name).unlink(missing_ok=True)


def _audition(league: Path, applicant: Applicant, trust: bool) -> None:
    """A bot's fault would stop training, so a few games look for one first."""
    with open_arena(league, trust) as arena:
        bot = load_bot(applicant.source, applicant.name, arena.game.seats)
        contest(arena, (applicant.name, bot), ("uniform", arena.policy("uniform")), 4, seed=0)
