"""Plays batches of episodes for tests, and keeps everything that the game said."""

from dataclasses import dataclass, field

import numpy as np

from leaguectl.config.settings import GameSettings
from leaguectl.core.policy import Turn
from leaguectl.core.spaces import flatten, map_batch
from leaguectl.games.uniform import Uniform
from leaguectl.games.wrappers.workers import make_parallel_game


def load(name, workers=0, **settings):
    return make_parallel_game(GameSettings(name=name, **settings), workers)


@dataclass
class Played:
    returns: np.ndarray
    logs: list = field(default_factory=list)
    """For each episode, all its observations, masks, actions, rewards and flags as plain values."""


def play(game, seeds, policies=None, max_moves=1000, watch=False):
    """`watch` also logs the waiting seats and the state. A policy of None plays at random."""
    count, seats, rng = len(seeds), game.seats, np.random.default_rng(0)
    policies = [policy or Uniform(seats) for policy in policies or [None] * len(seats)]
    played = Played(np.zeros((count, len(seats))), [[] for _ in seeds])
    running = np.ones(count, bool)

    def log(episodes, *columns):
        for row, episode in enumerate(episodes):
            played.logs[episode].append([None if c is None else c[row].tolist() for c in columns])

    game.reset(np.array(seeds))
    for _ in range(max_moves):
        acting, live = game.acting() & running[:, None], np.flatnonzero(running)
        actions = [np.zeros((count, *s.action_space.shape), s.action_space.dtype) for s in seats]
        for index, seat in enumerate(seats):
            if len(rows := np.flatnonzero(acting[:, index])):
                seen, masks = game.observe(index, rows)
                actions[index][rows], _ = policies[index].act(Turn(index, seen, masks), rng)
                log(rows, flatten(seat.observation_space, seen), masks, actions[index][rows])
            if watch:
                log(live, flatten(seat.observation_space, game.observe(index, live)[0]))
        if watch and game.state_space is not None:
            log(live, flatten(game.state_space, game.state(live)))
        step = game.step(actions)
        cut = np.zeros(count, bool) if step.truncated is None else step.truncated
        log(live, *map_batch(lambda a, live=live: a[live], (step.rewards, step.terminated, cut)))
        played.returns[live] += step.rewards[live]
        running &= ~(step.terminated | cut)
        if not running.any():
            break
    return played
