"""The league's side of a user's own trainer: its jobs, its snapshots and its commits."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from leaguectl.core.errors import UsageError
from leaguectl.core.metrics import Metrics
from leaguectl.core.policy import Policy
from leaguectl.core.records import Job, Outcomes
from leaguectl.core.remarks import remark
from leaguectl.core.stopwatch import Stopwatch
from leaguectl.league.roster import Player
from leaguectl.matches.play import play_games, weigh
from leaguectl.matches.summary import play_match
from leaguectl.policies.foreign import load_snapshot, loader_for
from leaguectl.report.tensorboard import TensorBoard
from leaguectl.rollout.episodes import Observer
from leaguectl.training.bookkeeper import Bookkeeper
from leaguectl.training.context import TrainingContext
from leaguectl.training.pace import Pace
from leaguectl.training.references import ReferenceLoader
from leaguectl.training.runner import JobResult
from leaguectl.usercode.trust import check_file_trust


class Session:
    """Hands out jobs to a user's own trainer, and takes in its results and snapshots."""

    def __init__(self, context: TrainingContext, trust: bool) -> None:
        self.context, self._trust = context, trust
        self._league, self._state = context.league, context.league.state
        self._references = ReferenceLoader(context, trust)
        self.live: Policy | None = None
        """The learner's own policy, if it may be used for self-play."""
        self.stopwatch, self._pace = Stopwatch(), Pace(context.settings, self._state)
        listeners = [TensorBoard(context.store)]
        self._books = Bookkeeper(
            context, self.test, self.stopwatch, self._references, self._pace, listeners
        )
        self.commit(publish=True)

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
        self._books.finish_job(JobResult(job, outcomes, []))
        if self._books.commit_is_due():
            self.commit()

    def count_steps(self, steps: int) -> None:
        main = self._state.main
        self._state.counters.steps += steps
        self._state.roster.update(main.id, steps=main.steps + steps)

    def test(self, job: Job, observers: Sequence[Observer] = ()) -> Outcomes:
        """Plays a job without learning. Replays count once, as a user's snapshot may never vary."""
        policies = self._policies(job.player, *(match.opponent for match in job.matches))
        return weigh(self._state, play_games(self.context, job, policies, observers))[0]

    def snapshot(self, file: Path) -> str:
        """Stores and rates a saved model. Nothing changes unless the file loads and plays."""
        self.stopwatch.charge("update")
        try:
            data = file.read_bytes()
        except OSError as error:
            raise UsageError(
                f"Cannot read {file}: {error.strerror}. Save the model first."
            ) from None
        loader = loader_for(file, self.context.settings.loader or "")
        is_plain = re.fullmatch(r"\.\w{1,16}", file.suffix, re.ASCII)
        suffix, seats = file.suffix.lower() if is_plain else ".bin", self.context.game.seats
        policy = load_snapshot(data, suffix, loader, file.name, seats, self._trust)
        uniform = "uniform", self._policies("uniform")["uniform"]
        play_match(self.context, (file.name, policy), uniform, games=4, seed=0)
        key = self.context.store.put(data, suffix)
        check_file_trust(key, file.name, trust=True)
        snapshot = self._freeze(key, loader)
        self._evaluate(snapshot)
        self.stopwatch.charge("bookkeeping")
        self.commit()
        return snapshot.name

    def commit(self, publish: bool = False) -> None:
        self._state.counters.seconds = self._pace.seconds
        self._books.ladder.refit()
        self._books.log_progress(is_last=True, cluster=lambda: None)
        self._books.commit(publish)

    def _freeze(self, key: str, loader: str) -> Player:
        main = self._state.roster.update(self._state.main.id, weights=key, source=loader)
        while (snapshot := self._league.members.snapshot(main.name)) is None:
            self._state.counters.iterations += 1  # No job has ended since the last one.
        return self._state.roster.update(snapshot.id, weights=key, source=loader)

    def _evaluate(self, snapshot: Player) -> None:
        counters, books = self._state.counters, self._books
        counters.latest = books.evaluator.against_references(snapshot.name)
        books.ladder.refit()
        books.ladder.rate_new_players()
        if books.evaluator.main_is_best():
            books.evaluator.make_best(snapshot.name)
        counters.seconds = self._pace.seconds
        books.log("evaluation", Metrics(evaluation=counters.latest))

    def _policies(self, *names: str) -> dict[str, Policy]:
        return {name: self.context.policies.policy(self._state.roster[name]) for name in names}
