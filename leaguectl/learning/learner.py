"""An active player's weights, and everything needed to go on training them."""

import copy
from collections.abc import Callable, Sequence

import numpy as np
import safetensors.torch
import torch
from torch import Tensor

from leaguectl.config.settings import LearnerSettings
from leaguectl.core.metrics import UpdateMetrics
from leaguectl.learning.ppo.actor_critic import ActorCritic, make_critic
from leaguectl.learning.ppo.update import PPO
from leaguectl.networks.model import Model
from leaguectl.rollout.collector import Unroll
from leaguectl.rollout.trajectory import Trajectory


class Learner:
    """One active player's networks and optimizers: a `PPO` for each group of seats.

    `online` plays the training episodes and takes the gradient steps. `ema`, its moving average, is
    the player that others see. Both start as copies of `initial`. `privileged` is the game's
    `privileged_sizes`.
    """

    def __init__(
        self,
        initial: Model,
        settings: LearnerSettings,
        privileged: Sequence[int],
        seed: int,
        bfloat16: bool = False,
        algorithm: Callable[..., PPO] = PPO,
    ) -> None:
        self.settings = settings
        self.ema = copy.deepcopy(initial)
        self.ema.use_bfloat16(False)
        self.online = copy.deepcopy(initial)
        self.online.use_bfloat16(bfloat16)
        self.parts = [
            algorithm(
                ActorCritic(
                    self.online.networks[g], make_critic(self.online, g, privileged[seats[0]], seed)
                ),
                self.ema.networks[g],
                initial.distributions[g],
                settings,
            )
            for g, seats in enumerate(initial.groups)
        ]

    def update(
        self, unroll: Unroll, progress: float, rng: np.random.Generator, staleness: int = 0
    ) -> UpdateMetrics:
        """Trains each network on its own moves. `progress` is through the schedules, 0 to 1."""
        return UpdateMetrics.mean(
            [self.parts[g].update(data, progress, rng, staleness) for g, data in unroll.items()]
        )

    def save(self) -> bytes:
        """Weights, average, critic, optimizer, scales and replay memory, as safetensors."""
        tensors = self._tensors()
        for g, part in enumerate(self.parts):
            tensors[f"{g}.returns"] = torch.from_numpy(part.scale.moments)
            tensors[f"{g}.updates"] = torch.tensor(part.updates)
            for index, data in enumerate(part.replay):
                for name, column in data.columns().items():
                    key = _STORED_COLUMNS.get(name, name)
                    tensors[f"{g}.replay.{index}.{key}"] = torch.from_numpy(column)
        copies = {
            name: tensor.to("cpu", copy=True).contiguous() for name, tensor in tensors.items()
        }
        return safetensors.torch.save(copies)

    def load(self, data: bytes) -> None:
        saved = safetensors.torch.load(data)
        for g, part in enumerate(self.parts):
            part.module.load_state_dict(_under(f"{g}.module.", saved))
            part.ema.load_state_dict(_under(f"{g}.average.", saved))
            for name in _OPTIMIZER:
                getattr(part.optimizer, name).copy_(saved[f"{g}.optimizer.{name}"])
            part.scale.moments = saved[f"{g}.returns"].numpy()
            part.updates = int(saved[f"{g}.updates"])
            part.replay.clear()
            index = 0
            while columns := _under(f"{g}.replay.{index}.", saved):
                replayed = Trajectory(**{_COLUMNS.get(k, k): v.numpy() for k, v in columns.items()})
                # An unroll from before a teacher came or went cannot join the new ones.
                if (replayed.teacher_logits is None) == (self.settings.teacher is None):
                    part.replay.append(replayed)
                index += 1

    def _tensors(self) -> dict[str, Tensor]:
        tensors: dict[str, Tensor] = {}
        for g, part in enumerate(self.parts):
            tensors |= part.module.state_dict(prefix=f"{g}.module.")
            tensors |= part.ema.state_dict(prefix=f"{g}.average.")
            tensors |= {f"{g}.optimizer.{n}": getattr(part.optimizer, n) for n in _OPTIMIZER}
        return tensors


_OPTIMIZER = ("momentum", "squares", "steps")
_STORED_COLUMNS = {"next_row": "following", "loss_mask": "trained", "teacher_logits": "advice"}
"""The columns of a Trajectory that have another name in a saved state."""
_COLUMNS = {key: name for name, key in _STORED_COLUMNS.items()}


def _under(prefix: str, tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    return {name.removeprefix(prefix): t for name, t in tensors.items() if name.startswith(prefix)}
