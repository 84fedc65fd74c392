"""Which player to take, why, how sure that is, and what the league knows to be wrong."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from leaguectl.core.metrics import EvalMetrics
from leaguectl.league.fitting import standings
from leaguectl.league.payoff import Tally
from leaguectl.league.roster import Player
from leaguectl.matches.results import ENOUGH_GAMES, exploiter_gains, logged_interval
from leaguectl.rating.intervals import Z95, Interval, score_interval
from leaguectl.rating.standings import Standing, Standings
from leaguectl.store.database import Checkpoint, Entry
from leaguectl.store.folder import Folder
from leaguectl.store.tags import evaluation_from_tags

_ENOUGH_ITERATIONS = 20
_LATE = 0.7
"""The share of a run after which a clear rise means that it was cut off."""
_PEERS = 3
"""The newest snapshots, whose games with one another show the first seat's advantage."""
_NO_PROGRESS = "No progress: it is hardly better than untrained. `check` the game's rewards."
_NOTABLE_GAIN = 0.05
"""Of an exploiter, as a share of the stakes."""
_NOTABLE_NASH_CONV = 0.1
"""As a share of the untrained network's."""


@dataclass(frozen=True)
class FirstSeat:
    """Side 0's result between the strongest players: its score, or if stakes vary its margin."""

    measure: str
    value: float
    interval: Interval
    games: int


@dataclass(frozen=True)
class Verdict:
    player: str | None
    """None if there are too few games to tell."""
    summary: str
    warnings: list[str]
    first_seat: FirstSeat | None

    def sentences(self) -> list[str]:
        lines = [
            self.summary,
            *(f"Beware: {warning[0].lower()}{warning[1:]}" for warning in self.warnings),
        ]
        if seat := self.first_seat:
            (low, high), is_score = seat.interval, seat.measure == "score"
            figure = (
                f"scores {seat.value:.2f} ({low:.2f} to {high:.2f})"
                if is_score
                else f"has a margin of {seat.value:+z.3g} ({low:+z.3g} to {high:+z.3g})"
            )
            lines.append(
                f"Between the strongest, the first seat {figure}, over {seat.games:,} games."
            )
        return lines


def verdict(checkpoint: Checkpoint, history: Sequence[Entry], table: Standings) -> Verdict:
    """Figures in brackets are 95% intervals."""
    return _Judge(checkpoint, history, table).verdict()


def verdict_of(folder: Folder) -> Verdict:
    checkpoint = folder.read()
    table = standings(checkpoint.state, checkpoint.settings["rating"])
    return verdict(checkpoint, folder.history(), table)


class _Judge:
    def __init__(self, checkpoint: Checkpoint, history: Sequence[Entry], table: Standings) -> None:
        self._checkpoint, self._state = checkpoint, checkpoint.state
        self._by_return = table.stakes_vary
        self._rated = {row.name: row for row in table.players if row.group is not None}
        found = ((entry.iterations, evaluation_from_tags(entry.figures)) for entry in history)
        self._evaluations = {iteration: each for iteration, each in found if each}
        self._nash_convs = [
            e.nash_conv for e in self._evaluations.values() if e.nash_conv is not None
        ]
        main = self._state.main.name if self._state.has_main else None
        self._snapshots = [
            p for p in self._state.roster if main and p.parent == main and p.name in self._rated
        ]

    def verdict(self) -> Verdict:
        if not self._state.has_main:
            leaders = [self._state.roster[name] for name in list(self._rated)[:_PEERS]]
            return Verdict(*self._choose_a_reference(), [], self._first_seat(leaders))
        if (name := self._state.counters.best) is None:
            return Verdict(None, "There are too few games to tell: no evaluation yet.", [], None)
        best = self._state.roster[name]
        strongest = [self._state.main, best, *self._snapshots[-_PEERS:]]
        player, summary = self._choose(best, self._evaluations.get(best.iteration))
        warnings = [
            *self._no_progress(best),
            *self._collapse(best),
            *self._holes(),
            *self._too_short(),
        ]
        return Verdict(
            player, summary, warnings, self._first_seat([p for p in strongest if p.steps])
        )

    def _choose(self, best: Player, evaluation: EvalMetrics | None) -> tuple[str | None, str]:
        take = f"Take best, which is {best.name}"
        if evaluation and evaluation.nash_conv is not None:
            return best.name, (
                f"{take}: it is the least exploitable. Its NashConv is exactly "
                f"{evaluation.nash_conv:.3g}, from {self._nash_convs[0]:.3g} untrained."
            )
        against = evaluation.against if evaluation else {}
        ample = {name for name, match in against.items() if (match.games or 0) >= ENOUGH_GAMES}
        if (name := next((name for name in ("fixed", "uniform") if name in ample), None)) is None:
            return None, (
                f"There are too few games to tell how good best ({best.name}) is. "
                "`eval best` plays more."
            )
        match, games = against[name], against[name].games or 0
        if self._by_return:
            half = Z95 * (match.return_error or 0)
            result = f"earns {match.mean_return:+z.3g} ± {half:.2g} a game"
        else:
            low, high = logged_interval(match.score, games)
            result = f"scores {match.score:.2f} ({low:.2f} to {high:.2f})"
        rival = None if self._by_return else self._clearly_above(best.name, self._snapshots)
        why = (
            f"it has held its own head to head, though {rival} is rated higher"
            if rival
            else "no other snapshot has proved clearly stronger"
        )
        return best.name, f"{take}: {why}. It {result} against {name}, over {games:,.0f} games."

    def _choose_a_reference(self) -> tuple[str | None, str]:
        rows = [row for row in self._rated.values() if not self._state.roster[row.name].parent]
        if len(rows) < 2 or rows[0].games < ENOUGH_GAMES or len({row.group for row in rows}) > 1:
            return None, "There are too few games to tell. `tournament` plays more."
        if self._by_return:
            return self._choose_by_margin([self._state.roster[row.name] for row in rows])
        first, second = rows[:2]
        if not _is_above(first, second):
            return None, f"{first.name} leads, but too few games tell it from {second.name}."
        return first.name, f"Take {first.name}: it is rated clearly above {second.name}, the next."

    def _choose_by_margin(self, players: Sequence[Player]) -> tuple[str | None, str]:
        payoff = self._state.payoff
        for player in players:
            others = np.array([other.id for other in players if other != player])
            tally = payoff.against(player.id, others)
            errors = payoff.margin_errors(player.id, others)
            if (tally.margin > Z95 * errors).all() and tally.games.min() >= ENOUGH_GAMES:
                name = player.name
                return name, f"Take {name}: it clearly earns more than each other player."
        return None, (
            "Stakes vary, and no player has yet clearly earned more than each of the others. "
            "`tournament --round-robin` plays more."
        )

    def _no_progress(self, best: Player) -> Iterator[str]:
        evaluation = self._evaluations.get(best.iteration)
        if self._nash_convs:
            untrained = self._nash_convs[0]
            has_learned = min(self._nash_convs) < 0.8 * untrained or untrained < 0.01
        elif evaluation and (match := evaluation.against.get("uniform")) and match.games:
            if match.games < ENOUGH_GAMES:
                return
            first = next(iter(self._evaluations.values())).against
            has_learned = logged_interval(match.score, match.games)[0] > 0.5
            if self._by_return and "uniform" in first:
                errors = (each.return_error or 0 for each in (match, first["uniform"]))
                gain = match.mean_return - first["uniform"].mean_return
                has_learned |= gain > Z95 * math.hypot(*errors)
        else:
            return
        if not has_learned:
            yield _NO_PROGRESS

    def _collapse(self, best: Player) -> Iterator[str]:
        if len(values := self._nash_convs) > 1:
            if values[-1] > 2 * (low := min(values)) + _NOTABLE_NASH_CONV * values[0]:
                yield f"The main has collapsed: NashConv rose from {low:.3g} to {values[-1]:.3g}."
        elif self._snapshots and not self._by_return:
            last = self._snapshots[-1]
            if last != best and (peak := self._clearly_above(last.name, self._snapshots)):
                yield f"The main has collapsed: {last.name} is clearly weaker than {peak} was."

    def _holes(self) -> Iterator[str]:
        state = self._state
        for name, found in exploiter_gains(state).items():
            stakes = state.payoff.against(state.main.id, np.array([state.roster[name].id])).stakes
            if 2 * found.low > _NOTABLE_GAIN * stakes[0]:
                yield (
                    f"{name} has found a hole: it gains {found.gain:.2g} ± "
                    f"{found.high - found.gain:.1g} a game against the main. "
                    "Training on may close it."
                )

    def _too_short(self) -> Iterator[str]:
        iterations, values = self._state.counters.iterations, self._nash_convs
        earlier = [p for p in self._snapshots if p.iteration <= _LATE * iterations]
        if iterations < _ENOUGH_ITERATIONS:
            yield f"The budget is too short: {iterations:,} iteration(s) are only a start."
        elif values:
            before = values[: sum(i <= _LATE * iterations for i in self._evaluations) or 1][-1]
            if _NOTABLE_NASH_CONV * values[0] < values[-1] < 0.9 * before:
                yield "The budget is too short: NashConv was still falling."
        elif earlier and not self._by_return:
            last, before_it = (self._rated[p.name] for p in (self._snapshots[-1], earlier[-1]))
            if _is_above(last, before_it):
                yield "The budget is too short: the rating was still rising."

    def _first_seat(self, players: Sequence[Player]) -> FirstSeat | None:
        """Each pair has had both seatings, so their difference in skill cancels."""
        ids = np.unique([player.id for player in players]).astype(int)
        tally = Tally(self._state.payoff.among(ids, recent=True, side=0)[2].sums.sum(axis=0))
        if self._checkpoint.sides > 2 or (games := float(tally.games)) < ENOUGH_GAMES:
            return None
        if not (self._by_return or self._checkpoint.settings["game"].get("paired")):
            interval = score_interval(float(tally.wins), float(tally.draws), float(tally.losses))
            return FirstSeat("score", float(tally.score), interval, round(games))
        margin = float(tally.margin)
        half = Z95 * math.sqrt(max(float(tally.stakes) ** 2 - margin**2, 0) / games)
        return FirstSeat("margin", margin, (margin - half, margin + half), round(games))

    def _clearly_above(self, name: str, players: Sequence[Player]) -> str | None:
        rows = sorted((self._rated[player.name] for player in players), key=lambda row: -row.mu)
        own = self._rated.get(name)
        return next((row.name for row in rows if own and _is_above(row, own)), None)


def _is_above(first: Standing, second: Standing) -> bool:
    """Cautious: the errors of two ratings on one ladder mostly go together."""
    gap = first.mu - second.mu
    return first.group == second.group and gap > Z95 * math.hypot(first.sigma, second.sigma)
