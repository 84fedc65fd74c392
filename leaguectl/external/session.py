"""The league's side of a user's own trainer: its jobs, its snapshots and its commits."""

import re
import tempfile
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from leaguectl.core.errors import UsageError
from leaguectl.core.metrics import Metrics
from leaguectl.core.policy import Policy, Turn
from leaguectl.core.records import Job, Outcomes
from leaguectl.core.remarks import remark
from leaguectl.core.spaces import Batch, concatenate
from leaguectl.core.stopwatch import Stopwatch
from leaguectl.external.probes import Recorded, compare_with_live
from leaguectl.external.snapshots import SnapshotMaker
from leaguectl.league.roster import Player
from leaguectl.matches.play import play_games, weigh
from leaguectl.matches.summary import play_match
from leaguectl.policies.foreign import as_policy, load_snapshot, loader_for
from leaguectl.policies.foreign.sb3 import Sb3Policy, is_algorithm
from leaguectl.policies.foreign.shared_spaces import views_of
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
        self._show_seat = bool(context.settings.show_seat)
        self.views = views_of(context.game.seats, self._show_seat)
        self.last_shown: dict[int, Batch] = {}
        """The latest observations of each environment, by its id."""
        self._live: Policy | None = None
        """The learner's own policy, if it may be used for self-play."""
        self._model: Any = None
        """Its Stable-Baselines3 model, if it has one."""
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
        self._league.stand_in = None if self._live else newest.id
        job = self._league.next_job(episodes)
        frozen = job.players[1:]
        return job, self._policies(*frozen) | ({job.player: self._live} if self._live else {})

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
        policies = self._policies(*job.players)
        return weigh(self._state, play_games(self.context, job, policies, observers))[0]

    def play_live(self, policy: Any) -> None:
        self._model = policy if is_algorithm(policy) else None
        self._live = self._as_policy(policy)

    def snapshot(self, source: Any, output: str | None) -> str:
        """Stores and rates a file or an SB3 model. Nothing changes unless it loads and plays."""
        self.stopwatch.charge("update")
        if not is_algorithm(source):
            return self._snapshot(Path(source), self._model, self._live, output)
        with tempfile.TemporaryDirectory() as folder:
            source.save(file := Path(folder, "model.zip"))
            return self._snapshot(file, source, self._as_policy(source), output)

    def _snapshot(self, file: Path, model: Any, live: Policy | None, output: str | None) -> str:
        try:
            data = file.read_bytes()
        except OSError as error:
            raise UsageError(
                f"Cannot read {file}: {error.strerror}. Save the model first."
            ) from None
        loader = loader_for(file, self.context.settings.loader or "")
        is_plain = re.fullmatch(r"\.\w{1,16}", file.suffix, re.ASCII)
        suffix, seats = file.suffix.lower() if is_plain else ".bin", self.context.game.seats
        data = self._maker.completed(data, file.name, loader, model, output)
        policy = load_snapshot(data, suffix, loader, file.name, seats, self._trust, self._show_seat)
        turns = self._try_out(file.name, policy)
        if live is not None:
            compare_with_live(file.name, policy, live, turns, seats)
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

    def _as_policy(self, live: Any) -> Policy:
        if is_algorithm(live):
            live = Sb3Policy(live.policy, self._maker.preprocessing(live))
        return as_policy(live, "The live policy", "main", self.views)

    @cached_property
    def _maker(self) -> SnapshotMaker:
        turns = self._try_out("random", self._policies("uniform")["uniform"])
        shown = [self.views[0].observations(turn.seat, turn.observations) for turn in turns[::-1]]
        return SnapshotMaker(self.views, concatenate(shown), self.last_shown)

    def _try_out(self, name: str, policy: Policy) -> list[Turn]:
        """Plays a few games that are not recorded, and returns the policy's turns."""
        uniform, watched = self._policies("uniform")["uniform"], Recorded(policy)
        play_match(self.context, (name, watched), ("uniform", uniform), games=4, seed=0)
        return watched.turns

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
