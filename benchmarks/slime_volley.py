"""David Ha's SlimeVolley (Apache 2.0) for PettingZoo, with its own baseline player as a bot.

It needs `pip install --no-deps slimevolleygym`. The mean return, from -5 to 5, is its usual score.
"""

import importlib.util
import sys
from itertools import product
from pathlib import Path
from types import ModuleType
from typing import Any, ClassVar
from unittest import mock

import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv

from leaguectl import Policy, Turn

TICKS = 3000
KEYS = [(*run, jump) for jump, run in product([0, 1], [(0, 0), (1, 0), (0, 1)])]
"""For each action: whether forward, backward and jump are pressed."""


def _physics() -> ModuleType:
    """The package's one module, without the old Gym and OpenCV, which only its screen needs."""
    package = importlib.util.find_spec("slimevolleygym")
    file = Path(package.origin).with_name("slimevolley.py")
    spec = importlib.util.spec_from_file_location("slimevolley", file)
    module = importlib.util.module_from_spec(spec)
    absent = "cv2", "gym", "gym.utils", "gym.envs", "gym.envs.registration"
    with mock.patch.dict(sys.modules, dict.fromkeys(absent, mock.MagicMock(Env=object))):
        spec.loader.exec_module(module)
    return module


PHYSICS = _physics()


class SlimeVolley(ParallelEnv):
    metadata: ClassVar[dict[str, Any]] = {"name": "slime_volley"}
    possible_agents: ClassVar[list[str]] = ["left", "right"]

    def observation_space(self, agent: str) -> spaces.Box:
        return spaces.Box(-np.inf, np.inf, (12,), np.float32)

    def action_space(self, agent: str) -> spaces.Discrete:
        return spaces.Discrete(len(KEYS))

    def reset(self, seed: int | None = None, options: Any = None) -> tuple[dict, dict]:
        self.match, self.ticks_left = PHYSICS.Game(np.random.default_rng(seed)), TICKS
        self.agents = list(self.possible_agents)
        return self._views(), {"left": {}, "right": {}}

    def step(self, actions: dict[str, int]) -> tuple[dict, ...]:
        left, right = self.match.agent_left, self.match.agent_right
        left.setAction(KEYS[actions["left"]])
        right.setAction(KEYS[actions["right"]])
        point_for_right = self.match.step()
        self.ticks_left -= 1
        if is_over := min(self.ticks_left, left.life, right.life) <= 0:
            self.agents = []
        return (
            self._views(),
            {"left": -point_for_right, "right": point_for_right},
            {"left": is_over, "right": is_over},
            {"left": False, "right": False},
            {"left": {}, "right": {}},
        )

    def _views(self) -> dict[str, np.ndarray]:
        slimes = {"left": self.match.agent_left, "right": self.match.agent_right}
        return {name: slime.getObservation().astype(np.float32) for name, slime in slimes.items()}


class Baseline(Policy):
    """The package's recurrent network of 120 weights, for a batch. It moves on every tick."""

    def __init__(self) -> None:
        self._network = PHYSICS.BaselinePolicy()

    def initial_state(self, seat: int, episodes: int) -> np.ndarray:
        return np.zeros((episodes, self._network.nOutput))

    def act(self, turn: Turn, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        inputs = np.hstack([turn.observations[:, : self._network.nGameInput], turn.state])
        outputs = np.tanh(inputs @ self._network.weight.T + self._network.bias)
        forward, backward, jump = (outputs[:, :3] > 0.75).T
        return 1 * (forward > backward) + 2 * (backward > forward) + 3 * jump, outputs
