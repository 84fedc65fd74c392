"""Leagues whose results are decided by the test."""

import numpy as np

from leaguectl import League, Outcomes
from leaguectl.config.settings import RuleSettings
from leaguectl.league.matchmaking import RULES, MatchContext


def league_of(players=None, **config):
    return League({"learner": {"batch": 16}} | config | ({"players": players} if players else {}))


def returns(wins, losses, draws=0):
    return np.repeat([[1.0, -1.0], [-1.0, 1.0], [0.0, 0.0]], [wins, losses, draws], axis=0)


def meet(league, player, opponent, score, games=100):
    wins = round(score * games)
    job = league.test_job(player, [opponent], games)
    league.finish_job(job, Outcomes(returns(wins, games - wins)))


def play(league, result=0, episodes=16):
    """The next job, of one step an episode, with every episode ending in `result`."""
    job = league.next_job(episodes)
    return job, league.finish_job(job, Outcomes(np.tile([result, -result], (job.episodes, 1))))


def add_snapshots(league, player, count):
    names = []
    for _ in range(count):
        league.state.counters.iterations += 1
        names.append(league.members.snapshot(player).name)
    return names


def odds(league, player, rule, **settings):
    """Each candidate's chance under one rule."""
    roster = league.state.roster
    ids, weights = RULES[rule](
        MatchContext(roster[player], league.state, 8, 0), RuleSettings(**settings)
    )
    weights = np.ones(len(ids)) if weights is None else weights
    return {roster[i].name: w / weights.sum() for i, w in zip(ids, weights, strict=True) if w}
