"""Runs a league's jobs on Ray.

    league.next_job -> shards on rollout actors -> unrolls -> the player's learner -> a JobResult

Both modes are this one pipeline. A player has at most `staleness` + 1 jobs in it, which bounds both
the age of their weights and the memory that they fill. Synchronous mode has a staleness of 0, and
empties the pipeline after each iteration.
"""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import ray

from leaguectl.core.errors import LeagueError, WorkerLostError
from leaguectl.core.metrics import ClusterMetrics
from leaguectl.core.records import Job, Match, Outcomes
from leaguectl.core.retry import MAX_RETRIES
from leaguectl.core.stopwatch import Stopwatch
from leaguectl.distributed import sharding
from leaguectl.distributed.actors import ActorSet
from leaguectl.distributed.attempt import JobAttempt, JobSpec
from leaguectl.distributed.monitor import ClusterMonitor
from leaguectl.distributed.rollout_actor import PolicySpec
from leaguectl.networks.model import Model
from leaguectl.networks.model_file import encode_model
from leaguectl.rollout.episodes import Observer
from leaguectl.training.context import TrainingContext
from leaguectl.training.runner import JobResult, PipelinedRunner


class RayRunner(PipelinedRunner):
    """The driver's scheduler. A job yields one JobResult, after its last update.

    Until then, the loss of any actor that it needs starts it again.
    """

    def __init__(self, actors: ActorSet, context: TrainingContext) -> None:
        self.actors, self._pool, self._learners = actors, actors.pool, actors.learners
        self._context, self._settings, self.stopwatch = context, context.settings.ray, Stopwatch()
        self._roster, self._monitor = context.league.state.roster, ClusterMonitor(self.stopwatch)
        self._teachers = {name: actors.publisher.teacher(name) for name in self._learners}
        self._bound = sharding.staleness_bound(self._settings)
        self._queue: deque[JobSpec] = deque()
        self._attempts: dict[str, list[JobAttempt]] = {name: [] for name in self._learners}
        self._learning: dict[str, JobAttempt] = {}
        self._results: deque[JobResult] = deque()
        self._progress = 0.0
        self._warm_up()

    def train(self, progress: float, fit: Callable[[Job], Job]) -> Iterator[JobResult]:
        self._progress, self._fit = progress, fit
        if self._settings.mode == "async":
            return self._stream()
        jobs = self._context.league.next_iteration()
        return iter(self._run_together([self._specify(fit(job)) for job in jobs]))

    def test(self, job: Job, observers: Sequence[Observer] = ()) -> Outcomes:
        """No update is taken in meanwhile, so an evaluation sees one version of each player."""
        spec = self._specify(job)
        while True:
            while self._pool.least_busy() is None:
                self._wait(learners=False)
            attempt = JobAttempt(spec, None, self._settings.actors, self._pool, self._monitor)
            while attempt.failure is None:
                if (outcomes := attempt.outcomes()) is not None:
                    return outcomes
                self._wait(learners=False)
            spec = self._count_retry(spec, attempt.failure)

    def model(self, player: str) -> Model:
        return self._learners[player].version.model

    def learner_state(self, player: str) -> bytes:
        return self._learners[player].version.checkpoint.state

    def reset(self, player: str, model: Model) -> None:
        """Its jobs under way start again: their games were those of the player that it was."""
        for attempt in list(self._attempts[player]):
            self._requeue(attempt, attempt.spec)
        self._learners[player].load(encode_model(model), None)

    def metrics(self) -> ClusterMetrics:
        return self._monitor.read(self._pool.alive, sum(map(len, self._attempts.values())))

    def _run_together(self, specs: list[JobSpec]) -> list[JobResult]:
        """Runs jobs of different players side by side. Results come in the order of the jobs."""
        self._queue.extend(specs)
        while len(self._results) < len(specs):
            self._dispatch(ahead=False)
            self._wait()
        results, self._results = self._results, deque()
        return sorted(results, key=lambda result: result.job.number)

    def _stream(self) -> Iterator[JobResult]:
        """Returns when the league counts an iteration, with the pipeline full."""
        counters = self._context.league.state.counters
        before = counters.iterations
        self._dispatch(ahead=True)
        while counters.iterations == before:
            self._wait()
            while self._results:
                yield self._results.popleft()
            self._dispatch(ahead=True)

    def _warm_up(self) -> None:
        """Has every process load or compile its kernels before the clock starts."""
        before = {name: group.version for name, group in self._learners.items()}
        matches = (Match("uniform", 2 * self._settings.actors),)
        self._run_together(
            [replace(self._specify(Job(-1, n, matches, 0)), max_moves=4) for n in before]
        )
        for name, version in before.items():
            self._learners[name].restore(version)
        self._monitor.start_period()

    def _dispatch(self, ahead: bool) -> None:
        """Starts retries, updates and queued jobs. `ahead` takes new jobs for idle actors too."""
        for name, attempts in self._attempts.items():
            for attempt in list(attempts):
                if attempt.failure is not None:
                    self._retry(attempt, attempt.failure)
            if name not in self._learning:
                self._start_update(name)
        shards = sharding.shards_per_job(self._settings) if ahead else self._settings.actors
        while (worker := self._pool.least_busy()) and not (ahead and worker.calls):
            if ahead and not self._queue:
                self._queue.append(self._specify(self._fit(self._context.league.next_job())))
            if not self._queue or len(self._attempts[self._queue[0].job.player]) > self._bound:
                break
            spec = self._queue.popleft()
            name = spec.job.player
            attempt = JobAttempt(
                spec, self._learners[name].version, shards, self._pool, self._monitor
            )
            self._attempts[name].append(attempt)

    def _start_update(self, name: str) -> None:
        """Gives the learner the oldest unroll that is there, unless a slower one must go first."""
        attempts, group = self._attempts[name], self._learners[name]
        played = [attempt for attempt in attempts if attempt.is_played]
        if not played:
            return
        attempt, now = min(played, key=lambda attempt: attempt.version), group.version.number
        others = [other.version for other in attempts if other is not attempt]
        if sharding.may_overtake(others, now, self._bound):
            seed = attempt.job.seed, 1, attempt.round
            group.update(attempt.unroll_refs, self._progress, seed, staleness=now - attempt.version)
            self._learning[name] = attempt

    def _wait(self, learners: bool = True) -> None:
        """Takes in at least one answer, or gives up after a second."""
        names = self._learning if learners else ()
        updates = {ref: name for name in names for ref in self._learners[name].updating}
        refs = [*self._pool.calls, *updates]
        self.stopwatch.charge("bookkeeping")
        ready, rest = ray.wait(refs, timeout=1)
        self._monitor.waited()
        if not ready:
            self._pool.check_alive(self._settings.patience)
        elif rest:
            ready += ray.wait(rest, num_returns=len(rest), timeout=0)[0]
        for ref in ready:
            if ref not in updates:
                self._pool.settle(ref)
        for name in dict.fromkeys(updates[ref] for ref in ready if ref in updates):
            self._finish_update(self._learning.pop(name))

    def _finish_update(self, attempt: JobAttempt) -> None:
        group = self._learners[attempt.job.player]
        staleness = group.version.number - attempt.version
        try:
            update = group.settle()
        except WorkerLostError as error:
            attempt.failure = error
            return
        if update is not None:
            self._monitor.consumed(attempt.steps, update.seconds, staleness)
            attempt.updates.append(update.metrics)
        if (outcomes := attempt.outcomes()) is None:
            attempt.resume(group.version)
            return
        self._attempts[attempt.job.player].remove(attempt)
        self._results.append(JobResult(attempt.job, outcomes, attempt.updates))

    def _retry(self, attempt: JobAttempt, failure: WorkerLostError) -> None:
        """In synchronous mode its updates are undone too, so that the loss leaves no trace."""
        self._requeue(attempt, self._count_retry(attempt.spec, failure))
        if self._settings.mode == "sync" and attempt.round and attempt.first is not None:
            self._learners[attempt.job.player].restore(attempt.first)

    def _requeue(self, attempt: JobAttempt, spec: JobSpec) -> None:
        attempt.abandon()
        self._attempts[attempt.job.player].remove(attempt)
        if self._learning.get(attempt.job.player) is attempt:
            del self._learning[attempt.job.player]
        self._queue.appendleft(spec)

    def _count_retry(self, spec: JobSpec, failure: WorkerLostError) -> JobSpec:
        if spec.retries >= MAX_RETRIES:
            raise LeagueError(
                f"{failure} The job failed {MAX_RETRIES + 1} times. Run without --ray to see "
                "whether the game crashes, and check the nodes' memory."
            )
        self._monitor.retries += 1
        return replace(spec, retries=spec.retries + 1)

    def _specify(self, job: Job) -> JobSpec:
        policies = {}
        for name in job.players:
            player = self._roster[name]
            if name not in self._learners:
                policies[name] = self.actors.publisher.policy_spec(player)
            elif job.learn and name == job.player:
                policies[name] = PolicySpec(player)  # Each attempt fills in the newest weights.
            else:
                policies[name] = PolicySpec(player, self._learners[name].version.ema)
        return JobSpec(job, policies, self._teachers[job.player] if job.learn else None)
