"""Training on long episodes, which outlast updates and commits: `learner.episodes`."""

import json
from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np
import safetensors.numpy

from leaguectl.config.settings import Settings
from leaguectl.core.errors import DamagedError, UsageError, UserCodeError
from leaguectl.core.metrics import UpdateMetrics
from leaguectl.core.policy import Policy
from leaguectl.core.records import Job, Match, Outcomes
from leaguectl.core.remarks import remark
from leaguectl.games.protocol import episodes_at_once
from leaguectl.games.wrappers.workers import WorkerGame, make_parallel_game
from leaguectl.rollout.collector import Actor
from leaguectl.rollout.rolling import LEARNER, RollingBatch
from leaguectl.rollout.tickets import OpenJob
from leaguectl.training.context import TrainingContext
from leaguectl.training.pace import Pace
from leaguectl.training.runner import LocalRunner

_COUNTS = "finished", "steps", "truncated", "dropped"
_COLUMNS = "returns", "places", "pair_seeds"
"""The attributes of an OpenJob that are stored."""


def keeps_episodes(settings: Settings, is_local: bool) -> bool:
    """Whether episodes can outlast updates, as `learner.episodes` asks. If not, it says why."""
    if not settings.has_long_episodes:
        return False
    if not is_local or settings.game.max_fault_rate:
        why = "With game.max_fault_rate" if is_local else "On Ray"
        remark("whole_episodes", f"{why}, jobs hold whole episodes: learner.episodes is not used.")
        return False
    if settings.learner.unroll:
        remark("no_unroll", "learner.unroll is not used, unless learner.episodes is 0.")
    return True


class LongEpisodes:
    """One active player's running episodes, in an instance of the game that is theirs alone.

    It takes their jobs from the league, and keys each opponent by its id in the roster, plus one.
    """

    def __init__(
        self,
        context: TrainingContext,
        runner: LocalRunner,
        player: str,
        record: Callable[[Job, Outcomes], None],
    ) -> None:
        self._context, self._runner, self._player = context, runner, player
        self._league, self._roster = context.league, context.league.state.roster
        self.finish_job = record
        workers = len(context.game.workers) if isinstance(context.game, WorkerGame) else 0
        self.game = make_parallel_game(context.settings.game, workers)
        self._batch: RollingBatch | None = None

    def train(
        self, most_steps: float, progress: float, pace: Pace
    ) -> tuple[int, list[UpdateMetrics]]:
        """Plays a batch of steps, and learns from it. Returns their number, and the update."""
        settings, me = self._context.settings, self._roster[self._player]
        rng = np.random.default_rng([settings.seed, me.id, self._league.state.counters.steps, 2])
        with self._runner.learner(me.name) as learner:
            actor, steps = self._runner.actor(learner), int(min(learner.settings.batch, most_steps))
            # If play raises, the episodes are in no state to go on, and others will start.
            batch, self._batch = self._batch or self._first_batch(actor), None
            unroll = batch.play((me.name, actor), steps, rng, [pace], pace.job_seconds)
            self._batch = batch
            self._runner.stopwatch.charge("learner_inference")
            updates = [learner.update(unroll, progress, rng)] if unroll else []
        self._runner.stopwatch.charge("update")
        return batch.steps, updates

    def drop(self) -> None:
        """Abandons the episodes under way, and their jobs."""
        self._batch = None

    def next_job(self, episodes: int) -> tuple[Job, Mapping[str, int]]:
        job = self._league.next_job(episodes, self._player)
        return job, self._keys(job)

    def save(self) -> bytes | None:
        """The episodes and their jobs, as safetensors."""
        if self._batch is None:
            return None
        dealer, arrays = self._batch.dealer, self._batch.save()
        tickets = [*sorted(dealer.seated.items()), *((-1, ticket) for ticket in dealer.waiting)]
        jobs = {ticket.of.job.number: ticket.of for _, ticket in tickets}
        arrays["tickets"] = np.array([(slot, t.of.job.number, t.index) for slot, t in tickets])
        for number, own in jobs.items():
            arrays |= {f"job.{number}.{name}": getattr(own, name) for name in _COLUMNS}
        about = json.dumps([self._describe(jobs[number]) for number in sorted(jobs)])
        return safetensors.numpy.save(arrays | {"jobs": np.frombuffer(about.encode(), np.uint8)})

    def _first_batch(self, actor: Actor) -> RollingBatch:
        """Goes on with the episodes of the last commit, if there are any and they can be had."""
        batch, key = self._new_batch(), self._context.checkpoint.episodes.pop(self._player, None)
        if key is None:
            return batch
        try:
            saved = safetensors.numpy.load(self._context.store.weights(key))
            if len(saved["seeds"]) != len(batch.seeds):
                raise ValueError("learner.episodes has changed")
            self._load_tickets(batch, saved)
            batch.load(saved, (self._player, actor))
        except (ValueError, LookupError, DamagedError, UsageError, UserCodeError) as error:
            remark(
                "episodes_lost",
                f"The episodes that were under way cannot go on ({str(error).splitlines()[0]:.200}"
                "). New ones start, so this run will differ from an unbroken one.",
            )
            return self._new_batch()
        return batch

    def _new_batch(self) -> RollingBatch:
        settings = self._context.settings
        wanted = settings.learner_of(self._player).episodes
        count, stopwatch = min(wanted, episodes_at_once(self.game)), self._runner.stopwatch
        return RollingBatch(self.game, settings.game, count, self, self._player_of, stopwatch)

    def _describe(self, own: OpenJob[int]) -> dict[str, object]:
        job, me = own.job, self._roster[self._player].id
        keys = (own.opponents[match.opponent] for match in job.matches)
        ids = [me if key == LEARNER else key - 1 for key in keys]
        matches = [(i, match.episodes) for i, match in zip(ids, job.matches, strict=True)]
        about = {"number": job.number, "seed": job.seed, "side": job.side, "matches": matches}
        return about | {name: getattr(own, name) for name in _COUNTS}

    def _load_tickets(self, batch: RollingBatch, saved: Mapping[str, np.ndarray]) -> None:
        tickets = {}
        for about in json.loads(saved["jobs"].tobytes()):
            for opponent in (self._roster[i] for i, _ in about["matches"]):
                if opponent.parent and (opponent.kind == "reference" or not opponent.weights):
                    raise ValueError(f"{opponent.name} has left the league")
            matches = tuple(Match(self._roster[i].name, count) for i, count in about["matches"])
            job = Job(about["number"], self._player, matches, about["seed"])
            job = self._league.reopen(replace(job, side=about["side"]))
            own = OpenJob(job, self._keys(job), self.game)
            for name in _COUNTS:
                setattr(own, name, about[name])
            for name in _COLUMNS:
                getattr(own, name)[:] = saved[f"job.{job.number}.{name}"]
            tickets[job.number] = own.tickets()
        for slot, number, index in saved["tickets"].tolist():
            if slot < 0:
                batch.dealer.waiting.append(tickets[number][index])
            else:
                batch.dealer.seated[slot] = tickets[number][index]

    def _keys(self, job: Job) -> dict[str, int]:
        names = (match.opponent for match in job.matches)
        return {n: LEARNER if n == self._player else self._roster[n].id + 1 for n in names}

    def _player_of(self, key: int) -> tuple[str, Policy]:
        name = self._roster[key - 1].name
        return name, self._runner.policy(name, is_training=True)
