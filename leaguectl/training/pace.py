"""Cuts jobs down to fit a time budget, by the measured speed of the game and its bots.

Under any other budget nothing is ever shrunk, so that the run repeats exactly.
"""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from time import perf_counter

from leaguectl.config.settings import Settings
from leaguectl.core.game import Step
from leaguectl.core.records import Job, Match
from leaguectl.league.state import LeagueState
from leaguectl.rollout.episodes import EpisodeBatch, Observer

# Shares of the time budget. The last job and the last evaluation may run over it.
_JOB = 1 / 16
_LAST_JOB_ENDS, _RUN_ENDS = 1.1, 1.22
_TESTS_AT_FIRST, _TESTS_ON_THE_WAY, _TESTS_IN_ALL = 0.04, 0.12, 0.23
_LEARNING_TO_PLAYING = 3

Kind = tuple[bool, str | None]
"""Whether a job learns, and the reference in it, if any. Our networks all cost about the same."""


class OutOfTimeError(Exception):
    """A job has run past its deadline, and is dropped."""


class Pace(Observer):
    """Estimates the seconds that each kind of episode takes. As an observer, it ends late jobs."""

    def __init__(self, settings: Settings, state: LeagueState) -> None:
        self.budget = settings.budget.time or math.inf
        self.activity, self.moves = "starting", 0
        """The job under way, and the moves that have been played in it."""
        self._roster, self._before = state.roster, state.counters.seconds
        self._start, self._deadline = perf_counter(), math.inf
        self._tested = 0.0
        self._thrift = 0.5 if settings.has_long_episodes else 1
        """Long episodes keep more of the time for tests until the end, for the verdict."""
        self._costs: dict[Kind, float] = {}

    def start(self) -> None:
        self._start = perf_counter()

    @property
    def seconds(self) -> float:
        """The league's total training time so far."""
        return self._before + perf_counter() - self._start

    @property
    def job_seconds(self) -> float:
        """The time for one training job, or for one batch of long episodes."""
        return _JOB * self.budget

    def allowance(self, is_last: bool) -> float:
        """The seconds that evaluation and rating games may take now."""
        if self.budget == math.inf:
            return math.inf
        if is_last:
            left = _RUN_ENDS * self.budget - self.seconds
            return min(_TESTS_IN_ALL * self.budget - self._tested, left)
        earned = _TESTS_ON_THE_WAY * (self.seconds - self._before)
        return self._thrift * (_TESTS_AT_FIRST * self.budget + earned) - self._tested

    def episode_cost(self, player: str, opponent: str, learn: bool) -> float:
        """Seconds per episode: measured, or guessed from the other kind of job, or infinite."""
        bot = self._bot(player, opponent)
        other = self._costs.get((not learn, bot), math.inf)
        guess = other * (_LEARNING_TO_PLAYING if learn and bot is None else 1)
        return self._costs.get((learn, bot), guess)

    def fit(self, job: Job, seconds: float | None = None) -> Job:
        """Shrinks a job's matches to take about `seconds`, by default a training job's time."""
        if self.budget == math.inf:
            return job
        seconds = self.job_seconds if seconds is None else seconds
        matches = []
        for match in job.matches:
            cost = self.episode_cost(job.player, match.opponent, job.learn)
            pairs = max(1, int(seconds * match.episodes / job.episodes / cost / 2))
            matches.append(Match(match.opponent, min(match.episodes, 2 * pairs)))
        return replace(job, matches=tuple(matches))

    @contextmanager
    def training(self, jobs: Sequence[Job]) -> Iterator[None]:
        """Times a block that trains on `jobs`. The block may add to the list."""
        self.activity = "training"
        with self._timing(jobs, _LAST_JOB_ENDS * self.budget - self.seconds):
            yield

    @contextmanager
    def testing(self, jobs: Sequence[Job] = (), seconds: float = math.inf) -> Iterator[None]:
        """Times a block of evaluation, ends it after `seconds`, and charges the allowance."""
        self.activity, start = "evaluating", perf_counter()
        try:
            with self._timing(jobs, seconds):
                yield
        finally:
            self._tested += perf_counter() - start

    @contextmanager
    def auditing(self) -> Iterator[None]:
        """Leaves a block's time out of the league's, so that training gets its whole budget."""
        self.activity, self.moves, start = "auditing", 0, perf_counter()
        try:
            yield
        finally:
            self._start += perf_counter() - start

    @contextmanager
    def warming_up(self) -> Iterator[None]:
        """Ends a job after one move, untimed, so that compiling does not count as slow play."""
        with suppress(OutOfTimeError), self._timing((), 0):
            yield

    def assume(self, bot: str, seconds: float) -> None:
        """Sets the seconds per episode of a bot that was too slow to finish its trial games."""
        if self._bot(bot):
            self._costs[False, bot] = seconds

    def stepped(self, batch: EpisodeBatch, step: Step) -> None:
        self.moves += int(batch.live.sum())
        if batch.live.any():
            self.check_deadline()

    def check_deadline(self) -> None:
        if perf_counter() > self._deadline:
            raise OutOfTimeError

    def learn(self, jobs: Sequence[Job], seconds: float) -> None:
        """Updates each estimate of seconds per episode, by its share of the predicted time."""
        if not jobs or self.budget == math.inf:
            return
        episodes: Counter[Kind] = Counter()
        costs: dict[Kind, float] = {}
        mean = seconds / sum(job.episodes for job in jobs)
        for job in jobs:
            for match in job.matches:
                kind = job.learn, self._bot(job.player, match.opponent)
                episodes[kind] += match.episodes
                cost = self.episode_cost(job.player, match.opponent, job.learn)
                costs[kind] = cost if cost < math.inf else mean
        forecast = sum(costs[kind] * count for kind, count in episodes.items())
        for kind, count in episodes.items():
            share = costs[kind] * count / forecast
            self._costs[kind] = costs[kind] * (seconds / forecast) ** share

    @contextmanager
    def _timing(self, jobs: Sequence[Job], seconds: float) -> Iterator[None]:
        start, self.moves = perf_counter(), 0
        self._deadline = start + seconds
        yield
        self.learn(jobs, perf_counter() - start)

    def _bot(self, *names: str) -> str | None:
        outsiders = (name for name in names if name not in ("uniform", "initial"))
        return next((name for name in outsiders if self._roster[name].kind == "reference"), None)
