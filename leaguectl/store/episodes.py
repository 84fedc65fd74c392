"""One line of a recording, from JSON to arrays."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from leaguectl.core.batches import as_batch, numbers
from leaguectl.core.game import Seat
from leaguectl.core.moves import Moves
from leaguectl.core.spaces import flat_size, illegal_rows, mask_size

MAX_NUMBERS = 64_000_000
"""In one episode's inputs and masks. A short line can stand for very wide ones."""
MAX_WEIGHT = 1e12
_KEYS = {"seat", "observation", "action", "legal", "weight"}


class EpisodeParser:
    def __init__(self, seats: Sequence[Seat]) -> None:
        self._seats = seats
        self._widths = [mask_size(seat.action_space) for seat in seats]
        self._sizes = [flat_size(s.observation_space) + mask_size(s.action_space) for s in seats]

    def parse(self, episode: Any) -> list[Moves]:
        """The moves of each seat that has any, as episode 0. ValueError says what is wrong."""
        if not isinstance(episode, dict) or not isinstance(moves := episode.get("moves"), list):
            raise ValueError('an episode must be an object with a list of "moves"')
        weight = _weight(episode)
        try:
            return self._by_seat(moves, weight)
        except ValueError:
            for number, move in enumerate(moves, 1):
                try:
                    self._by_seat([move], weight)
                except ValueError as error:
                    raise ValueError(f"move {number}: {error}") from None
            raise

    def _by_seat(self, moves: list[Any], weight: float) -> list[Moves]:
        lanes: dict[int, list[dict[str, Any]]] = {}
        for move in moves:
            if not isinstance(move, dict) or not {"seat", "observation", "action"} <= move.keys():
                raise ValueError('a move must be an object with "seat", "observation" and "action"')
            if strange := move.keys() - _KEYS:
                raise ValueError(f"the key {min(strange)!r:.40} is not one of {sorted(_KEYS)}")
            if type(seat := move["seat"]) is not int or not 0 <= seat < len(self._seats):
                raise ValueError(f"the seat must be a number from 0 to {len(self._seats) - 1}")
            lanes.setdefault(seat, []).append(move)
        if sum(len(lane) * self._sizes[seat] for seat, lane in lanes.items()) > MAX_NUMBERS:
            raise ValueError(f"the episode's observations and masks pass {MAX_NUMBERS:,} numbers")
        return [self._lane(seat, lane, weight) for seat, lane in lanes.items()]

    def _lane(self, seat: int, moves: list[dict[str, Any]], weight: float) -> Moves:
        who, rows = self._seats[seat], len(moves)
        try:
            observations = as_batch(who.observation_space, [move["observation"] for move in moves])
        except ValueError as error:
            raise ValueError(f"the observation does not fit: {error}") from None
        masks, space = self._masks(seat, moves), who.action_space
        try:
            actions = numbers([move["action"] for move in moves])
            actions = actions.reshape(rows, *(space.shape or ()))
        except ValueError:
            raise ValueError(f"the action is not one of {space}") from None
        with np.errstate(over="ignore", invalid="ignore"):
            actions = actions.astype(np.float64)
            if (abs(actions) > 1e38).any() or illegal_rows(space, actions, masks).any():
                raise ValueError(f"the action is not a legal one of {space}")
        weights = np.array([weight * _weight(move) for move in moves])
        return Moves(seat, np.zeros(rows, np.int64), observations, masks, actions, weights)

    def _masks(self, seat: int, moves: list[dict[str, Any]]) -> np.ndarray | None:
        width = self._widths[seat]
        masks = np.zeros((len(moves), width), bool)
        for mask, move in zip(masks, moves, strict=True):
            if (legal := move.get("legal")) is None:
                mask[:] = True
            elif isinstance(legal, list) and all(type(a) is int and 0 <= a < width for a in legal):
                if len(set(legal)) < len(legal):
                    raise ValueError('"legal" repeats a number: it lists actions, and is no mask')
                mask[legal] = True
            else:
                raise ValueError(f'"legal" must be a list of whole numbers from 0, below {width}')
        return masks if width else None


def _weight(record: dict[str, Any]) -> float:
    weight = record.get("weight", 1)
    if type(weight) not in (int, float) or not 0 <= weight <= MAX_WEIGHT:
        raise ValueError(f"a weight must be a number from 0 to {MAX_WEIGHT:g}")
    return float(weight)
