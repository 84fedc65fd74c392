"""The Algorithm protocol, and the table of the ways in which a network can learn."""

from collections.abc import Callable
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import ClassVar, Protocol

import numpy as np
from torch import Tensor

from leaguectl.config.settings import LearnerSettings
from leaguectl.core.errors import unknown
from leaguectl.core.metrics import UpdateMetrics
from leaguectl.networks.model import Model
from leaguectl.networks.network import Network
from leaguectl.policies.neural import NeuralPolicy
from leaguectl.rollout.collector import Actor
from leaguectl.rollout.trajectory import Trajectory

ALGORITHMS = {
    "ppo": "leaguectl.learning.ppo.update:PPO",
    "td": "leaguectl.learning.td:TD",
}
"""The class for each value of `learner.algorithm`."""


@dataclass(frozen=True)
class Trainee:
    """What an algorithm trains: the network of one `group` of seats in the `online` model."""

    online: Model
    group: int
    magnet: Network
    """A short moving average of that network, which the Learner keeps up to date."""
    settings: LearnerSettings
    privileged: int
    """How many numbers a critic may see that the player does not."""
    seed: int

    @property
    def network(self) -> Network:
        return self.online.networks[self.group]


class Algorithm(Protocol):
    """Trains one network in place. The Learner around it averages weights and scales inputs.

    For its players to search, it must keep the network's `value_scale` up to date.
    """

    make_actor: ClassVar[Callable[[NeuralPolicy, LearnerSettings, NeuralPolicy | None], Actor]]
    """From the policy, settings and teacher: what plays, and records what `update` needs.

    It is a class or a static method, since on Ray it is called in other processes.
    """

    def __init__(self, trainee: Trainee) -> None: ...

    def update(
        self, fresh: Trajectory, progress: float, rng: np.random.Generator, staleness: int
    ) -> UpdateMetrics:
        """Learns from an unroll of `staleness` updates ago, at `progress` through the schedules."""

    def save(self) -> dict[str, Tensor]:
        """Its state and weights. `updates`, `average.*` and `magnet.*` are the Learner's."""

    def load(self, saved: dict[str, Tensor]) -> None: ...


def algorithm_of(settings: LearnerSettings) -> type[Algorithm]:
    if settings.algorithm not in ALGORITHMS:
        raise unknown("learner.algorithm", settings.algorithm, ALGORITHMS)
    return resolve_name(ALGORITHMS[settings.algorithm])


def make_actor(
    policy: NeuralPolicy, settings: LearnerSettings, teacher: NeuralPolicy | None = None
) -> Actor:
    return algorithm_of(settings).make_actor(policy, settings, teacher)


def under(prefix: str, saved: dict[str, Tensor]) -> dict[str, Tensor]:
    """The tensors whose names start with `prefix`, by the rest of their names."""
    return {name.removeprefix(prefix): t for name, t in saved.items() if name.startswith(prefix)}
