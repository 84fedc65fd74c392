"""The environment loop for training, evaluation and people. An own trainer's is in stream.py."""

import math
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby

import numpy as np

from leaguectl.config.settings import GameSettings
from leaguectl.core.errors import UserCodeError
from leaguectl.core.game import Game
from leaguectl.core.policy import Policy
from leaguectl.core.records import Job, Outcomes
from leaguectl.core.seats import count_sides
from leaguectl.core.stopwatch import Stopwatch
from leaguectl.games.protocol import episodes_at_once, remark_on_outliers
from leaguectl.rollout.episodes import EpisodeBatch, Observer
from leaguectl.rollout.slots import JobTally


class EnvironmentLoop:
    """Plays every episode of `job` to its end. Each iteration makes one move in a batch.

    `policies` has one for each name in the job. `outcomes` is None until the last move is made.
    """

    def __init__(
        self,
        game: Game,
        settings: GameSettings,
        job: Job,
        policies: Mapping[str, Policy],
        observers: Sequence[Observer] = (),
        stopwatch: Stopwatch | None = None,
    ) -> None:
        self._game, self._settings, self._job = game, settings, job
        self._players = {name: policies[name] for name in job.players}
        self._observers, self._stopwatch = observers, stopwatch or Stopwatch()
        self._is_paired = settings.paired or job.openings > 0
        self.outcomes: Outcomes | None = None

    def __iter__(self) -> Iterator[EpisodeBatch]:
        job, owners, rng = self._job, self._owners(), np.random.default_rng(self._job.seed)
        seeds, tally = self._seeds(job.episodes, rng), JobTally(job, self._game)
        waves = deque(self._waves())
        while waves:
            wave = waves.popleft()
            batch = EpisodeBatch(
                self._game,
                self._settings,
                self._players,
                owners[:, wave],
                seeds[wave],
                self._observers,
                self._stopwatch,
                job.openings,
                self._random_starts(owners[:, wave], rng),
            )
            try:
                batch.start()
                while batch.live.any():
                    batch.move(rng)
                    yield batch
            except UserCodeError as error:
                tally.dropped += 1
                batch.tolerate(error, tally.dropped, job.episodes)
                for observer in self._observers:
                    observer.dropped(batch)
                # A game that has raised cannot be trusted to go on. Smaller waves lose less.
                seeds[wave] = self._seeds(len(wave), rng)
                waves.extendleft(reversed(self._split(wave, math.ceil(len(wave) / 4))))
            else:
                remark_on_outliers(self._settings.name, batch.returns, batch.seeds)
                tally.add(slice(wave[0], wave[-1] + 1), batch, slice(None))
                tally.steps += batch.steps
            finally:
                batch.release()
        self.outcomes = tally.outcomes()

    def _seeds(self, episodes: int, rng: np.random.Generator) -> np.ndarray:
        seeds = rng.integers(2**31, size=episodes)
        if self._is_paired:
            seeds[1::2] = seeds[:-1:2]
        return seeds

    def _random_starts(self, owners: np.ndarray, rng: np.random.Generator) -> np.ndarray | None:
        """Only self-play has them, since its results go into no payoff and no rating."""
        if not (most := self._job.random_start):
            return None
        return np.where(owners.any(axis=0), 0, rng.integers(most + 1, size=owners.shape[1]))

    def _waves(self) -> Iterator[np.ndarray]:
        """A player that can be in only a few episodes at once narrows only its own matches."""
        job, players, start = self._job, self._players, 0
        widest = min(episodes_at_once(self._game), players[job.player].max_episodes)
        runs = groupby(job.matches, lambda match: min(widest, players[match.opponent].max_episodes))
        for most, matches in runs:
            end = start + sum(match.episodes for match in matches)
            yield from self._split(np.arange(start, end), most)
            start = end

    def _split(self, episodes: np.ndarray, most: int) -> list[np.ndarray]:
        """Cuts `episodes` into nearly equal waves. A pair stays together if the game can run it."""
        unit = 2 if self._is_paired and self._game.max_episodes > 1 else 1
        units = math.ceil(len(episodes) / unit)
        count = math.ceil(units / max(1, most // unit))
        return np.split(episodes, [unit * (units * i // count) for i in range(1, count)])

    def _owners(self) -> np.ndarray:
        """[sides, episodes]: who plays each, as an index into the players. The job's own is 0."""
        job, names = self._job, list(self._players)
        opponents = np.repeat(
            [names.index(match.opponent) for match in job.matches],
            [match.episodes for match in job.matches],
        )
        return np.where(job.holds(count_sides(self._game.seats)).T, 0, opponents)


def play(
    game: Game,
    settings: GameSettings,
    job: Job,
    policies: Mapping[str, Policy],
    observers: Sequence[Observer] = (),
) -> Outcomes:
    """Plays a job through, without learning."""
    loop = EnvironmentLoop(game, settings, job, policies, observers)
    for _ in loop:
        pass
    assert loop.outcomes is not None
    return loop.outcomes
