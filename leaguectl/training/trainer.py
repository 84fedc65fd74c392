"""The training loop: how a job becomes a gradient step, and what happens between iterations.

A job is some episodes for one player against sampled opponents. Iterating its rollout plays them,
and yields the player's moves as unrolls (`rollout/collector.py`). The learner cuts each unroll into
minibatches, and takes a gradient step on each (`learning/ppo/update.py`).
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from time import perf_counter

import numpy as np

from leaguectl.core.errors import DamagedError, LeagueError, is_interrupt
from leaguectl.core.metrics import Metrics
from leaguectl.core.records import Job
from leaguectl.core.retry import retry
from leaguectl.league.league import Changes
from leaguectl.networks.model_file import encode_model
from leaguectl.training import budget
from leaguectl.training.audit.auditor import Auditor
from leaguectl.training.bookkeeper import Bookkeeper
from leaguectl.training.context import TrainingContext
from leaguectl.training.events import Listener, StopReason, Summary
from leaguectl.training.long_episodes import LongEpisodes, keeps_episodes
from leaguectl.training.overlap.pipeline import Overlap
from leaguectl.training.pace import OutOfTimeError, Pace
from leaguectl.training.plateau import Plateau
from leaguectl.training.references import ReferenceLoader, advice_on_fixed
from leaguectl.training.runner import JobResult, LocalRunner, PipelinedRunner

_POLL_SECONDS = 0.25


class Trainer:
    """Trains a league until its budget is spent, or without one, until its progress stops.

    Commits fall between iterations. Unless the budget is a time, or Ray is asynchronous, a run that
    is killed and started again repeats the iterations that it lost, exactly.
    """

    def __init__(
        self,
        context: TrainingContext,
        runner: LocalRunner | PipelinedRunner,
        references: ReferenceLoader,
        overlap: Overlap | None = None,
    ) -> None:
        self.overlap = overlap
        self.context, self.runner, self._references = context, runner, references
        self._notices = references.notices
        self.league, self.state = context.league, context.league.state
        self.is_running = self.is_interrupted = False
        self.pace = Pace(context.settings, self.state)
        self._auditor = Auditor(context, self.pace, self._notices.append)
        self._long: dict[str, LongEpisodes] = {}
        self._keeps_episodes = keeps_episodes(context.settings, isinstance(runner, LocalRunner))

    def run(self, listeners: Sequence[Listener] = ()) -> Summary:
        self._start(listeners)
        reason = None
        try:
            while reason is None:
                try:
                    if (reason := self._between_iterations()) is None:
                        self._train_iteration()
                except DamagedError as error:
                    self._drop_damaged_snapshot(error)
            return self._stop(reason)
        except BaseException as error:
            if not (self.is_interrupted and is_interrupt(error)):
                raise
            self.state = self.context.store.read().state  # What is in memory may be half done.
            return self._summary("interrupt")
        finally:
            self.is_running = False
            for episodes in self._long.values():
                episodes.game.close()

    def _train_iteration(self) -> None:
        """Trains on one job for each active player that is due."""
        progress = budget.progress(self.context.settings.budget, self.state.counters)
        if isinstance(self.runner, LocalRunner) and self._keeps_episodes:
            for player in self.league.next_players():
                with suppress(OutOfTimeError), self.pace.training([]):
                    self._train_batch(self.runner, player, progress)
        elif isinstance(self.runner, LocalRunner) and self.overlap:
            with suppress(OutOfTimeError), self.pace.training([]):
                for result in self.overlap.train(self.runner, progress, self.pace):
                    self._finish_job(result)
        elif isinstance(self.runner, LocalRunner):
            for job in map(self.pace.fit, self.league.next_iteration()):
                with suppress(OutOfTimeError), self.pace.training([job]):
                    self._finish_job(retry(partial(self._train_job, self.runner, job, progress)))
        else:  # On Ray, the steps of `_train_job` run on actors, for several jobs at once.
            jobs: list[Job] = []
            with self.pace.training(jobs):
                for result in self.runner.train(progress, self.pace.fit):
                    jobs.append(result.job)
                    self._finish_job(result)
        if self._books.ladder.needs_a_rung():
            self._freeze_main()

    def _train_job(self, runner: LocalRunner, job: Job, progress: float) -> JobResult:
        """Plays the job, and learns from each unroll as it comes."""
        rng = np.random.default_rng([job.seed, 1])
        with runner.learner(job.player) as learner:
            rollout = runner.roll_out(job, learner, [self.pace])
            updates = [learner.update(unroll, progress, rng) for unroll in rollout]
        return JobResult(job, rollout.outcomes, updates)

    def _train_batch(self, runner: LocalRunner, player: str, progress: float) -> None:
        """Plays the player's long episodes on for a batch of steps, and learns from those."""
        if (most := budget.steps_left(self.context.settings.budget, self.state.counters)) <= 0:
            return
        if player not in self._long:
            self._long[player] = LongEpisodes(self.context, runner, player, self._books.record_job)
        steps, updates = retry(partial(self._long[player].train, most, progress, self.pace))
        self._apply(player, self._books.finish_batch(player, steps, updates))

    def _finish_job(self, result: JobResult) -> None:
        self._apply(result.job.player, self._books.finish_job(result))

    def _apply(self, player: str, changes: Changes) -> None:
        """Takes the snapshot and makes the reset that the league has asked for, if any."""
        if changes.snapshot:
            self._save_snapshot(player, changes.snapshot)
        if changes.reset:
            self._restart(player)

    def _between_iterations(self) -> StopReason | None:
        """Evaluates, logs and commits when they are due. Returns the reason to stop, if any."""
        books = self._books
        self.state.counters.seconds = self.pace.seconds
        spent = books.spent >= 1
        someone_joined = self._poll_references()
        books.matches.probe()
        books.ladder.rate_new_players(is_last=spent)
        if books.evaluator.is_due(last_chance=spent):
            books.matches.is_last = spent
            self._evaluate(is_last=spent)
        reason = self._stop_reason(spent)
        self.runner.stopwatch.charge("bookkeeping")
        books.log_progress(is_last=reason is not None, cluster=self.runner.metrics)
        if reason is None and (someone_joined or books.commit_is_due()):
            self._commit()
        if reason is None:
            self._audit(is_last=False)
        self._give_notices()
        return reason

    def interrupt(self) -> None:
        """Ends the run after the iteration under way. Safe in a signal handler.

        A KeyboardInterrupt then ends it at once, at its last commit.
        """
        self.is_interrupted = True

    def _start(self, listeners: Sequence[Listener]) -> None:
        for name, player in self.context.settings.players.items():
            if player.restart == "main" and name not in self.context.checkpoint.learners:
                self._restart(name)
            length = (self.context.settings.learner.moves or 1) * len(self.context.game.seats)
            self.state.counters.steps_per_episode.setdefault(name, length)
        test, stopwatch = self.runner.test, self.runner.stopwatch
        stopwatch.charge("bookkeeping")
        self._books = Bookkeeper(
            self.context, test, stopwatch, self._references, self.pace, listeners
        )
        self._plateau = Plateau(self.state, self._books.matches)
        self.state.counters.has_plateaued &= self.context.settings.budget.is_open
        if "fixed" not in self.state.roster:
            self._notices.append(
                "This game has no fixed policy, so evaluation is against uniform and initial. "
                f"{advice_on_fixed(self.context.game)}"
            )
        if self.overlap:
            self.overlap.resume()
        self._commit(publish=True)
        counters = self.state.counters
        self._steps_before, self._seconds_before = counters.steps, counters.seconds
        self._polled, self.is_running = perf_counter(), True
        self.pace.start()

    def _stop_reason(self, spent: bool) -> StopReason | None:
        if self._books.evaluator.stop_rule_met():
            return "stop_rule"
        if self.state.counters.has_plateaued:
            return "plateau"
        if spent:
            return "budget"
        return "interrupt" if self.is_interrupted else None

    def _stop(self, reason: StopReason) -> Summary:
        counters = self.state.counters
        if counters.steps == self._steps_before:
            counters.seconds = self._seconds_before
        elif reason == "interrupt" and self._freeze_main():
            counters.placed += 1  # It stays unrated, so a resumed run equals an unbroken one.
        self._commit(publish=True)
        if reason != "interrupt":
            self._audit(is_last=True)
        self._give_notices()
        return self._summary(reason)

    def _audit(self, is_last: bool) -> None:
        """Audits `best`, if that is due. A fault in it ends auditing, and not the run."""
        if not self._auditor.is_due(self._books.spent, is_last):
            return
        try:
            with self.pace.auditing():
                audit = self._auditor.audit(
                    self._books.matches.games(), lambda: self.is_interrupted
                )
        except LeagueError as error:
            self._auditor.has_failed = True
            self._notices.append(f"Warning: there is no audit. {error}")
            return
        self.state.counters.audit = audit
        self._books.log("audit", Metrics(audit=audit))
        self._commit()

    def _give_notices(self) -> None:
        while self._notices:
            self._books.emit("notice", text=self._notices.pop(0))

    def _summary(self, reason: StopReason) -> Summary:
        counters, seconds = self.state.counters, self.pace.seconds - self._seconds_before
        totals = counters.iterations, counters.steps, counters.games, counters.seconds
        rate = (counters.steps - self._steps_before) / max(seconds, 1e-9)
        path, audit = str(self.context.store.path), counters.audit_of_best
        return Summary(path, *totals, rate, reason, counters.dropped, audit)

    def _poll_references(self) -> bool:
        if perf_counter() - self._polled <= _POLL_SECONDS:
            return False
        self._polled = perf_counter()
        return self._references.poll()

    def _evaluate(self, is_last: bool) -> None:
        """Evaluates the mains, and snapshots the first if it is the best so far or the run ends."""
        counters, main, books = self.state.counters, self.state.main.name, self._books
        metrics = books.evaluator.evaluate(self.runner.model)
        is_best = books.evaluator.main_is_best()
        is_last = is_last or books.evaluator.stop_rule_met()
        is_milestone = self.context.settings.budget.is_open and self._plateau.is_due()
        if is_best or is_last or is_milestone:
            self._freeze_main()
        name = f"{main}@{counters.iterations}"
        if is_best and self.state.roster[name].weights == self._put_model(main):  # Unless reset.
            books.evaluator.make_best(name)
        if is_milestone:
            self._plateau.review(name)
        books.ladder.refit()
        books.ladder.rate_new_players(is_last or counters.has_plateaued)
        if not counters.steps:  # The rating curves start here.
            metrics = replace(metrics, ratings=books.ladder.ratings())
        counters.evaluated = counters.iterations  # Set last, so that a failed one is repeated.
        books.log("evaluation", metrics)

    def _freeze_main(self) -> bool:
        """Takes a snapshot that is never drawn for training, unless this iteration has one."""
        main = self.state.main.name
        if snapshot := self.league.members.snapshot(main, matchable=False):
            self._save_snapshot(main, snapshot.name)
        return snapshot is not None

    def _restart(self, player: str) -> None:
        if self.context.settings.players[player].restart == "main":
            model = self.runner.model(self.state.main.name).softened()
        else:
            model = self.context.policies.model(self.state.roster["initial"])
        self.runner.reset(player, model)
        # Results of its old weights would be credited to the new ones.
        if player in self._long:
            self._long[player].drop()
        if self.overlap:
            self.overlap.drop(player)

    def _save_snapshot(self, player: str, snapshot: str) -> None:
        self.state.roster.update(snapshot, weights=self._put_model(player))
        self._books.emit("snapshot", text=snapshot)

    def _drop_damaged_snapshot(self, error: DamagedError) -> None:
        """A damaged snapshot is no longer drawn. Damage to anything else ends the run."""
        owners = [p for p in self.state.roster if p.weights == error.key and p.kind == "historical"]
        if not error.key or not owners or error.key in self._books.matches.damaged:
            raise error
        self._books.matches.damaged.add(error.key)
        for player in owners:
            self.state.roster.update(player.id, matchable=False)
            self._notices.append(f"Warning: training goes on without {player.name}. {error}")

    def _commit(self, publish: bool = False) -> None:
        checkpoint, store = self.context.checkpoint, self.context.store
        for name in self.context.settings.players:
            self.state.roster.update(name, weights=self._put_model(name))
            checkpoint.learners[name] = store.put(self.runner.learner_state(name))
        # Under a budget in time no run repeats, so long episodes are not worth their storage.
        for name, episodes in self._long.items():
            checkpoint.episodes.pop(name, None)
            if not self.context.settings.budget.time and (saved := episodes.save()):
                checkpoint.episodes[name] = store.put(saved)
        next_jobs = self.overlap.save() if self.overlap else None
        checkpoint.next_jobs = store.put(next_jobs) if next_jobs else None
        self._books.commit(publish)

    def _put_model(self, player: str) -> str:
        return self.context.store.put(encode_model(self.runner.model(player)))
