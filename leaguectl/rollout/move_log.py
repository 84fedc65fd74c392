"""Says how to make a game's or a bot's fault happen again: a seed, and the moves."""

import time
from collections.abc import Iterator

import numpy as np

from leaguectl.core.errors import CODE_FAULTS, UserCodeError
from leaguectl.core.game import Game

_LOGGED_MOVES = 1000
_SEARCH_SECONDS = 3


class MoveLog:
    """Keeps the first moves of a batch of episodes, up to a limit that bounds its memory."""

    def __init__(self, game: Game, seeds: np.ndarray) -> None:
        self._game, self._seeds = game, seeds
        self._entries: list[tuple[int, int, np.ndarray, np.ndarray]] = []
        self._complete = True

    def add(self, tick: int, seat: int, episodes: np.ndarray, actions: np.ndarray) -> None:
        self._complete = tick < _LOGGED_MOVES
        if self._complete:
            self._entries.append((tick, seat, episodes, actions))

    def explain(self, error: UserCodeError, episode: int | None) -> UserCodeError:
        """Returns `error` with the seed and the moves that led to it."""
        if episode is None:
            how = (
                f"It happened in a batch of {len(self._seeds)} episodes whose seeds begin "
                f"{self._seeds[:4].tolist()}. The same command reproduces it."
            )
        else:
            seats = self._game.seats
            moves = [f"{seats[seat].name}: {a.tolist()}" for _, seat, a in self._moves(episode)]
            rest = "" if self._complete else ", ... (the same command reproduces the rest)"
            how = (
                f"To reproduce it, reset with seed {self._seeds[episode]} and play these moves: "
                f"[{', '.join(moves)}{rest}]"
            )
        return UserCodeError(f"{error.message}\n{how}", error.trace)

    def find_culprit(self, episodes: np.ndarray) -> int | None:
        """Plays the episodes again one by one, and returns the first that makes the game raise."""
        deadline = time.monotonic() + _SEARCH_SECONDS
        for episode in episodes.tolist():
            try:
                self._play_alone(episode)
            except CODE_FAULTS:
                return episode
            if time.monotonic() > deadline:
                break
        return None

    def _moves(self, episode: int) -> Iterator[tuple[int, int, np.ndarray]]:
        for tick, seat, episodes, actions in sorted(self._entries, key=lambda entry: entry[:2]):
            for row in np.flatnonzero(episodes == episode):
                yield tick, seat, actions[row]

    def _play_alone(self, episode: int) -> None:
        game, moves = self._game, list(self._moves(episode))
        spaces = [seat.action_space for seat in game.seats]
        actions = [np.zeros((1, *(space.shape or ())), space.dtype) for space in spaces]
        game.reset(self._seeds[episode : episode + 1])
        for tick in range(moves[-1][0] + 1 if moves else 0):
            for _, seat, action in (move for move in moves if move[0] == tick):
                actions[seat][0] = action
            if game.step(actions).terminated[0]:
                return
        for seat in np.flatnonzero(game.acting()[0]).tolist():
            game.observe(seat, np.zeros(1, int))
