"""A plain Gymnasium loop in a league: tabular Q-learning on tic-tac-toe.

python players/gym_league.py --league checkpoints/table --steps 200000
leaguectl eval -l checkpoints/table
"""

import argparse
from pathlib import Path

import numpy as np

import leaguectl

ENVIRONMENTS, SNAPSHOT_EVERY = 64, 25_000
EXPLORATION, LEARNING_RATE = 0.1, 0.2


def rows_of(observations):
    """Each board as a number in base 3."""
    return observations.reshape(-1, 9, 2) @ [1, 2] @ 3 ** np.arange(9)


def load(file):
    """The league calls this with a snapshot's file. It returns a bot."""
    values = np.load(file)

    def act(observations, masks):
        return np.where(masks, values[rows_of(observations)], -np.inf).argmax(axis=1)

    act.batched = True
    return act


def train(folder, steps):
    file, rng = folder / "values.npy", np.random.default_rng(0)
    with leaguectl.open_league(folder, "tic_tac_toe", loader=f"{__file__}:load") as league:
        values = np.load(file) if file.exists() else np.zeros((3**9, 9), np.float32)
        env = league.vector_env(ENVIRONMENTS)
        observations, info = env.reset()
        for step in range(ENVIRONMENTS, steps + ENVIRONMENTS, ENVIRONMENTS):
            rows = rows_of(observations)
            explores = rng.random((ENVIRONMENTS, 1)) < EXPLORATION
            wishes = values[rows] + rng.random((ENVIRONMENTS, 9)) * np.where(explores, 1e3, 1e-3)
            actions = np.where(info["action_mask"], wishes, -np.inf).argmax(axis=1)
            observations, rewards, terminated, _, info = env.step(actions)
            # Where an episode has ended, the observation is already the next one's first.
            later = np.where(info["action_mask"], values[rows_of(observations)], -np.inf).max(
                axis=1
            )
            target = rewards + np.where(terminated, 0, later)
            values[rows, actions] += LEARNING_RATE * (target - values[rows, actions])
            if step % SNAPSHOT_EVERY < ENVIRONMENTS or step >= steps:
                np.save(file, values)
                print(f"{step:,} steps: {league.snapshot(file)}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Q-learning in a league")
    parser.add_argument("--league", type=Path, default=Path("checkpoints/table"))
    parser.add_argument("--steps", type=int, default=200_000, help="in this run")
    arguments = parser.parse_args()
    train(arguments.league, arguments.steps)
