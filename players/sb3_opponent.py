"""An sb3-contrib MaskablePPO model as an opponent, for any game with Discrete actions.

Copy this file, save the model beside it with `model.save("maskable_ppo.zip")`, and then:

    leaguectl add sb3 sb3_opponent.py:Opponent

Stable-Baselines3 unpickles its files, so load only those that you trust.
"""

from pathlib import Path

import numpy as np
import torch
from sb3_contrib import MaskablePPO

MODEL = Path(__file__).with_name("maskable_ppo.zip")


class Opponent:
    batched = True  # One instance plays all episodes, with one forward pass a move.

    def __init__(self):
        # Without `seed=None`, loading would reseed the global generators with the model's seed.
        self.policy = MaskablePPO.load(MODEL, device="cpu", seed=None).policy
        self.policy.set_training_mode(False)

    @torch.no_grad()
    def act(self, observations, masks, rng):
        inputs, _ = self.policy.obs_to_tensor(observations)
        logits = self.policy.get_distribution(inputs, masks).distribution.logits.numpy()
        # Sampling with `rng` (the Gumbel-max trick) instead of torch keeps a league repeatable.
        return np.where(masks, logits + rng.gumbel(size=logits.shape), -np.inf).argmax(axis=1)
