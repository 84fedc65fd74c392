"""What the Game and Policy protocols demand, as checks.

`GuardedGame` applies those on shapes to a user's game. Training, and the random play of `check`,
apply those on values to every game.
"""

from typing import Any

import numpy as np
from gymnasium import Space, spaces

from leaguectl.core.errors import UserCodeError
from leaguectl.core.game import Seat
from leaguectl.core.policy import Turn
from leaguectl.core.spaces import Batch, empty_rows, illegal_rows, parts


class BreachError(UserCodeError):
    """A value that makes it impossible to play on. `kind` is its name in `check --json`."""

    kind: str


class EmptyMaskError(BreachError):
    kind = "empty_mask"


class RewardError(BreachError):
    kind = "not_finite_reward"


def checked_array(what: str, value: Any, shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    try:
        array = np.asarray(value, dtype)
    except (TypeError, ValueError, OverflowError) as error:
        raise UserCodeError(f"{what} is not an array: {error}") from None
    if array.shape != shape:
        raise UserCodeError(f"{what} has shape {array.shape}, not {shape}.")
    return array


def checked_batch(what: str, batch: Batch, space: Space, rows: int) -> Batch:
    """`batch` with the structure, shapes and types of `rows` values of `space`."""
    if (inner := parts(space)) is None:
        return checked_array(what, batch, (rows, *(space.shape or ())), space.dtype)
    try:
        found = {key: batch[key] for key in inner}
    except (LookupError, TypeError):
        raise UserCodeError(f"{what} must hold {list(inner)}.") from None
    checked = {k: checked_batch(f"{what}[{k!r}]", found[k], inner[k], rows) for k in inner}
    return checked if isinstance(space, spaces.Dict) else tuple(checked.values())


def check_masks(where: str, seat: Seat, masks: np.ndarray | None) -> None:
    """A seat that must act has a legal action."""
    if masks is not None and (empty := empty_rows(seat.action_space, masks)).any():
        message = f"{where}: it is this seat's turn, but its mask is empty."
        raise EmptyMaskError(message, row=int(empty.argmax()))


def checked_actions(name: str, where: str, seat: Seat, turn: Turn, actions: Any) -> np.ndarray:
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


def checked_rewards(where: str, rewards: np.ndarray, live: np.ndarray) -> np.ndarray:
    """A step's rewards, zero for the episodes that are not `live`, if they are all finite."""
    rewards = np.array(rewards, np.float64)
    for column in rewards.T:  # NumPy is slow along a short axis.
        np.putmask(column, ~live, 0)
    if not (finite := np.isfinite(rewards)).all():
        row = int(finite.all(axis=1).argmin())
        raise RewardError(f"{where}: a reward is not finite: {rewards[row].tolist()}.", row=row)
    return rewards
