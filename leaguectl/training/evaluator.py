"""Periodic evaluation of the mains, and the choice of `best`."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from leaguectl.core.metrics import EvalMetrics, Metrics
from leaguectl.core.remarks import remark
from leaguectl.league.fitting import has_varying_stakes
from leaguectl.league.roster import Player
from leaguectl.networks.model import Model
from leaguectl.policies.neural import NeuralPolicy
from leaguectl.rating.intervals import Z95
from leaguectl.training.context import TrainingContext
from leaguectl.training.matches import Matches

_ENOUGH_DRAWS = 8


class Evaluator:
    """Evaluates the mains, and decides whether the first of them is the best so far."""

    def __init__(self, context: TrainingContext, matches: Matches) -> None:
        self._matches, self._settings = matches, context.settings
        self._state, self._roster = context.league.state, context.league.state.roster
        self._tree = context.tree if context.settings.network.is_reactive else None

    def is_due(self, last_chance: bool) -> bool:
        counters, every = self._state.counters, self._settings.eval.every
        now = counters.iterations
        early = now < every and now in (4, 16, 64, 256) and not self._settings.has_long_episodes
        return now != counters.evaluated and (last_chance or early or now % every == 0)

    def evaluate(self, model_of: Callable[[str], Model]) -> Metrics:
        """Plays each main against the references, and against the snapshots it has met least."""
        mains = [p for p in self._roster.active() if p.role == "main"]
        evaluations = {main.name: self._evaluate(main, model_of) for main in mains}
        self._remark_on_draws()
        counters = self._state.counters
        counters.latest = evaluations.pop(self._state.main.name)
        return Metrics(evaluation=counters.latest, other_evaluations=evaluations)

    def main_is_best(self) -> bool:
        """Compares NashConv. Without it, the main replaces `best` unless significantly worse."""
        counters = self._state.counters
        assert counters.latest is not None
        if counters.latest.nash_conv is not None:
            return counters.best_value is None or -counters.latest.nash_conv >= counters.best_value
        if counters.best is None or not self._matches.can_play(self._roster[counters.best]):
            return True
        lead, error = self._lead_over(counters.best)
        return lead >= -Z95 * error

    def make_best(self, snapshot: str) -> None:
        """Names as `best` the snapshot of the main that the latest evaluation was of."""
        counters = self._state.counters
        nash_conv = counters.latest.nash_conv if counters.latest else None
        counters.best, counters.best_value = snapshot, None if nash_conv is None else -nash_conv

    def stop_rule_met(self) -> bool:
        latest = self._state.counters.latest
        goals = self._settings.stop.model_dump(exclude_none=True)
        if not goals or latest is None or goals.keys() - latest.against.keys():
            return False
        return all(latest.against[name].mean_return >= goal for name, goal in goals.items())

    def against_references(self, player: str, others: Sequence[str] = ()) -> EvalMetrics:
        """Evaluates `player`. Its games against `others` go only into the payoff."""
        references = self._roster.references()
        results = self._matches.play(player, [*references, *others], for_verdict=True)
        against = results.by_opponent() if results else {}
        return EvalMetrics({name: against[name] for name in against if name in references})

    def _evaluate(self, main: Player, model_of: Callable[[str], Model]) -> EvalMetrics:
        # A main exploiter meets the main in training, and a league exploiter only here.
        players = self._settings.players.items()
        exploiters = [name for name, p in players if p.role == "league_exploiter" and p.share]
        against = self.against_references(main.name, exploiters + self._stalest(main)).against
        if self._tree is None:
            return EvalMetrics(against)
        policy = NeuralPolicy(model_of(main.name))
        with self._matches.pace.testing():
            return EvalMetrics(against, self._tree.nash_conv(policy.probabilities))

    def _remark_on_draws(self) -> None:
        """Warns if all games were draws, which the quick check can miss in a slow game."""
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
        estimates = [self._lead(main, [best])]
        if league := [roster[i].name for i in ids]:
            mine, theirs = (self._lead(name, league, 1 / len(league)) for name in (main, best))
            estimates += [mine, (-theirs[0], theirs[1])]
        means, errors = zip(*estimates, strict=True)
        return sum(means), math.hypot(*errors)

    def _lead(self, player: str, others: list[str], share: float = 1) -> tuple[float, float]:
        """The player's mean lead over `others`, and its error: infinite if any was skipped."""
        results = self._matches.play(player, others, share)
        if results is None or len(results.job.matches) < len(others):
            return 0.0, math.inf
        return results.lead(has_varying_stakes(self._state.payoff))
