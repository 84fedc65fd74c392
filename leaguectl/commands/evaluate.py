"""`eval`: one player against some others."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from leaguectl.core.errors import UsageError
from leaguectl.core.limits import MAX_EPISODES
from leaguectl.core.policy import Policy
from leaguectl.core.records import Job, Match, pair_means
from leaguectl.core.remarks import remark
from leaguectl.league.league import League
from leaguectl.league.match_history import MatchHistory
from leaguectl.matches.games_played import (
    NOTABLE_REPLAYS,
    REPLAYS,
    GamesPlayed,
    check_openings,
    play_games,
    record,
)
from leaguectl.matches.match_result import MatchResult, summarise
from leaguectl.rating.sprt import sprt
from leaguectl.session.open_league import OpenLeague

Named = tuple[str, Policy]

_LEAST_PAIRS = 16
"""Between two looks of a sequential test. Later there is an eighth of those played."""


@dataclass(frozen=True)
class Plan:
    """How each match is played."""

    games: int = 1000
    seed: int = 0
    greedy: bool = False
    """Every network plays its likeliest move."""
    search: int = 0
    """For the player alone, like `temperature`."""
    openings: int = 0
    sprt: tuple[float, float] | None = None
    """Two leads in Elo. The match ends once it tells them apart."""
    temperature: float | None = None


@dataclass(frozen=True)
class Evaluation:
    player: str
    results: list[MatchResult]


def evaluate(
    league: OpenLeague,
    player: str | None,
    against: Sequence[str],
    plan: Plan,
    notify: Callable[[str], None] = lambda _: None,
) -> Evaluation:
    """By default, against all references. A league that can `commit` keeps the games."""
    if not 1 <= plan.games <= MAX_EPISODES or plan.seed < 0:
        raise UsageError(f"Games must be from 1 to {MAX_EPISODES:,}, and the seed 0 or more.")
    name, temperature = league.name_of(player), 0.0 if plan.greedy else 1.0
    if not against:
        current = [p.name for p in league.state.roster if p.kind == "reference" and not p.parent]
        against = sorted(current, key=lambda other: other != "fixed")
        against = [other for other in against if other != name] or against
    if league.commit:
        _check_recordable(league, name, against, plan)
    mine = name, league.player(player, plan.greedy, plan.temperature, plan.search)
    rivals = [(other, league.policy(other, temperature)) for other in against]
    if plan.sprt or league.commit:
        results = [_Series(league, mine, rival, plan).play(notify) for rival in rivals]
    else:
        games = plan.games + (plan.games % 2 if plan.openings else 0)
        results = [
            play_match(league, mine, rival, games, plan.seed, openings=plan.openings)
            for rival in rivals
        ]
        if any(result.independent < result.games // 4 for result in results):
            remark("replays", REPLAYS)
    return Evaluation(player or name, results)


def play_match(
    league: OpenLeague,
    player: Named,
    opponent: Named,
    games: int,
    seed: int,
    side: int | None = None,
    openings: int = 0,
) -> MatchResult:
    """Plays two named policies against each other, from `side` or else from both in turn."""
    paired = league.settings.game.paired
    rival = _apart(player[0], opponent[0])
    matches = (Match(rival, 2 * games if paired else games),)
    job = Job(0, player[0], matches, seed, side, learn=False, lone=0, openings=openings)
    played = play_games(league, job, {player[0]: player[1], rival: opponent[1]})
    check_openings(played)
    return summarise(played, opponent[0], paired)


class _Series:
    """A match in parts. After each it may be recorded, and a sequential test may end it."""

    def __init__(self, opened: OpenLeague, player: Named, opponent: Named, plan: Plan) -> None:
        self._opened, self._plan, self._paired = opened, plan, opened.settings.game.paired
        self._player, self._opponent = player[0], opponent[0]
        self._rival = _apart(player[0], opponent[0])
        self._league, self._history, self._key = None, MatchHistory(), ""
        if opened.commit:
            self._league, self._history = (
                League(opened.settings, opened.state),
                opened.state.matches,
            )
            pair = opened.state.find(player[0]), opened.state.find(opponent[0])
            self._key = ",".join([*(f"{p.id}@{p.steps}" for p in pair), str(plan.openings)])
            self._rival = pair[1].name
        self._policies = {self._player: player[1], self._rival: opponent[1]}

    def play(self, notify: Callable[[str], None]) -> MatchResult:
        plan, whole, test = self._plan, None, None
        most = plan.games if self._paired else -(-plan.games // 2)
        # The count of jobs gives a match that goes on games of its own.
        rng = np.random.default_rng(
            [plan.seed, self._league.state.counters.jobs if self._league else 0]
        )
        pairs, is_fresh = 0, True
        while pairs < most and is_fresh and not (test and test.accepted):
            count = min(max(_LEAST_PAIRS, pairs // 8) if plan.sprt else most, most - pairs)
            job = replace(self._job(count), seed=int(rng.integers(2**63)), lone=pairs)
            played = play_games(self._opened, replace(job, openings=plan.openings), self._policies)
            is_fresh = self._take(played)
            whole, pairs = played if whole is None else whole + played, pairs + count
            if plan.sprt:
                scores = self._history.pair_scores[self._key]
                test = sprt({float(score): n for score, n in scores.items()}, *plan.sprt)
                notify(f"{test.pairs:,} pairs: LLR {test.llr:+.2f} of ±{test.bound:.2f}")
        assert whole is not None
        return replace(summarise(whole, self._opponent, self._paired), sprt=test)

    def _job(self, pairs: int) -> Job:
        if self._league is None:
            return Job(0, self._player, (Match(self._rival, 2 * pairs),), 0, learn=False)
        return self._league.test_job(self._player, [self._rival], pairs * (2 - self._paired))

    def _take(self, played: GamesPlayed) -> bool:
        """Counts the pairs that are new to this match. Returns whether there were any."""
        check_openings(played)
        if self._league is not None:
            record(self._league, played)
        fresh = self._history.fresh(self._key, played.starts(), played.fingerprints)
        scores = (pair_means(played.outcomes.results(self._paired)) + 1) / 2
        counts = Counter(f"{score:.6g}" for score in scores[fresh[::2] | fresh[1::2]].tolist())
        counts.update(self._history.pair_scores.get(self._key, {}))
        self._history.pair_scores[self._key] = dict(counts)
        if self._opened.commit:
            self._opened.commit()
        if (~fresh).mean() > NOTABLE_REPLAYS:
            remark("replays", REPLAYS)
        return bool(fresh.any())


def _apart(player: str, opponent: str) -> str:
    """A job takes equal names for self-play, which has one policy."""
    return opponent if opponent != player else f"{opponent} (as the opponent)"


def _check_recordable(league: OpenLeague, player: str, against: Sequence[str], plan: Plan) -> None:
    if plan.greedy or plan.search or plan.temperature is not None:
        raise UsageError(
            "--record keeps games under the players' names, so they must play as they always do. "
            "Leave out --greedy, --temperature and --search, or `add` such a player by a new name."
        )
    for name in (player, *map(league.name_of, against)):
        if name not in league.state.roster:
            raise UsageError(f"--record needs players of the league. First `add` {name}.")
    if player in map(league.name_of, against):
        raise UsageError(f"--record needs two players, and {player} is both. Name another.")
