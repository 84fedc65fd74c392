"""Inside an actor process: its own copy of the game, playing shards of training jobs."""

from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from typing import Any

import torch

from leaguectl.config.settings import Settings
from leaguectl.core.records import Job, Outcomes
from leaguectl.core.stopwatch import Stopwatch
from leaguectl.core.threads import use_threads
from leaguectl.games.loading import make_game
from leaguectl.league.roster import Player
from leaguectl.learning.algorithm import make_actor
from leaguectl.learning.device import opponent_precision
from leaguectl.networks.model_file import decode_model
from leaguectl.networks.network import Precision
from leaguectl.policies.cache import PolicyCache
from leaguectl.policies.neural import NeuralPolicy
from leaguectl.rollout.collector import Rollout, Unroll


@dataclass(frozen=True)
class Order:
    """A job, with all that it takes to play it in another process."""

    job: Job
    players: dict[str, Player]
    """By their names in the job. Its own player has the learner's online weights."""
    files: dict[str, bytes]
    """The players' weights, by key."""
    max_moves: int | None = None
    """In place of `game.max_moves`."""


@dataclass(frozen=True)
class Played:
    unroll: Unroll
    outcomes: Outcomes
    seconds: dict[str, float]


class ActorServer:
    """The trainer has checked that the players' code is trusted. `teachers` are files by source."""

    def __init__(
        self, settings: Settings, teachers: dict[str, bytes], precision: Precision, _pulse: Any
    ) -> None:
        torch.set_num_threads(1)
        held = ExitStack()
        held.enter_context(use_threads(1))
        self._game = held.enter_context(closing(make_game(settings.game)))
        self._settings, self._precision, self.close = settings, precision, held.close
        self._files: dict[str, bytes] = {}
        megabytes = settings.machine.cache_megabytes
        self._policies = PolicyCache(self._game, self._fetch, megabytes, trust=True)
        self._teachers = {
            source: NeuralPolicy(decode_model(data, source, trust=True))
            for source, data in teachers.items()
        }

    def play(self, orders: Sequence[Order]) -> list[Played]:
        return [self._play(order) for order in orders]

    def _play(self, order: Order) -> Played:
        job, rules, stopwatch = order.job, self._settings.game, Stopwatch()
        if order.max_moves:
            rules = rules.model_copy(update={"max_moves": order.max_moves})
        self._files, learning = order.files, self._settings.learner_of(job.player)
        policies = {name: self._policies.policy(order.players[name]) for name in job.players[1:]}
        for policy in policies.values():
            if isinstance(policy, NeuralPolicy):
                policy.model.use_precision(opponent_precision(self._settings, self._precision))
        online = decode_model(self._fetch(order.players[job.player].model_key), job.player, True)
        online.use_precision(self._precision)
        teacher = self._teachers.get(learning.teacher or "")
        policies[job.player] = make_actor(NeuralPolicy(online), learning, teacher)
        rollout = Rollout(self._game, rules, job, policies, stopwatch=stopwatch)
        (unroll,) = list(rollout) or [{}]
        return Played(unroll, rollout.outcomes, dict(stopwatch.seconds))

    def _fetch(self, key: str) -> bytes:
        return self._files[key]
