"""A stored league, opened for playing. It may be in training meanwhile."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from leaguectl.core.config import validate
from leaguectl.core.errors import UsageError
from leaguectl.core.game import Game
from leaguectl.core.policy import Policy
from leaguectl.core.records import Job, Outcomes
from leaguectl.core.seats import mismatch, seats_from_json
from leaguectl.core.settings import Settings
from leaguectl.core.trust import check_trust
from leaguectl.games.loading import make_game
from leaguectl.league.ledger import Ledger
from leaguectl.policies.cache import PolicyCache
from leaguectl.policies.model import Model
from leaguectl.rollout.play import play
from leaguectl.rollout.table import Observer
from leaguectl.store.folder import Folder
from leaguectl.store.writer import Writer


@dataclass(frozen=True)
class Arena:
    """Names are as users give them: `best` included, and None for the main."""

    settings: Settings
    ledger: Ledger
    game: Game
    policies: PolicyCache

    def policy(self, name: str | None, temperature: float = 1.0) -> Policy:
        if name == "fixed" and name not in self.ledger.roster:
            raise UsageError("This game has no fixed policy. game.fixed can name a bot.")
        return self.policies.policy(self.ledger.find(name), temperature)

    def model(self, name: str | None) -> Model:
        return self.policies.model(self.ledger.find(name))

    def play(
        self, job: Job, cast: Mapping[str, Policy], observers: Sequence[Observer] = ()
    ) -> Outcomes:
        return play(self.game, self.settings.game, job, cast, observers)


@contextmanager
def open_arena(league: Path | Writer, trust: bool = False) -> Iterator[Arena]:
    """Given a Writer, the arena's ledger is that of `league.saved`, ready to be committed."""
    folder = league if isinstance(league, Writer) else Folder(league)
    saved = getattr(folder, "saved", None) or folder.read(
        hold=lambda saved: (p.weights for p in saved.ledger.roster if p.kind == "active")
    )
    settings = validate(Settings, saved.settings)
    check_trust([settings.game.name], trust)
    with closing(make_game(settings.game)) as game:
        if problem := mismatch(seats_from_json(saved.seats), game.seats):
            raise UsageError(
                f"{settings.game.name} has changed since the league was made: {problem}. "
                "Restore the game as it was."
            )
        yield Arena(settings, saved.ledger, game, PolicyCache(game, folder.weights, trust=trust))
