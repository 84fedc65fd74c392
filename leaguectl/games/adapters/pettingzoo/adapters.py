"""One environment playing one episode, with the differences between AEC and parallel hidden."""

import importlib
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cached_property
from types import ModuleType
from typing import Any

import numpy as np
from pettingzoo import ParallelEnv
from pettingzoo.utils import wrappers
from pettingzoo.utils.conversions import aec_to_parallel_wrapper, turn_based_aec_to_parallel_wrapper

from leaguectl.core.errors import UserCodeError
from leaguectl.core.spaces import blank
from leaguectl.games.adapters.pettingzoo.observations import MAPPINGS, detach, given_mask
from leaguectl.games.adapters.pettingzoo.rewards import Agent, RewardLedger

Flags = Mapping[Agent, bool]

_CHECKS = (
    wrappers.OrderEnforcingWrapper,
    wrappers.AssertOutOfBoundsWrapper,
    wrappers.TerminateIllegalWrapper,
)
_AEC_FIELDS = ("agents", "agent_selection", "rewards", "terminations", "truncations", "infos")


class EnvAdapter(ABC):
    """An environment, and where its episode stands after the last `reset` or `step`."""

    movers: list[Agent]
    """The agents that must act now."""
    live: list[Agent]
    """The agents in the game. The episode is over when there are none."""
    cut: list[Agent]
    """The agents that this step truncated and did not terminate."""
    infos: Mapping[Agent, Any]
    conflict: str | None = None
    """How the game's two accounts of a reward differ, if they do."""

    def __init__(self, name: str, env: Any) -> None:
        self.name, self.env = name, env

    @abstractmethod
    def reset(self, seed: int) -> None: ...

    @abstractmethod
    def step(self, actions: dict[Agent, Any]) -> Iterable[tuple[Agent, float]]:
        """Plays the movers' actions, and returns what that earned each agent."""

    @abstractmethod
    def observe(self, agent: Agent) -> Any:
        """A copy of the agent's observation; None if it is not in the game."""

    def state(self) -> Any:
        return detach(self.env.state())

    def redraw(self, agent: Agent, rng: np.random.Generator) -> None:
        self.env.unwrapped.redraw(agent, rng)

    def render(self, mode: str) -> Any:
        """None if the game has no such mode."""
        if mode not in getattr(self.env, "metadata", {}).get("render_modes", ()):
            return None
        core = self.env.unwrapped
        before, core.render_mode = getattr(core, "render_mode", None), mode
        try:
            return self.env.render()
        except Exception:
            if self.live:  # Else it may need the agents, who are gone.
                raise
            return None
        finally:
            core.render_mode = before

    def _reset_env(self, seed: int) -> Any:
        try:
            return self.env.reset(seed=seed)
        except TypeError as error:
            if "unexpected keyword argument" not in str(error) or "reset()" not in str(error):
                raise
            raise self._breach("define reset(self, seed=None, options=None)") from None

    def _take_stock(self, before: list[Agent], terminated: Flags, truncated: Flags) -> None:
        self.live = [a for a in self.env.agents if not (terminated.get(a) or truncated.get(a))]
        if self.live != before:
            self.cut += [a for a in before if truncated.get(a) and not terminated.get(a)]

    def _breach(self, rule: str) -> UserCodeError:
        return UserCodeError(f"{self.name} must {rule}, as PettingZoo has asked since 1.24.")


class AecAdapter(EnvAdapter):
    """As in PettingZoo's own loop, the mover is observed once a turn, before any other agent.

    A game may work out its legal moves then, and rely on them in `step`.
    """

    def reset(self, seed: int) -> None:
        self._reset_env(seed)
        self._begin({})

    def join(self) -> None:
        """Takes up an episode that another program began. What is owed so far is not paid again."""
        self._begin(getattr(self.env, "_cumulative_rewards", {}))
        self._ledger.take()

    def _begin(self, owed: dict[Agent, float]) -> None:
        if missing := [name for name in _AEC_FIELDS if not hasattr(self.env, name)]:
            raise self._breach(f"set {', '.join(missing)} in reset()")
        self.live, self._ledger, self._hands = [], RewardLedger(), 1
        self._ledger.stepped(owed)
        self._settle()

    def step(self, actions: dict[Agent, Any]) -> Iterable[tuple[Agent, float]]:
        self._movers_view()
        self.env.step(actions[self.movers[0]])
        self._ledger.stepped(self.env.rewards)
        self._settle()
        self.conflict = self._ledger.conflict
        return self._ledger.take()

    def observe(self, agent: Agent) -> Any:
        if agent not in self.live:
            return self._final.get(agent)
        seen = self._movers_view()
        return seen if agent in self.movers else detach(self.env.observe(agent))

    def redraw(self, agent: Agent, rng: np.random.Generator) -> None:
        super().redraw(agent, rng)
        self._seen: Any = None

    def state(self) -> Any:
        return super().state() if self._final_state is None else self._final_state

    def _movers_view(self) -> Any:
        if self._seen is None:
            self._seen = detach(self.env.observe(self.movers[0]))
        return self._seen

    def _settle(self) -> None:
        """Retires finished agents until a live one is to move, or none is left."""
        env, self.cut, self._final_state = self.env, [], None
        self._final: dict[Agent, Any] = {}
        self._seen = None
        self.infos = env.infos
        self._update_live()
        for _ in range(len(env.agents) - len(self.live)):
            if not self.live or env.agent_selection in self.live:
                break
            infos = dict(self.infos)
            self._ledger.turn(env.agent_selection, self._last_reward())
            env.step(None)
            self._ledger.stepped(env.rewards)
            self.infos = infos | env.infos
            self._update_live()
        if not self.live:
            self._end_hand()
        self.movers = [env.agent_selection] if self.live else []
        if self.live and self.movers[0] not in self.live:
            raise UserCodeError(
                f"{self.name}: {self.movers[0]} is finished while {self.live[0]} is not, and "
                f"agent_selection never moved on from it. If the game is over, set terminations "
                "for every agent. If not, select the next agent."
            )
        if self.live:
            self._ledger.turn(self.movers[0], self._last_reward())

    def _update_live(self) -> None:
        """Keeps what the truncated see, since it is gone once they are retired."""
        self._take_stock(self.live, self.env.terminations, self.env.truncations)
        for agent in self.cut:
            if agent not in self._final:
                with suppress(Exception):
                    self._final[agent] = detach(self.env.observe(agent))

    def _end_hand(self) -> None:
        """Retires everyone, as PettingZoo's own loop does. A wrapper may then deal another hand.

        A game that takes a finished agent's step for a move has dealt none, whatever its flags say.
        """
        env, infos = self.env, dict(self.infos)
        if self.cut:
            with suppress(Exception):
                self._final_state = self.state()
        rewards = dict(getattr(env, "_cumulative_rewards", {}))
        waiting, has_kept_one = list(env.agents), False
        with suppress(Exception):  # Many games have never had a finished agent's step called.
            while waiting and env.agent_selection in waiting:
                waiting.remove(agent := env.agent_selection)
                rewards[agent] = self._last_reward()
                env.step(None)
                has_kept_one |= bool(waiting) and agent in env.agents
            if not (waiting or has_kept_one):
                self._take_stock([], env.terminations, env.truncations)
        for agent, reward in rewards.items():
            self._ledger.turn(agent, reward)
        if self.live:
            self.infos, self.cut, self._final_state = env.infos, [], None
            self._hands += 1
        else:  # The last hand's `outcome` would not be that of the whole.
            self.infos = infos if self._hands == 1 else {}

    def _last_reward(self) -> float:
        try:
            return self.env.last(False)[1]
        except (AttributeError, LookupError, TypeError):  # It keeps no `_cumulative_rewards`.
            return 0


class ParallelAdapter(EnvAdapter):
    @cached_property
    def _idle_actions(self) -> dict[Agent, Any]:
        """Asked for once: many games cache `action_space`, which would keep every copy alive."""
        agents = getattr(self.env, "possible_agents", self.live)
        return {agent: blank(self.env.action_space(agent)) for agent in agents}

    def reset(self, seed: int) -> None:
        returned = self._reset_env(seed)
        if not isinstance(returned, tuple | list) or len(returned) != 2:
            raise self._breach("return (observations, infos) from reset()")
        if not hasattr(self.env, "agents"):
            raise self._breach("set agents in reset()")
        self._settle([], returned[0], returned[1], {}, {})

    def step(self, actions: dict[Agent, Any]) -> Iterable[tuple[Agent, float]]:
        if len(actions) < len(self.live):
            actions = {a: actions.get(a, detach(self._idle_actions[a])) for a in self.live}
        returned = self.env.step(actions)
        if not isinstance(returned, tuple | list) or len(returned) != 5:
            raise self._breach(
                "return (observations, rewards, terminations, truncations, infos) from step()"
            )
        observations, rewards, terminated, truncated, infos = returned
        self._settle(self.live, observations, infos, terminated, truncated)
        if not self.live and _deals_several_hands(self.env):
            self.infos = {}  # The last hand's `outcome` would not be that of the whole.
        return rewards.items()

    def observe(self, agent: Agent) -> Any:
        return self._observations.get(agent)

    def _settle(
        self,
        before: list[Agent],
        observations: Any,
        infos: Any,
        terminated: Flags,
        truncated: Flags,
    ) -> None:
        if not (
            hasattr(observations, "get")
            and hasattr(terminated, "get")
            and hasattr(truncated, "get")
        ):
            raise self._breach("give observations, terminations and truncations in dicts by agent")
        self._observations, self.infos, self.cut = detach(observations), infos or {}, []
        self._take_stock(before, terminated, truncated)
        self.movers = [agent for agent in self.live if self._may_move(agent)] or self.live

    def _may_move(self, agent: Agent) -> bool:
        """A game in turns may still be parallel: it names the active agent, or masks the others."""
        info = self.infos.get(agent)
        if isinstance(info, MAPPINGS) and info.get("active_agent", agent) != agent:
            return False
        mask = given_mask(self._observations.get(agent), info)
        return mask is None or _allows_something(mask)


def _allows_something(mask: Any) -> bool:
    """It may be nested, as its actions are. None allows everything."""
    if isinstance(mask, np.ndarray):
        return bool(mask.any())
    if isinstance(mask, dict | tuple | list):
        return any(map(_allows_something, mask.values() if isinstance(mask, dict) else mask))
    return not np.isscalar(mask) or bool(mask)


def _deals_several_hands(env: Any) -> bool:
    while type(env).__name__ != "MultiEpisodeParallelEnv":  # Not every version has the class.
        if (env := getattr(env, "__dict__", {}).get("env")) is None:
            return False
    return True


def make_adapter(name: str, env: Any) -> EnvAdapter:
    if type(env) is turn_based_aec_to_parallel_wrapper:
        env = env.aec_env
    if type(env) is aec_to_parallel_wrapper:
        env.aec_env = _unchecked(env.aec_env)
    if isinstance(env, ParallelEnv):
        return ParallelAdapter(name, env)
    return AecAdapter(name, _unchecked(env))


def _unchecked(env: Any) -> Any:
    """Peels off the wrappers that only check calls: they cost as much as a small game's rules.

    The match is by exact type, because a subclass may change the game.
    """
    while type(env) in _CHECKS:
        env = env.env
    return env


class _CallableSelector(ModuleType):
    def __call__(self, *arguments: Any, **options: Any) -> Any:
        return self.AgentSelector(*arguments, **options)


def allow_old_imports() -> None:
    """`from pettingzoo.utils import agent_selector` gave a class until 1.24, and now its module."""
    module = importlib.import_module("pettingzoo.utils.agent_selector")
    if hasattr(module, "AgentSelector"):
        module.__class__ = _CallableSelector
