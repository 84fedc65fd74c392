"""Catches a game or a bot breaking the protocol, and says how to make it happen again."""

from __future__ import annotations

import time
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numba
import numpy as np

from leaguectl.core.errors import UserCodeError
from leaguectl.core.game import Game, Seat, Step
from leaguectl.core.policy import Turn
from leaguectl.core.spaces import illegal_rows

if TYPE_CHECKING:
    from leaguectl.rollout.table import Table

_LOGGED_MOVES = 1000
_SEARCH_SECONDS = 3


class MoveLog:
    """The first moves of a batch of episodes. The bound keeps memory flat in long ones."""

    def __init__(self, game: Game, seeds: np.ndarray) -> None:
        self._game, self._seeds = game, seeds
        self._entries: list[tuple[int, int, np.ndarray, np.ndarray]] = []
        self._complete = True

    def add(self, tick: int, seat: int, episodes: np.ndarray, actions: np.ndarray) -> None:
        self._complete = tick < _LOGGED_MOVES
        if self._complete:
            self._entries.append((tick, seat, episodes, actions))

    def explain(self, error: UserCodeError, episode: int | None) -> UserCodeError:
        """`error`, with the seed and the moves that led to it."""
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
        """An episode that makes a batched game raise when it is replayed alone."""
        deadline = time.monotonic() + _SEARCH_SECONDS
        for episode in episodes.tolist():
            try:
                self._replay(episode)
            except Exception:
                return episode
            if time.monotonic() > deadline:
                break
        return None

    def _moves(self, episode: int) -> Iterator[tuple[int, int, np.ndarray]]:
        for tick, seat, episodes, actions in sorted(self._entries, key=lambda entry: entry[:2]):
            for row in np.flatnonzero(episodes == episode):
                yield tick, seat, actions[row]

    def _replay(self, episode: int) -> None:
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


def check_masks(where: str, turn: Turn, choices: list[int]) -> None:
    if turn.masks is None or turn.episodes is None:
        return
    if turn.masks.shape != (shape := (len(turn.episodes), sum(choices))):
        raise UserCodeError(f"{where}: the mask must have shape {shape}, not {turn.masks.shape}.")
    if (row := _first_without_a_move(turn.masks, np.array(choices))) >= 0:
        raise UserCodeError(f"{where}: it is this seat's turn, but its mask is empty.", row=row)


def check_actions(name: str, where: str, seat: Seat, turn: Turn, actions: Any) -> np.ndarray:
    """A policy's actions as a fresh array, if they are all legal."""
    assert turn.episodes is not None
    actions, shape = np.array(actions), (len(turn.episodes), *(seat.action_space.shape or ()))
    if actions.shape != shape or actions.dtype.kind not in "biuf":
        raise UserCodeError(f"{name} must return numbers of shape {shape} ({where}).")
    if (illegal := illegal_rows(seat.action_space, actions, turn.masks)).any():
        row = int(illegal.argmax())
        legal = (
            seat.action_space if turn.masks is None else np.flatnonzero(turn.masks[row]).tolist()
        )
        raise UserCodeError(
            f"{name} played the illegal move {actions[row].tolist()} ({where}). "
            f"Legal: {legal!s:.200}.",
            row=row,
        )
    return actions


def check_step(where: str, step: Step, table: Table) -> np.ndarray:
    """The step's rewards, zero for episodes that had ended, if they are all finite."""
    if not isinstance(step, Step) or np.shape(step.rewards) != table.returns.shape:
        raise UserCodeError(
            f"{where}: step() must return a Step with rewards of shape {table.returns.shape}."
        )
    rewards, row = _live_rewards(np.ascontiguousarray(step.rewards, np.float64), table.live)
    if row >= 0:
        raise UserCodeError(f"{where}: a reward is not finite: {rewards[row].tolist()}.", row=row)
    return rewards


@numba.njit(cache=True, nogil=True)
def _first_without_a_move(masks: np.ndarray, choices: np.ndarray) -> int:
    for row in range(len(masks)):
        start = 0
        for count in choices:
            some = False
            for action in range(start, start + count):
                some |= masks[row, action]
            if not some:
                return row
            start += count
    return -1


@numba.njit(cache=True, nogil=True)
def _live_rewards(rewards: np.ndarray, live: np.ndarray) -> tuple[np.ndarray, int]:
    kept, faulty = np.empty_like(rewards), -1
    for row in range(len(rewards)):
        for seat in range(rewards.shape[1]):
            kept[row, seat] = rewards[row, seat] if live[row] else 0.0
            if not np.isfinite(kept[row, seat]):
                faulty = row
    return kept, faulty
