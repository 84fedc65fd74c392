"""Games that only measure: periodic evaluation, and a new player's first results."""

import numpy as np

from leaguectl.core.records import Job, Outcomes
from leaguectl.games.tree import tree_of
from leaguectl.league.roster import Player
from leaguectl.policies.neural import NeuralPolicy
from leaguectl.training.crew import Crew
from leaguectl.training.setup import Venue


class Referee:
    def __init__(self, venue: Venue, crew: Crew) -> None:
        self._league, self._crew, self._settings = venue.league, crew, venue.settings
        self._ledger, self._roster = venue.league.ledger, venue.league.ledger.roster
        remembers = venue.settings.network.memory != "none"
        self._tree = None if remembers else tree_of(getattr(venue.game, "local", venue.game))

    def is_due(self, last_chance: bool) -> bool:
        counters, every = self._ledger.counters, self._settings.eval.every
        now = counters.iterations
        early = now < every and now in (4, 16, 64, 256)
        return now != counters.evaluated and (last_chance or early or now % every == 0)

    def evaluate(self) -> dict[str, float]:
        """Plays each main against the references, and renews its stalest cells. Figures by tag."""
        references = [p.name for p in self._roster if p.kind == "reference" and p.parent is None]
        figures = {}
        for main in [p for p in self._roster if p.kind == "active" and p.role == "main"]:
            prefix = "eval" if main.id == self._ledger.main.id else f"eval_{main.name}"
            job, outcomes = self._play(main.name, references + self._stalest(main), self._games())
            scores = (outcomes.results(self._settings.game.paired) + 1) / 2
            for opponent, span in job.spans[: len(references)]:
                figures[f"{prefix}/{opponent}/score"] = float(scores[span].mean())
                figures[f"{prefix}/{opponent}/return"] = float(outcomes.returns[span, 0].mean())
            if self._tree is not None:
                policy = NeuralPolicy(self._crew.model(main.name))
                figures[f"{prefix}/nash_conv"] = self._tree.nash_conv(policy.probabilities)
        counters = self._ledger.counters
        counters.evaluated, counters.latest = counters.iterations, figures
        return figures

    def merit(self) -> float:
        """Of the last evaluation: minus the NashConv, or else the mean score."""
        latest = self._ledger.counters.latest
        if "eval/nash_conv" in latest:
            return -latest["eval/nash_conv"]
        tags = (f"eval/{opponent}/score" for opponent in ("fixed", "uniform", "initial"))
        return float(np.mean([latest[tag] for tag in tags if tag in latest]))

    def stop_rule_met(self) -> bool:
        latest = self._ledger.counters.latest
        goals = self._settings.stop.model_dump(exclude_none=True)
        return bool(goals) and all(
            latest.get(f"eval/{opponent}/return", -np.inf) >= goal
            for opponent, goal in goals.items()
        )

    def place_newcomers(self) -> None:
        """Each new frozen player meets a few others. The whole-history fit rests on these games."""
        counters, roster = self._ledger.counters, self._roster
        if self._settings.players.keys() - counters.steps_per_episode.keys():
            self._measure_length()
        while counters.placed < len(roster):
            player = roster[counters.placed]
            superseded = player.kind == "reference" and player.parent is not None
            if player.kind != "active" and not superseded and (opponents := self._peers(player)):
                self._play(player.name, opponents, max(2, self._games() // 4))
            counters.placed += 1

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
        games = self._ledger.payoff.against(main.id, ids).games
        chosen = ids[np.argsort(games, kind="stable")[: self._settings.eval.peers]]
        return [self._roster[i].name for i in chosen]

    def _games(self) -> int:
        main = self._ledger.main.name
        episodes = self._settings.learner.batch / self._ledger.counters.steps_per_episode[main]
        return self._settings.eval.games or int(np.clip(episodes / 4, 8, 1024))

    def _measure_length(self) -> None:
        """So that the first jobs are about a batch long."""
        job, outcomes = self._play(self._ledger.main.name, ["uniform"], 4)
        length = max((outcomes.steps or 0) / job.episodes, 1.0)
        for name in self._settings.players:
            self._ledger.counters.steps_per_episode.setdefault(name, length)

    def _play(self, player: str, opponents: list[str], games: int) -> tuple[Job, Outcomes]:
        job = self._league.test_job(player, opponents, games)
        outcomes = self._crew.test(job)
        self._league.finish_job(job, outcomes)
        return job, outcomes
