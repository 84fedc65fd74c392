"""Moving averages of a network's weights, whose spans grow as it learns."""

import math

import torch
from torch import Tensor

from leaguectl.learning.optimizer import flatten_parameters
from leaguectl.networks.network import Network


class MovingAverage:
    """Keeps `network`, a copy of another, at an exponential moving average of that one."""

    def __init__(self, network: Network, kept: float) -> None:
        """`kept` is the most that an update keeps of the average."""
        self.network, self._kept = network, kept
        self._weights = flatten_parameters(network)

    @torch.no_grad()
    def follow(self, online: Network, weights: Tensor, span: float) -> None:
        """`weights` are those of `online` as one vector, and `span` is in updates."""
        self._weights.lerp_(weights, max(1 - self._kept, 1 / span))
        for mine, theirs in zip(self.network.buffers(), online.buffers(), strict=True):
            mine.copy_(theirs)


def magnet_span(updates: int) -> float:
    """The policy can move only as fast as its magnet, so this span grows slowly."""
    return 1.2 * math.sqrt(updates)


def player_span(updates: int) -> float:
    """The last tenth of a long run, which averages out its noise and its cycles."""
    return max(magnet_span(updates), updates / 10)
