"""The league's side of a user's own trainer: its jobs, its snapshots and its commits."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from time import perf_counter

from leaguectl.core.errors import UsageError
from leaguectl.core.metrics import Metrics
from leaguectl.core.policy import Policy
from leaguectl.core.records import Job, Match, Outcomes
from leaguectl.core.remarks import remark
from leaguectl.core.stopwatch import Stopwatch
from leaguectl.league.roster import Player
from leaguectl.matches.games_played import fresh_games, games_of
from leaguectl.policies.foreign import load_snapshot, loader_for
from leaguectl.report.tensorboard import TensorBoard
from leaguectl.rollout.episodes import Observer
from leaguectl.rollout.fingerprints import Fingerprints
from leaguectl.rollout.play import play
from leaguectl.store.database import Entry
from leaguectl.store.tags import to_tags
from leaguectl.training.context import TrainingContext
from leaguectl.training.evaluator import Evaluator
from leaguectl.training.events import Event, Kind
from leaguectl.training.ladder import Ladder
from leaguectl.training.matches import Matches
from leaguectl.training.metrics import MetricsAccumulator
from leaguectl.training.pace import Pace
from leaguectl.training.references import ReferenceLoader
from leaguectl.training.runner import JobResult
from leaguectl.usercode.trust import check_file_trust


class Session:
    """Does for an outside learner what `Trainer` does between iterations, with the same parts."""

    def __init__(self, context: TrainingContext, trust: bool) -> None:
        self.context, self._trust = context, trust
        self._league, self._state = context.league, context.league.state
        self._references = ReferenceLoader(context, trust)
        self.live: Policy | None = None
        """The learner's own policy, if it may be used for self-play."""
        self.stopwatch, self._pace = Stopwatch(), Pace(context.settings, self._state)
        self._matches = Matches(context, self.test, self._pace)
        self._evaluator = Evaluator(context, None, self._matches)
        self._ladder = Ladder(context, self._matches)
        self._metrics = MetricsAccumulator(self._state, self.stopwatch)
        self._tensorboard = TensorBoard(context.store)
        self._history: list[Entry] = []
        self.commit()
        context.store.publish_config(context.checkpoint.settings)

    def next_job(self, episodes: int) -> tuple[Job, Mapping[str, Policy]]:
        self._references.poll()
        while self._references.notices:
            remark(notice := self._references.notices.pop(0), notice)
        newest = self._state.frozen_form(self._state.main)
        newest = newest if newest.kind == "historical" else self._state.roster["uniform"]
        self._league.stand_in = None if self.live else newest.id
        job = self._league.next_job(episodes)
        frozen = (match.opponent for match in job.matches if match.opponent != job.player)
        return job, self._policies(*frozen) | ({job.player: self.live} if self.live else {})

    def finish_job(self, job: Job, outcomes: Outcomes) -> None:
        self._league.finish_job(job, outcomes)
        self._metrics.add(JobResult(job, outcomes, []))
        if perf_counter() - self._committed >= self.context.settings.machine.commit_every:
            self.commit()

    def count_steps(self, steps: int) -> None:
        main = self._state.main
        self._state.counters.steps += steps
        self._state.roster.update(main.id, steps=main.steps + steps)

    def test(self, job: Job, observers: Sequence[Observer] = ()) -> Outcomes:
        """A user's snapshots may never vary their moves, so replays count once."""
        policies = self._policies(job.player, *(match.opponent for match in job.matches))
        game, rules = self.context.game, self.context.settings.game
        outcomes = play(game, rules, job, policies, [*observers, prints := Fingerprints()])
        fresh = fresh_games(self._state, games_of(game, job, outcomes, prints))
        return replace(outcomes, weights=fresh.astype(float))

    def snapshot(self, file: Path) -> str:
        """Nothing changes unless the file loads and plays."""
        self.stopwatch.charge("update")
        try:
            data = file.read_bytes()
        except OSError as error:
            raise UsageError(
                f"Cannot read {file}: {error.strerror}. Save the model first."
            ) from None
        loader = loader_for(file, self.context.settings.loader or "")
        suffix = (
            file.suffix.lower() if re.fullmatch(r"\.\w{1,16}", file.suffix, re.ASCII) else ".bin"
        )
        self._try_out(
            load_snapshot(data, suffix, loader, file.name, self.context.game.seats, self._trust),
            file.name,
        )
        key = self.context.store.put(data, suffix)
        check_file_trust(key, file.name, trust=True)
        snapshot = self._freeze(key, loader)
        self._place(snapshot)
        self.stopwatch.charge("bookkeeping")
        self.commit()
        return snapshot.name

    def commit(self) -> None:
        self._state.counters.seconds = self._pace.seconds
        if self._metrics.is_due(last_chance=True):
            self._ladder.refit()
            self._log("progress", self._metrics.read(self._ladder.ratings(), None))
        self.context.store.commit(self.context.checkpoint, self._history)
        self._history, self._committed = [], perf_counter()
        self._references.committed()
        self._log("commit", Metrics())

    def _try_out(self, policy: Policy, name: str) -> None:
        job = Job(0, name, (Match("uniform", 4),), seed=0, learn=False)
        play(
            self.context.game,
            self.context.settings.game,
            job,
            self._policies("uniform") | {name: policy},
        )

    def _freeze(self, key: str, loader: str) -> Player:
        main = self._state.roster.update(self._state.main.id, weights=key, source=loader)
        while (snapshot := self._league.members.snapshot(main.name)) is None:
            self._state.counters.iterations += 1  # No job has ended since the last one.
        return self._state.roster.update(snapshot.id, weights=key, source=loader)

    def _place(self, snapshot: Player) -> None:
        counters = self._state.counters
        counters.latest = self._evaluator.against_references(snapshot.name)
        self._ladder.refit()
        self._ladder.rate_new_players()
        if self._evaluator.main_is_best():
            counters.best = snapshot.name
        self._log("evaluation", Metrics(evaluation=counters.latest))

    def _policies(self, *names: str) -> dict[str, Policy]:
        return {name: self.context.policies.policy(self._state.roster[name]) for name in names}

    def _log(self, kind: Kind, metrics: Metrics) -> None:
        counters, figures = self._state.counters, to_tags(metrics)
        moment = counters.iterations, counters.steps, self._pace.seconds
        self._tensorboard(Event(kind, *moment, 0.0, figures, "", metrics))
        if figures:
            self._history.append(Entry(*moment, figures))
