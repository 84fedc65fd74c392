"""Where jobs run: in this process, or on Ray through `distributed.runner.RayRunner`."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Protocol

import numpy as np

from leaguectl.core.errors import WorkerLostError
from leaguectl.core.metrics import ClusterMetrics, UpdateMetrics
from leaguectl.core.policy import Policy
from leaguectl.core.records import Job, Match, Outcomes
from leaguectl.core.retry import retry
from leaguectl.core.stopwatch import Stopwatch
from leaguectl.games.wrappers.workers import WorkerGame
from leaguectl.learning.algorithm import make_actor
from leaguectl.learning.device import opponent_precision
from leaguectl.learning.learner import Learner
from leaguectl.learning.ppo.actor_critic import privileged_sizes
from leaguectl.networks.model import Model
from leaguectl.networks.model_file import decode_model
from leaguectl.policies.neural import NeuralPolicy, policy_of
from leaguectl.rollout.collector import Actor, Rollout
from leaguectl.rollout.episodes import Observer
from leaguectl.rollout.play import play
from leaguectl.training.context import TrainingContext


@dataclass(frozen=True)
class JobResult:
    """A job that has been played and trained on."""

    job: Job
    outcomes: Outcomes
    updates: list[UpdateMetrics]


class Runner(Protocol):
    """Plays jobs, and holds the active players' learners."""

    stopwatch: Stopwatch

    def test(self, job: Job, observers: Sequence[Observer] = ()) -> Outcomes:
        """Plays a job without learning. `observers` see it if it runs in this process."""

    def model(self, player: str) -> Model:
        """An active player's weights, as others see them."""

    def learner_state(self, player: str) -> bytes:
        """All that is needed to go on training it."""

    def reset(self, player: str, model: Model) -> None:
        """Gives it these weights and a fresh optimizer."""

    def metrics(self) -> ClusterMetrics | None:
        """About the runner itself, since the last call."""


class PipelinedRunner(Runner, Protocol):
    """A runner that overlaps the jobs' rollouts and updates, and so schedules them itself."""

    def train(self, progress: float, fit: Callable[[Job], Job]) -> Iterator[JobResult]:
        """Takes jobs from the league, and `fit`s each, until an iteration's worth is done."""


class LocalRunner(Runner):
    """Everything in this process. The trainer drives its rollouts and its learners."""

    def __init__(self, context: TrainingContext) -> None:
        self._context, self._roster = context, context.league.state.roster
        self.stopwatch = Stopwatch()
        checkpoint, store = context.checkpoint, context.store
        device = context.device_config.device
        self._teachers = {
            source: NeuralPolicy(decode_model(store.weights(key), source).to(device))
            for source, key in checkpoint.teachers.items()
        }
        self._learners = {
            name: self._new_learner(name, context.policies.model(self._roster[name]))
            for name in context.settings.players
        }
        for name, learner in self._learners.items():
            if name in checkpoint.learners:
                learner.load(store.weights(checkpoint.learners[name]))
        retry(self._warm_up)

    @contextmanager
    def learner(self, player: str) -> Iterator[Learner]:
        """The player's learner, for one job. If a worker is lost, the job's updates are undone."""
        learner = self._learners[player]
        updates_midway = isinstance(self._context.game, WorkerGame) and learner.settings.unroll
        before = learner.save() if updates_midway else None
        try:
            yield learner
        except WorkerLostError:
            if before is not None:
                learner.load(before)
            raise

    def roll_out(
        self,
        job: Job,
        learner: Learner,
        observers: Sequence[Observer] = (),
        max_moves: int | None = None,
    ) -> Rollout:
        """The job, ready to be played by the learner's online network against its opponents."""
        context, rules = self._context, self._context.settings.game
        if max_moves is not None:
            rules = rules.model_copy(update={"max_moves": max_moves})
        policies = self._policies(job) | {job.player: self.actor(learner)}
        unroll = learner.settings.unroll
        self.stopwatch.charge("bookkeeping")
        return Rollout(context.game, rules, job, policies, unroll, self.stopwatch, observers)

    def actor(self, learner: Learner) -> Actor:
        teacher = self._teachers.get(learner.settings.teacher or "")
        return make_actor(NeuralPolicy(learner.online), learner.settings, teacher)

    def policy(self, name: str, is_training: bool) -> Policy:
        """Any player, as others meet it."""
        if name in self._learners:
            return policy_of(self.model(name))
        policy = self._context.policies.policy(self._roster[name])
        if isinstance(policy, NeuralPolicy):
            precision = opponent_precision(
                self._context.settings, self._context.device_config.precision
            )
            policy.model.use_precision(precision if is_training else "float32")
        return policy

    def test(self, job: Job, observers: Sequence[Observer] = ()) -> Outcomes:
        game, rules = self._context.game, self._context.settings.game
        return retry(partial(play, game, rules, job, self._policies(job), observers))

    def model(self, player: str) -> Model:
        return self._learners[player].ema

    def learner_state(self, player: str) -> bytes:
        return self._learners[player].save()

    def reset(self, player: str, model: Model) -> None:
        self._learners[player] = self._new_learner(player, model)

    def metrics(self) -> None:
        return None

    def _policies(self, job: Job) -> dict[str, Policy]:
        return {name: self.policy(name, job.learn) for name in job.players}

    def _new_learner(self, name: str, model: Model) -> Learner:
        context, settings = self._context, self._context.settings
        return Learner(
            model,
            settings.learner_of(name),
            privileged_sizes(context.game, settings.network.critic),
            settings.seed,
            context.device_config.precision,
        )

    def _warm_up(self) -> None:
        """Compiles or loads the kernels before the clock starts, with a learner that is dropped."""
        name = self._context.league.state.main.name
        job = Job(-1, name, (Match("uniform", 2),), seed=0)
        learner = self._new_learner(name, self._context.policies.model(self._roster[name]))
        for unroll in self.roll_out(job, learner, max_moves=2):
            learner.update(unroll, 0.0, np.random.default_rng(0))
