"""How much faster workers collect on a game that burns 1 ms of CPU a move.

python -m benchmarks.workers [--workers 1 2] [--episodes 128] [--repeats 3]
"""

import argparse
import time
from contextlib import closing
from pathlib import Path

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv

from leaguectl.config.settings import GameSettings
from leaguectl.core.game import Game
from leaguectl.core.policy import Turn
from leaguectl.games.uniform import Uniform
from leaguectl.games.wrappers.workers import make_parallel_game

SECONDS_A_MOVE = 0.001


class SlowGame(AECEnv):
    """Players take turns for 10 to 30 moves. A move spins, so that it needs a core."""

    def __init__(self) -> None:
        self.metadata, self.possible_agents = {}, ["a", "b"]

    def observation_space(self, agent: str) -> spaces.Box:
        return spaces.Box(0, 1, (64,))

    def action_space(self, agent: str) -> spaces.Discrete:
        return spaces.Discrete(8)

    def reset(self, seed: int | None = None, options: dict | None = None) -> None:
        self.rng = np.random.default_rng(seed)
        self.moves_left = int(self.rng.integers(10, 31))
        self.agents, self.agent_selection = ["a", "b"], "a"
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self.infos = {agent: {} for agent in self.agents}

    def observe(self, agent: str) -> np.ndarray:
        return self.rng.random(64, np.float32)

    def step(self, action: int) -> None:
        end = time.thread_time() + SECONDS_A_MOVE
        while time.thread_time() < end:
            pass
        self.moves_left -= 1
        self.agent_selection = "b" if self.agent_selection == "a" else "a"
        self.terminations = dict.fromkeys(self.agents, self.moves_left == 0)


def moves_per_second(game: Game, episodes: int) -> float:
    """Collects one batch of random episodes."""
    policy, rng, moves = Uniform(game.seats), np.random.default_rng(0), 0
    running, actions = np.ones(episodes, bool), np.zeros((2, episodes), int)
    start = time.perf_counter()
    game.reset(np.arange(episodes))
    while running.any():
        for seat, acting in enumerate(game.acting().T & running):
            if len(rows := np.flatnonzero(acting)):
                actions[seat, rows], _ = policy.act(Turn(seat, *game.observe(seat, rows)), rng)
                moves += len(rows)
        running &= ~game.step(list(actions)).terminated
    return moves / (time.perf_counter() - start)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workers", type=int, nargs="+", default=[1, 2], help="0 is in-process")
    parser.add_argument("--episodes", type=int, default=128)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    settings, rates = GameSettings(name=f"{Path(__file__)}:SlowGame"), []
    print("workers  moves/s (median)  speed-up")
    for workers in options.workers:
        with closing(make_parallel_game(settings, workers)) as game:
            game.reset(np.arange(options.episodes))  # Waits for the workers to start.
            runs = [moves_per_second(game, options.episodes) for _ in range(options.repeats)]
        rates.append(np.median(runs))
        print(f"{workers:7}  {rates[-1]:16,.0f}  {rates[-1] / rates[0]:8.2f}")


if __name__ == "__main__":
    main()
