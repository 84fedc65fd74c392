"""What a little seeded random play shows of a game. Nothing here looks at the clock."""

import math
from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np

from leaguectl.config.settings import GameSettings
from leaguectl.core.game import Game, Step
from leaguectl.core.policy import Turn
from leaguectl.core.records import Job, Match
from leaguectl.core.spaces import flatten
from leaguectl.games.uniform import Uniform
from leaguectl.rollout.episodes import EpisodeBatch, Observer
from leaguectl.rollout.play import play

MOVES = 4096
_LEAST_MOVES = 512
_FIRST_EPISODES = 4
_LONGEST = 667


@dataclass(frozen=True)
class Profile:
    moves: float
    """A seat's moves in an episode."""
    visits: float
    """How often MOVES moves try each legal action of each observation that they meet.

    It is 0 where actions are continuous.
    """
    is_open: bool
    """Whether seats move in turn, and nothing is seen to be hidden from the mover, as in chess."""
    time_limit: int | None
    """The length of the episodes, if the game or `game.max_moves` truncated them all."""


def profile(game: Game, rules: GameSettings, seed: int) -> Profile:
    """Plays about MOVES moves, or stops sooner if observations hardly ever come back."""
    is_capped = rules.max_moves > _LONGEST
    rules = rules.model_copy(update={"max_moves": min(rules.max_moves, _LONGEST)})
    rng, seen = np.random.default_rng(seed), _Sightings()
    episodes, truncated, more = 0, 0, _FIRST_EPISODES
    while more > 0:
        job = Job(-1, "uniform", (Match("uniform", more),), int(rng.integers(2**63)))
        truncated += play(game, rules, job, {"uniform": Uniform(game.seats)}, [seen]).truncated
        episodes += more
        if seen.moves >= _LEAST_MOVES and len(seen.choices) > 0.9 * seen.moves:
            break
        more = min(3 * episodes, math.floor(episodes * (MOVES / max(seen.moves, episodes) - 1)))
    has_limit = truncated == episodes and not (is_capped and seen.longest == _LONGEST)
    return Profile(
        moves=max(1.0, seen.moves / episodes / len(game.seats)),
        visits=seen.moves / max(1, sum(seen.choices.values())),
        is_open=seen.is_open,
        time_limit=seen.longest if has_limit else None,
    )


class _Sightings(Observer):
    def __init__(self) -> None:
        self.moves = self.longest = 0
        self.choices: dict[int, float] = {}
        """By the hash of a seat and its observation: the number of legal actions."""
        self.is_open = True
        self._facts: dict[Hashable, Hashable] = {}
        self._pending: list[tuple[int, Hashable]] = []

    def acted(self, batch: EpisodeBatch, player: str, turn: Turn, actions: np.ndarray) -> None:
        assert turn.episodes is not None
        seats = batch.game.seats
        views = _hashes(turn.seat, flatten(seats[turn.seat].observation_space, turn.observations))
        counts = np.full(len(actions), np.inf) if turn.masks is None else turn.masks.sum(axis=1)
        self.choices.update(zip(views, counts.tolist(), strict=True))
        self.moves += len(actions)
        self.is_open &= bool(batch.acting.sum(axis=1).max() == 1)
        if not self.is_open:
            return
        everyone = [
            _hashes(index, flatten(seat.observation_space, batch.observe(index, turn.episodes)[0]))
            for index, seat in enumerate(seats)
        ]
        for episode, action, view, *row in zip(
            turn.episodes, actions, views, *everyone, strict=True
        ):
            self._expect(view, tuple(row))
            self._pending.append((episode, (view, action.tobytes())))

    def stepped(self, batch: EpisodeBatch, step: Step) -> None:
        self.longest = max(self.longest, batch.tick)
        while self._pending:
            episode, move = self._pending.pop()
            self._expect(move, step.rewards[episode].tobytes())

    def _expect(self, known: Hashable, found: Hashable) -> None:
        """With nothing hidden, an observation fixes the others', and with an action the rewards."""
        self.is_open &= self._facts.setdefault(known, found) == found


def _hashes(seat: int, rows: np.ndarray) -> list[int]:
    return [hash((seat, row.tobytes())) for row in rows]
