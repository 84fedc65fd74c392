"""The policies of Stable-Baselines3 and sb3-contrib, but for recurrent ones."""

import sys
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import torch

from leaguectl.core.errors import UsageError, require
from leaguectl.core.game import Seat
from leaguectl.core.policy import Policy, Turn
from leaguectl.core.seats import mismatch
from leaguectl.core.spaces import Batch
from leaguectl.policies.foreign.sampling import best_legal, sample_legal


def is_model(file: Path) -> bool:
    if not zipfile.is_zipfile(file):
        return False
    with zipfile.ZipFile(file) as archive:
        return {"data", "policy.pth"} <= set(archive.namelist())


def is_algorithm(candidate: object) -> bool:
    module = sys.modules.get("stable_baselines3.common.base_class")
    return module is not None and isinstance(candidate, module.BaseAlgorithm)


def load(file: Path) -> "Sb3Policy":
    """Only the policy, since loading the algorithm would reseed the trainer's generators."""
    saving = require("stable_baselines3.common.save_util", "sb3")
    data, parameters, _ = saving.load_from_zip_file(file, device="cpu")
    options = data["policy_kwargs"] | ({"use_sde": True} if data.get("use_sde") else {})
    with torch.random.fork_rng([]):
        spaces = data["observation_space"], data["action_space"]
        policy = data["policy_class"](*spaces, lambda _: 0.0, **options)
    policy.load_state_dict(parameters["policy"])
    policy.set_training_mode(False)
    return Sb3Policy(policy)


class Sb3Policy(Policy):
    """It keeps to the masks, whether or not it was trained with them."""

    is_seat_blind = True

    def __init__(self, policy: Any) -> None:
        if hasattr(policy, "lstm_actor"):
            raise UsageError(
                "A recurrent policy needs a loader of your own, which keeps its state."
            )
        self._policy = policy

    def check_spaces(self, name: str, seat: Seat) -> None:
        own = Seat(seat.name, seat.side, self._policy.observation_space, self._policy.action_space)
        if problem := mismatch([own], [seat]):
            raise UsageError(f"{name} is for another game: {problem}. Train it in this league.")

    def act(self, turn: Turn, rng: np.random.Generator) -> tuple[np.ndarray, None]:
        with torch.no_grad():
            return self._choose(turn.observations, turn.masks, rng), None

    def _choose(
        self, observations: Batch, masks: np.ndarray | None, rng: np.random.Generator
    ) -> Any:
        policy, space = self._policy, self._policy.action_space
        if masks is None:
            return policy.predict(observations)[0]
        inputs = policy.obs_to_tensor(observations)[0]
        if hasattr(policy, "q_net"):
            return best_legal(space, policy.q_net(inputs).cpu().numpy(), masks)
        # `predict` would build a torch distribution, which costs several times the network.
        base = sys.modules["stable_baselines3.common.policies"].BaseModel
        features = base.extract_features(policy, inputs, policy.pi_features_extractor)
        logits = policy.action_net(policy.mlp_extractor.forward_actor(features))
        return sample_legal(space, logits.cpu().numpy(), masks, rng)
