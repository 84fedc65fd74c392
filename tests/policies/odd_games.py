"""Seats and games that reach the corners of export, play and imitation."""

import numpy as np
import torch
from gymnasium import spaces

from leaguectl import Game, Seat, Step
from leaguectl.config.settings import NetworkSettings
from leaguectl.core.spaces import stack
from leaguectl.networks.model import Model

BOARD = tuple(
    Seat(f"p{side}", side, spaces.Box(-50, 50, (4, 5, 2)), spaces.Discrete(6)) for side in (0, 1)
)
UNEQUAL = (
    Seat(
        "pilot", 0, spaces.Box(-50, 50, (3,)), spaces.Box(np.float32([0, -4]), np.float32([1, 8]))
    ),
    Seat(
        "gunner",
        1,
        spaces.Dict(ammo=spaces.Discrete(3, start=1), radar=spaces.Box(-50, 50, (2, 2))),
        spaces.MultiDiscrete([2, 3]),
    ),
)


def observations(seat, rows, seed=0):
    space = seat.observation_space
    space.seed(seed)
    return stack(space, [space.sample() for _ in range(rows)])


def opinionated(seats, **network):
    """A model whose outputs are far from uniform, and whose scaler does something."""
    model = Model(seats, NetworkSettings(hidden=[16], **network), seed=0).requires_grad_(False)
    for group, net in zip(model.groups, model.networks, strict=True):
        net.head.weight *= 100
        for seat in group:
            net.scaler.update(model.inputs(seat, observations(seats[seat], 50)))
    return model


class Encoder(torch.nn.Module):
    def __init__(self, shape):
        super().__init__()
        self.mix = torch.nn.Linear(shape[-1], 3)

    def forward(self, observations):
        return self.mix(observations).tanh()


class Recall(Game):
    """Both seats see a cue of 0 or 1 at the first of three moves, and nothing after it.

    The pilot steers and the gunner sets two switches; each earns 1 for the cue at the last move.
    """

    seats = (
        Seat("pilot", 0, spaces.Discrete(3), spaces.Box(0, 4, (1,))),
        Seat("gunner", 1, spaces.Dict(cue=spaces.Discrete(3)), spaces.MultiBinary(2)),
    )

    def reset(self, seeds):
        self.cues, self.tick = seeds % 2, 0

    def acting(self):
        return np.ones((len(self.cues), 2), bool)

    def observe(self, seat, episodes):
        cues = self.cues[episodes] if self.tick == 0 else np.full(len(episodes), 2)
        return ({"cue": cues} if seat else cues), None

    def step(self, actions):
        self.tick += 1
        right = [abs(actions[0][:, 0] - 1 - 2 * self.cues) < 1, actions[1][:, 0] == self.cues]
        over = self.tick == 3
        return Step(np.stack(right, 1) * float(over), np.full(len(self.cues), over))


class Rememberer:
    """Plays Recall perfectly."""

    cue = None

    def act(self, observation, mask, seat):
        if self.cue is None:
            self.cue = observation["cue"] if seat else observation
        return [self.cue, 1] if seat else [1 + 2 * self.cue]
