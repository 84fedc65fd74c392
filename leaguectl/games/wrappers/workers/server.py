"""Inside a worker: its own copy of the game, playing its share of the episodes."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from leaguectl.config.settings import GameSettings
from leaguectl.core.spaces import write
from leaguectl.games.loading import make_game
from leaguectl.games.protocol import stated_places
from leaguectl.games.wrappers.staggered import staggered
from leaguectl.games.wrappers.workers.buffers import SharedBuffers
from leaguectl.games.wrappers.workers.natives import pickled


@dataclass(frozen=True)
class Assignment:
    """Worker `index` of `count` plays episodes `index`, `index + count`, and so on."""

    settings: GameSettings
    index: int
    count: int
    capacity: int
    memory: Any
    """The shared bytes under the buffers."""
    is_staggered: bool = False


class GameServer:
    """Episodes are numbered within this worker, and `buffers` holds only its rows."""

    def __init__(self, assignment: Assignment, pulse: Any) -> None:
        make = partial(make_game, assignment.settings)
        game: Any = staggered(make) if assignment.is_staggered else make()
        self._game = game
        share = slice(assignment.index, None, assignment.count)
        self._buffers = SharedBuffers(game, assignment.capacity, assignment.memory, share)
        self._pulse = pulse
        self.close = game.close
        if hasattr(game, "pulse"):
            game.pulse = self._beat

    def reset(self, seeds: np.ndarray) -> None:
        self._game.reset(seeds)
        self._running = np.ones(len(seeds), bool)
        self._show_position()

    def restart(self, episodes: np.ndarray, seeds: np.ndarray) -> None:
        self._game.restart(episodes, seeds)
        self._running[episodes] = True
        self._show_position(episodes)

    def step(self, episodes: np.ndarray | None = None, observe: bool = True) -> None:
        """In all that run, or in some of a staggered game's."""
        buffers, rows = self._buffers, slice(len(self._running))
        actions = [each[rows].copy() for each in buffers.actions]
        game = self._game
        step = game.step(actions) if episodes is None else game.step_some(actions, episodes)
        buffers.rewards[rows] = step.rewards
        buffers.terminated[rows] = step.terminated
        buffers.truncated[rows] = False if step.truncated is None else step.truncated
        buffers.left[rows] = False if step.left is None else step.left
        cut = step.seats_truncated
        buffers.seats_truncated[rows] = False if cut is None else cut
        places = stated_places(self._game.seats, step)
        buffers.places[rows] = np.nan if places is None else places
        moved = rows if episodes is None else episodes
        self._running[moved] &= ~(buffers.terminated[moved] | buffers.truncated[moved])
        self._show_position(moved, observe)

    def observe(self, episodes: np.ndarray, seat: int) -> None:
        buffers = self._buffers
        observations, masks = self._game.observe(seat, episodes)
        write(buffers.observations[seat], episodes, observations)
        buffers.masks[seat][episodes] = True if masks is None else masks
        buffers.masked[episodes, seat] = masks is not None
        buffers.seen[episodes, seat] = True

    def state(self, episodes: np.ndarray) -> None:
        write(self._buffers.state, episodes, self._game.state(episodes))

    def native(self, episode: int) -> bytes:
        return pickled(self._game.native(episode))

    def forward(self, method: str, *arguments: Any) -> Any:
        return getattr(self._game, method)(*arguments)

    def _show_position(
        self, changed: np.ndarray | slice = slice(None), observe: bool = True
    ) -> None:
        """Observes for the seats that must act, which saves the trainer a call for each policy."""
        self._beat()
        acting = self._game.acting() & self._running[:, None]
        self._buffers.acting[: len(acting)] = acting
        (seen := self._buffers.seen[: len(acting)])[changed] = False
        acting &= ~seen & observe
        for seat in np.flatnonzero(acting.any(axis=0)).tolist():
            self.observe(np.flatnonzero(acting[:, seat]), seat)

    def _beat(self) -> None:
        self._pulse.value += 1
