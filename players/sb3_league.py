"""MaskablePPO in a league, on Connect Four. It needs the `sb3` extra.

    python players/sb3_league.py --league checkpoints/mine --steps 100000
    leaguectl eval -l checkpoints/mine

Run it again, and it goes on from its last snapshot.
"""

import argparse
from pathlib import Path

from sb3_contrib import MaskablePPO

import leaguectl

SNAPSHOT_EVERY = 25_000


def train(folder, steps, game="connect_four"):
    file = folder / "model.zip"
    with leaguectl.open_league(folder, game) as league:
        env = league.sb3_env(64)
        if file.exists():
            model = MaskablePPO.load(file, env)
        else:
            model = MaskablePPO(
                "MlpPolicy", env, 1e-3, n_steps=64, batch_size=512, n_epochs=4, ent_coef=0.01
            )
        league.self_play(model)
        end = model.num_timesteps + steps
        while model.num_timesteps < end:
            model.learn(min(SNAPSHOT_EVERY, end - model.num_timesteps), reset_num_timesteps=False)
            model.save(saving := folder / "saving.zip")
            print(f"{model.num_timesteps:,} steps: {league.snapshot(saving)}", flush=True)
            saving.replace(file)  # A kill while saving then leaves the last one whole.


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="MaskablePPO in a league")
    parser.add_argument("--league", type=Path, default=Path("checkpoints/sb3"))
    parser.add_argument("--steps", type=int, default=100_000, help="in this run")
    arguments = parser.parse_args()
    train(arguments.league, arguments.steps)
