"""An active player's weights, and everything needed to go on training them."""

import copy
import math
from collections.abc import Sequence

import numpy as np
import safetensors.torch
import torch

from leaguectl.config.settings import LearnerSettings
from leaguectl.core.errors import LeagueError
from leaguectl.core.metrics import UpdateMetrics
from leaguectl.learning.algorithm import Algorithm, Trainee, algorithm_of, under
from leaguectl.learning.optimizer import flatten_parameters
from leaguectl.networks.model import Model
from leaguectl.rollout.collector import Unroll


class Learner:
    """One active player's networks, with an Algorithm for each.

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
        algorithm: type[Algorithm] | None = None,
    ) -> None:
        self.settings = settings
        self.online, self.ema = copy.deepcopy(initial), copy.deepcopy(initial)
        self.online.use_bfloat16(bfloat16)
        self.ema.use_bfloat16(False)
        self._averages = [flatten_parameters(network) for network in self.ema.networks]
        self._updates = [0] * len(initial.groups)
        make = algorithm or algorithm_of(settings)
        self.parts = [
            make(Trainee(self.online, g, self.ema.networks[g], settings, privileged[seat], seed))
            for g, (seat, *_) in enumerate(initial.groups)
        ]

    def update(
        self, unroll: Unroll, progress: float, rng: np.random.Generator, staleness: int = 0
    ) -> UpdateMetrics:
        """Trains each network on its own moves. `progress` is through the schedules, 0 to 1."""
        metrics = []
        for group, data in unroll.items():
            metrics.append(self.parts[group].update(data, progress, rng, staleness))
            # Only now, so that the gradient steps saw the inputs as the acting policy did.
            self.online.networks[group].scaler.update(data.inputs)
            self._update_ema(group)
        return UpdateMetrics.mean(metrics)

    def save(self) -> bytes:
        """Each algorithm's state, and the averaged weights, as safetensors."""
        tensors: dict[str, torch.Tensor] = {}
        for g, part in enumerate(self.parts):
            own = part.save() | self.ema.networks[g].state_dict(prefix="average.")
            own["updates"] = torch.tensor(self._updates[g])
            tensors |= {f"{g}.{n}": t.to("cpu", copy=True).contiguous() for n, t in own.items()}
        return safetensors.torch.save(tensors)

    def load(self, data: bytes) -> None:
        saved = safetensors.torch.load(data)
        for g, part in enumerate(self.parts):
            part.load(under(f"{g}.", saved))
            self.ema.networks[g].load_state_dict(under(f"{g}.average.", saved))
            self._updates[g] = int(saved[f"{g}.updates"])

    @torch.no_grad()
    def _update_ema(self, group: int) -> None:
        online, ema = self.online.networks[group], self.ema.networks[group]
        weights = torch.nn.utils.parameters_to_vector(online.parameters())
        if not weights.sum().isfinite():
            raise LeagueError(
                "The loss or the weights turned NaN. The last commit is intact: continue from it "
                "with a lower learner.learning_rate (an exploiter's is under players.NAME.learner)."
            )
        self._updates[group] += 1
        rate = averaging_rate(self.settings.average, self._updates[group])
        self._averages[group].lerp_(weights, rate)
        for mine, theirs in zip(ema.buffers(), online.buffers(), strict=True):
            mine.copy_(theirs)


def averaging_rate(kept: float, updates: int) -> float:
    """The step of the EMA, so that it spans the last 1.2 sqrt(updates), or 1 / (1 - kept)."""
    return max(1 - kept, 1 / (1.2 * math.sqrt(updates)))
