"""Periodic evaluation of the mains, and the choice of `best`."""

import math
from collections.abc import Sequence

import numpy as np

from leaguectl.core.metrics import EvalMetrics, MatchMetrics, Metrics
from leaguectl.core.records import pair_means
from leaguectl.core.remarks import remark
from leaguectl.league.fitting import has_varying_stakes
from leaguectl.league.roster import Player
from leaguectl.policies.neural import NeuralPolicy
from leaguectl.rating.intervals import Z95
from leaguectl.training.context import TrainingContext
from leaguectl.training.matches import Matches
from leaguectl.training.runner import Runner

_ENOUGH_DRAWS = 8


class Evaluator:
    """Plays the games that evaluate the mains."""

    def __init__(self, context: TrainingContext, runner: Runner | None, matches: Matches) -> None:
        self._runner, self._matches, self._settings = runner, matches, context.settings
        self._state, self._roster = context.league.state, context.league.state.roster
        self._tree = context.tree if context.settings.network.memory == "none" else None

    def is_due(self, last_chance: bool) -> bool:
        counters, every = self._state.counters, self._settings.eval.every
        now = counters.iterations
        early = now < every and now in (4, 16, 64, 256)
        return now != counters.evaluated and (last_chance or early or now % every == 0)

    def evaluate(self) -> Metrics:
        """Plays each main against the references, and renews its stalest cells of the payoff."""
        mains = [p for p in self._roster if p.kind == "active" and p.role == "main"]
        evaluations = {main.name: self._evaluate(main) for main in mains}
        self._remark_on_draws()
        counters = self._state.counters
        counters.latest = evaluations.pop(self._state.main.name)
        return Metrics(evaluation=counters.latest, other_evaluations=evaluations)

    def main_is_best(self) -> bool:
        """By the latest NashConv where that is exact. Else it is, unless it is clearly worse."""
        counters = self._state.counters
        assert counters.latest is not None
        if counters.latest.nash_conv is not None:
            return counters.best_value is None or -counters.latest.nash_conv >= counters.best_value
        if counters.best is None or not self._matches.can_play(self._roster[counters.best]):
            return True
        lead, error = self._lead_over(counters.best)
        return lead >= -Z95 * error

    def stop_rule_met(self) -> bool:
        latest = self._state.counters.latest
        goals = self._settings.stop.model_dump(exclude_none=True)
        if not goals or latest is None or goals.keys() - latest.against.keys():
            return False
        return all(latest.against[name].mean_return >= goal for name, goal in goals.items())

    def against_references(self, player: str, others: Sequence[str] = ()) -> EvalMetrics:
        """It plays `others` too, for the payoff alone."""
        references = [p.name for p in self._roster if p.kind == "reference" and p.parent is None]
        against = {}
        if played := self._matches.play(player, [*references, *others]):
            job, outcomes = played
            scores = (outcomes.results(self._settings.game.paired) + 1) / 2
            for name, span in job.spans:
                if name in references:
                    returns = outcomes.returns[span, 0]
                    pairs = pair_means(returns)
                    games = len(pairs) * (1 if self._settings.game.paired else 2)
                    error = pairs.std() / math.sqrt(max(1, len(pairs) - 1))
                    figures = scores[span].mean(), returns.mean(), games, error
                    against[name] = MatchMetrics(*map(float, figures))
        return EvalMetrics(against)

    def _evaluate(self, main: Player) -> EvalMetrics:
        # A main exploiter meets the main in training, and a league exploiter only here.
        active = (self._roster[i] for i in self._roster.pool("active"))
        exploiters = [p.name for p in active if p.role == "league_exploiter"]
        against = self.against_references(main.name, exploiters + self._stalest(main)).against
        if self._tree is None or self._runner is None:
            return EvalMetrics(against)
        policy = NeuralPolicy(self._runner.model(main.name))
        with self._matches.pace.testing():
            return EvalMetrics(against, self._tree.nash_conv(policy.probabilities))

    def _remark_on_draws(self) -> None:
        """A new league's quick check sees too few episodes of a slow game to tell."""
        tally, name = self._state.payoff.pairs()[2], self._settings.game.name
        if (games := tally.games.sum()) >= _ENOUGH_DRAWS and tally.draws.sum() == games:
            remark(
                "cooperative" if tally.mean_return.any() else "no_rewards",
                f"Every game of {name} so far was a draw, so scores and ratings say nothing. If it "
                "is cooperative, judge players by their return. If not, check its rewards.",
            )

    def _stalest(self, main: Player) -> list[str]:
        """The snapshots against which `main` has the fewest recent games, newest first."""
        ids = np.array(self._roster.pool("historical")[::-1], int)
        games = self._state.payoff.against(main.id, ids).games
        chosen = ids[np.argsort(games, kind="stable")[: self._settings.eval.peers]]
        return [self._roster[i].name for i in chosen]

    def _lead_over(self, best: str) -> tuple[float, float]:
        """The main's lead head to head plus its lead against the league, and the standard error.

        The league is the training references, and the newest snapshots from before `best`.
        """
        main, roster = self._state.main.name, self._roster
        earlier = [i for i in roster.pool("historical") if i < roster[best].id]
        ids = roster.pool("reference") + earlier[::-1][: self._settings.eval.peers]
        estimates = [self._mean_result(main, [best])]
        if league := [roster[i].name for i in ids]:
            mine, theirs = (
                self._mean_result(name, league, 1 / len(league)) for name in (main, best)
            )
            estimates += [mine, (-theirs[0], theirs[1])]
        means, errors = zip(*estimates, strict=True)
        return sum(means), math.hypot(*errors)

    def _mean_result(self, player: str, others: list[str], share: float = 1) -> tuple[float, float]:
        """Of the margin where stakes vary, else of wins less losses; and its standard error."""
        played = self._matches.play(player, others, share)
        if played is None or len(played[0].matches) < len(others):
            return 0.0, math.inf
        outcomes = played[1]
        results, margins = outcomes.results(), outcomes.returns[:, 0] - outcomes.returns[:, 1]
        by_margin = has_varying_stakes(self._state.payoff) and outcomes.follow_returns()
        pairs = pair_means(margins if by_margin else results)
        error = pairs.std(ddof=1) / math.sqrt(len(pairs)) if len(pairs) > 1 else math.inf
        return float(pairs.mean()), float(error)
