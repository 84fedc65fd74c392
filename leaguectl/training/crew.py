"""Where jobs run. `LocalCrew` runs them in this process, and `cluster.crew.RayCrew` on Ray."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from statistics import fmean
from typing import Protocol

import numpy as np

from leaguectl.core.game import Game
from leaguectl.core.policy import Policy
from leaguectl.core.records import Job, Match, Outcomes
from leaguectl.core.settings import GameSettings, LearnerSettings
from leaguectl.core.stopwatch import Stopwatch
from leaguectl.learning.actor_critic import hidden_sizes
from leaguectl.learning.learner import Learner
from leaguectl.policies.model import Model
from leaguectl.policies.model_file import decode_model
from leaguectl.policies.neural import NeuralPolicy
from leaguectl.rollout.collector import Collector, Unroll
from leaguectl.rollout.play import play
from leaguectl.training.replays import with_replays
from leaguectl.training.setup import Venue


@dataclass(frozen=True)
class Report:
    """A job that has been played and trained on."""

    job: Job
    outcomes: Outcomes
    statistics: dict[str, float]

    @classmethod
    def of(cls, job: Job, outcomes: Outcomes, updates: Sequence[dict[str, float]]) -> "Report":
        """With the mean statistics of the job's `updates`."""
        names = updates[0] if updates else ()
        return cls(job, outcomes, {name: fmean(u[name] for u in updates) for name in names})


class Crew(Protocol):
    """Plays jobs, and holds the active players' weights."""

    def train(self, progress: float) -> Iterator[Report]:
        """Takes jobs from the league until it has finished an iteration's worth."""

    def test(self, job: Job) -> Outcomes:
        """Plays a job without learning."""

    def model(self, player: str) -> Model:
        """An active player's weights, as others see them."""

    def state(self, player: str) -> bytes:
        """All that is needed to go on training it."""

    def reset(self, player: str) -> None:
        """Gives it the initial weights and a fresh optimizer."""

    def gauges(self) -> dict[str, float]:
        """Figures about the crew itself, by TensorBoard tag."""


class LocalCrew:
    def __init__(self, venue: Venue, stopwatch: Stopwatch) -> None:
        self._venue, self._stopwatch = venue, stopwatch
        self._roster = venue.league.ledger.roster
        self._teachers = {
            source: NeuralPolicy(
                decode_model(venue.store.weights(key), source).to(venue.choices.device)
            )
            for source, key in venue.saved.teachers.items()
        }
        self._learners = {name: self._new_learner(name, name) for name in venue.settings.players}
        for name, learner in self._learners.items():
            if name in venue.saved.learners:
                learner.load(venue.store.weights(venue.saved.learners[name]))
        self._warm_up()

    def train(self, progress: float) -> Iterator[Report]:
        for job in self._venue.league.next_iteration():
            learner, workers = self._learners[job.player], self._venue.settings.machine.workers
            # A job that is lost half-way must also lose its updates.
            before = learner.save() if workers and learner.settings.unroll else None
            attempt = partial(self._train, job, learner, progress)
            yield with_replays(attempt, partial(learner.load, before) if before else None)

    def test(self, job: Job) -> Outcomes:
        venue = self._venue
        return with_replays(partial(play, venue.game, venue.settings.game, job, self._cast(job)))

    def model(self, player: str) -> Model:
        return self._learners[player].player

    def state(self, player: str) -> bytes:
        return self._learners[player].save()

    def reset(self, player: str) -> None:
        self._learners[player] = self._new_learner(player, "initial")

    def gauges(self) -> dict[str, float]:
        return {}

    def _train(self, job: Job, learner: Learner, progress: float, moves: int = 0) -> Report:
        venue, rng, updates = self._venue, np.random.default_rng([job.seed, 1]), []

        def learn(unroll: Unroll) -> None:
            updates.append(learner.update(unroll, progress, rng))

        teacher = self._teachers.get(learner.settings.teacher or "")
        cast, rules = (
            self._cast(job) | {job.player: NeuralPolicy(learner.live)},
            venue.settings.game,
        )
        rules = rules.model_copy(update={"max_moves": moves}) if moves else rules
        self._stopwatch.charge("bookkeeping")
        outcomes = collect(
            venue.game, rules, job, cast, learner.settings, learn, teacher, self._stopwatch
        )
        return Report.of(job, outcomes, updates)

    def _cast(self, job: Job) -> dict[str, Policy]:
        cast: dict[str, Policy] = {}
        for name in (job.player, *(match.opponent for match in job.matches)):
            if name in self._learners:
                cast[name] = NeuralPolicy(self.model(name))
                continue
            cast[name] = policy = self._venue.policies.policy(self._roster[name])
            if isinstance(policy, NeuralPolicy):
                policy.model.use_bfloat16(job.learn and self._venue.settings.machine.half_opponents)
        return cast

    def _new_learner(self, name: str, weights_of: str) -> Learner:
        venue, settings = self._venue, self._venue.settings
        return Learner(
            venue.policies.model(self._roster[weights_of]),
            settings.learner_of(name),
            hidden_sizes(venue.game, settings.network.critic),
            settings.seed,
            venue.choices.precision == "bfloat16",
        )

    def _warm_up(self) -> None:
        """Compiles or loads the kernels before the clock starts, with a learner that is dropped."""
        name = self._venue.league.ledger.main.name
        job = Job(-1, name, (Match("uniform", 4),), seed=0)
        with_replays(partial(self._train, job, self._new_learner(name, name), 0.0, moves=4))


def collect(
    game: Game,
    rules: GameSettings,
    job: Job,
    cast: Mapping[str, Policy],
    settings: LearnerSettings,
    sink: Callable[[Unroll], None],
    teacher: NeuralPolicy | None,
    stopwatch: Stopwatch,
) -> Outcomes:
    """Plays `job`, and gives `sink` its player's unrolls. Every crew collects through this."""
    policy = cast[job.player]
    assert isinstance(policy, NeuralPolicy)
    collector = Collector(policy, settings, sink, teacher)
    outcomes = play(game, rules, job, {**cast, job.player: collector}, [collector], stopwatch)
    collector.flush()
    return outcomes
