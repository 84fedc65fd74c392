"""The reference workload with sb3-contrib's MaskablePPO on PettingZoo's Connect Four.

The frozen opponent answers all environments in one forward pass. Prints the steady-state steps a
second as JSON; the first update is not timed.
"""

import argparse
import copy
import json
import time

import numpy as np
import pettingzoo
import torch
from gymnasium import spaces
from sb3_contrib import MaskablePPO
from stable_baselines3.common.vec_env import VecEnv

BATCH = 32768


class AgainstAFrozenCopy(VecEnv):
    """The learner moves first in even environments, and second in odd ones."""

    def __init__(self, count):
        self.envs = [pettingzoo.make("aec", "classic/connect_four-v3") for _ in range(count)]
        self.boards, self.masks = np.zeros((count, 6, 7, 2), np.int8), np.ones((count, 7), bool)
        self.opponent = None
        super().__init__(count, spaces.Box(0, 1, (6, 7, 2), np.int8), spaces.Discrete(7))

    def reset(self):
        self._restart(np.arange(self.num_envs))
        return self.boards.copy()

    def step_async(self, actions):
        self.actions = actions

    def step_wait(self):
        rewards, dones = self._play(np.arange(self.num_envs), self.actions)
        going = np.flatnonzero(~dones)
        theirs, dones[going] = self._play(going, self._reply(going))
        rewards[going] = -theirs
        self._restart(np.flatnonzero(dones))
        return self.boards.copy(), rewards, dones, [{} for _ in self.envs]

    def _play(self, indices, actions):
        rewards, dones = np.zeros(len(indices), np.float32), np.zeros(len(indices), bool)
        for row, (i, action) in enumerate(zip(indices, actions, strict=True)):
            env = self.envs[i]
            mover = env.agent_selection
            env.step(int(action))
            rewards[row], dones[row] = env.rewards[mover], env.terminations[mover]
            if not dones[row]:
                self._look(i)
        return rewards, dones

    def _look(self, i):
        seen = self.envs[i].observe(self.envs[i].agent_selection)
        self.boards[i], self.masks[i] = seen["observation"], seen["action_mask"]

    def _reply(self, indices):
        if not len(indices):
            return []
        return self.opponent.predict(self.boards[indices], action_masks=self.masks[indices])[0]

    def _restart(self, indices):
        for i in indices:
            self.envs[i].reset()
            self._look(i)
        second = indices[indices % 2 == 1]
        self._play(second, self._reply(second))

    def env_method(self, method_name, *args, indices=None, **kwargs):
        return list(self.masks.copy())  # MaskablePPO calls only action_masks.

    def get_attr(self, attr_name, indices=None):
        return [None] * self.num_envs

    def set_attr(self, attr_name, value, indices=None):
        pass

    def env_is_wrapped(self, wrapper_class, indices=None):
        return [False] * self.num_envs

    def close(self):
        pass


def make_model(env):
    return MaskablePPO(
        "MlpPolicy",
        env,
        n_steps=BATCH // env.num_envs,
        batch_size=1024,
        n_epochs=2,
        gamma=0.997,
        ent_coef=0.01,
        policy_kwargs={"net_arch": [128, 128], "activation_fn": torch.nn.ReLU},
        device="cpu",
    )


def steps_per_second(model, seconds):
    start, steps = time.perf_counter(), 0
    while (elapsed := time.perf_counter() - start) < seconds:
        model.learn(BATCH, reset_num_timesteps=False)
        steps += BATCH
    return steps / elapsed


def measure(envs, seconds):
    model = make_model(env := AgainstAFrozenCopy(envs))
    env.opponent = copy.deepcopy(model.policy)
    return {"steps_per_second": steps_per_second(model.learn(BATCH), seconds)}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=15)
    parser.add_argument("--envs", type=int, default=256)
    arguments = parser.parse_args()
    print(json.dumps(measure(arguments.envs, arguments.seconds)))
