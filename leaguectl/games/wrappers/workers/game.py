"""A Game whose episodes are spread over worker processes."""

import ctypes
import pickle
import weakref
from collections.abc import Sequence
from operator import itemgetter
from typing import Any

import numpy as np

from leaguectl.config.settings import GameSettings
from leaguectl.core.errors import LeagueError, UsageError, UserCodeError
from leaguectl.core.game import Game, GameWrapper, Step
from leaguectl.core.planner import Planner
from leaguectl.core.policy import Turn
from leaguectl.core.spaces import Batch, flatten, map_batch
from leaguectl.games.loading import make_game
from leaguectl.games.staggered import Staggered
from leaguectl.games.wrappers.workers.buffers import SharedBuffers
from leaguectl.games.wrappers.workers.server import Assignment, GameServer
from leaguectl.games.wrappers.workers.service import Service
from leaguectl.games.wrappers.workers.worker import SPAWN, Worker

_MAX_SHARED_BYTES = 2**28
_MAX_WORKERS = 256
_NO_SEARCH = "An opponent that searches needs the game in this process. Use no workers."


def make_parallel_game(settings: GameSettings, workers: int) -> Game:
    """The game that `settings` names, stepped in that many processes; with 0, in this one."""
    game = make_game(settings)
    return WorkerGame(game, settings, workers) if workers else game


def local_game(game: Game) -> Game:
    """The same game in this process."""
    return game.inner if isinstance(game, WorkerGame) else game


class WorkerGame(GameWrapper):
    """Plays as `inner` does. Episode `e` runs in worker `e % workers`, which keeps the load even.

    After a WorkerLostError the episodes under way are gone, and the next `reset` works again.
    """

    _is_staggered = False

    def __init__(self, inner: Game, settings: GameSettings, workers: int) -> None:
        if settings.name.startswith("__main__:"):
            raise UsageError(
                f"Workers cannot import {settings.name}. Put the game in a file of its own, and "
                "name it as file.py:env."
            )
        if workers > _MAX_WORKERS:
            raise UsageError(f"{workers:,} workers are too many; the limit is {_MAX_WORKERS}.")
        super().__init__(inner)
        capacity = self.max_episodes
        while capacity > workers and SharedBuffers(inner, capacity).nbytes > _MAX_SHARED_BYTES:
            capacity //= 2
        self.max_episodes = capacity
        # This memory has no name in the file system, so it goes with its last process.
        memory = SPAWN.RawArray(ctypes.c_byte, SharedBuffers(inner, capacity).nbytes)
        self._buffers = SharedBuffers(inner, capacity, memory)
        self.workers: list[Worker] = []
        self.close_workers = weakref.finalize(self, _close_all, self.workers)
        for index in range(workers):
            share = Assignment(settings, index, workers, capacity, memory, self._is_staggered)
            name, timeout = f"Worker {index}", settings.worker_timeout
            self.workers.append(Worker(Service(name, settings.name, GameServer, (share,), timeout)))

    def reset(self, seeds: np.ndarray) -> None:
        if len(seeds) > self.max_episodes:
            raise ValueError(f"{len(seeds)} episodes are more than max_episodes")
        self._running, self._seeds = np.ones(len(seeds), bool), seeds.copy()
        self._history: list[list[np.ndarray]] | None = []
        self._is_watched, self._was_observed = True, False
        """Whether every position so far has been observed, as it is unless actions are held."""
        count = len(self.workers)
        self._call({index: ("reset", seeds[index::count]) for index in self._active()})

    def restart(self, episodes: np.ndarray, seeds: np.ndarray) -> None:
        self._running[episodes], self._history = True, None
        own, owners = np.divmod(episodes, len(self.workers))
        shares = {i: owners == i for i in np.unique(owners).tolist()}
        self._call({i: ("restart", own[share], seeds[share]) for i, share in shares.items()})

    def acting(self) -> np.ndarray:
        return self._buffers.acting[: len(self._running)].copy()

    def observe(self, seat: int, episodes: np.ndarray) -> tuple[Batch, np.ndarray | None]:
        buffers, self._was_observed = self._buffers, True
        self._call_for(episodes[~buffers.seen[episodes, seat]], "observe", seat)
        masks = buffers.masks[seat][episodes] if buffers.masked[episodes, seat].any() else None
        return map_batch(itemgetter(episodes), buffers.observations[seat]), masks

    def step(self, actions: Sequence[np.ndarray]) -> Step:
        self._give(actions)
        self._is_watched, self._was_observed = self._is_watched and self._was_observed, False
        if not self._is_watched:
            self._history = None
        if self._history is not None:
            self._history.append([given.copy() for given in actions])
        self._call(dict.fromkeys(self._active(), ("step", None, self._is_watched)))
        step = self._take_step()
        self._running &= ~(step.terminated | step.truncated)
        return step

    def state(self, episodes: np.ndarray) -> Batch:
        self._call_for(episodes, "state")
        return map_batch(itemgetter(episodes), self._buffers.state)

    def copy(self, episodes: np.ndarray, seeds: np.ndarray) -> Game | None:
        return self.inner.copy(self._play_here(episodes), seeds)

    def redraw(self, seat: int, episodes: np.ndarray, seeds: np.ndarray) -> Game | None:
        distinct, rows = np.unique(episodes, return_inverse=True)
        return self.inner.redraw(seat, self._play_here(distinct)[rows], seeds)

    def _play_here(self, episodes: np.ndarray) -> np.ndarray:
        """Episodes cannot leave their workers, so `inner` plays them again. Returns its rows."""
        if self._history is None:
            raise UsageError(_NO_SEARCH)
        self.inner.reset(self._seeds[episodes])
        for actions in self._history:
            self.inner.step([each[episodes] for each in actions])
        rows, acting = np.arange(len(episodes)), self.acting()[episodes]
        for seat, acts in enumerate(acting.T):
            if acts.any():
                here = self.inner.observe(seat, rows[acts])[0]
                there = self.observe(seat, episodes[acts])[0]
                space = self.seats[seat].observation_space
                if not np.array_equal(flatten(space, here), flatten(space, there)):
                    raise UsageError(
                        "With workers, search needs a game that plays the same from the same seed, "
                        "and this one does not. Seed its chance in reset(), or use --workers 0."
                    )
        return rows

    def native(self, episode: int) -> Any:
        own, index = divmod(episode, len(self.workers))
        return pickle.loads(self._call({index: ("native", own)})[0])

    def close(self) -> None:
        self.close_workers()
        super().close()

    def _give(self, actions: Sequence[np.ndarray]) -> None:
        for shared, given in zip(self._buffers.actions, actions, strict=True):
            shared[: len(given)] = given

    def _take_step(self) -> Step:
        fields = ("rewards", "terminated", "truncated", "left", "seats_truncated", "places")
        return Step(**{f: getattr(self._buffers, f)[: len(self._running)].copy() for f in fields})

    def _active(self) -> list[int]:
        """The workers that have a running episode."""
        count = len(self.workers)
        return [index for index in range(count) if self._running[index::count].any()]

    def _forward_episode(self, method: str, episode: int, *arguments: Any) -> Any:
        own, index = divmod(episode, len(self.workers))
        return self._call({index: ("forward", method, own, *arguments)})[0]

    def _call_for(self, episodes: np.ndarray, method: str, *arguments: Any) -> None:
        own, owners = np.divmod(episodes, len(self.workers))
        self._call({i: (method, own[owners == i], *arguments) for i in np.unique(owners).tolist()})

    def _call(self, calls: dict[int, tuple[Any, ...]]) -> list[Any]:
        """Runs the calls side by side, and raises the first failure only when all are over."""
        begun, results, failures = [], [], []
        for index, call in calls.items():
            try:
                self.workers[index].send(*call)
                begun.append(index)
            except LeagueError as error:
                failures.append(error)
        for index in begun:
            try:
                results.append(self.workers[index].receive())
            except UserCodeError as error:  # A worker numbers its own episodes from 0.
                row = None if error.row is None else error.row * len(self.workers) + index
                failures.append(error.at(row))
            except LeagueError as error:
                failures.append(error)
        if failures:
            raise failures[0]
        return results


class StaggeredWorkers(WorkerGame, Staggered):
    """The same, for episodes that go at their own pace."""

    _is_staggered = True

    def step_some(self, actions: Sequence[np.ndarray], episodes: np.ndarray) -> Step:
        self._give(actions)
        self._call_for(episodes, "step")
        return self._take_step()

    def plan(self, planner: Planner, turn: Turn, rng: np.random.Generator) -> np.ndarray:
        raise UsageError(_NO_SEARCH)


def _close_all(workers: list[Worker]) -> None:
    for worker in workers:
        worker.close()
