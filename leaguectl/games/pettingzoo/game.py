"""A PettingZoo game as a batched Game: one environment per episode, made on demand and reused."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from leaguectl.core.errors import LeagueError, UsageError, UserCodeError
from leaguectl.core.game import Game, Seat, Step
from leaguectl.core.seats import check_seats
from leaguectl.core.spaces import Batch, stack
from leaguectl.games.pettingzoo.adapters import Agent, EnvAdapter, make_adapter
from leaguectl.games.pettingzoo.observations import Reader, blank, detach, misfit
from leaguectl.games.sides import Sides, assign_sides

_OUTCOMES = {"win": 1, "draw": 0, "loss": -1, 1: 1, 0: 0, -1: -1}


class PettingZooGame(Game):
    """Plays on `first`, and on as many more environments from `make` as there are episodes."""

    max_episodes = 256

    def __init__(
        self, name: str, first: Any, make: Callable[[], Any], sides: Sides | None = None
    ) -> None:
        self.pulse: Callable[[], None] = lambda: None
        """Called as work on each episode begins, so that a watcher can tell slow from hung."""
        self._name, self._make = name, make
        self._adapters = [make_adapter(first)]
        self._running: list[int] = []
        if not hasattr(first, "possible_agents"):
            raise UsageError(f"{name} has no `possible_agents`. List there all who may ever play.")
        agents = self._agents = list(first.possible_agents)
        self._seat_of = {agent: seat for seat, agent in enumerate(agents)}
        names = [str(agent) for agent in agents]
        try:
            actions = [first.action_space(agent) for agent in agents]
            seen = [first.observation_space(agent) for agent in agents]
            self._readers = list(map(Reader.of, seen, actions))
            bare = [reader.space for reader in self._readers]
            self.seats = tuple(map(Seat, names, assign_sides(name, names, sides), bare, actions))
            check_seats(name, self.seats)
            self.state_space = _state_space(self._adapters[0])
        except Exception as error:
            raise self._blame(error) from error

    def reset(self, seeds: np.ndarray) -> None:
        shape = len(seeds), len(self.seats)
        self._acting, self._left = np.zeros(shape, bool), np.zeros(shape, bool)
        self._outcomes = np.full(len(seeds), np.nan)
        self._running = list(range(len(seeds)))
        try:
            for episode, seed in enumerate(seeds.tolist()):
                self.pulse()
                if episode == len(self._adapters):
                    self._adapters.append(self._new_adapter())
                adapter = self._adapters[episode]
                adapter.reset(seed)
                for agent in adapter.movers:
                    self._acting[episode, self._seat_of[agent]] = True
        except Exception as error:
            raise self._blame(error, episode) from error

    def acting(self) -> np.ndarray:
        return self._acting

    def observe(self, seat: int, episodes: np.ndarray) -> tuple[Batch, np.ndarray | None]:
        agent, reader = self._agents[seat], self._readers[seat]
        values, masks = [], []
        try:
            for episode in episodes.tolist():
                self.pulse()
                adapter = self._adapters[episode]
                if (raw := adapter.observe(agent)) is not None:
                    value, mask = reader.split(raw, adapter.infos.get(agent))
                elif agent in adapter.movers:
                    raise UserCodeError(f"{self._name}: {agent} must act, and has no observation.")
                else:
                    value, mask = blank(reader.space), None
                if mask is not None and len(mask) != reader.mask_width:
                    sizes = f"{len(mask)} entries, not {reader.mask_width}"
                    raise UserCodeError(f"{self._name}: {agent}'s mask has {sizes}.")
                values.append(value)
                masks.append(mask)
        except Exception as error:
            raise self._blame(error, episode) from error
        batch = self._stack(f"{agent}'s observation", reader.space, values, episodes)
        if all(mask is None for mask in masks):
            return batch, None
        anything = np.ones(reader.mask_width, bool)
        return batch, np.array([anything if mask is None else mask for mask in masks], bool)

    def step(self, actions: Sequence[np.ndarray]) -> Step:
        seat_of, shape = self._seat_of, self._acting.shape
        moves = dict(zip(self._agents, map(_native, self.seats, actions), strict=True))
        acting, rewards = np.zeros(shape, bool), np.zeros(shape)
        terminated, truncated = np.zeros((2, shape[0]), bool)
        try:
            for episode in self._running:
                self.pulse()
                adapter = self._adapters[episode]
                before = adapter.live
                for agent, reward in adapter.step({a: moves[a][episode] for a in adapter.movers}):
                    if reward != 0:
                        rewards[episode, seat_of[agent]] += reward
                for agent in adapter.movers:
                    acting[episode, seat_of[agent]] = True
                if adapter.live != before:
                    self._note_departures(episode, before)
                if not adapter.live:
                    (truncated if adapter.cut else terminated)[episode] = True
        except Exception as error:
            raise self._blame(error, episode) from error
        self._acting = acting
        self._running = [episode for episode in self._running if self._adapters[episode].live]
        return Step(rewards, terminated, truncated, self._left, self._outcomes)

    def state(self, episodes: np.ndarray) -> Batch:
        assert self.state_space is not None
        states = []
        try:
            for episode in episodes.tolist():
                self.pulse()
                states.append(detach(self._adapters[episode].env.state()))
        except Exception as error:
            raise self._blame(error, episode) from error
        return self._stack("state()", self.state_space, states, episodes)

    def render(self, episode: int, seat: int) -> str | None:
        """The game's "ansi" rendering, which PettingZoo makes the same for every seat."""
        env = self._adapters[episode].env
        if "ansi" not in getattr(env, "metadata", {}).get("render_modes", ()):
            return None
        core, mode = env.unwrapped, getattr(env.unwrapped, "render_mode", None)
        try:
            core.render_mode = "ansi"
            text = env.render()
            core.render_mode = mode
        except Exception as error:
            raise self._blame(error, episode) from error
        return text if isinstance(text, str) else None

    def close(self) -> None:
        try:
            while self._adapters:
                self._adapters.pop().env.close()
        except Exception as error:
            raise self._blame(error) from error

    def _new_adapter(self) -> EnvAdapter:
        adapter = make_adapter(self._make())
        if self._adapters and adapter.env is self._adapters[0].env:
            raise UsageError(f"{self._name} must make a new environment each time it is called.")
        return adapter

    def _note_departures(self, episode: int, before: list[Agent]) -> None:
        """Records who is out, and the outcome if those who just finished state one."""
        adapter, stated = self._adapters[episode], []
        playing = adapter.live or adapter.cut
        for agent in (*before, *playing):
            self._left[episode, self._seat_of[agent]] = agent not in playing
        for agent, seat in self._seat_of.items():
            outcome = (adapter.infos.get(agent) or {}).get("outcome")
            if outcome is None or agent in adapter.live:
                continue
            if outcome not in _OUTCOMES:
                raise UserCodeError(
                    f'{self._name}: info["outcome"] of {agent} is {outcome!r}. '
                    'Use "win", "draw" or "loss", or 1, 0 or -1.'
                )
            stated.append(_OUTCOMES[outcome] * (-1 if self.seats[seat].side else 1))
        if stated:
            self._outcomes[episode] = np.sign(sum(stated))

    def _stack(self, what: str, space: Space, values: list[Any], episodes: np.ndarray) -> Batch:
        """`stack` notices any value that differs from the first, so only that one is examined."""
        try:
            if not values or misfit(space, values[0]) is None:
                return stack(space, values)
        except (LookupError, TypeError, ValueError, OverflowError):
            pass
        faults = ((misfit(space, v), e) for v, e in zip(values, episodes.tolist(), strict=True))
        fault, episode = next(pair for pair in faults if pair[0])
        raise UserCodeError(f"{self._name}: {what} {fault}.", row=episode)

    def _blame(self, error: Exception, episode: int | None = None) -> LeagueError:
        if isinstance(error, UserCodeError):
            return UserCodeError(error.message, error.trace, episode)
        if isinstance(error, LeagueError):
            return type(error)(*error.args)
        return UserCodeError.wrap(self._name, error, episode)


def _native(seat: Seat, actions: np.ndarray) -> Any:
    """A seat's actions as environments expect them: Python ints, or arrays that they may keep."""
    if isinstance(seat.action_space, spaces.Discrete):
        return actions.astype(np.int64, copy=False).tolist()
    return actions.astype(seat.action_space.dtype)


def _state_space(adapter: EnvAdapter) -> Space | None:
    """The declared space of `state()`, or one that fits it; None if the game has no state."""
    declared = getattr(adapter.env, "state_space", None)
    try:
        adapter.reset(0)
        state = adapter.env.state()
    except Exception:  # A faulty reset is reported when it is played, with its seed.
        return None
    if isinstance(declared, Space):
        return declared
    return spaces.Box(-np.inf, np.inf, state.shape) if isinstance(state, np.ndarray) else None
