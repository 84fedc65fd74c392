"""A stored league, opened for playing. It may be in training meanwhile."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from leaguectl.core.code import find_moved
from leaguectl.core.errors import UsageError
from leaguectl.core.game import Game
from leaguectl.core.policy import MixedStrategy, Policy, Turn
from leaguectl.core.records import Job, Outcomes
from leaguectl.core.seats import mismatch
from leaguectl.core.settings import Budget, Settings
from leaguectl.core.threads import use_threads
from leaguectl.core.trust import check_trust
from leaguectl.games.loading import make_game
from leaguectl.games.uniform import Uniform
from leaguectl.league.ledger import Counters, Ledger
from leaguectl.policies.cache import PolicyCache
from leaguectl.policies.model import Model
from leaguectl.policies.neural import NeuralPolicy
from leaguectl.rollout.play import play
from leaguectl.rollout.table import Observer
from leaguectl.store.folder import Folder
from leaguectl.store.writer import Writer
from leaguectl.training.machine import usual_threads

_SLICES = 16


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


class Pace:
    """Sizes jobs to about `steps` moves by their player, in whole `unit`s of episodes.

    The first job is one unit, since nothing is known yet about the length of an episode.
    """

    def __init__(self, steps: float, unit: int = 2) -> None:
        self._steps, self._unit = steps, unit
        self._moves = self._episodes = 0

    def episodes(self, most_steps: float = math.inf) -> int:
        wanted = min(self._steps, most_steps) * self._episodes / max(self._moves, self._episodes, 1)
        return self._unit * max(1, math.ceil(wanted / self._unit))

    def note(self, outcomes: Outcomes) -> None:
        self._moves += outcomes.steps or 0
        self._episodes += len(outcomes.returns)


def next_slice(budget: Budget, used: Counters) -> float:
    """The most steps for the next job, so that a slow game or bot does not overrun a budget."""
    if budget.time and used.seconds:
        return used.steps / used.seconds * budget.time / _SLICES
    return budget.steps - used.steps if budget.steps else math.inf


def probabilities_of(policy: Policy) -> Callable[[Turn], np.ndarray] | None:
    """The policy as a function of one observation; None if it has memory, or only shows moves."""
    if isinstance(policy, NeuralPolicy):
        return policy.probabilities if policy.model.settings.memory == "none" else None
    return policy.probabilities if isinstance(policy, MixedStrategy | Uniform) else None


@contextmanager
def open_arena(league: Path | Writer, trust: bool = False) -> Iterator[Arena]:
    """Given a Writer, the arena's ledger is that of `league.saved`, ready to be committed."""
    folder = league if isinstance(league, Writer) else Folder(league)
    saved = getattr(folder, "saved", None) or folder.read(
        hold=lambda saved: (p.weights for p in saved.ledger.roster if p.kind == "active")
    )
    settings = folder.settings(saved)
    check_trust([settings.game.name, find_moved(settings.network.encoder)], trust)
    with closing(make_game(settings.game)) as game, use_threads(usual_threads()):
        if problem := mismatch(folder.seats(saved), game.seats):
            raise UsageError(
                f"{settings.game.name} has changed since the league was made: {problem}. "
                "Restore the game as it was."
            )
        yield Arena(settings, saved.ledger, game, PolicyCache(game, folder.weights, trust=trust))
