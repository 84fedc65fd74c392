"""The one environment loop, for training, evaluation and play."""

import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from leaguectl.config.settings import GameSettings
from leaguectl.core.game import Game
from leaguectl.core.policy import Policy
from leaguectl.core.records import Job, Outcomes, join_outcomes
from leaguectl.core.stopwatch import Stopwatch
from leaguectl.rollout.episodes import EpisodeBatch, Observer


class EnvironmentLoop:
    """Plays every episode of `job` to its end. Iterating makes one move in all that still run.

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
        names = [job.player, *(match.opponent for match in job.matches)]
        self._players = {name: policies[name] for name in names}
        self._observers, self._stopwatch = observers, stopwatch or Stopwatch()
        self.outcomes: Outcomes | None = None

    def __iter__(self) -> Iterator[EpisodeBatch]:
        job, owners = self._job, self._owners()
        rng = np.random.default_rng(job.seed)
        seeds = rng.integers(2**31, size=job.episodes)
        if self._settings.paired:
            seeds[1::2] = seeds[:-1:2]

        waves, parts = math.ceil(job.episodes / self._game.max_episodes), []
        for wave in np.array_split(np.arange(job.episodes), waves):
            batch = EpisodeBatch(
                self._game,
                self._settings,
                self._players,
                owners[:, wave],
                seeds[wave],
                self._observers,
                self._stopwatch,
            )
            while batch.live.any():
                batch.move(rng)
                yield batch
            parts.append(batch.outcomes(job.sides[wave]))
        self.outcomes = join_outcomes(parts)

    def _owners(self) -> np.ndarray:
        """[2, episodes]: who plays each side, as an index into the players. The job's own is 0."""
        job, names = self._job, list(self._players)
        opponents = np.repeat(
            [names.index(match.opponent) for match in job.matches],
            [match.episodes for match in job.matches],
        )
        return np.stack([np.where(job.sides == side, 0, opponents) for side in (0, 1)])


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
