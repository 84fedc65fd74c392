"""OpenSpiel's games behind the Game protocol. Chance moves are played between the seats' moves."""

import copy
import math
from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial
from itertools import chain, repeat
from typing import Any, Self

import numpy as np
from gymnasium import spaces

from leaguectl.config.settings import GameSettings
from leaguectl.core.errors import UserCodeError, require
from leaguectl.core.game import Afterstates, Game, Seat, Step
from leaguectl.core.remarks import remark
from leaguectl.core.seats import check_seats
from leaguectl.games.adapters.openspiel_setup import (
    can_resample,
    channel_axis,
    item_facts,
    load_game,
    seeded,
    tensor_reader,
)
from leaguectl.games.chance import uniforms
from leaguectl.games.protocol import COOPERATIVE
from leaguectl.games.sides import Sides, assign_sides

CHANCE, SIMULTANEOUS, TERMINAL = -1, -2, -4
"""What OpenSpiel's `current_player` returns when no single seat is to move."""
NO_ACTION = -1
WAVE_NUMBERS = 2**26
"""About how many numbers the observations and masks of one `reset` may add up to."""


def load(game_string: str, settings: GameSettings) -> Game:
    """The game `openspiel:game_string`."""
    return OpenSpielGame(game_string, settings.args, settings.sides)


class OpenSpielGame(Game):
    """Seats see the information-state tensor if the game has one, else the observation tensor."""

    def __init__(self, game_string: str, args: dict[str, Any], sides: Sides | None = None) -> None:
        self.name = f"openspiel:{game_string}"
        self.spiel = load_game(self.name, game_string, args)
        self.kind = self.spiel.get_type()
        self._first = self.spiel.new_initial_state()
        """Some games take ten times as long to make a state as to clone one."""
        self._rules = type(self._first)
        """The states' class. Mapping its methods spares a call in Python for each episode."""
        names = [f"player_{seat}" for seat in range(self.spiel.num_players())]
        side_of = dict(zip(names, assign_sides(self.name, names, sides), strict=True))
        self._width = self.spiel.num_distinct_actions()
        self._shape, self.tensor = tensor_reader(self.name, self.spiel)
        sight = spaces.Box(-np.inf, np.inf, self._shape, np.float32)
        self.seats = tuple(
            Seat(name, side, sight, spaces.Discrete(self._width)) for name, side in side_of.items()
        )
        check_seats(self.name, self.seats)
        numbers = (math.prod(self._shape) + self._width) * min(self.spiel.max_game_length(), 200)
        self.max_episodes = int(np.clip(WAVE_NUMBERS // max(numbers, 1), 16, 4096))
        self._can_resample = cache(partial(can_resample, self.spiel))
        self.pays_early = self.kind.reward_model == self.kind.RewardModel.REWARDS
        self.channel_axis = channel_axis(self.spiel)
        self.item_facts = item_facts(self.spiel)
        self.perfect_information = (
            self.kind.information == self.kind.Information.PERFECT_INFORMATION
        )
        self.hides_chance = self.kind.chance_mode == self.kind.ChanceMode.SAMPLED_STOCHASTIC
        """Whether its states draw their own chance, so that a clone would draw the same."""
        if self.kind.utility == self.kind.Utility.IDENTICAL:
            remark("cooperative", COOPERATIVE.format(game=self.name))
        self.reset(np.zeros(0, np.int64))

    def reset(self, seeds: np.ndarray) -> None:
        self._start(self._first_states(seeds.tolist()), seeds)

    def at(self, states: list[Any], seeds: np.ndarray) -> Self:
        """The same game, going on from these states, which become its own."""
        twin = copy.copy(self)
        twin._start(states, seeds)
        if self.pays_early:
            twin._returns[:] = [state.returns() for state in states]
        return twin

    def copy(self, episodes: np.ndarray, seeds: np.ndarray) -> Self | None:
        if self.hides_chance:
            return None
        return self.at(self._each(episodes, self._rules.clone), seeds)

    def redraw(self, seat: int, episodes: np.ndarray, seeds: np.ndarray) -> Self | None:
        if self.hides_chance or not self._can_resample():
            return None
        sampler = require("pyspiel", "openspiel").UniformProbabilitySampler
        samplers = (sampler(seed, 0.0, 1.0) for seed in seeds.tolist())
        resample = self._rules.resample_from_infostate
        return self.at(self._each(episodes, resample, repeat(seat), samplers), seeds)

    def afterstates(
        self, seat: int, episodes: np.ndarray, actions: np.ndarray
    ) -> Afterstates | None:
        if self.hides_chance:
            return None

        def look(state: Any, action: int) -> tuple[bytes, bool, float]:
            child = state.child(action)
            is_over = child.is_terminal()
            earned = child.player_return(seat) if is_over or self.pays_early else 0.0
            return self.tensor(child, seat), is_over, earned

        tensors, ended, returns = zip(*self._each(episodes, look, actions.tolist()), strict=True)
        observations = np.frombuffer(bytearray().join(tensors), np.float32).reshape(
            -1, *self._shape
        )
        return Afterstates(observations, returns - self._returns[episodes, seat], np.array(ended))

    def acting(self) -> np.ndarray:
        return self._acting

    def observe(self, seat: int, episodes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        tensors = bytearray().join(self._each(episodes, self.tensor, repeat(seat)))
        legal = self._each(episodes, self._rules.legal_actions, repeat(seat))
        observations = np.frombuffer(tensors, np.float32).reshape(-1, *self._shape)
        return observations, as_masks(legal, self._width)

    def step(self, actions: Sequence[np.ndarray]) -> Step:
        running = np.flatnonzero(self._movers != TERMINAL)
        joint = np.where(self._acting, np.column_stack(actions), NO_ACTION).astype(np.int64)
        in_turn, at_once = np.flatnonzero(self._movers >= 0), self._where(SIMULTANEOUS)
        moves = joint[in_turn, self._movers[in_turn]]
        self._each(in_turn, self._rules.apply_action, moves.tolist())
        self._each(at_once, self._rules.apply_actions, joint[at_once].tolist())
        self._settle(running)

        terminated = self._movers == TERMINAL
        paid = running if self.pays_early else running[terminated[running]]
        before = self._returns.copy()
        if len(paid):
            self._returns[paid] = self._each(paid, self._rules.returns)
        return Step((self._returns - before).astype(np.float32), terminated)

    def native(self, episode: int) -> Any:
        return self.states[episode].clone()

    def render(self, episode: int, seat: int) -> str | None:
        state, kind = self.states[episode], self.kind
        if self.perfect_information:
            return str(state)
        if kind.provides_information_state_string:
            return state.information_state_string(seat)
        return state.observation_string(seat) if kind.provides_observation_string else None

    def action_name(self, episode: int, seat: int, action: int) -> str:
        return self.states[episode].action_to_string(seat, int(action))

    def _start(self, states: list[Any], seeds: np.ndarray) -> None:
        self.states, self._seeds = states, seeds.copy()
        self._draws, self._movers = np.zeros((2, len(seeds)), np.int64)
        self._returns = np.zeros((len(seeds), len(self.seats)))
        self._settle(np.arange(len(seeds)))

    def _first_states(self, seeds: list[int]) -> list[Any]:
        """A game that keeps its dice to itself is loaded anew with each episode's seed."""
        parameters = self.spiel.get_parameters()
        if not self.hides_chance:
            return [self._first.clone() for _ in seeds]
        if seeded(self.kind.short_name, parameters, 0) is None:
            return [self.spiel.new_initial_state() for _ in seeds]
        load, name = require("pyspiel", "openspiel").load_game, self.kind.short_name
        return [load(name, seeded(name, parameters, seed)).new_initial_state() for seed in seeds]

    def _settle(self, episodes: np.ndarray) -> None:
        """Plays chance in these episodes until none waits on it, and notes who acts next."""
        self._movers[episodes] = self._each(episodes, self._rules.current_player)
        while len(waiting := self._where(CHANCE)):
            draws = uniforms(self._seeds[waiting], self._draws[waiting])
            self._draws[waiting] += 1
            self._movers[waiting] = self._each(waiting, _play_chance, draws.tolist())
        self._acting = self._movers[:, None] == np.arange(len(self.seats))
        if len(at_once := self._where(SIMULTANEOUS)):
            seats = range(len(self.seats))
            self._acting[at_once] = self._each(
                at_once, lambda state: [bool(state.legal_actions(seat)) for seat in seats]
            )

    def _where(self, mover: int) -> np.ndarray:
        return np.flatnonzero(self._movers == mover)

    def _each(
        self, episodes: np.ndarray, call: Callable[..., Any], *values: Iterable[Any]
    ) -> list[Any]:
        """`call(state, *values)` for each episode, blaming the one in which the game raises."""
        results: list[Any] = []
        try:
            results.extend(map(call, map(self.states.__getitem__, episodes.tolist()), *values))
        except Exception as error:
            raise UserCodeError.wrap(self.name, error, int(episodes[len(results)])) from error
        return results


def as_masks(legal: Sequence[Sequence[int]], width: int) -> np.ndarray:
    """[len(legal), width] bool, from a list of the legal actions for each row."""
    masks = np.zeros((len(legal), width), bool)
    rows = np.repeat(np.arange(len(legal)), np.fromiter(map(len, legal), np.intp))
    masks[rows, np.fromiter(chain.from_iterable(legal), np.intp)] = True
    return masks


def _play_chance(state: Any, draw: float) -> int:
    """Plays the outcome that a number in [0, 1) falls on, and says who is next."""
    for outcome, probability in state.chance_outcomes():  # noqa: B007
        draw -= probability
        if draw < 0:
            break
    state.apply_action(outcome)
    return state.current_player()
