"""An active player's weights, and everything needed to go on training them."""

import copy
from collections.abc import Callable, Sequence

import numpy as np
import safetensors.torch
import torch
from torch import Tensor

from leaguectl.core.settings import LearnerSettings
from leaguectl.learning.actor_critic import ActorCritic, make_critic
from leaguectl.learning.ppo import PPO
from leaguectl.policies.model import Model
from leaguectl.rollout.collector import Unroll
from leaguectl.rollout.trajectory import Trajectory


class Learner:
    """`live` collects and takes the gradient steps. `player`, its average, is what others see.

    Both start as copies of `initial`. `hidden` is `hidden_sizes` of the game.
    """

    def __init__(
        self,
        initial: Model,
        settings: LearnerSettings,
        hidden: Sequence[int],
        seed: int,
        bfloat16: bool = False,
        algorithm: Callable[..., PPO] = PPO,
    ) -> None:
        self.settings = settings
        self.player = copy.deepcopy(initial).requires_grad_(False)
        self.player.use_bfloat16(False)
        self.live = copy.deepcopy(initial).requires_grad_(True)
        self.live.use_bfloat16(bfloat16)
        self.parts = [
            algorithm(
                ActorCritic(
                    self.live.networks[g], make_critic(self.live, g, hidden[seats[0]], seed)
                ),
                self.player.networks[g],
                initial.distributions[g],
                settings,
            )
            for g, seats in enumerate(initial.groups)
        ]

    def update(
        self, unroll: Unroll, progress: float, rng: np.random.Generator, staleness: int = 0
    ) -> dict[str, float]:
        """Trains each network on its own moves. `progress` is through the schedules, 0 to 1."""
        reports = [
            self.parts[g].update(data, progress, rng, staleness) for g, data in unroll.items()
        ]
        return {name: sum(report[name] for report in reports) / len(reports) for name in reports[0]}

    def save(self) -> bytes:
        """Weights, average, critic, optimizer, scales and replay memory, as safetensors."""
        tensors = self._tensors()
        for g, part in enumerate(self.parts):
            tensors[f"{g}.returns"] = torch.from_numpy(part.scale.moments)
            tensors[f"{g}.updates"] = torch.tensor(part.updates)
            for index, data in enumerate(part.replay):
                for name, column in data.columns().items():
                    tensors[f"{g}.replay.{index}.{name}"] = torch.from_numpy(column)
        copies = {
            name: tensor.to("cpu", copy=True).contiguous() for name, tensor in tensors.items()
        }
        return safetensors.torch.save(copies)

    def load(self, data: bytes) -> None:
        saved = safetensors.torch.load(data)
        for g, part in enumerate(self.parts):
            part.module.load_state_dict(_under(f"{g}.module.", saved))
            part.average.load_state_dict(_under(f"{g}.average.", saved))
            for name in _OPTIMIZER:
                getattr(part.optimizer, name).copy_(saved[f"{g}.optimizer.{name}"])
            part.scale.moments = saved[f"{g}.returns"].numpy()
            part.updates = int(saved[f"{g}.updates"])
            part.replay.clear()
            index = 0
            while columns := _under(f"{g}.replay.{index}.", saved):
                # An unroll from before a teacher came or went cannot join the new ones.
                if ("advice" in columns) == (self.settings.teacher is not None):
                    part.replay.append(Trajectory(**{k: v.numpy() for k, v in columns.items()}))
                index += 1

    def _tensors(self) -> dict[str, Tensor]:
        tensors: dict[str, Tensor] = {}
        for g, part in enumerate(self.parts):
            tensors |= part.module.state_dict(prefix=f"{g}.module.")
            tensors |= part.average.state_dict(prefix=f"{g}.average.")
            tensors |= {f"{g}.optimizer.{n}": getattr(part.optimizer, n) for n in _OPTIMIZER}
        return tensors


_OPTIMIZER = ("momentum", "squares", "steps")


def _under(prefix: str, tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    return {name.removeprefix(prefix): t for name, t in tensors.items() if name.startswith(prefix)}
