"""One attempt at a job, from its shards going out to its last update."""

import itertools
from dataclasses import dataclass
from functools import partial

from ray import ObjectRef

from leaguectl.core.errors import WorkerLostError
from leaguectl.core.metrics import UpdateMetrics
from leaguectl.core.records import Outcomes, join_outcomes, split_job
from leaguectl.distributed.learner_group import Version
from leaguectl.distributed.monitor import ClusterMonitor
from leaguectl.distributed.rollout_actor import PolicySpec, ShardRequest, ShardResult
from leaguectl.distributed.rollout_pool import RolloutHandle, RolloutPool

_shard_ids = itertools.count()


@dataclass(frozen=True)
class JobSpec(ShardRequest):
    """A whole job with its opponents' weights, which every attempt at it uses."""

    retries: int = 0


class JobAttempt:
    """A job that is being played, in shards, on several rollout actors.

    Shards play in rounds: each up to its next unroll, all with one version of the learner.
    Without `learner.unroll` there is one round. `first` is None for a job that only measures.
    """

    def __init__(
        self,
        spec: JobSpec,
        first: Version | None,
        shards: int,
        pool: RolloutPool,
        monitor: ClusterMonitor,
    ) -> None:
        self.spec, self.job, self.first = spec, spec.job, first
        self.version = first.number if first else 0
        """Of the weights that play this round."""
        self.round = self.steps = 0
        self.unroll_refs: list[ObjectRef] = []
        """This round's unrolls, in the order of the shards."""
        self.updates: list[UpdateMetrics] = []
        self.failure: WorkerLostError | None = None
        self._pool, self._monitor = pool, monitor
        self._workers: dict[int, RolloutHandle] = {}
        self._outcomes: dict[int, Outcomes] = {}
        self._awaited = 0

        policies = dict(spec.policies)
        if first is not None:
            policies[self.job.player] = PolicySpec(policies[self.job.player].player, first.online)
        for shard in split_job(self.job, shards):
            seated = {name: policies[name] for name in shard.players}
            request = ShardRequest(shard, seated, spec.teacher, spec.max_moves)
            worker, shard_id = pool.least_busy(), next(_shard_ids)
            assert worker is not None
            self._workers[shard_id] = worker
            self._expect(shard_id, *worker.placed.actor.begin.remote(shard_id, request))

    @property
    def is_played(self) -> bool:
        """Whether every shard has finished this round."""
        return not self._awaited and self.failure is None

    def outcomes(self) -> Outcomes | None:
        """The job's, once all its episodes have ended."""
        if self._workers or self._awaited:
            return None
        return join_outcomes([self._outcomes[shard_id] for shard_id in sorted(self._outcomes)])

    def resume(self, version: Version) -> None:
        """Starts the next round."""
        self.version, self.round = version.number, self.round + 1
        self.steps, self.unroll_refs = 0, []
        for shard_id, worker in self._workers.items():
            self._expect(shard_id, *worker.placed.actor.resume.remote(shard_id, version.online))

    def abandon(self) -> None:
        """Frees the games of the shards that have not ended. Their replies no longer matter."""
        for shard_id, worker in self._workers.items():
            self._pool.expect(worker, worker.placed.actor.abandon.remote(shard_id))

    def _expect(self, shard_id: int, result: ObjectRef, unroll_ref: ObjectRef) -> None:
        self._pool.expect(self._workers[shard_id], result, partial(self._receive, shard_id))
        self.unroll_refs.append(unroll_ref)
        self._awaited += 1

    def _receive(self, shard_id: int, result: ShardResult | WorkerLostError) -> None:
        self._awaited -= 1
        if isinstance(result, WorkerLostError):
            self.failure = result
            return
        self.steps += result.steps
        self._monitor.collected(result.steps, result.seconds)
        if result.outcomes is not None:
            self._outcomes[shard_id] = result.outcomes
            del self._workers[shard_id]
