"""Games that only measure: periodic evaluation, and a new player's first results."""

import numpy as np

from leaguectl.config.settings import BUILT_IN_REFERENCES
from leaguectl.core.metrics import EvalMetrics, MatchMetrics, Metrics
from leaguectl.core.records import Job, Outcomes
from leaguectl.games.tree import tree_of
from leaguectl.league.roster import Player
from leaguectl.policies.neural import NeuralPolicy
from leaguectl.training.context import TrainingContext
from leaguectl.training.runner import Runner


class Evaluator:
    """Plays the games that evaluate the mains and that rate new frozen players."""

    def __init__(self, context: TrainingContext, runner: Runner) -> None:
        self._league, self._runner, self._settings = context.league, runner, context.settings
        self._state, self._roster = context.league.state, context.league.state.roster
        remembers = context.settings.network.memory != "none"
        self._tree = None if remembers else tree_of(getattr(context.game, "local", context.game))

    def is_due(self, last_chance: bool) -> bool:
        counters, every = self._state.counters, self._settings.eval.every
        now = counters.iterations
        early = now < every and now in (4, 16, 64, 256)
        return now != counters.evaluated and (last_chance or early or now % every == 0)

    def evaluate(self) -> Metrics:
        """Plays each main against the references, and renews its stalest cells of the payoff."""
        mains = [p for p in self._roster if p.kind == "active" and p.role == "main"]
        evaluations = {main.name: self._evaluate(main) for main in mains}
        counters = self._state.counters
        counters.evaluated = counters.iterations
        counters.latest = evaluations.pop(self._state.main.name)
        return Metrics(evaluation=counters.latest, other_evaluations=evaluations)

    def selection_score(self) -> float:
        """What `best` is chosen by: minus the latest NashConv, or else the mean score."""
        latest = self._state.counters.latest
        assert latest is not None
        if latest.nash_conv is not None:
            return -latest.nash_conv
        opponents = [name for name in BUILT_IN_REFERENCES if name in latest.against]
        return float(np.mean([latest.against[name].score for name in opponents]))

    def stop_rule_met(self) -> bool:
        latest = self._state.counters.latest
        goals = self._settings.stop.model_dump(exclude_none=True)
        if not goals or latest is None or goals.keys() - latest.against.keys():
            return False
        return all(latest.against[name].mean_return >= goal for name, goal in goals.items())

    def rate_new_players(self) -> None:
        """Each new frozen player meets a few others. The whole-history fit rests on these games."""
        counters, roster = self._state.counters, self._roster
        if self._settings.players.keys() - counters.steps_per_episode.keys():
            self._measure_length()
        while counters.placed < len(roster):
            player = roster[counters.placed]
            superseded = player.kind == "reference" and player.parent is not None
            if player.kind != "active" and not superseded and (opponents := self._peers(player)):
                self._play(player.name, opponents, max(2, self._games() // 4))
            counters.placed += 1

    def _evaluate(self, main: Player) -> EvalMetrics:
        references = [p.name for p in self._roster if p.kind == "reference" and p.parent is None]
        job, outcomes = self._play(main.name, references + self._stalest(main), self._games())
        scores = (outcomes.results(self._settings.game.paired) + 1) / 2
        against = {
            opponent: MatchMetrics(
                float(scores[span].mean()), float(outcomes.returns[span, 0].mean())
            )
            for opponent, span in job.spans[: len(references)]
        }
        if self._tree is None:
            return EvalMetrics(against)
        policy = NeuralPolicy(self._runner.model(main.name))
        return EvalMetrics(against, self._tree.nash_conv(policy.probabilities))

    def _peers(self, player: Player) -> list[str]:
        """`uniform`, `fixed`, its own predecessor, and some earlier snapshots at random."""
        roster = self._roster
        earlier = np.array(roster.pool("historical"), int)
        earlier = earlier[earlier < player.id]
        rng = np.random.default_rng([self._settings.seed, player.id])
        drawn = rng.choice(earlier, min(len(earlier), self._settings.eval.peers), replace=False)
        before = [i for i in roster.pool("historical", player.parent)[-2:] if i < player.id][-1:]
        names = ["uniform", "fixed", *(roster[i].name for i in (*before, *drawn))]
        return [name for name in dict.fromkeys(names) if name in roster and name != player.name]

    def _stalest(self, main: Player) -> list[str]:
        """The snapshots against which `main` has the fewest recent games, newest first."""
        ids = np.array(self._roster.pool("historical")[::-1], int)
        games = self._state.payoff.against(main.id, ids).games
        chosen = ids[np.argsort(games, kind="stable")[: self._settings.eval.peers]]
        return [self._roster[i].name for i in chosen]

    def _games(self) -> int:
        main = self._state.main.name
        episodes = self._settings.learner.batch / self._state.counters.steps_per_episode[main]
        return self._settings.eval.games or int(np.clip(episodes / 4, 8, 1024))

    def _measure_length(self) -> None:
        """So that the first jobs are about a batch long."""
        job, outcomes = self._play(self._state.main.name, ["uniform"], 4)
        length = max((outcomes.steps or 0) / job.episodes, 1.0)
        for name in self._settings.players:
            self._state.counters.steps_per_episode.setdefault(name, length)

    def _play(self, player: str, opponents: list[str], games: int) -> tuple[Job, Outcomes]:
        job = self._league.test_job(player, opponents, games)
        outcomes = self._runner.test(job)
        self._league.finish_job(job, outcomes)
        return job, outcomes
