"""Makes any game a Staggered one."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from operator import itemgetter
from typing import Any

import numpy as np

from leaguectl.core.errors import UserCodeError
from leaguectl.core.game import Game, GameWrapper, Step
from leaguectl.core.planner import Planner
from leaguectl.core.policy import Turn
from leaguectl.core.remarks import remarks_to
from leaguectl.core.spaces import Batch, blank, map_batch, mask_size, stack, write
from leaguectl.games.protocol import stated_places
from leaguectl.games.staggered import Staggered


class OneEach(GameWrapper, Staggered):
    """Any game, with an instance for each episode. It offers no global state."""

    def __init__(self, first: Game, make: Callable[[], Game]) -> None:
        super().__init__(first)
        self.state_space, self.max_episodes, self.can_restart = None, Game.max_episodes, True
        self._games, self._make = [first], make

    def reset(self, seeds: np.ndarray) -> None:
        with remarks_to(lambda _: None):  # The first has made them.
            self._games += [self._make() for _ in range(len(self._games), len(seeds))]
        self._acting = np.zeros((len(seeds), len(self.seats)), bool)
        self.restart(np.arange(len(seeds)), seeds)

    def restart(self, episodes: np.ndarray, seeds: np.ndarray) -> None:
        for episode, seed in zip(episodes.tolist(), seeds[:, None], strict=True):
            self._games[episode].reset(seed)
            self._acting[episode] = self._games[episode].acting()[0]

    def acting(self) -> np.ndarray:
        return self._acting

    def observe(self, seat: int, episodes: np.ndarray) -> tuple[Batch, np.ndarray | None]:
        space, width = self.seats[seat].observation_space, mask_size(self.seats[seat].action_space)
        batch = stack(space, [blank(space)] * len(episodes))
        masks = np.ones((len(episodes), width), bool)
        for row, episode in enumerate(episodes.tolist()):
            observation, mask = self._games[episode].observe(seat, _ONLY)
            write(batch, _ONLY + row, observation)
            masks[row] = True if mask is None else mask[0]
        return batch, masks if width else None

    def step(self, actions: Sequence[np.ndarray]) -> Step:
        return self.step_some(actions, np.flatnonzero(self._acting.any(axis=1)))

    def step_some(self, actions: Sequence[np.ndarray], episodes: np.ndarray) -> Step:
        rewards, places = np.zeros(self._acting.shape), np.full(self._acting.shape, np.nan)
        terminated, truncated = np.zeros((2, len(rewards)), bool)
        for episode in episodes.tolist():
            game = self._games[episode]
            try:
                step = game.step([each[episode : episode + 1] for each in actions])
            except UserCodeError as error:
                raise error.at(episode) from None
            rewards[episode], terminated[episode] = step.rewards[0], step.terminated[0]
            truncated[episode] = step.truncated is not None and step.truncated[0]
            if (stated := stated_places(self.seats, step)) is not None:
                places[episode] = stated[0]
            is_over = terminated[episode] or truncated[episode]
            self._acting[episode] = False if is_over else game.acting()[0]
        return Step(rewards, terminated, truncated, places=places)

    def plan(self, planner: Planner, turn: Turn, rng: np.random.Generator) -> np.ndarray:
        assert turn.episodes is not None
        actions = []
        for row, episode in enumerate(turn.episodes.tolist()):
            seen, masks = map_batch(itemgetter([row]), (turn.observations, turn.masks))
            one = replace(turn, observations=seen, masks=masks, episodes=_ONLY)
            actions.append(planner.plan(self._games[episode], one, rng)[0])
        return np.array(actions)

    def close(self) -> None:
        while self._games:
            self._games.pop().close()

    def _forward_episode(self, method: str, episode: int, *arguments: Any) -> Any:
        return getattr(self._games[episode], method)(0, *arguments)


_ONLY = np.zeros(1, int)


def staggered(make: Callable[[], Game]) -> Staggered:
    game = make()
    return game if isinstance(game, Staggered) else OneEach(game, make)
