"""The league: hands out jobs, takes their outcomes, and decides on snapshots and resets."""

import math
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from leaguectl.config.layers import resolve
from leaguectl.config.settings import Settings
from leaguectl.core.errors import UsageError, unknown
from leaguectl.core.limits import MAX_EPISODES
from leaguectl.core.records import Job, Match, Outcomes
from leaguectl.league.matchmaking import RULES, MatchContext, draw_opponents
from leaguectl.league.members import Members
from leaguectl.league.snapshots import SNAPSHOT_RULES
from leaguectl.league.state import LeagueState
from leaguectl.rating.online import Rating, Scale, rate_game

_BATCHES_PER_PHASE = 50


@dataclass(frozen=True)
class Changes:
    """What the owner of a player's weights must do after a job, in this order."""

    snapshot: str | None = None
    """Save the weights under this name."""
    reset: bool = False
    """Start again, with the weights that its `restart` names and a fresh optimizer."""


class League:
    """Players, payoff, ratings and matchmaking, with no weights and no files.

    `config` has the keys of a config file. Each active player starts with a snapshot `name@0`.
    `ledger` is the state of a league to go on with.

        league = League({"preset": "alphastar"})
        job = league.next_job()
        changes = league.finish_job(job, Outcomes(returns))
    """

    def __init__(
        self, config: Mapping[str, Any] | Settings | None = None, ledger: LeagueState | None = None
    ) -> None:
        if not isinstance(config, Settings):
            config = resolve([{"game": "own"}, dict(config or {})])
        for player in config.players.values():
            for key, rule in player.opponents.items():
                if (rule.rule or key) not in RULES:
                    raise unknown("matchmaking rule", rule.rule or key, RULES)
        self.settings = config
        self.state = ledger or LeagueState()
        self.members = Members(config, self.state)
        if ledger is None:  # A trainer registers references itself, with their weights.
            for name, given in config.references.items():
                self.members.add_reference(name, source=given.source, matchable=given.train)
        self._learners = {name: config.learner_of(name) for name in config.players}
        self._batches = {name: learner.batch for name, learner in self._learners.items()}
        self._paces = {name: p.share / self._batches[name] for name, p in config.players.items()}
        self._lead = max(self._paces, key=self._paces.__getitem__, default="")
        self._scale = Scale(config.rating.beta, config.rating.tau, config.rating.draw_probability)
        self._due: deque[str] = deque()
        self.stand_in: int | None = None
        """Who plays in place of self-play, where the live policy is out of reach."""
        self._open: dict[int, list[int]] = {}
        """The opponents' ids in each job under way. A name may pass to a new version meanwhile."""
        self.state.counters.rounds = self.state.counters.iterations

    def next_job(self, episodes: int | None = None, player: str | None = None) -> Job:
        """A job for `player` or the next that is due: about a batch of steps, or `episodes`."""
        if episodes is not None and episodes < 1:
            raise UsageError(f"A job needs at least one episode, not {episodes}.")
        if not (player or self._due):
            self._start_round()
        name = player or self._due.popleft()
        own, rng = self.settings.players[name], self._rng(self.state.counters.jobs)
        if episodes is None:
            length = self.state.counters.steps_per_episode.get(name, 16)
            episodes = math.ceil(self._batches[name] / length)
        unit = 2 if own.side is None else 1
        context = self._match_context(name)
        drawn = draw_opponents(context, own.opponents, math.ceil(episodes / unit), rng)
        if self.stand_in is not None and context.me.id in drawn:
            drawn[self.stand_in] = drawn.pop(context.me.id) + drawn.get(self.stand_in, 0)
        matches = [Match(self.state.roster[i].name, unit * n) for i, n in drawn.items()]
        job = self._issue(name, matches, rng, own.side, learn=True)
        return replace(job, random_start=self._learners[name].random_start)

    def next_iteration(self) -> list[Job]:
        """One job for each active player that is due."""
        jobs = [self.next_job()]
        while self._due:
            jobs.append(self.next_job())
        return jobs

    def test_job(self, player: str, opponents: Sequence[str], games: int) -> Job:
        """A job that only measures `player`, over `games` from both sides against each opponent."""
        episodes = 2 * (games if self.settings.game.paired else math.ceil(games / 2))
        matches = [Match(opponent, episodes) for opponent in opponents]
        return self._issue(player, matches, self._rng(self.state.counters.jobs), None, learn=False)

    def finish_job(self, job: Job, outcomes: Outcomes) -> Changes:
        """Records a job's results, once, and then decides on its player's snapshot and reset."""
        rng = self._rng(job.number, 1)
        self.record_job(job, outcomes, rng)
        if not job.learn:
            return Changes()
        steps = job.episodes if outcomes.steps is None else outcomes.steps
        return self.finish_batch(job.player, steps, rng)

    # Where episodes outlast an update, a trainer calls the four below, and not `finish_job`.

    def next_players(self) -> list[str]:
        """The active players that are due in the next iteration."""
        self._start_round()
        due, self._due = list(self._due), deque()
        return due

    def reopen(self, job: Job) -> Job:
        """Takes up a job that an earlier run has left unfinished."""
        self._open[job.number] = [self.state.roster[match.opponent].id for match in job.matches]
        return job

    def record_job(
        self, job: Job, outcomes: Outcomes, rng: np.random.Generator | None = None
    ) -> None:
        """Adds a job's results to the payoff and the ratings, once."""
        if job.number not in self._open:
            raise UsageError(f"Job {job.number} is not under way. Finish each job once.")
        outcomes = _checked(job, outcomes)
        if job.learn:
            self.state.payoff.decay(self.state.roster[job.player].id, self.settings.payoff.decay)
            self._count_episodes(job, outcomes)
        self._record(job, outcomes, rng or self._rng(job.number, 1))
        self.state.counters.dropped += outcomes.dropped

    def finish_batch(
        self, player: str, steps: int, rng: np.random.Generator | None = None
    ) -> Changes:
        """Counts the steps that a player has trained on, and decides on its snapshot and reset."""
        counters, roster = self.state.counters, self.state.roster
        roster.update(player, steps=roster[player].steps + steps)
        counters.iterations += player == self._lead
        counters.steps += steps
        if self.settings.loader:
            return Changes()
        return self._review(player, rng or self._rng(counters.steps, 2))

    def payoff(self, player: str, opponent: str, recent: bool = False) -> dict[str, float]:
        """The results of `player` against `opponent`. Means are NaN if they never met."""
        ids = np.array([self.state.roster[name].id for name in (player, opponent)])
        tally = self.state.payoff.matrix(ids, recent)
        fields = ("games", "wins", "draws", "losses", "score", "mean_return", "margin")
        return {field: float(getattr(tally, field)[0, 1]) for field in fields}

    def ratings(self) -> dict[str, Rating]:
        """Every player's online rating, best first."""
        players = sorted(self.state.roster, key=lambda player: -player.rating.exposure)
        return {player.name: player.rating for player in players}

    def _start_round(self) -> None:
        """The player whose share takes the most jobs is due in every round, the others in some."""
        done = self.state.counters.rounds
        self._due.append(self._lead)
        for name, pace in self._paces.items():
            rate = pace / self._paces[self._lead]
            if name != self._lead and int((done + 1) * rate + 1e-9) > int(done * rate + 1e-9):
                self._due.append(name)
        self.state.counters.rounds += 1

    def _issue(
        self,
        player: str,
        matches: list[Match],
        rng: np.random.Generator,
        side: int | None,
        learn: bool,
    ) -> Job:
        job = Job(
            self.state.counters.jobs, player, tuple(matches), int(rng.integers(2**63)), side, learn
        )
        if job.episodes > MAX_EPISODES:
            raise UsageError(
                f"A job would have {job.episodes:,} episodes; the limit is {MAX_EPISODES:,}. "
                f"Lower {'learner.batch' if learn else 'eval.games'}."
            )
        self.state.counters.jobs += 1
        return self.reopen(job)

    def _record(self, job: Job, outcomes: Outcomes, rng: np.random.Generator) -> None:
        roster, paired = self.state.roster, self.settings.game.paired
        me, results, ties = roster[job.player].id, outcomes.results(paired), outcomes.ties(paired)
        opponents = np.empty(job.episodes, int)
        weights = np.ones(job.episodes) if outcomes.weights is None else outcomes.weights
        for opponent, (_, span) in zip(self._open.pop(job.number), job.spans, strict=True):
            opponents[span] = opponent
            if opponent != me:
                played = job.sides[span], results[span], outcomes.returns[span], ties[span]
                self.state.payoff.record(me, opponent, *played, weights[span] / (1 + paired))
        rated = np.flatnonzero((opponents != me) & (weights > 0))[:: 2 if paired else 1]
        sample = rng.choice(rated, min(len(rated), self.settings.rating.sample), replace=False)
        ratings = {i: roster[i].rating for i in {me, *opponents[sample].tolist()}}
        results, ties = results[sample], ties[sample]
        if outcomes.placings is not None:  # An episode counts once: one of its comparisons.
            pick, wins = rng.random(len(sample)), (1 - ties + results) / 2
            results = np.select([pick < wins, pick < wins + ties], [1, 0], -1)
        for i, result in zip(opponents[sample].tolist(), results.tolist(), strict=True):
            ratings[me], ratings[i] = rate_game(ratings[me], ratings[i], result, self._scale)
        for i, rating in ratings.items():
            roster.update(i, mu=rating.mu, sigma=rating.sigma)

    def _count_episodes(self, job: Job, outcomes: Outcomes) -> None:
        counters = self.state.counters
        steps = job.episodes if outcomes.steps is None else outcomes.steps
        counters.games += job.episodes
        counters.truncated += outcomes.truncated
        length = max(steps / job.episodes, 0.25)
        before = counters.steps_per_episode.get(job.player, length)
        counters.steps_per_episode[job.player] = (before + length) / 2

    def _review(self, name: str, rng: np.random.Generator) -> Changes:
        player = self.settings.players[name]
        phase = player.snapshot_every or _BATCHES_PER_PHASE * self._batches[name]
        if not SNAPSHOT_RULES[player.snapshot](self._match_context(name), player, phase):
            return Changes()
        snapshot = self.members.snapshot(name)
        if snapshot is None:
            return Changes()
        reset = bool(rng.random() < player.reset)
        if reset:
            self.members.reset(name)
        return Changes(snapshot.name, reset)

    def _match_context(self, name: str) -> MatchContext:
        me, settings = self.state.roster[name], self.settings
        return MatchContext(me, self.state, settings.payoff.min_games, settings.seed)

    def _rng(self, job: int, purpose: int = 0) -> np.random.Generator:
        return np.random.default_rng([self.settings.seed, job, purpose])


def _checked(job: Job, outcomes: Outcomes) -> Outcomes:
    """Outcomes may come from a user's own learner, as lists or small integers."""
    returns = np.asarray(outcomes.returns, float)
    stated = None if outcomes.stated is None else np.asarray(outcomes.stated, float)
    if returns.shape != (job.episodes, 2) or not np.isfinite(returns).all():
        raise UsageError(f"Job {job.number} needs finite returns of shape ({job.episodes}, 2).")
    if stated is not None and stated.shape != (job.episodes,):
        raise UsageError(f"Job {job.number} needs {job.episodes} stated outcomes, or None.")
    return replace(outcomes, returns=returns, stated=stated)
