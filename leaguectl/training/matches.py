"""Games that only measure. Their results go into the league like any others."""

import numpy as np

from leaguectl.core.records import Job, Outcomes
from leaguectl.league.roster import Player
from leaguectl.training.context import TrainingContext
from leaguectl.training.runner import Runner


class Matches:
    """Plays test jobs, each a small part of a batch."""

    def __init__(self, context: TrainingContext, runner: Runner) -> None:
        self._league, self._runner, self._settings = context.league, runner, context.settings
        self.damaged: set[str] = set()
        """Keys of weights that have failed to load."""

    def can_play(self, player: Player) -> bool:
        """Not if it has been pruned or replaced, or its file is damaged."""
        if player.kind == "reference":
            return player.parent is None
        return player.weights is not None and player.weights not in self.damaged

    def play(self, player: str, opponents: list[str], share: float = 1) -> tuple[Job, Outcomes]:
        """That `share` of `eval.games` against each opponent."""
        return self._play(player, opponents, max(2, int(share * self._games())))

    def measure_length(self) -> None:
        """For active players that are new, so that their first jobs are about a batch long."""
        state = self._league.state
        if new := [n for n in self._settings.players if n not in state.counters.steps_per_episode]:
            job, outcomes = self._play(state.main.name, ["uniform"], 4)
            length = max((outcomes.steps or 0) / job.episodes, 1.0)
            state.counters.steps_per_episode |= dict.fromkeys(new, length)

    def _games(self) -> int:
        state = self._league.state
        episodes = self._settings.learner.batch / state.counters.steps_per_episode[state.main.name]
        return self._settings.eval.games or int(np.clip(episodes / 4, 8, 1024))

    def _play(self, player: str, opponents: list[str], games: int) -> tuple[Job, Outcomes]:
        job = self._league.test_job(player, opponents, games)
        outcomes = self._runner.test(job)
        self._league.finish_job(job, outcomes)
        return job, outcomes
