"""Seats and their spaces as JSON, for the files that must say which game they belong to."""

import math
from collections.abc import Sequence
from operator import index
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from leaguectl.core.actions import Packed
from leaguectl.core.errors import UsageError
from leaguectl.core.game import Seat
from leaguectl.core.limits import MAX_ACTIONS, MAX_OBSERVATION, MAX_SEATS
from leaguectl.core.spaces import choices, flat_size


def seats_to_json(seats: Sequence[Seat]) -> list[dict[str, Any]]:
    return [
        {
            "name": seat.name,
            "side": int(seat.side),
            "observation": _space_to_json(seat.observation_space),
            "action": _space_to_json(seat.action_space),
        }
        for seat in seats
    ]


def seats_from_json(data: list[dict[str, Any]]) -> tuple[Seat, ...]:
    """Raises ValueError if `data` is not what `seats_to_json` writes."""
    try:
        sizes = [_size(seat[key]) for seat in data for key in ("observation", "action")]
        if len(data) > MAX_SEATS or max(sizes) > MAX_OBSERVATION:
            raise ValueError("they are over the limits")
        seats = tuple(
            Seat(str(s["name"]), index(s["side"]), _space(s["observation"]), _space(s["action"]))
            for s in data
        )
        check_seats("The game", seats)
    except Exception as error:  # Gymnasium and NumPy refuse bad values with errors of every type.
        raise ValueError(f"its seats cannot be read: {error!s:.100}") from error
    return seats


def unpacked(seats: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Stored seats with the game's own action spaces, whether or not they were packed."""
    return [
        seat | {"action": seat["action"]["parts"][0]}
        if seat["action"]["type"] == "Packed"
        else seat
        for seat in seats
    ]


def count_sides(seats: Sequence[Seat]) -> int:
    return len({seat.side for seat in seats})


def by_side(seats: Sequence[Seat], values: np.ndarray) -> np.ndarray:
    """[episodes, sides] from [episodes, seats]: the mean over each side's seats."""
    means = np.empty((count_sides(seats), len(values)))
    for side, mean in enumerate(means):
        own = [index for index, seat in enumerate(seats) if seat.side == side]
        mean[:] = sum(values[:, seat] for seat in own) / len(own)
    return means.T


def mismatch(mine: Sequence[Seat], theirs: Sequence[Seat]) -> str | None:
    """Why a player made for `mine` cannot sit in `theirs`; None if it can."""
    if len(mine) != len(theirs):
        return f"it is for {len(mine)} seats and the game has {len(theirs)}"
    for have, need in zip(mine, theirs, strict=True):
        sizes = flat_size(have.observation_space), flat_size(need.observation_space)
        if sizes[0] != sizes[1]:
            return f"it sees {sizes[0]} numbers and seat {need.name} sees {sizes[1]}"
        a, b = have.action_space, need.action_space
        if (choices(a), a.shape) != (choices(b), b.shape):
            return f"its actions are {a} and those of seat {need.name} are {b}"
    return None


def _space_to_json(space: Space) -> dict[str, Any]:
    match space:
        case Packed():
            return {"type": "Packed", "parts": [_space_to_json(space.native)]}
        case spaces.Box():
            return {
                "type": "Box",
                "shape": [int(n) for n in space.shape],
                "dtype": str(space.dtype),
                "low": _bound_to_json(space.low),
                "high": _bound_to_json(space.high),
            }
        case spaces.Discrete():
            return {"type": "Discrete", "n": int(space.n), "start": int(space.start)}
        case spaces.MultiDiscrete():
            sizes, starts = space.nvec.tolist(), space.start.tolist()
            return {"type": "MultiDiscrete", "n": sizes, "start": starts}
        case spaces.MultiBinary():
            return {"type": "MultiBinary", "shape": [int(n) for n in space.shape]}
        case spaces.Dict():
            return {"type": "Dict", "parts": [[k, _space_to_json(v)] for k, v in space.items()]}
        case spaces.Tuple():
            return {"type": "Tuple", "parts": [_space_to_json(part) for part in space]}
    raise TypeError(f"unsupported space {space}")


def _bound_to_json(bound: np.ndarray) -> list[Any]:
    """One number if all are equal. Infinity is text, because JSON has none."""
    values = bound.ravel()
    values = values[:1] if (values == values[:1]).all() else values
    return [value if math.isfinite(value) else str(value) for value in values.tolist()]


def _size(data: dict[str, Any]) -> int:
    """How many numbers the space would allocate, known before it does."""
    parts = (part[1] if data["type"] == "Dict" else part for part in data.get("parts", ()))
    own = math.prod(abs(index(n)) for n in data["shape"]) if "shape" in data else 0
    return own + sum(map(_size, parts))


def _space(data: dict[str, Any]) -> Space:
    match data["type"]:
        case "Box":
            shape, dtype = tuple(data["shape"]), np.dtype(data["dtype"])
            if dtype.kind not in "biuf":
                raise ValueError(f"{dtype} is not a type of number")
            low, high = (np.resize(np.array(data[key], dtype), shape) for key in ("low", "high"))
            return spaces.Box(low, high, shape, dtype.type)
        case "Discrete":
            return spaces.Discrete(data["n"], start=data["start"])
        case "MultiDiscrete":
            return spaces.MultiDiscrete(data["n"], start=data["start"])
        case "MultiBinary":
            return spaces.MultiBinary(data["shape"])
        case "Packed":
            return Packed(_space(data["parts"][0]))
        case "Dict":
            return spaces.Dict([(key, _space(part)) for key, part in data["parts"]])
        case "Tuple":
            return spaces.Tuple([_space(part) for part in data["parts"]])
    raise ValueError(f"unknown space {data['type']!r}")


def check_seats(game: str, seats: Sequence[Seat]) -> None:
    """Refuses a game that leaguectl cannot play."""
    if len(seats) < 2:
        raise UsageError(
            f"{game} has fewer than two players, and a league needs two sides. "
            "Train it with a single-agent library."
        )
    if len(seats) > MAX_SEATS:
        raise UsageError(f"{game} has {len(seats)} seats; the limit is {MAX_SEATS}.")
    if {seat.side for seat in seats} != set(range(max(2, count_sides(seats)))):
        raise UsageError(
            f"{game} must have two or more sides, numbered from 0. Group its seats with "
            'game.sides = [["a", "b"], ["c"]] in the config.'
        )
    for seat in seats:
        where, actions = f"{game}, seat {seat.name}", seat.action_space
        if (size := flat_size(seat.observation_space)) > MAX_OBSERVATION:
            raise UsageError(
                f"{where}: an observation has {size:,} numbers; the limit is "
                f"{MAX_OBSERVATION:,}. Make it smaller in a wrapper."
            )
        if not choices(actions) and not isinstance(actions, spaces.Box):
            raise UsageError(
                f"{where}: actions of type {type(actions).__name__} are not supported. "
                "Use Discrete, MultiDiscrete, MultiBinary, Box, or a Tuple or Dict of them."
            )
        if (size := sum(choices(actions)) or flat_size(actions)) > MAX_ACTIONS:
            raise UsageError(
                f"{where}: there are {size:,} actions; the limit is {MAX_ACTIONS:,}. "
                "Split a move into a MultiDiscrete or into several turns."
            )
