"""Ways to drive a game in tests."""

import numpy as np

from leaguectl.config.settings import GameSettings
from leaguectl.core.policy import MixedStrategy, Turn
from leaguectl.games.builtin import BUILT_IN

STALE = 99
"""The action given wherever a seat is not acting. No game under test may read it."""


class Uniform(MixedStrategy):
    def probabilities(self, turn):
        return turn.masks / turn.masks.sum(axis=1, keepdims=True)


def built_in(name, **settings):
    return BUILT_IN[name].make(GameSettings(name=name, **settings))


def ticks(game, episodes, policies=None):
    """Plays episodes just reset to their end, yielding (running, acting, actions, step)."""
    rng, running = np.random.default_rng(0), np.ones(episodes, bool)
    while running.any():
        acting = game.acting() & running[:, None]
        actions = np.full(acting.T.shape, STALE)
        for seat, policy in enumerate(policies or [Uniform()] * len(game.seats)):
            if len(rows := np.flatnonzero(acting[:, seat])):
                actions[seat, rows], _ = policy.act(Turn(seat, *game.observe(seat, rows)), rng)
        step = game.step(list(actions))
        yield np.flatnonzero(running), acting, actions, step
        running = running & ~step.terminated


def returns(game, episodes, policies=None):
    """[episodes, seats]."""
    game.reset(np.arange(episodes))
    totals = np.zeros((episodes, len(game.seats)))
    for running, _, _, step in ticks(game, episodes, policies):
        totals[running] += step.rewards[running]
    return totals


def replay(game, moves, seed=0):
    """Plays one episode of a turn-based game this far, and returns the last step."""
    game.reset(np.array([seed]))
    steps = [game.step([np.array([move])] * 2) for move in moves]
    return steps[-1] if steps else None


def look(game, seat, episode=0):
    """One observation and its mask."""
    observations, masks = game.observe(seat, np.array([episode]))
    return observations[0], masks[0]


def fixed_odds(game):
    """The fixed policy's probabilities in episode 0."""
    seat = int(game.acting()[0].argmax())
    return game.fixed_policy().probabilities(Turn(seat, *game.observe(seat, np.array([0]))))[0]
