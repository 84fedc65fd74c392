"""A user's batched Game, held to the protocol."""

import copy
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np

from leaguectl.core.actions import Packed, packed
from leaguectl.core.errors import UserCodeError, blaming
from leaguectl.core.game import Afterstates, Game, GameWrapper, Seat, Step
from leaguectl.core.remarks import remark
from leaguectl.core.seats import count_sides
from leaguectl.core.spaces import Batch, blank, mask_size, stack, write
from leaguectl.games.protocol import checked_array, checked_batch, checked_masks, remark_on_waiting
from leaguectl.games.sides import Sides, assign_sides


class GuardedGame(GameWrapper):
    """Checks the shapes that the game returns, and applies `sides`.

    Exceptions from `reset`, `restart`, `acting`, `observe` and `step` pass unwrapped, because only
    whoever plays the episodes can find out which of them is at fault.
    """

    def __init__(self, name: str, inner: Game, sides: Sides | None = None) -> None:
        self._name, self._episodes = name, 0
        with blaming(self._name):
            super().__init__(inner)
            self.seats, self.max_episodes = tuple(self.seats), int(self.max_episodes)
        if not all(isinstance(seat, Seat) for seat in self.seats):
            raise UserCodeError(f"{name}: `seats` must be a list of leaguectl.Seat.")
        if self.max_episodes < 1:
            raise UserCodeError(f"{name}: `max_episodes` must be at least 1.")
        own = [seat.side for seat in self.seats]
        new = own if sides is None else assign_sides(name, [s.name for s in self.seats], sides)
        self.seats = tuple(
            replace(seat, side=side, action_space=packed(seat.action_space))
            for seat, side in zip(self.seats, new, strict=True)
        )
        # The game states outcomes for its own side 0. They say nothing about regrouped sides.
        if new == own:
            self._outcome_sign = 1.0
        elif new == [1 - side for side in own]:
            self._outcome_sign = -1.0
        else:
            self._outcome_sign = np.nan

    def reset(self, seeds: np.ndarray) -> None:
        self._episodes = len(seeds)
        self.inner.reset(seeds.copy())

    def restart(self, episodes: np.ndarray, seeds: np.ndarray) -> None:
        self.inner.restart(episodes.copy(), seeds.copy())

    def acting(self) -> np.ndarray:
        acting = self.inner.acting()
        return self._array("acting()", acting, (self._episodes, len(self.seats)), bool)

    def observe(self, seat: int, episodes: np.ndarray) -> tuple[Batch, np.ndarray | None]:
        try:
            return self._observe(seat, episodes)
        except Exception as error:
            if (acts := self.acting()[episodes, seat]).all():
                raise
            space = self.seats[seat].observation_space
            batch = stack(space, [blank(space)] * len(episodes))
            if acts.any():
                write(batch, acts, self._observe(seat, episodes[acts])[0])
            remark_on_waiting(self._name, self.seats[seat].name, error)
            return batch, None

    def _observe(self, seat: int, episodes: np.ndarray) -> tuple[Batch, np.ndarray | None]:
        seen = self.inner.observe(seat, episodes)
        if not isinstance(seen, tuple | list) or len(seen) != 2:
            raise UserCodeError(f"{self._name}: observe() must return (observations, masks).")
        (observations, masks), who = seen, self.seats[seat]
        whose, space = f"{self._name}: {who.name}'s", who.action_space
        batch = checked_batch(f"{whose} observation", observations, who.observation_space, episodes)
        if masks is None:
            return batch, None
        if not (width := mask_size(space)):
            message = f"{whose} mask is not used. Only Discrete and MultiDiscrete actions have one."
            remark("unused_mask", message, is_fault=True)
            return batch, None
        masks = checked_array(f"{whose} mask", masks, (len(episodes), width))
        return batch, checked_masks(f"{whose} mask", masks, space, episodes)

    def step(self, actions: Sequence[np.ndarray]) -> Step:
        spaces = (seat.action_space for seat in self.seats)
        native = [
            space.unpack(batch) if isinstance(space, Packed) else batch.copy()
            for space, batch in zip(spaces, actions, strict=True)
        ]
        step = self.inner.step(native)
        if not isinstance(step, Step):
            raise UserCodeError(
                f"{self._name}: step() must return a leaguectl.Step, not {type(step).__name__}."
            )
        each, by_seat = (self._episodes,), (self._episodes, len(self.seats))

        def optional(field: str, shape: tuple[int, ...], dtype: type) -> np.ndarray | None:
            value = getattr(step, field)
            return None if value is None else self._array(f"Step.{field}", value, shape, dtype)

        outcomes = optional("outcomes", each, float)
        if outcomes is not None and count_sides(self.seats) > 2:
            message = f"{self._name}: Step.outcomes is for two sides. State Step.places instead."
            remark("own_outcome", message)
        return Step(
            self._array("Step.rewards", step.rewards, by_seat, float),
            self._array("Step.terminated", step.terminated, each, bool),
            optional("truncated", each, bool),
            optional("left", by_seat, bool),
            None if outcomes is None else outcomes * self._outcome_sign,
            optional("seats_truncated", by_seat, bool),
            optional("places", by_seat, float),
        )

    def state(self, episodes: np.ndarray) -> Batch:
        assert self.state_space is not None
        state = self._forward("state", episodes)
        return checked_batch(f"{self._name}: state()", state, self.state_space, episodes)

    def copy(self, episodes: np.ndarray, seeds: np.ndarray) -> Self | None:
        return self._twin("copy", episodes, seeds)

    def redraw(self, seat: int, episodes: np.ndarray, seeds: np.ndarray) -> Self | None:
        return self._twin("redraw", episodes, seeds, seat)

    def _twin(
        self, method: str, episodes: np.ndarray, seeds: np.ndarray, *first: int
    ) -> Self | None:
        inner = self._forward(method, *first, episodes.copy(), seeds.copy())
        if inner is None:
            return None
        if inner is self.inner or not isinstance(inner, Game):
            raise UserCodeError(f"{self._name}: {method}() must return a new leaguectl.Game.")
        twin = copy.copy(self)
        twin.inner, twin._episodes = inner, len(episodes)
        return twin

    def afterstates(
        self, seat: int, episodes: np.ndarray, actions: np.ndarray
    ) -> Afterstates | None:
        given = self._forward("afterstates", seat, episodes.copy(), actions.copy())
        if given is None:
            return None
        if not isinstance(given, tuple | list) or len(given) != 3:
            raise UserCodeError(
                f"{self._name}: afterstates() must return (observations, rewards, terminated)."
            )
        space, rows = self.seats[seat].observation_space, episodes.shape
        return Afterstates(
            checked_batch(f"{self._name}: an afterstate", given[0], space, episodes),
            self._array("afterstates()'s rewards", given[1], rows, float),
            self._array("afterstates()'s terminated", given[2], rows, bool),
        )

    def _forward(self, method: str, *arguments: Any) -> Any:
        with blaming(self._name):
            return getattr(self.inner, method)(*arguments)

    def _forward_episode(self, method: str, episode: int, *arguments: Any) -> Any:
        with blaming(self._name, episode):
            return getattr(self.inner, method)(episode, *arguments)

    def _array(self, what: str, value: Any, shape: tuple[int, ...], dtype: Any) -> np.ndarray:
        return checked_array(f"{self._name}: {what}", value, shape, dtype)
