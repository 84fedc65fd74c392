"""An active player's weights, and everything needed to go on training them."""

import copy
from collections.abc import Sequence

import numpy as np
import safetensors.torch
import torch

from leaguectl.config.settings import LearnerSettings
from leaguectl.core.errors import LeagueError
from leaguectl.core.metrics import UpdateMetrics
from leaguectl.learning.algorithm import Algorithm, Trainee, algorithm_of, under
from leaguectl.learning.averages import MovingAverage, magnet_span, player_span
from leaguectl.networks.model import Model
from leaguectl.networks.network import Precision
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
        precision: Precision = "float32",
        algorithm: type[Algorithm] | None = None,
    ) -> None:
        self.settings = settings
        self.online, self.ema = copy.deepcopy(initial), copy.deepcopy(initial)
        self.online.use_precision(precision)
        self.ema.use_precision("float32")
        self._averages = [MovingAverage(net, settings.average) for net in self.ema.networks]
        magnet = copy.deepcopy(self.ema)
        magnet.use_precision("int16" if precision == "int16" else "float32")
        magnets = magnet.networks
        self._magnets = [MovingAverage(net, settings.average) for net in magnets]
        self._updates = [0] * len(initial.groups)
        make = algorithm or algorithm_of(settings)
        self.parts = [
            make(Trainee(self.online, g, magnets[g], settings, privileged[seat], seed))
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
            self._update_averages(group)
        return UpdateMetrics.mean(metrics)

    def save(self) -> bytes:
        """Each algorithm's state, and the averaged weights, as safetensors."""
        tensors: dict[str, torch.Tensor] = {}
        for g, part in enumerate(self.parts):
            own = part.save() | self.ema.networks[g].state_dict(prefix="average.")
            own |= self._magnets[g].network.state_dict(prefix="magnet.")
            own["updates"] = torch.tensor(self._updates[g])
            tensors |= {f"{g}.{n}": t.to("cpu", copy=True).contiguous() for n, t in own.items()}
        return safetensors.torch.save(tensors)

    def load(self, data: bytes) -> None:
        saved = safetensors.torch.load(data)
        for g, part in enumerate(self.parts):
            part.load(under(f"{g}.", saved))
            self.ema.networks[g].load_state_dict(average := under(f"{g}.average.", saved))
            # In formats 1 and 2 the player was its own magnet.
            self._magnets[g].network.load_state_dict(under(f"{g}.magnet.", saved) or average)
            self._updates[g] = int(saved[f"{g}.updates"])

    @torch.no_grad()
    def _update_averages(self, group: int) -> None:
        online = self.online.networks[group]
        weights = torch.nn.utils.parameters_to_vector(online.parameters())
        if not weights.sum().isfinite():
            raise LeagueError(
                "The loss or the weights turned NaN. The last commit is intact: continue from it "
                "with a lower learner.learning_rate (an exploiter's is under players.NAME.learner)."
            )
        self._updates[group] += 1
        self._averages[group].follow(online, weights, player_span(self._updates[group]))
        self._magnets[group].follow(online, weights, magnet_span(self._updates[group]))
