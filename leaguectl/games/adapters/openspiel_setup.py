"""From an OpenSpiel game string to a game and its tensor, or to a clear refusal."""

import os
import random
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any, Literal

import numpy as np

from leaguectl.core.errors import UsageError, require, unknown

Reader = Callable[[Any, int], bytes]
"""(state, seat) -> a flat float32 tensor."""


def load_game(label: str, game_string: str, args: dict[str, Any]) -> Any:
    """The `pyspiel.Game`, with `args` overriding the parameters in the string."""
    pyspiel = require("pyspiel", "openspiel")
    name = game_string.partition("(")[0]
    if name.startswith("python_"):
        require("open_spiel.python.games", "openspiel")
    _registry.cache_clear()  # Importing a game's module registers it.
    if name not in _registry():
        raise unknown("OpenSpiel game", name, _registry())
    defaults = _registry()[name]
    try:
        with _quietly():
            given = pyspiel.game_parameters_from_string(game_string)
            del given["name"]
            game = pyspiel.load_game(name, _parameters(name, given | args, defaults))
            if game.get_type().dynamics == pyspiel.GameType.Dynamics.MEAN_FIELD:
                raise UsageError(f"{label} is a mean-field game, and a league needs two sides.")
            game.new_initial_state()
    except (RuntimeError, TypeError, ValueError, IndexError, MemoryError) as error:
        reason = " ".join(str(error).split())[:300].rstrip(".")
        known = ", ".join(f"{key}={value!r}" for key, value in defaults.items()) or "none"
        raise UsageError(f"{label} did not load: {reason}. Its parameters: {known}.") from error
    return game


def _parameters(name: str, given: dict[str, Any], defaults: dict[str, Any]) -> dict[str, Any]:
    """Checks names and types, letting a whole number stand for a float."""
    checked = {}
    for key, value in given.items():
        if not defaults:
            raise UsageError(f"{name} takes no parameters. Remove {key!r}.")
        if key not in defaults:
            raise unknown(f"{name} parameter", key, defaults)
        wanted = type(defaults[key])
        checked[key] = float(value) if (type(value), wanted) == (int, float) else value
        if wanted in (bool, int, float, str) and type(checked[key]) is not wanted:
            raise UsageError(
                f"The {name} parameter {key} must be of type {wanted.__name__}, like its default "
                f"{defaults[key]!r}, and is {value!r}."
            )
    return checked


def seeded(name: str, parameters: dict[str, Any], seed: int) -> dict[str, Any] | None:
    """`parameters` with the seed of the game, or of one that it wraps; None if it takes none."""
    if key := next((key for key in ("rng_seed", "seed") if key in _registry().get(name, ())), None):
        return parameters | {key: seed}
    inner = parameters.get("game")
    if isinstance(inner, dict) and (found := seeded(inner["name"], inner, seed)):
        return parameters | {"game": found}
    return None


@cache
def _registry() -> dict[str, dict[str, Any]]:
    """Each registered game's parameters, with their defaults."""
    games = require("pyspiel", "openspiel").registered_games()
    return {kind.short_name: kind.parameter_specification for kind in games}


def channel_axis(game: Any) -> Literal["first", "last"]:
    has_state = game.get_type().provides_information_state_tensor
    layout = game.information_state_tensor_layout if has_state else game.observation_tensor_layout
    return "first" if layout().name == "CHW" else "last"


def item_facts(game: Any) -> dict[str, Any] | None:
    """Random play shows a deck's suits only where players must follow them, and not in gin."""
    if game.get_type().short_name == "gin_rummy":
        return {"suits": game.get_parameters()["num_suits"], "order": "suit"}
    return None


def can_resample(game: Any) -> bool:
    """Whether its states have a `resample_from_infostate` that owes nothing to what is hidden.

    Gin rummy's fails this: the same seed draws other deals from two states that look alike.
    """

    def redrawn(state: Any, seed: int) -> Any:
        sampler = require("pyspiel", "openspiel").UniformProbabilitySampler(seed, 0.0, 1.0)
        return state.resample_from_infostate(state.current_player(), sampler)

    with _quietly(), suppress(RuntimeError):
        state = _first_decision(game)
        return len({str(redrawn(redrawn(state, seed), 0)) for seed in range(1, 5)}) == 1
    return False


def _first_decision(game: Any) -> Any:
    state, rng = game.new_initial_state(), random.Random(0)
    while state.is_chance_node():
        state.apply_action(rng.choice(state.legal_actions()))
    return state


def tensor_reader(label: str, game: Any) -> tuple[tuple[int, ...], Reader]:
    """The shape of the game's tensor, and the fastest way to read it.

    An observer writes straight into a NumPy buffer, while the state's own methods build a list.
    It serves wherever the game has one that agrees with them.
    """
    kind, pyspiel = game.get_type(), require("pyspiel", "openspiel")
    listed, sight, shape = "observation_tensor", None, None
    if kind.provides_information_state_tensor:
        listed, sight = "information_state_tensor", pyspiel.IIGObservationType(perfect_recall=True)
    with _quietly(), suppress(RuntimeError):  # Some games claim a tensor that they lack.
        shape = getattr(game, f"{listed}_shape")() if getattr(kind, f"provides_{listed}") else None
    if shape is None:
        raise UsageError(
            f"{label} has neither an information-state tensor nor an observation tensor, so a "
            "network cannot see it. Wrap it in a PettingZoo environment with your own encoding."
        )

    def from_list(state: Any, seat: int) -> bytes:
        return np.array(getattr(state, listed)(seat), np.float32).tobytes()

    def from_observer(state: Any, seat: int) -> bytes:
        observer.set_from(state, seat)
        return observer.tensor.tobytes()

    with _quietly(), suppress(RuntimeError, AttributeError):
        observer = require("open_spiel.python.observation", "openspiel").make_observation(
            game, sight
        )
        state = _first_decision(game)
        if from_observer(state, 0) == from_list(state, 0):
            return tuple(shape), from_observer
    return tuple(shape), from_list


@contextmanager
def _quietly() -> Iterator[None]:
    """Hides the copy of each exception that OpenSpiel's C++ prints before it raises."""
    sys.stderr.flush()
    saved, null = os.dup(2), os.open(os.devnull, os.O_WRONLY)
    try:
        os.dup2(null, 2)
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)
        os.close(null)
