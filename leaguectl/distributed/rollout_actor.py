"""The rollout actor: it plays shards, and hands over their unrolls when asked."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import ray
from ray import ObjectRef
from ray.actor import ActorHandle

from leaguectl.config.settings import Settings
from leaguectl.core.errors import WorkerLostError
from leaguectl.core.policy import Policy
from leaguectl.core.records import Job, Outcomes
from leaguectl.core.stopwatch import Stopwatch
from leaguectl.distributed import code_upload
from leaguectl.distributed.inference_actor import Client, RemotePolicy
from leaguectl.distributed.node import set_up_process
from leaguectl.distributed.object_store import ModelCache, Weights, pack
from leaguectl.games.wrappers.workers import make_parallel_game
from leaguectl.league.roster import Player
from leaguectl.learning.algorithm import make_actor
from leaguectl.learning.device import (
    has_bfloat16,
    learner_precision,
    opponent_precision,
    runs_in_numpy,
)
from leaguectl.networks.model import Model
from leaguectl.policies.cache import PolicyCache
from leaguectl.policies.neural import NeuralPolicy, policy_of
from leaguectl.rollout.collector import Rollout, Unroll
from leaguectl.rollout.play import play


@dataclass(frozen=True)
class PolicySpec:
    """One player's policy: a network's `weights`, or else a bot, with `code` if it came late."""

    player: Player
    weights: Weights | None = None
    code: ObjectRef | None = None


@dataclass(frozen=True)
class ShardRequest:
    """A shard to play. For a job that learns, its player has the learner's online weights."""

    job: Job
    policies: Mapping[str, PolicySpec]
    teacher: Weights | None = None
    max_moves: int | None = None
    """In place of `game.max_moves`."""


@dataclass(frozen=True)
class ShardResult:
    """What the driver hears of a stretch of play. The unroll itself goes straight to a learner."""

    outcomes: Outcomes | None
    """None while episodes are still under way."""
    steps: int
    seconds: dict[str, float]


class EnvSlot:
    """One instance of the game, with its bots. A shard holds it until its episodes have ended."""

    def __init__(self, settings: Settings) -> None:
        self.game = make_parallel_game(settings.game, settings.machine.workers or 0)
        no_models: dict[str, bytes] = {}  # They are in the ModelCache, which all slots share.
        self.bots = PolicyCache(self.game, no_models.__getitem__, trust=True)


@dataclass(frozen=True)
class _Shard:
    """A rollout under way, with the policy that takes the learner's newer weights."""

    slot: EnvSlot
    policy: NeuralPolicy
    rollout: Rollout
    unrolls: Iterator[Unroll]


class RolloutActor:
    """Plays shards an unroll at a time. A paused one is kept under the driver's `shard_id`."""

    def start(self, settings: Settings, servers: Sequence[ActorHandle]) -> None:
        # A setting of bfloat16 is for the learners' GPUs, or for an inference actor's.
        has_hardware = settings.ray.inference_gpus > 0 if servers else has_bfloat16("cpu")
        precision = learner_precision(settings, "cpu")
        if precision == "bfloat16" and not has_hardware:
            precision = "float32"
        in_numpy = runs_in_numpy(settings, "cpu", precision)
        self._threads = set_up_process(settings.ray.actor_cpus, in_numpy)
        self._settings, self._precision = settings, precision
        self._models = ModelCache(settings.machine.cache_megabytes, 2 * len(settings.players))
        self._free = [EnvSlot(settings)]
        self._paused: dict[int, _Shard] = {}
        self._stopwatch = Stopwatch()
        self._remote = None
        if servers:
            shape = Model(self._free[0].game.seats, settings.network)
            self._remote = partial(RemotePolicy, shape, Client(servers, settings.ray))

    def ping(self) -> None:
        pass

    @ray.method(num_returns=2)
    def begin(self, shard_id: int, request: ShardRequest) -> tuple[ShardResult, bytes]:
        """Plays a shard to its first unroll, or to its end if it only measures."""
        slot = self._free.pop() if self._free else EnvSlot(self._settings)
        job, rules = request.job, self._settings.game
        if request.max_moves:
            rules = rules.model_copy(update={"max_moves": request.max_moves})
        policies = {name: self._policy(slot, spec, job) for name, spec in request.policies.items()}
        if not job.learn:
            self._free.append(slot)
            outcomes = play(slot.game, rules, job, policies)
            return ShardResult(outcomes, 0, {}), pack({}, self._settings.ray.compress)

        learning, policy = self._settings.learner_of(job.player), policies[job.player]
        assert isinstance(policy, NeuralPolicy)
        teacher = NeuralPolicy(self._models.model(request.teacher)) if request.teacher else None
        policies[job.player] = make_actor(policy, learning, teacher)
        rollout = Rollout(slot.game, rules, job, policies, learning.unroll, self._stopwatch)
        return self._next_unroll(shard_id, _Shard(slot, policy, rollout, iter(rollout)))

    @ray.method(num_returns=2)
    def resume(self, shard_id: int, weights: Weights) -> tuple[ShardResult, bytes]:
        """Plays on to the next unroll, with newer `weights` for the learner."""
        shard = self._paused.pop(shard_id)
        if isinstance(shard.policy, RemotePolicy):
            shard.policy.weights = weights
        else:
            shard.policy.model = self._models.model(weights, self._precision)
        return self._next_unroll(shard_id, shard)

    def abandon(self, shard_id: int) -> None:
        if shard := self._paused.pop(shard_id, None):
            self._free.append(shard.slot)

    def _next_unroll(self, shard_id: int, shard: _Shard) -> tuple[ShardResult, bytes]:
        self._stopwatch.restart()
        try:
            unroll = next(shard.unrolls, {})
        except WorkerLostError:
            self._free.append(shard.slot)
            raise
        if shard.rollout.is_over:
            self._free.append(shard.slot)
        else:
            self._paused[shard_id] = shard
        result = ShardResult(
            outcomes=shard.rollout.outcomes if shard.rollout.is_over else None,
            steps=sum(int(trajectory.loss_mask.sum()) for trajectory in unroll.values()),
            seconds=dict(self._stopwatch.seconds),
        )
        return result, pack(unroll, self._settings.ray.compress)

    def _policy(self, slot: EnvSlot, spec: PolicySpec, job: Job) -> Policy:
        if spec.weights is None:
            if spec.code is not None:
                code_upload.add_late_code(ray.get(spec.code))
            return slot.bots.policy(spec.player)
        is_learner = job.learn and spec.player.name == job.player  # It goes into an Actor.
        precision = self._precision if is_learner else "float32"
        if job.learn and spec.player.kind != "active":
            precision = opponent_precision(self._settings, self._precision)
        # A reference may have a network of another shape than the league's.
        if self._remote is not None and spec.player.kind != "reference":
            return self._remote(spec.weights, precision)
        model = self._models.model(spec.weights, precision)
        return NeuralPolicy(model) if is_learner else policy_of(model)
