"""A player's weights: a network for each group of seats that shares parameters."""

import copy
import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from gymnasium import spaces
from torch import nn

from leaguectl.config.settings import NetworkSettings
from leaguectl.core.errors import UsageError
from leaguectl.core.game import Seat
from leaguectl.core.limits import MAX_PARAMETERS
from leaguectl.core.policy import Turn
from leaguectl.core.search_limit import Search
from leaguectl.core.spaces import Batch, flat_dtype, flat_size, flatten
from leaguectl.networks.distributions import Distribution, distribution_of
from leaguectl.networks.encoders import input_shape
from leaguectl.networks.fast.distinct import narrowed
from leaguectl.networks.heads import Outputs
from leaguectl.networks.lines import Lines
from leaguectl.networks.network import Network, Precision
from leaguectl.networks.tricks import Tricks


class Prediction(NamedTuple):
    """One forward pass, with a row for each row of a turn."""

    inputs: np.ndarray
    outputs: Outputs[np.ndarray]
    state: np.ndarray | None


class Model(nn.Module):
    """The networks of one player, and how each seat's observations become their inputs."""

    def __init__(
        self,
        seats: Sequence[Seat],
        settings: NetworkSettings,
        seed: int | None = None,
        max_parameters: int = MAX_PARAMETERS,
    ) -> None:
        """Without a `seed` the weights are arbitrary, and meant to be loaded."""
        super().__init__()
        self.seats, self.settings = tuple(seats), settings
        self.temperature = 1.0
        """At which it plays, unless it is told otherwise."""
        self.search: Search = 0
        """The limit of the search with which it plays each move, if any."""
        self.groups = group_seats(seats, settings.share)
        self.group_of = {seat: g for g, group in enumerate(self.groups) for seat in group}
        leaders = [seats[group[0]] for group in self.groups]
        self.distributions = [distribution_of(s.action_space, settings.levels) for s in leaders]
        self._sizes = [flat_size(seat.observation_space) for seat in seats]
        self._dtypes = [flat_dtype(seat.observation_space) for seat in seats]
        self._mirror = np.array(settings.mirror or [], int)
        _check_parts(settings, self._sizes)
        if (count := self._least_parameters()) > max_parameters:
            raise UsageError(
                f"The network would have over {count:,} parameters; the limit is "
                f"{max_parameters:,}. Make network.hidden smaller, or use an encoder."
            )
        views = [seat.observation_space for seat in leaders]
        self.lines = [
            Lines(input_shape(v), settings.lines) if settings.lines else None for v in views
        ]
        self.tricks = None
        if settings.items and settings.items.tricks:
            self.tricks = Tricks(settings.items, self._sizes[0], len(seats))
            self._sizes = [self.tricks.size] * len(seats)
            views = [spaces.Box(-np.inf, np.inf, (self.tricks.size,))] * len(views)
            settings = settings.model_copy(update={"items": self.tricks.items})
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed or 0)
            self.networks = [
                Network(settings, view, self._extras(g), self.distributions[g].size, len(group))
                for g, (view, group) in enumerate(zip(views, self.groups, strict=True))
            ]
            self.nets = nn.ModuleList(self.networks)
            for network in self.networks if seed is not None else ():
                network.initialise()

    def network(self, seat: int) -> Network:
        return self.networks[self.group_of[seat]]

    def distribution(self, seat: int) -> Distribution:
        return self.distributions[self.group_of[seat]]

    def check_has_policy(self) -> None:
        if self.settings.values_afterstates:
            raise UsageError(
                "This player values the position after each move, so it needs the game itself, "
                "and cannot work from an observation alone. In Python, use act_in(state). For a "
                "network that can, `distill` it, or train with learner.algorithm=ppo."
            )

    def predict(self, turn: Turn) -> Prediction:
        self.check_has_policy()
        inputs = narrowed(self.inputs(turn.seat, turn.observations))
        return Prediction(inputs, *self.network(turn.seat).infer(inputs, turn.masks, turn.state))

    def probabilities(self, turn: Turn, logits: np.ndarray, temperature: float) -> np.ndarray:
        """[rows, actions] for discrete actions."""
        scaled = torch.from_numpy(logits).double() / max(temperature, 1e-12)
        masks = None if turn.masks is None else torch.from_numpy(turn.masks.astype(bool))
        return self.distribution(turn.seat).parameters(scaled, masks).exp().numpy()

    def inputs(self, seat: int, observations: Batch) -> np.ndarray:
        """A fresh [rows, inputs]: the flat observation, any line features, and the seat."""
        flat = flatten(self.seats[seat].observation_space, observations)
        group, size = self.group_of[seat], self._sizes[seat]
        inputs = np.zeros((len(flat), size + self._extras(group)), self._dtypes[seat])
        if seat == 1 and len(self._mirror):
            flat = flat.take(self._mirror, 1)
        if self.tricks:
            self.tricks.fill(flat, seat, inputs)
        else:
            inputs[:, :size] = flat
        if lines := self.lines[group]:
            lines.fill(inputs)
        if len(sharing := self.groups[group]) > 1:
            inputs[:, sharing.index(seat) - len(sharing)] = 1
        return inputs

    def use_precision(self, precision: Precision) -> None:
        for network in self.networks:
            network.precision = precision

    def softened(self) -> "Model":
        """A copy with its logits halved: a start for a player that is to find this one's faults.

        It need not learn the game anew, and still tries the moves that this one has given up.
        """
        model = copy.deepcopy(self)
        model.temperature = 1.0
        for network in model.networks:
            network.scale_logits(0.5)
        return model

    def _extras(self, group: int) -> int:
        lines, sharing = self.lines[group], len(self.groups[group])
        return (lines.size if lines else 0) + (sharing if sharing > 1 else 0)

    def _least_parameters(self) -> int:
        settings, total = self.settings, 0
        for group, distribution in zip(self.groups, self.distributions, strict=True):
            first = (
                self._sizes[group[0]] if settings.encoder == "none" and not settings.items else 1
            )
            widths = [
                first,
                *settings.hidden,
                distribution.size if settings.head == "linear" else 1,
            ]
            total += sum(map(math.prod, pairwise(widths)))
            total += 6 * widths[-2] ** 2 * (settings.memory != "none")
            total += 9 * settings.channels**2 * settings.blocks * (settings.encoder == "resnet")
            total += settings.channels * (settings.encoder == "resnet")
        return total


def _check_parts(settings: NetworkSettings, sizes: Sequence[int]) -> None:
    """Refuses settings that do not go together. `sizes` are those of the seats' observations."""
    if settings.items and (settings.patterns or settings.encoder != "none"):
        raise UsageError(
            "network.items takes the place of patterns and an encoder. Leave those out."
        )
    if settings.items and settings.items.tricks and (settings.lines or len(set(sizes)) > 1):
        raise UsageError("network.items.tricks needs equal observations, and no network.lines.")
    if settings.head == "pointer" and not settings.items:
        raise UsageError("The pointer head needs network.items, and none were found or declared.")
    if settings.values_afterstates and settings.memory != "none":
        raise UsageError('A player of afterstates has no memory. Set network.memory = "none".')
    if settings.levels == 1:
        raise UsageError("network.levels needs two values or more, or 0 for a Gaussian.")
    if settings.values_afterstates and settings.hold > 1:
        raise UsageError("A player of afterstates chooses every move. Set network.hold = 1.")
    if settings.mirror is not None and not settings.values_afterstates:
        raise UsageError("network.mirror is for a player of afterstates. Leave it out.")
    if settings.mirror and sorted(settings.mirror) != list(range(sizes[1])):
        raise UsageError(f"network.mirror must hold each number below {sizes[1]} once.")


def group_seats(seats: Sequence[Seat], share: str) -> list[list[int]]:
    """The seats that share parameters: those with equal spaces, among all or within a side."""
    groups: list[list[int]] = []
    for index, seat in enumerate(seats):
        for group in groups if share != "none" else ():
            other = seats[group[0]]
            if (
                (share == "all" or seat.side == other.side)
                and seat.observation_space == other.observation_space
                and seat.action_space == other.action_space
            ):
                group.append(index)
                break
        else:
            groups.append([index])
    return groups
