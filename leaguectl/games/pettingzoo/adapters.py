"""One environment playing one episode, with the differences between AEC and parallel hidden."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from typing import Any

from pettingzoo import ParallelEnv
from pettingzoo.utils import wrappers
from pettingzoo.utils.conversions import aec_to_parallel_wrapper

from leaguectl.games.pettingzoo.observations import detach

Agent = Any
Flags = Mapping[Agent, bool]

_CHECKS = (
    wrappers.OrderEnforcingWrapper,
    wrappers.AssertOutOfBoundsWrapper,
    wrappers.TerminateIllegalWrapper,
)


class EnvAdapter(ABC):
    """An environment, and where its episode stands after the last `reset` or `step`."""

    movers: list[Agent]
    """The agents that must act now."""
    live: list[Agent]
    """The agents in the game. The episode is over when there are none."""
    cut: list[Agent]
    """At the end of the episode, the agents that were truncated and not terminated."""
    infos: Mapping[Agent, Any]

    def __init__(self, env: Any) -> None:
        self.env = env

    @abstractmethod
    def reset(self, seed: int) -> None: ...

    @abstractmethod
    def step(self, actions: dict[Agent, Any]) -> Iterable[tuple[Agent, float]]:
        """Plays the movers' actions, and returns what that earned each agent."""

    @abstractmethod
    def observe(self, agent: Agent) -> Any:
        """A copy of the agent's observation; None if it is not in the game."""

    def _take_stock(self, before: list[Agent], terminated: Flags, truncated: Flags) -> None:
        self.live = [a for a in self.env.agents if not (terminated.get(a) or truncated.get(a))]
        if not self.live:
            self.cut = [a for a in before if truncated.get(a) and not terminated.get(a)]


class AecAdapter(EnvAdapter):
    def reset(self, seed: int) -> None:
        self.env.reset(seed=seed)
        self.live = []
        self._settle([])

    def step(self, actions: dict[Agent, Any]) -> Iterable[tuple[Agent, float]]:
        self.env.step(actions[self.movers[0]])
        rewards = list(self.env.rewards.items())
        self._settle(rewards)
        return rewards

    def observe(self, agent: Agent) -> Any:
        return detach(self.env.observe(agent)) if agent in self.env.agents else None

    def _settle(self, rewards: list[tuple[Agent, float]]) -> None:
        """Retires finished agents until a live one is to move, adding any rewards that brings.

        The last agents are never retired, so that the final state can still be observed.
        """
        env, before = self.env, self.live
        self.infos = env.infos
        self._take_stock(before, env.terminations, env.truncations)
        for _ in range(len(env.agents) - len(self.live)):
            if not self.live or env.agent_selection in self.live:
                break
            infos = dict(self.infos)
            env.step(None)
            rewards.extend(env.rewards.items())
            self.infos = infos | env.infos
            self._take_stock(before, env.terminations, env.truncations)
        self.movers = [env.agent_selection] if self.live else []
        if self.live and self.movers[0] not in self.live:
            raise ValueError(f"agent_selection is {self.movers[0]!r}, who is not in the game")


class ParallelAdapter(EnvAdapter):
    def reset(self, seed: int) -> None:
        observations, self.infos = self.env.reset(seed=seed)
        self._take_stock([], {}, {})
        self._observations, self.movers = detach(observations), self.live

    def step(self, actions: dict[Agent, Any]) -> Iterable[tuple[Agent, float]]:
        observations, rewards, terminated, truncated, self.infos = self.env.step(actions)
        self._take_stock(self.live, terminated, truncated)
        self._observations, self.movers = detach(observations), self.live
        return rewards.items()

    def observe(self, agent: Agent) -> Any:
        return self._observations.get(agent)


def make_adapter(env: Any) -> EnvAdapter:
    if type(env) is aec_to_parallel_wrapper:
        env.aec_env = _unchecked(env.aec_env)
    return ParallelAdapter(env) if isinstance(env, ParallelEnv) else AecAdapter(_unchecked(env))


def _unchecked(env: Any) -> Any:
    """Peels off the wrappers that only check calls: they cost as much as a small game's rules.

    The match is by exact type, because a subclass may change the game.
    """
    while type(env) in _CHECKS:
        env = env.env
    return env
